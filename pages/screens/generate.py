"""Generate CF: the smallest edit that changes a prediction, for one example or for many rows."""

import streamlit as st

from pages.generate import batch, single, subject
from pages.parts import choices, current, jobs, layout, navigation, widgets
from pages.parts.errors import guarded
from pages.parts.navigation import A_ROW, MANY_ROWS, SOURCES, TYPED_TEXT
from pages.parts.store import workspace
from pages.parts.text import notice

layout.header("Generate CF", "Which small, natural edit makes the model change its prediction?")
data, model = current.dataset(), current.model()
st.session_state["chosen_source"] = choices.get("source") if choices.get("source") in SOURCES else A_ROW
with widgets.bar():
    source = st.segmented_control(
        "What to edit",
        SOURCES,
        required=True,
        key="chosen_source",
        on_change=lambda: choices.put(source=st.session_state["chosen_source"]),
        label_visibility="collapsed",
    )
    row = subject.pick_row(data) if source == A_ROW else None
typed = subject.type_text(data) if source == TYPED_TEXT else None
with guarded():
    with jobs.working("Loading the model"):
        classifier = workspace().classifier(model, data, strict=False)
    if warning := workspace().label_warning(data, classifier, advice=False):
        notice(warning, "warning")
        st.session_state["check_model"] = True
        navigation.link("start", "Match the labels")
    if source == MANY_ROWS:
        batch.show(data, model, classifier)
    elif row is not None:
        single.show(data, model, classifier, workspace().example(data, row, classifier.columns), row)
    elif typed is not None:
        single.show(data, model, classifier, typed, None)
st.session_state["section"] = "Runs"  # Evaluate opens on what was made here.
layout.next_steps(evaluate="Measure and download what you generated", data_map="Find the hard rows")
