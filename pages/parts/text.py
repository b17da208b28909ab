"""Showing data and messages. Streamlit reads Markdown in labels, tooltips, captions and alerts."""

import re
from typing import Literal

import streamlit as st

from flipmap.views.diff import literal

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Links, emoji and arrows are found after the escapes are gone. An invisible word joiner breaks them up.
_LIVE = re.compile(r"(?<=:)(?=\S)|(?<=www)(?=\.)|(?<=@)|(?<=[-<>~])(?=[-=>])", re.IGNORECASE)


def plain(value: object) -> str:
    """Markdown that shows exactly this text, on one line."""
    return _PUNCTUATION.sub(r"\\\g<0>", _LIVE.sub("\u2060", " ".join(str(value).split())))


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
