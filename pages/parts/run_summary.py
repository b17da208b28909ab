"""What a run came to, in words and in the changes that its flips have in common."""

from collections import Counter

import pandas as pd
import streamlit as st

from flipmap import Run
from flipmap.generate.metrics.run_summary import RunSummary
from flipmap.views.evaluation_tables import edit_tables
from flipmap.views.figures import TERMS, figure
from pages.parts import access, layout


def show(run: Run, rows: pd.DataFrame) -> None:
    figures = {"flip_rate": run.flip_rate, "distance": run.distance}
    with st.container(horizontal=True):
        for name, value in (figures | Counter(rows["verdict"].dropna())).items():
            spec = TERMS[name].spec if name in figures else ","
            st.metric(TERMS[name].title, figure(value, spec) or None, help=TERMS[name].meaning)
    summary = RunSummary.of(rows)
    layout.notes([f"{summary.outcome}. {summary.kinds_sentence}", *summary.notes])
    if run.judge and run.judge.warning:
        layout.notes([access.without_paths(run.judge.warning)])
    if (changes := edit_tables(summary).get(summary.changes_caption)) is not None:
        st.caption(summary.changes_caption)
        st.dataframe(changes, hide_index=True, row_height=28)
