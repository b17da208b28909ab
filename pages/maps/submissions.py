"""Collections of new examples: filing one, and listing, removing and exporting them."""

import streamlit as st

from pages.parts import deleting, layout, widgets
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import notice

_COLUMNS = ["id", "text", "pair", "label", "category", "note", "region", "source_row"]


def show() -> None:
    table = workspace().submissions()
    if table.empty:
        notice("Nothing has been submitted yet. What you submit in step 3 is kept here.")
        return
    with widgets.controls():
        name = st.selectbox("Show the collection", table["collection"].unique()[::-1])
        table = table[table["collection"] == name]
        layout.download("Export as CSV", table, name)
        layout.download("Export as a suite", table, name, "jsonl")
    st.dataframe(table[_COLUMNS].dropna(axis="columns", how="all"), hide_index=True, placeholder="")
    with widgets.controls():
        if number := ask("removed", options=table["id"].tolist()):
            deleting.offer("submission", number, number, lambda: workspace().remove_submission(number))
