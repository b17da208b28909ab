"""Neighbors: understand a DCC, diagnose it by its look-alikes, and refine new examples."""

import streamlit as st

from pages.maps import corrections, opening, plot, refine, submissions, understand
from pages.parts import layout, widgets
from pages.parts.errors import guarded

layout.header("Neighbors", "See why a row is hard from its look-alikes, and write new examples like it.")
with guarded():
    if view := opening.open_view():
        row = understand.open_row(view)
        left, right = st.columns([5, 7], gap="medium")
        with left:
            understand.understand(view, row)
        with right:
            understand.diagnose(view, row)
            tries = refine.show(view, row)
        with left:
            plot.locate(view, row, tries)
            opening.show_notes(view)

widgets.tabs({"Submissions": submissions.show, "Corrected labels": corrections.show}, "kept")
layout.next_steps(generate="Flip this row's prediction")
