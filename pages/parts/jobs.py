"""Long work, with progress. A page knows its job by its title, so that it finds it again after a reload."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from html import escape
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import add_script_run_ctx, get_script_run_ctx

from flipmap import Job, UsageError
from flipmap.models.hub import downloads_shown
from flipmap.records import Progress
from pages.parts import layout, llm
from pages.parts.errors import explain, guarded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_POLL_SECONDS = 1.5
_STOPPED = {
    "cancelled": "Cancelled. What was finished is kept.",
    "interrupted": "Interrupted when Flipmap stopped. What was finished is kept.",
}


@contextmanager
def working(message: str, cancel: str | None = None) -> Iterator[Progress]:
    """A spinner for a short wait. Downloads, and stages of several steps, get a bar.

    `cancel` is the key of a button that stops the waiting: any click starts the page afresh.
    """
    slot, button, context = st.empty(), st.empty(), get_script_run_ctx()
    if cancel:
        button.button("Cancel", key=f"cancel-{cancel}")

    def progress(stage: str, done: int, total: int) -> None:
        if total > 1:
            add_script_run_ctx(threading.current_thread(), context)  # A download reports from its own thread.
            slot.progress(min(done / total, 1.0), plain(f"{stage}: {done:,} of {total:,}"))

    try:
        with slot, st.spinner(plain(message), show_time=True), downloads_shown(progress):
            yield progress
    finally:
        slot.empty()
        button.empty()


def start(verb: str, title: str, /, **arguments: Any) -> None:
    """Start a verb in the background, and run the app again to show it."""
    workspace().start(verb, title, **arguments)
    st.rerun()


def latest(title: str) -> Job | None:
    return next((job for job in st.session_state.get("jobs", []) if job.title == title), None)


def is_running(job: Job | None) -> bool:
    return job is not None and job.status == "running"


def follow(title: str, *, live: bool = False) -> Job | None:
    """The latest job with this title. Unless it has finished, this shows its progress or why it stopped.

    A `live` page is drawn again at each stage, to show the results so far.
    """
    job = latest(title)
    if job is not None and job.status != "finished":
        with st.container(border=True, gap="xsmall"):
            _show(job, "page", live)
    return job


def panel() -> None:
    """Every job that is running or can be resumed. It comes before the page, which reads the same list."""
    st.session_state["jobs"] = jobs = workspace().jobs()
    unfinished = [job for job in jobs if job.status != "finished"]
    if unfinished:
        st.html('<div class="fm-heading">Jobs</div>')
    for job in unfinished:
        with st.container(border=True, gap="xsmall"):
            _show(job, "sidebar")


def _show(job: Job, place: str, live: bool = False) -> None:
    if place == "sidebar" or job.status != "running":
        title = escape(job.title)
        st.html(f'<div class="fm-muted fm-clamp" title="{title}">{title}</div>')
    if job.status == "running":
        _running(job.id, place, job.stage if live else None)
        return
    if failure := job.failure:
        explain(failure.kind, failure.option, failure.cause, link=place != "sidebar")
    else:
        notice(_STOPPED[job.status], "warning")
    with guarded(), st.container(horizontal=True):
        if st.button("Resume", key=f"resume-{place}-{job.id}", icon=":material/play_arrow:"):
            workspace().resume_job(job.id, api_key=llm.key_for(_server_of(job)), **_caps_now(job))
            st.rerun()
        if st.button("Dismiss", key=f"dismiss-{place}-{job.id}", type="tertiary"):
            workspace().dismiss_job(job.id)
            st.rerun()


@st.fragment(run_every=_POLL_SECONDS)
def _running(job_id: str, place: str, stage: str | None) -> None:
    with guarded():
        job = next((job for job in workspace().jobs() if job.id == job_id), None)
        if job is None or job.status != "running" or stage not in (None, job.stage):
            st.rerun()
        with st.container(horizontal=place != "sidebar", vertical_alignment="center", gap="xsmall"):
            st.progress(job.fraction, plain(_state(job)))
            if st.button("Cancel", key=f"cancel-{place}-{job.id}", disabled=job.cancelling):
                workspace().cancel_job(job.id)
        layout.notes(job.note_templates if place != "sidebar" else ())


def _state(job: Job) -> str:
    if job.cancelling:
        return "Stopping…"
    if not job.total:
        return f"{job.stage}: {job.done:,} so far" if job.done else f"{job.stage or 'Starting'}…"
    state = f"{job.stage}: {job.done:,} of {job.total:,}"
    return f"{state}, about {timedelta(seconds=round(job.seconds_left))} left" if job.seconds_left else state


def _caps_now(job: Job) -> dict[str, Any]:
    """The caps as their boxes stand now. A job's own caps stay where no box has been drawn."""
    prefix = f"judge-{job.arguments['run']}-" if job.verb in ("judge", "check_judge") else ""
    capped = [name for name in ("max_requests", "max_tokens") if name in job.arguments]
    return {name: st.session_state[prefix + name] for name in capped if prefix + name in st.session_state}


def _server_of(job: Job) -> str | None:
    """The LLM server that a job talks to, if any."""
    arguments = job.arguments
    url: str | None = arguments.get("llm_url")
    if url is None and isinstance(run := arguments.get("run"), str):
        with suppress(UsageError):  # The run was deleted, as the job itself will say.
            return workspace().run(run).settings.llm_url
    return url
