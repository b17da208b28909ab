"""Audit: what is wrong with the model, the evidence for it, and what to do about it."""

import streamlit as st

from flipmap.data import is_known
from pages.audit import findings, own_tests, repair, report, running
from pages.parts import current, layout
from pages.parts.errors import guarded

layout.header("Audit", "What is wrong with this model?")
audit, start = running.show()
sections = {
    "Findings": lambda: findings.show(audit),
    "Your tests": lambda: own_tests.show(audit, start),
    "Repair": lambda: repair.show(audit),
    "Report": report.show,
}
for tab, show in zip(
    st.tabs(list(sections), key="part", bind="query-params"), sections.values(), strict=True
):
    if tab.open:
        with tab, guarded():
            show()
own = (
    "Audit your own file and model" if is_known(current.data_name()) else "Choose other data or another model"
)
layout.next_steps(start=own, data_map="Find the hard rows", generate="Flip a prediction")
