"""What a run came to, in words and in the changes that its flips have in common."""

import pandas as pd
import streamlit as st

from flipmap import Run
from flipmap.generate.metrics.run_summary import RunSummary
from flipmap.views.evaluation_tables import edit_tables
from flipmap.views.figures import SHARE, TERMS
from pages.parts import layout


def figures(run: Run) -> None:
    """Into a horizontal container."""
    for name, value, spec in (("flip_rate", run.flip_rate, SHARE), ("distance", run.distance, ",.2f")):
        st.metric(TERMS[name].title, None if value is None else format(value, spec), help=TERMS[name].meaning)


def show(rows: pd.DataFrame) -> None:
    summary = RunSummary.of(rows)
    layout.notes([f"{summary.outcome}. {summary.kinds_sentence}", *summary.notes])
    if (changes := edit_tables(summary).get(summary.changes_caption)) is not None:
        st.caption(summary.changes_caption)
        st.dataframe(changes, hide_index=True, row_height=28)
