"""How good are these counterfactuals? Of a run, or of another tool's file."""

from functools import partial
from pathlib import Path

import streamlit as st

from pages.evaluate import options, results, runs
from pages.parts import current, jobs, layout, widgets
from pages.parts.store import workspace

_FILE_HELP = (
    "A column of originals and one of counterfactuals. CEval's result files and Flipmap's own exports are "
    "read as they are. A file with no predictions must be scored by the model."
)


def show() -> None:
    results.question(
        "How good are these counterfactuals?", "Every mean comes with its count and its 95% interval."
    )
    is_file = st.toggle("Measure another tool's file", key="measure", bind="query-params")
    source: str | Path | None
    if is_file:
        source = widgets.upload("Counterfactuals from another tool", _FILE_HELP)
    else:
        run = runs.choose(workspace().runs())
        source = run.id if run else None
    call = options.priced_measures([source] if source else [])
    rescore = st.checkbox(
        "Score the texts with the chosen model",
        help="That model then decides what flipped. Otherwise the stored predictions do.",
    )
    call |= {"source": source, "model": current.model() if rescore else None}
    jobs.offer("Measure", "evaluate", "Measuring counterfactuals", ready=source is not None, **call)
    table = results.pick(
        "metrics",
        lambda settings: "generation" not in settings if is_file else settings["source"] == source,
        "Measure it again: only what is new takes time.",
    )
    if table is not None:
        results.tables(table)
        rows = partial(workspace().evaluation, table.attrs["evaluation"], "rows")
        layout.download("Download each row's measures", rows, "measures")
