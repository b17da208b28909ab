"""The button that writes the report."""

from pathlib import Path

import streamlit as st

from pages.evaluate import results
from pages.parts import current, jobs, layout
from pages.parts.text import notice, size


def show() -> None:
    results.question(
        "One file to share",
        "An HTML page that opens offline: the audit's verdict and findings with their evidence, then the "
        "map, the edits and the settings that reproduce them.",
    )
    data, model = current.dataset(), current.model()
    complete = st.checkbox(
        "Make what is missing",
        True,
        key="complete",
        bind="query-params",
        help="A quick map, the shortcuts, and the slow metrics. With large data this takes long.",
    )
    title = f"Report on {data.name} and {current.model_name(model)}"
    if results.asked("Write the report", title):
        jobs.start("report", title, data=data.name, model=model, complete=complete)
    job = jobs.latest(title)
    if job and job.status == "finished" and (path := Path(job.result)).is_file():
        notice(f"The report of {job.started:%d %B, %H:%M} is ready ({size(path.stat().st_size)}).", "success")
        layout.download_file("Download the report", path.read_bytes, "flipmap-report.html")
