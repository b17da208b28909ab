"""Collections of new examples: filing one, and listing, removing and exporting them."""

import streamlit as st

from pages.parts import current, deleting, layout, widgets
from pages.parts.store import workspace
from pages.parts.text import notice

_COLUMNS = ["id", "text", "pair", "label", "category", "note", "region", "source_row"]


def fields() -> tuple[str, str, str, bool]:
    """The collection, the category, the note, and whether Submit was pressed."""
    # Text boxes, since a select box drops what is typed without Enter.
    left, right = st.columns(2)
    collection = left.text_input(
        "Collection",
        "my examples",
        key="submit_collection",
        persist_state="session",
    )
    category = right.text_input(
        "Category",
        key="submit_category",
        persist_state="session",
        help="The kind of weakness, such as: Semantic relevance, Logical fallacy, Bias, Artifact.",
    )
    with widgets.controls():
        key = f"note_{current.data_name()}_{current.row()}"
        note = st.text_input("Note", placeholder="What misleads the model?", key=key, persist_state="session")
        return collection, category, note, st.button("Submit", type="primary")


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
        if number := st.selectbox("Remove one", table["id"].tolist(), None, placeholder="Its id", width=200):
            deleting.offer("submission", number, number, lambda: workspace().remove_submission(number))
