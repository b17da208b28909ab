"""Generate CF: the smallest edit that changes a prediction, for one example or for many rows."""

import streamlit as st

from pages.generate import batch, single, subject
from pages.parts import current, jobs, layout, navigation
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice

_MODES = {"row": "A row", "typed": "Typed text", "batch": "Many rows"}

layout.header(
    "Generate CF",
    "Find a counterfactual: a small, natural edit that makes the model change its prediction.",
)
if arrival := st.session_state.pop("generate_arrival", None):
    st.session_state["source"] = arrival
    if arrival == "batch":
        st.session_state["batch_rows"] = "selected"
data, model = current.dataset(), current.model()
with st.container(horizontal=True, vertical_alignment="bottom"):
    mode = st.segmented_control(
        "What to edit",
        list(_MODES),
        default="row",
        format_func=_MODES.__getitem__,
        required=True,
        key="source",
        bind="query-params",
        label_visibility="collapsed",
    )
    row = subject.pick_row(data) if mode == "row" else None
typed = subject.type_text(data) if mode == "typed" else None
with guarded():
    with jobs.working("Loading the model"):
        classifier = workspace().classifier(model, data, strict=False)
    if warning := workspace().label_warning(data, classifier):
        notice(warning.cause, "warning")
        st.session_state["check_model"] = True
        navigation.link("start", "Match the labels")
    if mode == "batch":
        batch.show(data, model, classifier)
    elif row is not None:
        single.show(data, model, classifier, workspace().example(data, row), row)
    elif typed is not None:
        single.show(data, model, classifier, typed, None)
st.session_state["section"] = "Runs"  # Evaluate opens on what was made here.
layout.next_steps(evaluate="Measure and download what you generated", data_map="Find the hard rows")
