"""Flagging and correcting gold labels. The source file is never touched."""

from functools import partial

import streamlit as st

from flipmap import MapView
from flipmap.catalog.tables import as_in_file
from pages.parts import asking, current, layout, widgets
from pages.parts.errors import guarded
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import notice

_COLUMNS = {"label": "new label", "why_not": "why it is not applied"}


def editor(view: MapView, row: int) -> None:
    ws, data = workspace(), view.map.dataset
    with st.popover("Wrong label?"), guarded():
        st.caption("Your file stays as it is. The row moves on the map at once, with no retraining.")
        if ws.corrections(data)["row"].isin([row]).any():
            st.button("Undo the correction", on_click=ws.undo_correction, args=[data, row])
            return
        key, others = (
            f"{data.version}-{row}",
            [each for each in data.labels if each != view.row(row)["label"]],
        )
        label, note = ask("right_label", key, options=others), ask("why", key)
        if st.button("Save", type="primary"):
            ws.correct_label(data, row, label, note=note)
            st.rerun()


def show() -> None:
    ws, data = workspace(), current.dataset()
    table = ws.corrections(data)
    if table.empty:
        notice('No label has been corrected or flagged. "Wrong label?" in step 1 does both.')
        return
    if table["why_not"].count():
        notice(
            "The data has changed, and some of these cannot be applied. The last column says why.", "warning"
        )
    widgets.row_table(table.dropna(axis="columns", how="all"), "corrections_table", column_config=_COLUMNS)
    st.caption(
        "Click a line to open its row above, and undo it there. One with no new label is only flagged."
    )
    with st.container(horizontal=True):
        layout.download("Export the changes", table, f"{data.name}-corrections")
        with st.popover("Export the corrected data", icon=":material/download:"):
            st.caption("With your file's own names for its columns and labels.")
            for kind in ("csv", "jsonl", "parquet"):
                layout.download(f"As .{kind}", partial(as_in_file, data), f"{data.name}-corrected", kind)
        if table["row"].isna().any():
            forget = partial(ws.undo_correction, data, None)
            asking.button("Forget", "the corrections that have no row now", "corrections", forget)
