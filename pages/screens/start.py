"""Start: choose the data and the model."""

import streamlit as st

from pages.parts import current, layout, navigation
from pages.parts.errors import guarded
from pages.start import data, housekeeping, model, upload

_STEPS = {
    "data_map": ("1. Map", "Which rows are easy, ambiguous or hard for the model?", "Draw the map"),
    "neighbors": ("2. Diagnose", "Which hard rows have look-alikes with another label?", "See neighbours"),
    "generate": ("3. Generate", "What is the smallest edit that changes the prediction?", "Flip a row"),
    "evaluate": ("4. Evaluate", "How good are those edits, and does retraining help?", "Measure runs"),
}

ready = "The sample is ready: take any step" if current.data_name() == current.SAMPLE else "Take any step"
layout.header(
    "Start", f"See what a text classifier has really learnt. {ready}, or choose data and a model below."
)
for column, (page, (title, question, action)) in zip(st.columns(4, border=True), _STEPS.items(), strict=True):
    with column.container(height="stretch", vertical_alignment="distribute"):
        st.markdown(f"**{title}**  \n{question}")
        navigation.link(page, action)

left, right = st.columns(2, gap="large")
with left, guarded(link=False):
    data.choose()
with right, guarded(link=False):
    model.choose()
report = st.container()
upload.show()
with guarded(link=False):
    data.glimpse()
stored = st.expander(
    "Workspace: rename, delete, disk use", icon=":material/folder:", key="stored", on_change="rerun"
)
if stored.open:
    with stored, guarded(link=False):
        housekeeping.show()
# Last, so that the whole page is there while a model loads.
with report, guarded(link=False):
    model.check()
