"""Which method does best? Any runs, or a grid of settings."""

import streamlit as st

from flipmap.generate.metrics.comparison import grid_cells
from flipmap.generate.registry import PUBLISHED_METHODS
from flipmap.run_settings import ATTRIBUTIONS, WINDOWS
from flipmap.views.evaluation_charts import comparison_charts
from pages.evaluate import options, results, runs
from pages.generate import controls
from pages.parts import current, jobs
from pages.parts.inputs import ask
from pages.parts.store import workspace


def show() -> None:
    results.question(
        "Which method does best?", "Differences are paired: they count only the rows that both runs have."
    )
    if ask("compare"):
        _grid()
        table = results.pick("grid")
    else:
        _runs()
        table = results.pick("comparison")
    if table is not None:
        results.charts(comparison_charts(table, options.metric(table)))
        results.tables(table)


def _runs() -> None:
    listed = workspace().runs()
    if listed.empty:
        runs.offer_first()
    named = runs.names(listed[listed["rows"] > 0])
    sources = st.multiselect(
        "Runs",
        list(named),
        [run for run in runs.own(listed) if run in named][:2][::-1],
        named.__getitem__,
        help="Two or more. The others are set against the first.",
    )
    measures = options.priced_measures(sources)
    jobs.offer("Compare", "compare", "Comparing runs", ready=len(sources) > 1, sources=sources, **measures)


def _grid() -> None:
    data, model = current.dataset(), current.model()
    with st.container(horizontal=True):
        grid = {
            "methods": controls.methods("grid", PUBLISHED_METHODS),
            "shot_counts": ask("shot_counts"),
            "attributions": ask("attributions", options=ATTRIBUTIONS),
            "windows": ask("windows", options=WINDOWS, default=WINDOWS[0]),
        }
        rows = min(ask("sample_size"), len(data))
    call = (
        options.experiment(grid_cells(*grid.values()), model, rows)
        | grid
        | {"data": data.name, "model": model, "sample": rows}
    )
    jobs.offer("Run the grid", "grid", f"A grid on {data.name}", ready=all(grid.values()), **call)
