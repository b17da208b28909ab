"""Which flips count, which fooled the model, and which may enter a suite or the training rows."""

from dataclasses import replace

import pandas as pd
import pytest
import toy
from films import PLAIN, films, flip
from scripted_server import ScriptedServer

from flipmap import DataError, Workspace, show
from flipmap.cli import main
from flipmap.generate import single

STUBBORN = "python:verdict_judges:stubborn"
CONTRARY = "python:verdict_judges:contrary"
JUDGES = '''
def stubborn(texts):
    """Even films are positive, whatever is said of them: right on the data, and deaf to an edit."""
    return ["negative" if set(text) & set("1357") else "positive" for text in texts]

def contrary(texts):
    """It reads the first two films, and is wrong on the others."""
    return ["positive" if ("good" in t) == bool(set(t) & set("01")) else "negative" for t in texts]
'''


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (tmp_path / "verdict_judges.py").write_text(JUDGES)
    monkeypatch.syspath_prepend(tmp_path)
    workspace = Workspace()
    workspace.add(films(), "films")
    return workspace


def rewritten(workspace, **options):
    with ScriptedServer(toy.rewrite) as server:
        return workspace.generate(
            "films", toy.MODEL, method="vanilla", llm="x", llm_url=server.url, **options
        )


@pytest.fixture
def garbled_run(workspace, monkeypatch):
    """Four flips that changed the meaning, of which that of row 1 is garbled."""
    verified = single.verified
    monkeypatch.setattr(
        single,
        "verified",
        lambda request, *rest: replace(
            verified(request, *rest), kinds=("opposite",), garbled=request.row == 1
        ),
    )
    for row in range(4):
        kept = flip(workspace, "films", toy.MODEL, row)
        workspace.set_verdict(kept.run, kept.item, "meaning_changed")
    return kept.run


def means(table):
    return {metric: (mean, n) for metric, mean, n, *_ in table.itertuples(index=False)}


def test_rows_that_have_the_target_are_skipped_in_every_flip_rate(workspace, tmp_path, capsys):
    rows = rewritten(workspace, target="positive", limit=6)
    run, file = rows.attrs["run"], tmp_path / "out.csv"
    assert rows["skipped"].tolist() == [True, False] * 3
    assert workspace.runs().loc[0, ["rows", "skipped", "flip_rate"]].tolist() == [6, 3, 1]
    assert main(["export", run, "--out", str(file)]) == 0
    assert "3 of 3 flipped, at a mean distance of 1.0; 3 already had the target" in capsys.readouterr().err
    for source, model in [(run, None), (file, None), (file, toy.MODEL)]:
        found = means(workspace.evaluate(source, model, **PLAIN))
        assert (found["flip_rate"], found["failure_rate"]) == ((1, 3), (0, 3))
    compared = workspace.compare([run, file], **PLAIN).query("metric == 'flip_rate'")
    assert (compared["mean"].tolist(), compared["difference_n"].tolist()) == ([1, 1], [0, 3])


def test_a_run_in_which_every_row_is_skipped_has_no_flip_rate(workspace):
    run = rewritten(workspace, target="positive", rows=[0]).attrs["run"]
    assert workspace.run(run).flip_rate is None
    assert means(workspace.evaluate(run, **PLAIN))["flip_rate"][1] == 0
    assert main(["export", run]) == 0
    assert "0 of 0 flipped" in workspace.report("films", toy.MODEL, complete=False).read_text()


def test_a_found_row_is_no_flip_of_an_original_that_has_its_label(workspace, tiny_defaults):
    rows = workspace.generate("films", toy.MODEL, method="dataset", target="positive")
    assert rows["flipped"].tolist() == [False, True] * 4
    assert workspace.run(rows.attrs["run"]).flip_rate == 1


def test_an_edit_that_leads_to_the_gold_label_did_not_fool_the_model(workspace, capsys):
    run = rewritten(workspace, limit=3).attrs["run"]
    assert workspace.judge(run, STUBBORN)["verdict"].tolist() == ["model_fooled"] * 3
    before = workspace.compare([run, run], **PLAIN)
    workspace.correct_label("films", 0, "negative")
    rows = workspace.export(run)
    assert rows["original_correct"].tolist() == [False, True, True]
    assert rows["verdict"].tolist() == ["unclear", "model_fooled", "model_fooled"]
    assert "labels" in workspace.evaluation(before.attrs["evaluation"]).attrs["stale"]
    found = means(workspace.evaluate(run, **PLAIN))
    assert found["model_fooled"] == found["original_accuracy"] == (2 / 3, 3)
    assert main(["suite", "build", "--run", run]) == main(["export", run]) == 0
    said = capsys.readouterr().err
    assert "left out 1 of 3 flips: 1 whose original the model had wrong." in said
    assert "wrong on 1 of 3 labelled originals. 1 flip leads to the gold label" in said
    workspace.set_verdict(run, 0, "model_fooled")
    assert workspace.export(run)["verdict"][0] == "model_fooled"


