"""How good are these counterfactuals? Of a run, or of another tool's file."""

from pathlib import Path

import pandas as pd
import streamlit as st

from flipmap.data import read_table
from pages.evaluate import options, results, runs
from pages.parts import current, jobs, layout, widgets
from pages.parts.store import workspace
from pages.parts.text import plain

_COLUMNS = {
    "text": "Original",
    "pair": "Second text",
    "counterfactual": "Counterfactual",
    "target_label": "Target",
}


def show() -> None:
    results.question(
        "How good are these counterfactuals?", "Every mean comes with its count and its 95% interval."
    )
    table = widgets.switch("Measure", {"A run": _of_run, "A file": _of_file}, "measure")()
    if table is not None:
        results.tables(table)
        store, key = workspace(), table.attrs["evaluation"]
        name = f"measures {table.attrs['title']}"
        layout.download(
            "Download each row's measures", lambda: store.evaluation(key, "rows"), name, key="measures"
        )


def _of_run() -> pd.DataFrame | None:
    listed = workspace().runs()
    if listed.empty:
        runs.offer_first()
        return None
    run = runs.choose(listed)
    measures = options.priced_measures([run.id] if run.done else [])
    model, title = _scorer(), f"Measuring {run.id}"
    if results.asked("Measure", title, ready=run.done > 0):
        jobs.start("evaluate", title, source=run.id, model=model, **measures)
    cure = "Measure it again: only what is new takes time."
    return results.pick("metrics", lambda settings: settings["source"] == run.id, cure)


def _of_file() -> pd.DataFrame | None:
    path = widgets.upload(
        "Counterfactuals from another tool",
        help="A column of originals and one of counterfactuals. CEval's result files and Flipmap's own "
        "exports are read as they are. A file with no predictions must be scored by the model.",
    )
    columns = _columns(path) if path else {}
    measures = options.priced_measures([path] if path else [], columns)
    model, title = _scorer(), "Measuring a file"
    if results.asked("Measure", title, ready=path is not None):
        jobs.start("evaluate", title, source=path, model=model, columns=columns, **measures)
    return results.pick("metrics", lambda settings: "generation" not in settings)


def _scorer() -> str | None:
    model = current.model()
    meaning = "That model then decides what flipped. Otherwise the stored predictions do."
    return (
        model
        if st.checkbox(f"Score the texts with {plain(current.model_name(model))}", help=meaning)
        else None
    )


def _columns(path: Path) -> dict[str, str | None]:
    names = _header(str(path))
    with st.expander("Columns"), st.container(horizontal=True):
        return {
            role: st.selectbox(label, names, None, placeholder="By its usual name")
            for role, label in _COLUMNS.items()
        }


@st.cache_data(show_spinner=False, max_entries=8)
def _header(path: str) -> list[str]:
    """An upload's path holds the hash of its content."""
    return list(read_table(path).columns)
