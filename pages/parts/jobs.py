"""Long work, with progress. A page knows its job by its title, so that it finds it again after a reload."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import add_script_run_ctx, get_script_run_ctx

from flipmap import Job, UsageError
from flipmap.errors import Cancelled
from flipmap.models.hub import downloads_shown
from flipmap.models.threads import obey_cancel
from flipmap.records import Progress
from pages.parts import cost, kept, layout, llm
from pages.parts.errors import explain, guarded
from pages.parts.store import workspace
from pages.parts.text import notice, piece, plain

_POLL_SECONDS = 1.5
_NO_PART_OF_A_RESULT = {"api_key", "fresh", *cost.CAPS}
_STOPPED = {
    "cancelled": "Cancelled. What was finished is kept.",
    "interrupted": "Interrupted when Flipmap stopped. What was finished is kept.",
}


@contextmanager
def working(message: str, cancel: str | None = None) -> Iterator[Progress]:
    """A spinner for a short wait. Downloads, and stages of several steps, get a bar.

    `cancel` is the key of a button that stops the work.
    """
    slot, button, context, cancelled = st.empty(), st.empty(), get_script_run_ctx(), threading.Event()
    if cancel:  # A click runs the page again in a new thread, and this one would go on unseen.
        button.button("Cancel", key=f"cancel-{cancel}", on_click=cancelled.set)

    def obey() -> None:
        if cancelled.is_set():
            raise Cancelled("Stopped.")

    def progress(stage: str, done: int, total: int) -> None:
        obey()
        if total > 1:
            add_script_run_ctx(threading.current_thread(), context)  # A download reports from its own thread.
            slot.progress(min(done / total, 1.0), plain(f"{stage}: {done:,} of {total:,}"))

    before = obey_cancel.set(obey)
    try:
        with slot, st.spinner(plain(message), show_time=True), downloads_shown(progress):
            yield progress
    finally:
        obey_cancel.reset(before)
        slot.empty()
        button.empty()


def offer(label: str, verb: str, title: str, /, *, ready: bool = True, **call: Any) -> Job | None:
    """A button that starts a job, with its progress under it.

    Gives the job once it has finished, and only while it was made from this very call.
    """
    button, job = st.container(), follow(title)
    if button.button(label, type="primary", disabled=is_running(job) or not ready):
        start(verb, title, **call)
    if job is None or job.status != "finished":
        return None
    asked = json.loads(json.dumps(call, default=lambda path: {"$path": str(path)}))
    names = {*asked, *job.arguments} - _NO_PART_OF_A_RESULT
    return job if all(asked.get(name) == job.arguments.get(name) for name in names) else None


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
    piece("job", job.title)
    if job.status == "running":
        _running(job.id, place, job.stage if live else None)
        return
    if failure := job.failure:
        explain(failure.kind, failure.option, failure.cause, link=place != "sidebar")
    else:
        notice(_STOPPED[job.status], "warning")
    with guarded(), st.container(horizontal=True):
        corrected = llm.corrected(job.arguments) if failure else {}
        if corrected:
            st.caption(plain(f"Resume starts it again with {llm.chosen()}, as the LLM settings now say."))
        if st.button("Resume", key=f"resume-{place}-{job.id}", icon=":material/play_arrow:"):
            caps = {name: cap for name in cost.CAPS if (cap := kept.get(name))}
            key = llm.key_for(corrected.get("llm_url") or _server_of(job))
            workspace().resume_job(job.id, api_key=key, **caps, **corrected)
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


def _server_of(job: Job) -> str | None:
    """The LLM server that a job talks to, if any."""
    arguments = job.arguments
    url: str | None = arguments.get("llm_url")
    if url is None and isinstance(run := arguments.get("run"), str):
        with suppress(UsageError):  # The run was deleted, as the job itself will say.
            return workspace().run(run).settings.llm_url
    return url
