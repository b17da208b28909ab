"""Showing data and messages. Streamlit reads Markdown in labels, tooltips, captions and alerts."""

import re
from pathlib import Path
from typing import Any, Literal

import jinja2
import streamlit as st

from flipmap.records import NO_ANSWER
from flipmap.views.diff import literal
from flipmap.views.diff import plain as plain
from flipmap.wording import counted

_PIECES = jinja2.Environment(autoescape=True).from_string(
    Path(__file__).with_name("pieces.html").read_text("utf-8"), {"counted": counted, "NO_ANSWER": NO_ANSWER}
)


def piece(macro: str, *values: object, **layout: Any) -> None:
    """Show a macro of `pieces.html`."""
    st.html(str(getattr(_PIECES.module, macro)(*values)), **layout)


def notice(message: str, kind: Literal["info", "success", "warning", "error"] = "info") -> None:
    """An alert for a message that may quote data."""
    role = "alert" if kind == "error" else "status"
    html = re.sub("`(flipmap .*?)`", r"<code>\1</code>", literal(message))
    st.html(f'<div class="fm-notice fm-{kind}" role="{role}">{html}</div>')


def size(count: float) -> str:
    """Bytes, for people."""
    for unit, step in (("GB", 1e9), ("MB", 1e6)):
        if count >= step:
            return f"{count / step:,.1f} {unit}"
    return f"{count / 1e3:,.0f} kB"
