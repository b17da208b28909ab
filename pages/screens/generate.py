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
with widgets.controls():
    source = choices.select("What to edit", {source: source for source in SOURCES}, "source", width=200)
    row = subject.pick_row(data) if source == A_ROW else None
typed = subject.type_text(data) if source == TYPED_TEXT else None
with guarded():
    with jobs.working("Loading the model"):
        classifier = workspace().classifier(model, data, strict=False)
    if warning := workspace().label_warning(current.known_rows(), classifier, advice=False):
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
