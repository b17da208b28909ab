"""A run's rows as diffs, a page at a time, each with its verdict."""

import math
from collections.abc import Callable, Sequence

import pandas as pd
import streamlit as st

from flipmap import Run
from flipmap.records import Verdict
from flipmap.views.edits import edit_html
from flipmap.views.palette import Palette
from pages.parts import layout, verdicts
from pages.parts.text import notice

_PAGE_ROWS = 10


def _having(verdict: Verdict) -> Callable[[pd.DataFrame], pd.Series]:
    return lambda table: table["verdict"].isin([verdict])


_FILTERS: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "All rows": lambda table: table["item"].notna(),
    "Flipped": lambda table: table["flipped"],
    "Not flipped": lambda table: ~table["flipped"] & ~table["skipped"],
    "Skipped": lambda table: table["skipped"],
    "Garbled": lambda table: table["garbled"],
    "Original misclassified": lambda table: table["original_correct"].isin([False]),
    **{name: _having(verdict) for verdict, name in verdicts.NAMES.items()},
    "Flips with no verdict": lambda table: table["flipped"] & table["verdict"].isna(),
    "Flips that no person has checked": lambda table: (
        table["flipped"] & ~table["verdict_source"].isin(["person"])
    ),
    "Checked by a person": lambda table: table["verdict_source"].isin(["person"]),
}


def show(run: Run, table: pd.DataFrame, palette: Palette) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        wanted = st.selectbox("Show", list(_FILTERS), key="show", bind="query-params")
        text = st.text_input("Containing", key="containing", bind="query-params", icon=":material/search:")
        found = containing(table[_FILTERS[wanted](table)], text, ("text", "pair", "counterfactual"))
        if 0 < len(found) < len(table):
            layout.download(f"Download these {len(found):,}", found, f"{run.name} {wanted}", key="rows-csv")
    if found.empty:
        notice("No row of this run matches. Show all rows, or judge the flips to give them verdicts.")
        return
    cards = st.container()
    shown = page_of(found, f"{run.id}-{wanted}-{text}")
    for line in shown.to_dict("records"):
        with cards.container(border=True, key=f"item-{line['item']}"):
            st.html(edit_html(line | {"verdict": None}, palette))  # The buttons show it.
            if line["flipped"]:
                verdicts.override(run.id, line, key=f"{run.id}-{line['item']}")


def page_of(table: pd.DataFrame, key: str) -> pd.DataFrame:
    """Draw the pager, and give the lines of its page."""
    pages, key = math.ceil(len(table) / _PAGE_ROWS), f"page-{key}"
    if pages < 2:
        return table
    if st.session_state.get(key, 1) > pages:  # A verdict has taken the last row out of the filter.
        st.session_state[key] = pages
    with st.container(horizontal=True, vertical_alignment="center"):
        first = (st.pagination(pages, key=key, persist_state="session") - 1) * _PAGE_ROWS
        st.caption(f"{first + 1:,} to {min(first + _PAGE_ROWS, len(table)):,} of {len(table):,}")
    return table.iloc[first : first + _PAGE_ROWS]


def containing(table: pd.DataFrame, text: str, columns: Sequence[str]) -> pd.DataFrame:
    if not text:
        return table
    hits = [table[name].astype("str").str.contains(text, case=False, regex=False) for name in columns]
    return table[pd.concat(hits, axis="columns").any(axis="columns")]
