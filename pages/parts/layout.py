"""The pieces that give every page the same look."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
import streamlit as st

from flipmap.store.exports import table_bytes
from flipmap.store.files import safe_file_name
from pages.parts import navigation
from pages.parts.errors import reworded
from pages.parts.text import notice, plain


def style() -> None:
    st.html(Path(__file__).with_name("style.css"))


def header(title: str, purpose: str) -> None:
    with st.container(horizontal=True, key="header"):
        st.title(title, anchor=False, width="content")
        st.caption(purpose, width="content")


def stale(reason: object, cure: str) -> None:
    """The one way to say that a result no longer follows from its inputs. `reason` is its `stale`."""
    if isinstance(reason, str):
        notice(f"Out of date. {reason} {cure}", "warning")


def notes(messages: Iterable[str]) -> None:
    """What a reader of a result should know."""
    if lines := [f":material/info: {plain(reworded(message))}" for message in dict.fromkeys(messages)]:
        st.caption("  \n".join(lines))


def next_steps(**labels: str) -> None:
    """The foot of a page: a link for each page named."""
    with st.container(horizontal=True, vertical_alignment="center", key="next-steps"):
        st.markdown("**Next**", width="content")
        for page, label in labels.items():
            navigation.link(page, label)


def download(
    label: str, table: pd.DataFrame | Callable[[], pd.DataFrame], name: str, kind: str = "csv"
) -> None:
    name = f"{safe_file_name(name)}.{kind}"
    download_file(
        label, lambda: table_bytes(table if isinstance(table, pd.DataFrame) else table(), kind), name
    )


def download_file(label: str, content: Callable[[], str | bytes], name: str) -> None:
    """The file is made on the click, in another thread: `content` cannot use the session."""
    st.download_button(label, content, name, on_click="ignore", icon=":material/download:")
