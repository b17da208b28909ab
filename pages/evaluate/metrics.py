"""How good are these counterfactuals? Of a run, or of another tool's file."""

from functools import partial
from pathlib import Path

import streamlit as st

from flipmap.data import read_table
from pages.evaluate import options, results, runs
from pages.parts import current, jobs, layout, widgets
from pages.parts.store import workspace
from pages.parts.text import plain

_FILE_HELP = (
    "A column of originals and one of counterfactuals. CEval's result files and Flipmap's own exports are "
    "read as they are. A file with no predictions must be scored by the model."
)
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
    is_file = widgets.switch("Measure", {"A run": False, "A file": True}, "measure")
    source: str | Path | None
    if is_file:
        source = widgets.upload("Counterfactuals from another tool", _FILE_HELP)
        columns, title = _columns(source) if source else None, "Measuring a file"
    elif (listed := workspace().runs()).empty:
        runs.offer_first()
        return
    else:
        run = runs.choose(listed)
        source, columns, title = run.id if run.done else None, None, f"Measuring {run.id}"
    measures = options.priced_measures([source] if source else [], columns)
    rescore = st.checkbox(
        f"Score the texts with {plain(current.model_name(current.model()))}",
        help="That model then decides what flipped. Otherwise the stored predictions do.",
    )
    if results.asked("Measure", title, ready=source is not None):
        model = current.model() if rescore else None
        jobs.start("evaluate", title, source=source, model=model, columns=columns, **measures)
    table = results.pick(
        "metrics",
        lambda settings: "generation" not in settings if is_file else settings["source"] == source,
        "Measure it again: only what is new takes time.",
    )
    if table is not None:
        results.tables(table)
        rows = partial(workspace().evaluation, table.attrs["evaluation"], "rows")
        layout.download(
            "Download each row's measures", rows, f"measures {table.attrs['title']}", key="measures"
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
