"""A run: what it came to, its rows and their verdicts."""

from functools import partial

import pandas as pd
import streamlit as st

from flipmap import Run
from pages.evaluate import rows
from pages.parts import (
    asking,
    choices,
    current,
    jobs,
    layout,
    llm,
    navigation,
    run_summary,
    verdicts,
    widgets,
)
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice, plain


def show() -> None:
    ws = workspace()
    listed = ws.runs()
    with widgets.controls():
        if (run := choose(listed)) is None:
            return
        table = ws.export(run)
        layout.download("Download CSV", table, run.name)
        with st.popover("Keep as a suite", disabled=not run.flips), guarded(link=False):
            _keep(run)
    line = listed.set_index("id").loc[run.id]
    # One element, whatever it holds, so that the expander under it keeps its place and stays open.
    with st.container():
        st.caption(plain(f"{run.recipe.data}, {current.model_name(str(line['model']))}"))
        layout.stale(line["stale"], "Generate again for the data as it is now.")
        _unfinished(run, str(line["status"]))
        if not run.done:
            return
        run_summary.show(run, table)
    if run.flips:
        with st.expander("Judge the flips", icon=":material/gavel:"), guarded(link=False):
            verdicts.judge_panel(run)
    rows.show(run, table, current.palette(run.labels))


def _keep(run: Run) -> None:
    ws, name = workspace(), f"flips of {run.id}"
    st.caption("The judged flips become tests, which an audit runs once its policy names the suite.")
    build = partial(ws.build_suite, runs=[run.id], name=name, **verdicts.trust_boxes([run.id]))
    if name in ws.suites():
        asking.button("Replace", f"the suite “{name}”", run.id, build, ws.dependents("suite", name))
    elif st.button("Build the suite", type="primary"):
        cases = build()
        notice(f"Cases in “{name}”: {len(cases):,}.", "success")
        layout.notes(cases.attrs["note_templates"])


def offer_first() -> None:
    notice("There are no runs yet. A run holds the counterfactuals of many rows.")
    navigation.link("generate", "Generate some")


def names(listed: pd.DataFrame) -> dict[str, str]:
    """By id. Two runs may have the same name."""
    return {run: f"{name} ({run})" for run, name in zip(listed["id"], listed["name"], strict=True)}


def own(listed: pd.DataFrame) -> list[str]:
    """The runs of the current data and model, newest first."""
    models = listed["model"].map(current.model_name)
    same = (listed["data"] == current.data_name()) & (models == current.model_name(current.model()))
    return list(listed["id"][same & listed["stale"].isna()])


def choose(listed: pd.DataFrame) -> Run | None:
    """The run in the URL, else the newest, of the current data and model if there is one."""
    if not (named := names(listed)):
        offer_first()
        return None
    if choices.get("run") not in (None, *named):
        notice("The run in this link is not in the workspace. It may have been deleted.", "warning")
    return workspace().run(choices.select("Run", named, "run", next(iter(own(listed)), None)))


def _unfinished(run: Run, status: str) -> None:
    progress = f"{run.done:,} of {run.total or 0:,} results"
    if status == "running":
        notice(f"This run is still going: {progress} so far.")
    elif status == "stopped":
        notice(f"This run stopped after {progress}. They are kept.", "warning")
        key = llm.key_for(run.settings.llm_url)
        jobs.offer("Resume the run", "resume", f"The run “{run.name}” ({run.id})", run=run.id, api_key=key)
