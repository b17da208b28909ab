"""Showing data and messages. Streamlit reads Markdown in labels, tooltips, captions and alerts."""

from typing import Literal

import streamlit as st

from flipmap.views.diff import literal
from flipmap.views.diff import plain as plain


def notice(message: str, kind: Literal["info", "success", "warning", "error"] = "info") -> None:
    """An alert for a message that may quote data."""
    role = "alert" if kind == "error" else "status"
    st.html(f'<div class="fm-notice fm-{kind}" role="{role}">{literal(message)}</div>')


def size(count: float) -> str:
    """Bytes, for people."""
    for unit, step in (("GB", 1e9), ("MB", 1e6)):
        if count >= step:
            return f"{count / step:,.1f} {unit}"
    return f"{count / 1e3:,.0f} kB"
