import json
import shutil
from pathlib import Path

import pytest
import toy
from films import PLAIN, films, flip

from flipmap import Thresholds, UsageError, Workspace
from flipmap.cli import main


@pytest.fixture
def workspace():
    workspace = Workspace()
    workspace.add(films(), "films")
    return workspace


def stale(workspace, table):
    return workspace.evaluation(table.attrs["evaluation"]).attrs["stale"]


def judged_run(workspace, model=toy.MODEL, rows=2):
    for row in range(rows):
        kept = flip(workspace, "films", model, row)
        workspace.set_verdict(kept.run, kept.item, "meaning_changed")
    return kept.run


def test_an_overruled_verdict_outdates_comparisons_until_it_is_taken_back(workspace):
    runs = [judged_run(workspace), judged_run(workspace, "linear:films")]
    workspace.rename_run(runs[1], "linear")
    table = workspace.compare(runs, **PLAIN)
    assert table.attrs["stale"] is None
    workspace.set_verdict(runs[1], 0, "model_fooled")
    assert stale(workspace, table) == 'The verdicts of the run "linear" have changed.'
    workspace.set_verdict(runs[1], 0, "meaning_changed")
    assert stale(workspace, table) is None


def test_an_overruled_verdict_outdates_a_suite_its_parts_and_their_results(workspace):
    run = judged_run(workspace)
    workspace.build_suite(runs=[run], name="gate")
    workspace.split_suite("gate")
    whole, part = (workspace.run_suite(name, toy.MODEL) for name in ("gate", "gate-held-out"))
    assert whole.attrs["stale"] is part.attrs["stale"] is None
    workspace.set_verdict(run, 0, "model_fooled")
    assert "verdicts" in stale(workspace, whole) and "verdicts" in stale(workspace, part)
    workspace.build_suite(runs=[run], name="gate")
    assert stale(workspace, whole) == 'The suite "gate" has changed.'
    assert workspace.suite("gate-train").attrs["stale"] == 'The suite "gate" has changed.'
    workspace.split_suite("gate")
    workspace.delete_run(run)
    assert workspace.suite("gate-train").attrs["stale"] is None


def test_a_new_suite_does_not_inherit_the_results_of_a_deleted_one(workspace):
    workspace.add_suite(films(), "gate")
    table = workspace.run_suite("gate", toy.MODEL)
    workspace.delete_suite("gate")
    workspace.add_suite(films(), "gate")
    assert stale(workspace, table) == 'The suite "gate" was deleted.'


def test_a_correction_outdates_what_used_the_labels_and_a_note_does_not(workspace):
    workspace.add_suite(films(4, "Play"), "gate")
    judged_run(workspace)
    tables = [workspace.shortcuts("films", toy.MODEL), workspace.run_suite("gate", "linear:films")]
    workspace.correct_label("films", 0, None, note="Doubtful")
    assert [stale(workspace, table) for table in tables] == [None, None]
    workspace.correct_label("films", 0, "negative")
    assert all("labels" in stale(workspace, table) for table in tables)
    assert workspace.runs()["stale"].tolist() == [None]
    workspace.undo_correction("films", 0)
    assert [stale(workspace, table) for table in tables] == [None, None]


def test_replaced_data_outdates_its_runs_and_results_and_other_data_has_none(workspace):
    older = workspace.dataset("films")
    table = workspace.evaluate(judged_run(workspace), **PLAIN)
    workspace.add(films(6), "plays")
    assert (len(workspace.evaluations(data="films")), len(workspace.evaluations(data="plays"))) == (1, 0)
    workspace.add(films(6), "films")
    assert workspace.runs()["stale"].tolist() == ['The dataset "films" has changed.']
    assert stale(workspace, table).endswith('The dataset "films" has changed.')
    assert workspace.shortcuts(older, toy.MODEL).attrs["stale"] == 'The dataset "films" has changed.'


def test_a_changed_file_outdates_a_result_and_a_touched_one_does_not(workspace, tmp_path):
    file = Path(toy.reviews(tmp_path / "plays.csv", 8))
    table = workspace.shortcuts(file, toy.MODEL)
    file.write_bytes(file.read_bytes())
    assert stale(Workspace(), table) is None
    toy.reviews(file, 10)
    assert stale(Workspace(), table) == f"The file {file} has changed."


def test_a_model_that_is_saved_again_or_removed_outdates_its_results(workspace, tmp_path, tiny_sentiment):
    folder = shutil.copytree(tiny_sentiment, tmp_path / "model")
    table = workspace.run_suite(films(2), folder)
    assert table.attrs["stale"] is None
    (folder / "model.safetensors").write_bytes(b"other weights")
    assert stale(workspace, table) == f"The model in {folder} has changed."
    shutil.rmtree(folder)
    assert stale(workspace, table) == f"The model in {folder} is gone."


