"""The list of runs, and the one that is open."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from flipmap import Run
from flipmap.views.figures import TERMS
from flipmap.views.palette import Palette
from pages.evaluate import results, rows
from pages.parts import choices, current, jobs, layout, navigation, run_summary, verdicts, widgets
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice

_FIRST_ROWS = 20
_SHOWN_RUNS = 5
_LISTED: dict[str, Any] = {
    "id": "Run",
    "name": "Name",
    "status": "Status",
    "model": "Model",
    "rows": "Rows",
    "flip_rate": st.column_config.NumberColumn(
        "Flip rate", format="percent", help=TERMS["flip_rate"].meaning
    ),
    "distance": st.column_config.NumberColumn("Distance", format="%.2f", help=TERMS["distance"].meaning),
    "created": st.column_config.DatetimeColumn("Started", format="D MMM, HH:mm"),
}


def show() -> None:
    listed = workspace().runs()
    if listed.empty:
        offer_first()
        return
    if not own(listed) and choices.get("run") is None:
        offer_first("The runs below are of other or earlier data, or of another model.")
    _list(listed)
    with widgets.controls():
        run, store = choose(listed), workspace()
        layout.download("Download CSV", lambda: store.export(run), run.name, key="run-csv")
        with st.popover("More"):
            layout.download(
                "Every candidate", lambda: store.export(run, candidates=True), f"{run.name} all", key="tries"
            )
            layout.download("The list of runs", listed, "runs", key="runs-csv")
    summary = listed[listed["id"] == run.id].iloc[0]
    # One element, whatever it holds, so that the expander under it keeps its place and stays open.
    about = st.container()
    with about:
        layout.stale(summary["stale"], "Generate again for the data as it is now.")
        _unfinished(run, str(summary["status"]))
    if not run.done:
        return
    table = workspace().export(run)
    with about:
        _headline(run, table)
    if run.flips:
        with st.expander("Judge the flips", icon=":material/gavel:"), guarded():
            verdicts.judge_panel(run)
    rows.show(run, table, palette(run))


def offer_first(why: str = "There are no runs yet. A run holds the counterfactuals of many rows.") -> None:
    """What stands in for anything that needs a run, while there is none."""
    notice(why)
    data = current.dataset().name
    title = f"Counterfactuals for {_FIRST_ROWS} rows of {data}"
    if results.asked(f"Generate for {_FIRST_ROWS} rows", title):
        jobs.start("generate", title, data=data, model=current.model(), method="search", sample=_FIRST_ROWS)
    navigation.link("generate", "Choose the rows and the method")


def names(listed: pd.DataFrame) -> dict[str, str]:
    """By id. Two runs may have the same name."""
    return {run: f"{name} ({run})" for run, name in zip(listed["id"], listed["name"], strict=True)}


def several(listed: pd.DataFrame, chosen: Sequence[str] = (), **options: Any) -> list[str]:
    """A choice among the runs that have results, which starts with those of `chosen`."""
    named = names(listed[listed["rows"] > 0])
    return st.multiselect(
        "Runs", list(named), [run for run in chosen if run in named], format_func=named.__getitem__, **options
    )


def own(listed: pd.DataFrame) -> list[str]:
    """The runs of the current data and model, newest first."""
    models = listed["model"].map(current.model_name)
    same = (listed["data"] == current.data_name()) & (models == current.model_name(current.model()))
    return list(listed["id"][same & listed["stale"].isna()])


def choose(listed: pd.DataFrame) -> Run:
    """The run in the URL, else the newest, of the current data and model if there is one."""
    named = names(listed)
    if choices.get("run") not in (None, *named):
        notice("The run in this link is not in the workspace. It may have been deleted.", "warning")
    run = choices.select("Run", named, "run", next(iter(own(listed)), None))
    return workspace().run(run)


def palette(run: Run) -> Palette:
    return current.palette(run.labels) if run.recipe.data == current.data_name() else Palette.of(run.labels)


def _list(listed: pd.DataFrame) -> None:
    widgets.clickable(
        listed[list(_LISTED)].assign(model=listed["model"].map(current.model_name)),
        "evaluate_runs",
        lambda line, _: choices.put(run=line["id"]),
        column_config=_LISTED,
        height=min(len(listed), _SHOWN_RUNS) * 35 + 38,
    )


def _unfinished(run: Run, status: str) -> None:
    title = f"Resuming {run.id}"
    jobs.follow(title)
    if status == "running":
        notice(f"This run is still going: {run.done:,} of {run.total:,} results so far.")
        st.button("Refresh", icon=":material/refresh:")
    elif status == "stopped":
        notice(f"This run stopped after {run.done:,} of {run.total:,} results. They are kept.", "warning")
        if st.button("Resume the run", type="primary", icon=":material/play_arrow:"):
            jobs.resume_run(run.id, title)


def _headline(run: Run, table: pd.DataFrame) -> None:
    counts = table["verdict"].value_counts()
    with st.container(horizontal=True):
        run_summary.figures(run)
        for verdict in verdicts.NAMES:
            count = f"{counts.get(verdict, 0):,}" if len(counts) else None
            st.metric(TERMS[verdict].title, count, help=TERMS[verdict].meaning)
    if judge := run.judge:
        layout.notes(note.replace(judge.name, current.model_name(judge.name)) for note in judge.notes)
    run_summary.show(table)
