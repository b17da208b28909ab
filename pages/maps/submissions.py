"""Collections of new examples: filing one, and listing, correcting, removing and exporting them."""

import pandas as pd
import streamlit as st

from flipmap.views.look_alikes import example_of
from pages.parts import current, deleting, layout, widgets
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_COLUMNS = {
    "id": "No.",
    "text": "Text",
    "pair": "Second text",
    "label": "Label",
    "category": "Category",
    "note": "Note",
    "region": "Region",
    "collection": "Collection",
    "source_row": "From row",
}


def fields() -> tuple[str, str, str, bool]:
    """Inside a form: the collection, the category, the note, and whether Submit was pressed."""
    names = ", ".join(workspace().collections()["collection"]) or "none yet"
    # Text boxes, since a select box drops what is typed without Enter.
    left, right = st.columns(2)
    collection = left.text_input(
        "Collection",
        "my examples",
        key="submit_collection",
        persist_state="session",
        help=plain(f"A new name, or one of yours: {names}."),
    )
    category = right.text_input(
        "Category",
        key="submit_category",
        persist_state="session",
        help="The kind of weakness, such as: Semantic relevance, Logical fallacy, Bias, Artifact.",
    )
    with widgets.controls():
        note = st.text_input("Note", placeholder="What misleads the model?", key=f"note_{current.row()}")
        return collection, category, note, st.form_submit_button("Submit", type="primary")


def show() -> None:
    table = workspace().submissions()
    if table.empty:
        notice("Nothing has been submitted yet. What you submit in step 3 is kept here.")
        return
    with widgets.controls():
        names = sorted(set(table["collection"]))
        name = st.selectbox(
            "Show the collection", names, None, placeholder="All", key="collection", bind="query-params"
        )
        table = table[table["collection"] == name] if name else table
        layout.download("Export as CSV", table, name or "submissions", key="submissions_csv")
        layout.download("Export as a suite", table, name or "submissions", "jsonl", key="submissions_jsonl")
    st.dataframe(
        table[list(_COLUMNS)].dropna(axis="columns", how="all"),
        hide_index=True,
        column_config=_COLUMNS,
        placeholder="",
    )
    lines = {f"{line['id']}: {example_of(line).joined[:120]}": line for _, line in table.iterrows()}
    chosen = st.selectbox("Correct or remove", list(lines), None, placeholder="Choose a submission")
    if chosen:
        with guarded(link=False):
            _correct(lines[chosen])


def _correct(old: pd.Series) -> None:
    data, example = current.dataset(), example_of(old)
    with st.form(f"submission_{old['id']}", enter_to_submit=False):
        text = st.text_area("Corrected text", example.text, height=80)
        pair = (
            None if example.pair is None else st.text_area("Corrected second text", example.pair, height=80)
        )
        columns = st.columns(3)
        if old["dataset"] == data.name:
            label = columns[0].selectbox("Label", list(dict.fromkeys([old["label"], *data.labels])))
        else:
            label = columns[0].text_input("Label", old["label"])
        category = columns[1].text_input("Its category", old["category"])
        collection = columns[2].text_input("Its collection", old["collection"])
        note = st.text_input("Its note", old["note"])
        save = st.form_submit_button("Save the changes", type="primary")
    deleting.offer(
        "submission", old["id"], example.joined[:80], lambda: workspace().remove_submission(old["id"])
    )
    if save:
        workspace().correct_submission(
            old["id"],
            text=text,
            pair=pair,
            label=None if label == old["label"] else label,
            category=category,
            note=note,
            collection=collection,
        )
        st.rerun()
