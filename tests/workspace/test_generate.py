import re

import pandas as pd
import pytest
import toy
from scripted_server import ScriptedServer

import flipmap
from flipmap import Workspace
from flipmap.errors import Cancelled, LLMError, ModelError, UsageError


@pytest.fixture
def workspace():
    return Workspace()


@pytest.fixture(scope="module")
def running_server():
    with ScriptedServer(toy.rewrite) as server:
        yield server


@pytest.fixture
def server(running_server):
    running_server.requests.clear()
    return running_server


@pytest.fixture
def llm(server):
    return {"method": "vanilla", "llm": "toy", "llm_url": server.url}


@pytest.fixture
def films(tmp_path):
    return toy.reviews(tmp_path / "films.csv", 4)


def stop_after(count):
    def progress(stage, done, total):
        if stage == "Generating" and done >= count:
            raise Cancelled

    return progress


def test_a_run_is_reused_until_a_setting_changes_or_it_is_fresh(workspace, films, llm, server):
    first = workspace.generate(films, toy.MODEL, **llm)
    assert first["counterfactual"].tolist()[:2] == ["Film 0 was bad.", "Film 1 was good."]
    assert first["id"].tolist() == ["0000", "0001", "0002", "0003"]
    assert first[["flipped", "distance", "status"]].drop_duplicates().to_numpy().tolist() == [[True, 1, "ok"]]
    pd.testing.assert_frame_equal(Workspace().generate(films, toy.MODEL, api_key="other", **llm), first)
    assert len(server.requests) == 4
    workspace.generate(films, toy.MODEL, seed=1, **llm)
    workspace.generate(films, toy.MODEL, fresh=True, **llm)
    assert len(server.requests) == 12
    assert workspace.runs()[["flip_rate", "distance", "rows"]].to_numpy().tolist() == [[1, 1, 4]] * 3


def test_flips_that_arrive_later_change_neither_the_run_nor_its_examples(workspace, films, llm):
    with pytest.raises(Cancelled):
        workspace.generate(films, toy.MODEL, earlier_flips=True, progress=stop_after(2), **llm)
    before = workspace.run("run-1")
    assert (before.done, workspace.runs()["status"][0]) == (2, "stopped")
    workspace.generate(films, toy.MODEL, seed=5, **llm)
    assert workspace.generate(films, toy.MODEL, earlier_flips=True, **llm).attrs["run"] == "run-1"
    assert workspace.run("run-1").recipe.shots == before.recipe.shots
    workspace.generate(films, toy.MODEL, earlier_flips=True, fresh=True, **llm)
    assert "Film 0 was bad." in {shot.after.text for shot in workspace.run("run-3").recipe.shots}


def test_the_users_own_examples_reach_the_prompt(workspace, films, llm, server, tmp_path):
    (tmp_path / "mine.csv").write_text("text,counterfactual\nA good soup,A bad soup\n")
    workspace.generate(films, toy.MODEL, rows=[2], shots_from=tmp_path / "mine.csv", **llm)
    [request] = server.requests
    assert "A bad soup" in str(request)


def test_a_capped_run_is_finished_later_without_its_file(workspace, films, llm, tmp_path):
    assert workspace.estimate(films, toy.MODEL, **llm).llm_requests == 4
    with pytest.raises(LLMError, match="cap of 2"):
        workspace.generate(films, toy.MODEL, max_requests=2, name="capped", **llm)
    (tmp_path / "films.csv").unlink()
    assert Workspace().resume("capped")["row"].tolist() == [0, 1, 2, 3]


def test_rows_that_give_nothing_keep_their_columns(workspace, llm):
    texts = ["Film 0 was good.", "Film 1 was good.", "Film 2 was bad.", "Film 3 was bad.", "..."]
    frame = pd.DataFrame({"text": texts, "want": ["NEGATIVE", "positive", None, "other", "positive"]})
    rows = workspace.generate(frame, toy.MODEL, target_column="want", **llm)
    assert rows["status"].tolist() == [
        "ok",
        "already has the target label",
        "no target label given",
        "the model has no such target label",
        "no words to edit",
    ]
    assert rows["text"].tolist() == texts
    assert rows["flipped"].tolist() == [True, False, False, False, False]
    assert rows["counterfactual"].isna().tolist() == [False, True, True, True, True]


def test_targets_can_come_from_the_column_that_was_taken_for_the_label(workspace, llm):
    frame = pd.DataFrame(
        {"text": ["Film 0 was good.", "Film 1 was good."], "Target": ["negative", "positive"]}
    )
    rows = workspace.generate(frame, toy.MODEL, target_column="target", **llm)
    assert rows["status"].tolist() == ["ok", "already has the target label"]


def test_labels_of_another_task_stop_no_run_and_count_against_no_judge(workspace, films, llm):
    frame = pd.DataFrame({"text": ["Film 0 was good.", "Film 1 was bad."], "topic": ["drama", "western"]})
    rows = workspace.generate(frame, toy.MODEL, judge=f"linear:{films}", **llm)
    assert rows["label"].tolist() == ["drama", "western"]
    assert rows["verdict"].tolist() == ["meaning_changed"] * 2
    assert workspace.run(rows.attrs["run"]).judge.accuracy is None


