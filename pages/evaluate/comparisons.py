"""Which method does best? Any runs, or a grid of settings."""

import streamlit as st

from flipmap.generate.metrics.comparison import grid_cells
from flipmap.generate.registry import PUBLISHED_METHODS
from flipmap.run_settings import ATTRIBUTIONS, WINDOWS
from flipmap.views.evaluation_charts import comparison_charts
from pages.evaluate import options, results, runs
from pages.parts import current, jobs, widgets
from pages.parts.store import workspace


def show() -> None:
    results.question(
        "Which method does best?", "Differences are paired: they count only the rows that both runs have."
    )
    if st.toggle("Run a grid of settings", key="compare", bind="query-params"):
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
        methods = options.methods("grid", PUBLISHED_METHODS)
        rows = options.sample("grid-rows", len(data))
        shots = widgets.several(
            "Shots", range(1, 11), "shots", default=1, help="Examples in the prompt of a method with an LLM."
        )
        attributions = widgets.several(
            "Attributions",
            ATTRIBUTIONS,
            "attributions",
            default=ATTRIBUTIONS[0],
            help="How `cgg` and `cggv` find the important words. `ig` is integrated gradients.",
        )
        windows = widgets.several(
            "Windows", WINDOWS, "windows", default=WINDOWS[0], help="How much the LLM edits at a time."
        )
    cells = grid_cells(methods, shots, attributions, windows)
    grid = {"methods": methods, "shot_counts": shots, "attributions": attributions, "windows": windows}
    call = options.experiment(cells, model, rows) | grid | {"data": data.name, "model": model, "sample": rows}
    jobs.offer("Run the grid", "grid", f"A grid on {data.name}", ready=all(grid.values()), **call)
