"""A job's card tells the truth about the work that it stands for."""

import threading

import pytest
import toy
from films import films
from scripted_server import HANG, ScriptedServer, error

from flipmap import UsageError, Workspace
from flipmap.errors import worded


@pytest.fixture
def workspace():
    workspace = Workspace()
    workspace.add(films(4), "films")
    return workspace


@pytest.fixture(scope="module")
def call():
    with ScriptedServer(toy.rewrite) as server:
        yield {"data": "films", "model": toy.MODEL, "method": "vanilla", "llm": "toy", "llm_url": server.url}


@pytest.fixture
def stopped(workspace, call):
    job = workspace.wait(workspace.start("generate", "Editing films", max_requests=1, name="first", **call))
    assert (job.status, job.work) == ("failed", "run-1")
    return job.id


def test_a_job_keeps_its_error_and_its_notes_whole(workspace, caplog):
    caplog.set_level("INFO", "flipmap")
    workspace.add(films(4).assign(label=["a", "b", "a", "b"]), "odd")
    job = workspace.wait(workspace.start("shortcuts", "Shortcuts", data="odd", model=toy.MODEL))
    assert (job.failure.kind, job.failure.option) == ("labels", "label_names")
    assert "--label-names" in job.error and "LABEL_NAMES" in worded(job.failure.template, str.upper)
    assert job.failure.cause.endswith("(negative, positive).")
    job = workspace.wait(workspace.start("shortcuts", "Other", data="films", model=toy.MODEL))
    assert "--leads" in job.notes[0] and "LEADS" in worded(job.note_templates[0], str.upper)


def test_a_job_resumes_under_a_raised_cap_after_its_data_and_run_were_renamed(workspace, stopped):
    workspace.rename_dataset("films", "movies")
    workspace.add(films(6, "Play"), "films")
    workspace.rename_run("first", "second")
    assert [job.title for job in workspace.jobs()] == ["Editing movies"]
    workspace.resume_job(stopped, max_requests=100)
    assert workspace.wait(stopped).status == "finished"
    assert workspace.runs()[["name", "rows"]].to_numpy().tolist() == [["second", 4]]


@pytest.mark.parametrize(
    "change",
    [
        lambda w: w.delete_run("first"),
        lambda w: w.delete_dataset("films"),
        lambda w: w.add(films(6), "films"),
    ],
    ids=["run deleted", "data deleted", "data replaced"],
)
def test_a_stopped_job_goes_with_its_work(workspace, stopped, change):
    change(workspace)
    assert workspace.jobs() == []
    with pytest.raises(UsageError, match="cannot go on"):
        workspace.resume_job(stopped)


def test_a_stopped_job_is_finished_when_its_run_is_finished_elsewhere(workspace, stopped):
    Workspace().resume("first")
    [job] = workspace.jobs()
    assert (job.status, job.error, job.result) == ("finished", None, {"run": "run-1"})


def test_a_failed_job_goes_after_a_later_success(workspace):
    for model in ("python:toy:missing", toy.MODEL):
        workspace.wait(workspace.start("predict", "Predicting", data="films", model=model))
    assert [job.status for job in workspace.jobs()] == ["finished"]


def test_a_bad_or_taken_name_is_refused_before_the_job_starts_and_a_runs_own_is_not(workspace, stopped, call):
    for wrong in ({"name": "../x"}, {"name": "first", "seed": 1}):
        with pytest.raises(UsageError) as refusal:
            workspace.start("generate", "Again", **call, **wrong)
        assert refusal.value.option == "name"
    assert len(workspace.jobs()) == 1
    assert workspace.wait(workspace.start("generate", "Again", name="first", **call)).status == "finished"


def test_the_same_settings_under_a_new_name_say_that_the_run_was_reused(workspace, call):
    workspace.generate(name="first", **call)
    job = workspace.wait(workspace.start("generate", "Again", name="second", **call))
    assert '"first" has the same data, model and settings' in job.notes[0]
    assert workspace.runs()["name"].tolist() == ["second"]


@pytest.mark.parametrize("reply", [HANG, error(429, Retry_After=290)], ids=["hangs", "asks for a pause"])
def test_cancel_does_not_wait_for_the_server(workspace, call, monkeypatch, reply):
    monkeypatch.setenv("FLIPMAP_LLM_TIMEOUT", "290")
    asked = threading.Event()
    with ScriptedServer(lambda body: asked.set() or reply) as server:
        job = workspace.start("generate", "Editing films", **call | {"llm_url": server.url})
        assert asked.wait(120)
        workspace.cancel_job(job)
        waiting = threading.Thread(target=workspace.wait, args=[job], daemon=True)
        waiting.start()
        waiting.join(120)
        assert workspace.job(job).status == "cancelled"