def test_a_rename_is_followed_everywhere_and_the_old_name_serves_until_it_is_taken(workspace):
    judged_run(workspace, "linear:films", 1)
    workspace.shortcuts("films", "linear:films")
    identity = workspace.classifier("linear:films").identity
    workspace.rename_dataset("films", "movies")
    assert workspace.classifier("linear:films").identity == identity
    workspace.add(films(6, "Play"), "films")
    assert workspace.classifier("linear:films").identity != identity
    assert workspace.runs().loc[0, ["data", "model", "stale"]].tolist() == ["movies", "linear:movies", None]
    assert workspace.evaluations().loc[0, ["title", "stale"]].tolist() == ["movies, linear:movies", None]
    workspace.shortcuts("movies", "linear:movies")
    assert len(workspace.evaluations()) == 1


def test_a_run_that_is_found_again_through_a_copy_of_its_data_is_current_under_that_name(workspace):
    run = judged_run(workspace, "linear:films", 1)
    workspace.add(films(), "copy")
    workspace.delete_dataset("films")
    assert workspace.runs()["stale"].tolist() == ['The dataset "films" was deleted.']
    assert flip(workspace, "copy", "linear:copy", 0).run == run
    assert workspace.runs().loc[0, ["data", "model", "stale"]].tolist() == ["copy", "linear:copy", None]


def test_a_submission_takes_no_source_text_from_data_that_replaced_its_own(workspace):
    workspace.submit("mine", "A good one.", "positive", data="films", source_row=0)
    workspace.add(films(6, "Play"), "films")
    assert workspace.build_suite(collections=["mine"])["source_text"].tolist() == [None]


def test_deleting_says_what_was_made_from_the_thing(workspace, capsys):
    run = judged_run(workspace)
    workspace.rename_run(run, "edits")
    workspace.evaluate(run, **PLAIN)
    workspace.build_suite(runs=[run], name="gate")
    assert workspace.dependents("suite", "gate") == []
    assert workspace.dependents("run", "edits") == ['the suite "gate"', 'the result "edits (metrics)"']
    assert main(["delete", "dataset", "films"]) == 0
    assert 'the run "edits"' in capsys.readouterr().err


def test_a_trained_model_that_is_in_use_outlives_its_result(workspace, caplog):
    table = workspace.augment("films", "linear", add={"new": films(4, "Play")}, seeds=1)
    key, model = table.attrs["evaluation"], table["model"].iloc[-1]
    gate = workspace.run_suite(films(2), model)
    assert len(workspace.dependents("evaluation", key)) == 1
    workspace.delete_evaluation(key)
    assert "are used by the result" in caplog.text
    assert workspace.evaluations()["kind"].tolist() == ["suite"]
    assert Workspace().run_suite(films(2), model)["accuracy"][0] == 1
    workspace.delete_evaluation(gate.attrs["evaluation"])
    workspace.delete_evaluation(key)
    assert not list((workspace.folder / "augmented").iterdir())


def test_a_second_split_holds_out_no_case_that_was_trained_on(workspace):
    workspace.add_suite(films(20, "Play").assign(source_text=[f"row {n}" for n in range(20)]), "gate")
    trained_on, _ = workspace.split_suite("gate")
    workspace.augment("films", "linear", add={"fixes": "gate-train"}, tests={"t": "gate-held-out"}, seeds=1)
    _, held_out = workspace.split_suite("gate", share=0.8)
    assert workspace.evaluations()["stale"].tolist() == [None]
    assert set(held_out["text"]) == set(films(20, "Play")["text"]) - set(trained_on["text"])
    assert "Only 10 of the 20 cases" in held_out.attrs["notes"][0]


def test_a_second_split_warns_of_cases_that_may_have_been_trained_on_elsewhere(workspace):
    workspace.add_suite(films(20), "gate")
    assert workspace.split_suite("gate")[1].attrs["notes"] == []
    [warning] = workspace.split_suite("gate", share=0.8)[1].attrs["notes"]
    assert "had 6 of the 16 cases" in warning


def test_an_unchanged_text_is_no_edit(workspace):
    request = flip(workspace, "films", toy.MODEL, 0).record.request
    with pytest.raises(UsageError, match="original text"):
        workspace.keep_edit(request, request.text, toy.MODEL, "films")


def test_a_corrected_row_has_its_own_labels_place_however_often_the_map_is_imported(workspace, tmp_path):
    lines = [{"guid": n, "gold": 1 - n % 2, "logits_epoch_0": [0, 2 - 4 * (n % 2)]} for n in range(8)]
    (tmp_path / "dynamics_epoch_0.jsonl").write_text("\n".join(map(json.dumps, lines)))
    sure = 0.880797  # The logistic function of 2.
    workspace.correct_label("films", 0, "negative")
    row = workspace.map("films", dynamics=tmp_path).iloc[0]
    assert (row["label"], row["corrected"], row["confidence"]) == (
        "negative",
        True,
        pytest.approx(1 - sure, abs=1e-5),
    )
    workspace.undo_correction("films", 0)
    row = workspace.find_map("films").regions(Thresholds()).iloc[0]
    assert (row["label"], row["corrected"], row["confidence"]) == ("positive", False, pytest.approx(sure))
