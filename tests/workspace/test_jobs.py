import threading

import pandas as pd
import pytest
import toy

from flipmap import Settings, Workspace
from flipmap.errors import DataError, UsageError
from flipmap.store import jobs
from flipmap.store.database import Store


class Stepping(Workspace):
    """Has a verb that waits at a gate, so that a test can look at a job in mid-flight."""

    def __init__(self):
        super().__init__()
        self.started, self.gate = threading.Event(), threading.Event()

    def count(self, data, settings=None, api_key=None, progress=None):
        progress("Counting", 1, 4)
        self.started.set()
        self.gate.wait(30)
        progress("Finishing", 2, 4)
        if api_key:
            raise DataError(f"{api_key} was turned down")
        return {"texts": self.rows(data)["text"].tolist(), "lock": settings and settings.lock}


def test_a_job_shows_progress_is_cancelled_and_resumes_from_its_description():
    workspace = Stepping()
    arguments = {
        "data": workspace.dataset(pd.DataFrame({"text": ["good"]})),
        "settings": Settings(lock=("a",)),
    }
    job = workspace.start("count", "Count", **arguments)
    workspace.started.wait(30)
    assert workspace.start("count", "Count", **arguments) == job
    [seen] = Workspace().jobs()
    assert (seen.status, seen.stage, seen.fraction) == ("running", "Counting", 0.25)
    Workspace().cancel_job(job)
    workspace.gate.set()
    assert workspace.wait(job).status == "cancelled"

    later = Stepping()
    later.gate.set()
    later.resume_job(job)
    assert later.wait(job).result == {"texts": ["good"], "lock": ["a"]}


def test_a_job_without_a_living_owner_is_interrupted_and_can_be_resumed(tmp_path):
    workspace = Workspace()
    arguments = {"data": toy.reviews(tmp_path / "films.csv", 2), "model": toy.MODEL}
    jobs.begin(Store(workspace.folder), "orphan", "predict", "Predict", arguments)
    assert workspace.job("orphan").status == "interrupted"
    workspace.resume_job("orphan")
    assert workspace.wait("orphan").status == "finished"
    workspace.dismiss_job("orphan")
    assert workspace.jobs() == []


def test_a_failure_is_recorded_without_the_key():
    workspace = Stepping()
    workspace.gate.set()
    job = workspace.wait(workspace.start("count", "Count", data="x", api_key="sk-7q"))
    assert (job.status, job.error) == ("failed", "[key] was turned down")


def test_a_jobs_warnings_are_kept_for_the_page(tmp_path):
    workspace = Workspace()
    file = toy.reviews(tmp_path / "films.csv", 4)
    job = workspace.wait(workspace.start("rows", "Rows", data=file, limit=1))
    assert any("skews the classes" in note for note in job.notes)


@pytest.mark.parametrize(
    ("verb", "arguments"),
    [
        ("delete_run", {"run": "run-1"}),
        ("predict", {"data": "sample-reviews", "model": toy.classify}),
        ("generate", {"llm_url": "http://me:secret@localhost/v1"}),
    ],
)
def test_what_cannot_be_stored_safely_is_refused(verb, arguments):
    workspace = Workspace()
    with pytest.raises(UsageError):
        workspace.start(verb, "Title", **arguments)
    assert workspace.jobs() == []
