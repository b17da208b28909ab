"""Which method does best? Any runs, one row across them, or a grid of settings."""

from pathlib import Path

import pandas as pd
import streamlit as st

from flipmap.data import EXTENSIONS
from flipmap.generate.metrics.comparison import grid_cells
from flipmap.generate.registry import PUBLISHED_METHODS
from flipmap.generate.settings import ATTRIBUTIONS
from flipmap.views.edits import edit_html
from flipmap.views.evaluation_charts import comparison_charts
from pages.evaluate import options, results, runs
from pages.parts import current, jobs, layout, widgets
from pages.parts.store import workspace
from pages.parts.text import notice


def show() -> None:
    results.question(
        "Which method does best?", "Differences are paired: they count only the rows that both runs have."
    )
    way = widgets.switch(
        "Compare", {"Whole runs": _whole_runs, "One row": _one_row, "A grid of settings": None}, "compare"
    )
    if way is None:
        _grid()
    elif (listed := workspace().runs()).empty:
        runs.offer_first()
    else:
        newest = runs.own(listed[listed["rows"] > 0])[:2][::-1]
        # New runs make a new widget, which opens on them.
        key, meaning = f"compared-{newest}", "The others are set against the first."
        way(runs.several(listed, newest, key=key, persist_state="session", help=meaning))


def _whole_runs(chosen: list[str]) -> None:
    with st.expander("Add other tools' files"):
        uploads = st.file_uploader(
            "Files with their predictions", list(EXTENSIONS), accept_multiple_files=True
        )
    sources: list[str | Path] = [
        *chosen,
        *(workspace().save_upload(file.name, file.getvalue()) for file in uploads),
    ]
    measures, title = options.priced_measures(sources), "Comparing runs"
    if len(sources) < 2:
        notice("Choose two runs or more. A grid of settings makes several at once.")
    if results.asked("Compare", title, ready=len(sources) > 1):
        jobs.start("compare", title, sources=sources, **measures)
    _answer(results.pick("comparison"))


def _one_row(chosen: list[str]) -> None:
    numbers = [workspace().export(run)["row"].dropna().unique().tolist() for run in chosen]
    if not numbers or not numbers[0]:
        notice("Choose runs to set side by side. The first must be made from rows of a dataset.")
        return
    shared = set(numbers[0]).intersection(*numbers[1:])
    offered = [row for row in numbers[0] if row in shared] or numbers[0]
    start = offered.index(row) if (row := current.row()) in offered else 0
    with widgets.controls():
        row = st.selectbox("Row", offered, start, width=200)
        table = workspace().side_by_side(chosen, row)
        layout.download("Download CSV", table, f"row {row}", key="row-csv")
    if table["source"].nunique() < len(chosen):
        notice("Some of these runs do not have this row's text.")
    palette = runs.palette(workspace().run(chosen[0]))
    for line in table.to_dict("records"):
        st.container(border=True).html(edit_html(line, palette, line["source"]))


def _grid() -> None:
    data, model = current.dataset(), current.model()
    with st.container(horizontal=True):
        methods = options.methods("grid", PUBLISHED_METHODS)
        rows = options.sample("grid-rows", len(data))
    with st.container(horizontal=True):
        shots = st.multiselect(
            "Shots",
            range(1, 11),
            [1],
            key="shots",
            bind="query-params",
            help="Examples in the prompt. They vary only for the methods with an LLM.",
        )
        attributions = st.multiselect(
            "Attributions",
            ATTRIBUTIONS,
            ATTRIBUTIONS[:1],
            key="attributions",
            bind="query-params",
            help="How `cgg` and `cggv` find the important words. `ig` is integrated gradients.",
        )
    cells = grid_cells(methods, shots, attributions)
    chosen, title = options.experiment(cells, model, rows), f"A grid on {data.name}"
    if results.asked("Run the grid", title, ready=bool(methods and shots and attributions)):
        grid = {"methods": methods, "shot_counts": shots, "attributions": attributions}
        jobs.start("grid", title, data=data.name, model=model, sample=rows, **grid, **chosen)
    _answer(results.pick("grid"))


def _answer(table: pd.DataFrame | None) -> None:
    if table is not None:
        results.charts(comparison_charts(table, options.metric(table)))
        results.tables(table)