def test_an_original_with_no_gold_label_of_the_model_is_neither_right_nor_wrong(workspace):
    workspace.add(films(2).assign(label=["drama", "comedy"]), "genres")
    assert workspace.export(flip(workspace, "genres", toy.MODEL, 0).run)["original_correct"].isna().all()


def test_a_garbled_flip_is_stored_and_marked_wherever_it_is_shown(workspace, garbled_run, capsys):
    rows = workspace.export(garbled_run)
    assert (rows["garbled"].tolist(), set(rows["kinds"])) == ([False, True, False, False], {"opposite"})
    record = Workspace().run_record(garbled_run, 1)
    assert (record.kinds, record.garbled) == (("opposite",), True)
    assert means(workspace.evaluate(garbled_run, **PLAIN))["garbled_rate"] == (0.25, 4)
    report = workspace.report("films", toy.MODEL, complete=False).read_text()
    assert report.count("Garbled: it reads badly") == show(rows).html.count("Garbled") == 1
    assert "Commonest changes" in report and "Kinds of edit" in report
    assert main(["export", garbled_run]) == 0
    printed = capsys.readouterr()
    assert printed.out.count("[garbled]") == printed.out.count("[garbled] Film 1 was good.") == 1
    assert "1 flip is garbled" in printed.err and "Kinds of edit: 4 opposite." in printed.err
    assert '2  "good" → "bad"  (positive to negative)' in printed.err


def test_a_garbled_flip_stays_out_of_a_suite_unless_it_is_asked_for(workspace, garbled_run, tmp_path):
    cases = workspace.build_suite(runs=[garbled_run])
    assert cases["source_row"].tolist() == [0, 2, 3]
    assert "left out 1 of 4 flips: 1 garbled (--keep-garbled keeps them)" in cases.attrs["notes"][0]
    assert main(["suite", "build", "--run", garbled_run, "--keep-garbled", "--name", "all"]) == 0
    assert len(workspace.suite("all")) == 4


@pytest.mark.parametrize("kind", [None, "csv", "jsonl", "parquet"])
def test_a_garbled_flip_stays_out_of_training_also_through_an_export(workspace, garbled_run, tmp_path, kind):
    source = garbled_run
    if kind:
        workspace.export(garbled_run, source := tmp_path / f"edits.{kind}")
    asked = {"add": {"ours": source}, "tests": {"plays": films(2, "Some long play")}, "seeds": 1}
    table = workspace.augment("films", "linear", **asked)
    assert table["rows"].tolist() == [8, 11, 11]
    assert "ours: all flips: left out 1 of 4 flips: 1 garbled" in table.attrs["notes"][0]
    assert workspace.augment("films", "linear", keep_garbled=True, **asked)["rows"].tolist() == [8, 12, 12]


def test_the_verdicts_of_a_judge_that_failed_its_check_stay_out_until_they_are_trusted(workspace, tmp_path):
    run = rewritten(workspace, limit=2).attrs["run"]
    rows = workspace.judge(run, CONTRARY)
    assert rows[["verdict", "weak_judge"]].to_numpy().tolist() == [["meaning_changed", True]] * 2
    with pytest.raises(DataError, match=r"2 with the verdict of a judge that failed .*--trust-judge"):
        workspace.build_suite(runs=[run])
    assert len(workspace.build_suite(runs=[run], trust_judge=True)) == 2
    workspace.set_verdict(run, 1, "meaning_changed")
    assert workspace.build_suite(runs=[run])["label_source"].tolist() == ["person"]
    workspace.export(run, tmp_path / "edits.csv")
    films(2, "Some long play").to_csv(tmp_path / "plays.csv", index=False)
    for source, flags, added in [(run, [], 1), (tmp_path / "edits.csv", [], 1), (run, ["--trust-judge"], 2)]:
        line = ["--add", f"ours={source}", "--test", f"{tmp_path}/plays.csv", "--out", f"{tmp_path}/arms.csv"]
        assert main(["augment", "films", "--model", "linear", "--seeds", "1", *line, *flags]) == 0
        assert pd.read_csv(tmp_path / "arms.csv")["rows"].tolist() == [8, 10, 8 + added]


def test_checking_a_second_judge_leaves_the_verdicts_and_the_suite_as_they_were(workspace):
    run = rewritten(workspace).attrs["run"]
    judged = workspace.judge(run, STUBBORN)
    assert workspace.check_judge(run, CONTRARY).failed
    pd.testing.assert_frame_equal(workspace.export(run), judged)
    assert len(workspace.build_suite(runs=[run])) == 8
