"""The button that writes the report."""

from pathlib import Path

import streamlit as st

from pages.evaluate import results, runs
from pages.parts import current, jobs
from pages.parts.store import workspace
from pages.parts.text import notice, size


def show() -> None:
    results.question(
        "One file to share",
        "An HTML page that opens offline: the audit's verdict and findings with their evidence, then the "
        "map, the edits and the settings that reproduce them.",
    )
    data, model, listed = current.dataset(), current.model(), workspace().runs()
    with st.container(horizontal=True):
        chosen = runs.several(
            listed,
            key="reported",
            persist_state="session",
            placeholder="The newest of this data and model",
        )
        examples = st.number_input(
            "Examples",
            1,
            500,
            20,
            width=140,
            key="examples",
            bind="query-params",
            help="DCCs, shortcuts, and diffs of each run.",
        )
    complete = st.checkbox(
        "Make what is missing",
        True,
        key="complete",
        bind="query-params",
        help="A quick map, the shortcuts, and the slow metrics. With large data this takes long.",
    )
    title = f"Report on {data.name} and {current.model_name(model)}"
    if results.asked("Write the report", title):
        jobs.start(
            "report", title, data=data.name, model=model, runs=chosen, examples=examples, complete=complete
        )
    job = jobs.latest(title)
    if job and job.status == "finished" and (path := Path(job.result)).is_file():
        notice(f"The report of {job.started:%d %B, %H:%M} is ready ({size(path.stat().st_size)}).", "success")
        st.download_button(
            "Download the report",
            path.read_bytes,
            "flipmap-report.html",
            "text/html",
            on_click="ignore",
            icon=":material/download:",
        )
