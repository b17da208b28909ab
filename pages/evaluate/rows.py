"""A run's rows as diffs, a page at a time, each with its verdict."""

import pandas as pd
import streamlit as st

from flipmap import Run
from flipmap.catalog.tables import containing
from flipmap.views.edits import edit_html
from flipmap.views.palette import Palette
from pages.parts import verdicts, widgets
from pages.parts.inputs import ask
from pages.parts.text import notice

_FILTERS = {
    "All rows": "item.notna()",
    "Flipped": "flipped",
    "Not flipped": "not flipped and not skipped",
    **{name: f"verdict in ['{verdict}']" for verdict, name in verdicts.NAMES.items()},
    "Flips that no person has checked": "flipped and verdict_source not in ['person']",
}
"""Each as a query of the run's table."""


def show(run: Run, table: pd.DataFrame, palette: Palette) -> None:
    with widgets.controls():
        wanted = ask("show", options=list(_FILTERS))
        found = searched(table.query(_FILTERS[wanted]), "text", "pair", "counterfactual")
    if found.empty:
        notice("No row of this run matches. Show all rows, or judge the flips to give them verdicts.")
        return
    cards = st.container()
    for line in widgets.page_of(found, run.id + wanted).to_dict("records"):
        with cards.container(border=True, key=f"item-{line['item']}"):
            st.html(edit_html(line | {"verdict": None}, palette))  # The buttons show it.
            if line["flipped"]:
                verdicts.override(run.id, line)


def searched(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Draw a search box, and give the lines that hold its text."""
    return containing(table, ask("containing"), columns)
