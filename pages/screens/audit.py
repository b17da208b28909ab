"""Audit: what is wrong with the model, how to mend it, and whether it is safe to ship."""

import streamlit as st

from flipmap.views.summary import TEMPLATES
from pages.audit import comparison, findings, labelling, policy, repair, running
from pages.parts import layout, widgets

st.html(f"<style>{TEMPLATES.get_template('summary.css').render()}</style>")
controls = st.container(horizontal=True, vertical_alignment="center", key="audit-controls")
with controls:
    layout.header("Audit", "What is wrong with this model, and can it ship?")
head = running.show(controls)
sections = {
    "Findings": lambda: findings.show(head.audit),
    "Policy": lambda: policy.show(head.audit),
    "Label": lambda: labelling.show(head),
    "Repair": lambda: repair.show(head.audit),
    "Compare": lambda: comparison.tab(head),
}
widgets.tabs(sections, "part")
layout.next_steps(
    start="Use your own data and model", data_map="Find the hard rows", generate="Flip a prediction"
)
