"""Controls that several pages use, with the app's usual settings."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.parts import choices
from pages.parts.errors import guarded
from pages.parts.inputs import ask
from pages.parts.store import workspace

Lines = TypeVar("Lines", pd.DataFrame, list[Any])
_PAGE_LINES = 10


def controls() -> DeltaGenerator:
    """A line of labelled inputs, with buttons level with their boxes."""
    return st.container(horizontal=True, vertical_alignment="bottom")


def bar(*, wrap: bool = True) -> DeltaGenerator:
    """A line of text and buttons."""
    return st.container(horizontal=True, vertical_alignment="center", wrap=wrap)


def tabs(sections: Mapping[str, Callable[[], None]], key: str) -> None:
    """Only the open tab is drawn, and the URL says which it is."""
    for tab, show in zip(
        st.tabs(list(sections), key=key, bind="query-params"), sections.values(), strict=True
    ):
        if tab.open:
            with tab, guarded():
                show()


def row_table(table: pd.DataFrame, key: str, **options: Any) -> None:
    """A click on a line selects the row in its column `row`."""

    def clicked() -> None:
        for position, _ in st.session_state[key]["selection"]["cells"]:
            if pd.notna(row := table["row"].iloc[position]):
                choices.put(row=int(row))

    st.dataframe(
        table,
        hide_index=True,
        placeholder="",
        key=key,
        on_select=clicked,
        selection_mode="single-cell",
        **options,
    )


def page_of(lines: Lines, key: str) -> Lines:
    """Draw the pager, and give the lines of its page."""
    pages, key = math.ceil(len(lines) / _PAGE_LINES), f"page-{key}"
    if pages < 2:
        return lines
    if st.session_state.get(key, 1) > pages:  # A verdict or a search has shortened the list.
        st.session_state[key] = pages
    end = st.pagination(pages, key=key, persist_state="session") * _PAGE_LINES
    return lines[end - _PAGE_LINES : end]


def upload(name: str) -> Path | None:
    """The file of an input, kept in the workspace."""
    file = ask(name)
    return workspace().save_upload(file.name, file.getvalue()) if file else None
