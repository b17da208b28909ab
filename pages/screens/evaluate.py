"""Evaluate: the runs and their rows, and the questions about them."""

import streamlit as st

from pages.evaluate import augmentation, comparisons, faithfulness, metrics, runs, shortcuts, suites
from pages.parts import layout
from pages.parts.errors import guarded

SECTIONS = {
    "Runs": runs.show,
    "Metrics": metrics.show,
    "Compare": comparisons.show,
    "Faithfulness": faithfulness.show,
    "Shortcuts": shortcuts.show,
    "Suites": suites.show,
    "Retrain": augmentation.show,
}

layout.header("Evaluate", "Read and measure counterfactuals, then turn them into tests and training data.")

for tab, show in zip(
    st.tabs(list(SECTIONS), key="section", bind="query-params"), SECTIONS.values(), strict=True
):
    if tab.open:
        with tab, guarded():
            show()

layout.next_steps(generate="Generate more counterfactuals", data_map="Find the hard rows")