def test_single_rows_and_hand_edits_are_kept_with_their_source(workspace, films, llm, server):
    [row] = workspace.generate_one(1, toy.MODEL, films, **llm)
    [typed] = workspace.generate_one("Film 9 was good.", toy.MODEL, films, **llm)
    assert workspace.generate_one(1, toy.MODEL, films, **llm) == [row]
    assert len(server.requests) == 2
    assert workspace.run_record(typed.run, typed.item) == typed.record
    rows = workspace.export(row.run)
    assert rows["id"].fillna("typed").tolist() == ["0001", "typed"]
    assert not workspace.score_edit(row.record.request, "Film 1 was so bad.", toy.MODEL, films).flipped
    for _ in range(2):
        edit = workspace.keep_edit(row.record.request, "Film 1 was so good.", toy.MODEL, films)
    kept = workspace.export(edit.run)[["source", "flipped", "distance"]]
    assert kept.to_numpy().tolist() == [["person", True, 2]]


def test_a_persons_verdict_stands_above_the_judges(workspace, films, llm, tmp_path, caplog):
    caplog.set_level("INFO", "flipmap")
    workspace.add(pd.read_csv(toy.reviews(tmp_path / "other.csv", 24)).tail(20), "other")
    run = workspace.generate(films, toy.MODEL, **llm).attrs["run"]
    workspace.set_verdict(run, 1, "model_fooled")
    rows = workspace.judge(run, "linear:other")
    assert "accuracy of 100% on 4" in caplog.text
    assert rows["verdict"].tolist() == [
        "meaning_changed",
        "model_fooled",
        "meaning_changed",
        "meaning_changed",
    ]
    assert rows["verdict_source"].tolist() == ["model", "person", "model", "model"]
    workspace.set_verdict(run, 1, None)
    assert set(workspace.export(run)["verdict"]) == {"meaning_changed"}


def test_the_explained_model_is_refused_as_judge_before_any_work(workspace, films, llm, server):
    with pytest.raises((UsageError, ModelError), match="judge"):
        workspace.generate(films, toy.MODEL, judge=toy.MODEL, **llm)
    assert not server.requests


def test_deleting_one_run_leaves_the_others_their_data(workspace, films, llm):
    workspace.add(films, "films")
    workspace.generate("films", toy.MODEL, name="first", **llm)
    workspace.generate("films", toy.MODEL, seed=1, **llm)
    with pytest.raises(UsageError, match="already names run-1"):
        workspace.rename_run("run-2", "first")
    workspace.delete_dataset("films")
    workspace.delete_run("first")
    assert workspace.runs()["id"].tolist() == ["run-2"]
    assert len(Workspace().export("run-2", candidates=True)["id"]) == 4
    workspace.delete_run("run-2")
    assert not list(workspace.folder.rglob("*.parquet"))


def test_a_notebook_goes_from_a_frame_and_a_function_to_diffs(llm):
    frame = pd.DataFrame({"review": ["Film 1 was good.", "<b>"]})
    rows = flipmap.Workspace().generate(frame, lambda texts: toy.classify(texts), **llm)
    html = flipmap.show(rows)._repr_html_()
    assert type(rows) is pd.DataFrame
    assert "Row 0positive → negative" in re.sub("<[^>]*>", "", html)
    assert "<del" in html
    assert "&lt;b&gt;" in html


def test_a_resumed_job_does_not_send_the_hosts_key_in_place_of_its_own(
    workspace, films, llm, server, monkeypatch
):
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "sk-host")
    job = workspace.start(
        "generate", "Films", data=films, model=toy.MODEL, max_requests=2, api_key="x", **llm
    )
    assert workspace.wait(job).status == "failed"
    workspace.resume_job(job)
    assert workspace.wait(job).status == "finished"
    assert "sk-host" not in "".join(map(str, server.headers))


def test_a_job_runs_on_its_own_and_its_key_is_never_stored(workspace, films, llm, server):
    job = workspace.wait(
        workspace.start("generate", "Films", data=films, model=toy.MODEL, api_key="sk-7q", **llm)
    )
    assert (job.status, job.result, job.error) == ("finished", {"run": "run-1"}, None)
    assert not [
        path for path in workspace.folder.rglob("*") if path.is_file() and b"sk-7q" in path.read_bytes()
    ]


def test_a_judge_is_checked_beyond_a_sample_that_another_process_drew(tmp_path):
    workspace = Workspace()
    workspace.add(toy.reviews(tmp_path / "films.csv", 60), "films")
    with ScriptedServer(toy.rewrite) as server:
        flags = ["--method", "vanilla", "--llm-url", server.url, "--sample", 4]
        assert toy.command("generate", "films", "--model", toy.MODEL, *flags).wait() == 0
    workspace.add(pd.read_csv(tmp_path / "films.csv").head(30), "half")
    assert workspace.check_judge("run-1", "linear:half").rows == 30
    unchecked = workspace.check_judge("run-1", "linear:films")
    assert unchecked.accuracy is None and "was trained on all" in unchecked.warning
