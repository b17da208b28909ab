"""Flagging and correcting gold labels. The source file is never touched."""

import pandas as pd
import streamlit as st

from flipmap import MapView
from flipmap.wording import counted
from pages.parts import current, layout, widgets
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice

_COLUMNS = {
    "row": "Row",
    "label": "New label",
    "source": "By",
    "note": "Note",
    "text": "Text",
    "pair": "Second text",
    "why_not": "Not applied",
}


def editor(view: MapView, row: int) -> None:
    ws, data, line = workspace(), view.map.dataset, view.row(row)
    table = ws.corrections(data)
    earlier = next(table[table["row"].isin([row])].itertuples(), None)
    corrected = earlier is not None and isinstance(earlier.label, str) and pd.isna(earlier.why_not)
    title = "Wrong label?" if earlier is None else "Corrected" if corrected else "Flagged"
    with st.popover(title), guarded():
        st.caption("Your file stays as it is. The row moves on the map at once, with no retraining.")
        with st.form(f"correction_{row}_{title}", border=False, enter_to_submit=False):
            others = [label for label in data.labels if label != line["label"]]
            others.sort(key=lambda label: label != line["neighbor_label"])  # The likeliest first.
            label = st.selectbox("The right label", [line["label"], *others] if corrected else others)
            note = st.text_input("Why", str(earlier.note) if earlier else "")
            with st.container(horizontal=True):
                correct = st.form_submit_button(
                    "Save" if corrected else "Correct the label", type="primary", disabled=label is None
                )
                flag = not corrected and st.form_submit_button("Save the note" if earlier else "Only flag it")
                undo = earlier is not None and st.form_submit_button("Undo")
        if correct or flag:
            ws.correct_label(data, row, label if correct else None, note=note)
        if undo:
            ws.undo_correction(data, row)
        if correct or flag or undo:
            st.rerun()


def show() -> None:
    data = current.dataset()
    table = workspace().corrections(data)
    if table.empty:
        notice('No label has been corrected or flagged. "Wrong label?" in step 1 does both.')
        return
    table = table.drop(columns=[name for name in ("pair", "why_not") if table[name].isna().all()])
    if "why_not" in table:
        left = counted(table["why_not"].count(), "correction")
        notice(f"The data has changed, and {left} cannot be applied. The last column says why.", "warning")
    widgets.clickable(table, "corrections_table", current.select_line, column_config=_COLUMNS)
    st.caption(
        "Click a line to open its row above, and undo it there. One with no new label is only flagged."
    )
    ws = workspace()
    with st.container(horizontal=True):
        layout.download("Export the changes", table, f"{data.name}-corrections", key="corrections_export")
        layout.download(
            "Export the corrected data",
            lambda: ws.rows(data),
            f"{data.name}-corrected",
            key="corrected_export",
        )
        if table["row"].isna().any():
            st.button("Forget those without a row", on_click=ws.undo_correction, args=(data, None))
