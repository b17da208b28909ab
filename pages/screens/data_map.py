"""Data Map: which rows the model finds easy, ambiguous or hard."""

import streamlit as st

from pages.maps import explorer, mistakes, opening
from pages.parts import layout
from pages.parts.errors import guarded

layout.header("Data Map", "Which rows are easy, ambiguous or hard for the model?")
if view := opening.open_view():
    opening.show_notes(view)
    map_tab, mistakes_tab = st.tabs(["Map", "Mistakes"], key="view", on_change="rerun", bind="query-params")
    for tab, show in ((map_tab, explorer.show), (mistakes_tab, mistakes.show)):
        if tab.open:
            with tab, guarded():
                show(view)
    layout.next_steps(neighbors="See why a row is hard", generate="Flip a prediction")
