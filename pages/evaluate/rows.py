"""A run's rows as diffs, a page at a time, each with its verdict."""

import math

import pandas as pd
import streamlit as st

from flipmap import Run
from flipmap.catalog.tables import containing
from flipmap.views.edits import edit_html
from flipmap.views.palette import Palette
from pages.parts import layout, verdicts, widgets
from pages.parts.text import notice

_PAGE_ROWS = 10


_FILTERS = {
    "All rows": "item.notna()",
    "Flipped": "flipped",
    "Not flipped": "not flipped and not skipped",
    "Skipped": "skipped",
    "Garbled": "garbled",
    "Original misclassified": "original_correct in [False]",
    **{name: f"verdict in ['{verdict}']" for verdict, name in verdicts.NAMES.items()},
    "Flips with no verdict": "flipped and verdict.isna()",
    "Flips that no person has checked": "flipped and verdict_source not in ['person']",
    "Checked by a person": "verdict_source in ['person']",
}
"""Each as a query of the run's table."""


def show(run: Run, table: pd.DataFrame, palette: Palette) -> None:
    with widgets.controls():
        wanted = st.selectbox("Show", list(_FILTERS), key="show", bind="query-params")
        text = st.text_input("Containing", key="containing", bind="query-params", icon=":material/search:")
        found = containing(table.query(_FILTERS[wanted]), text, ("text", "pair", "counterfactual"))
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
    with widgets.bar():
        first = (st.pagination(pages, key=key, persist_state="session") - 1) * _PAGE_ROWS
        st.caption(f"{first + 1:,} to {min(first + _PAGE_ROWS, len(table)):,} of {len(table):,}")
    return table.iloc[first : first + _PAGE_ROWS]
