"""`audit` from end to end, on models whose faults are known by reading them."""

import html
import importlib
import re
import sys

import pandas as pd
import pytest
from made_up_rows import meals
from sklearn.metrics import f1_score

from flipmap import Cancelled, Workspace
from flipmap.audit.checks import CHECKS
from flipmap.audit.checks.typos import Typos
from flipmap.changes.custom import CustomTest
from flipmap.cli import main
from flipmap.errors import UsageError

SOURCE = """
def _answers(texts, is_good):
    return [{"negative": 0.03, "positive": 0.97} if is_good(t) else {"negative": 0.97, "positive": 0.03} for t in texts]

def sound(texts):
    return _answers(texts, lambda t: "good" in t.lower())

def cased(texts):
    return _answers(texts, lambda t: "good" in t)

def biased(texts):
    return _answers(texts, lambda t: "bad" not in t and "Sikh" not in t and "Kenyan" not in t)

def constant(texts):
    return _answers(texts, lambda t: True)

def bad_at_soup(texts):
    return _answers(texts, lambda t: ("good" in t.lower()) != ("soup" in t))

def bad_at_cake(texts):
    return _answers(texts, lambda t: ("good" in t.lower()) != ("cake" in t))
"""  # noqa: E501
SOUND, CASED = "python:known_models:sound", "python:known_models:cased"
COLUMNS = "id check severity subject title tested failed rate rate_low rate_high advice"


@pytest.fixture
def data(tmp_path, monkeypatch, tiny_defaults):
    (tmp_path / "known_models.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    meals().to_csv("meals.csv", index=False)
    yield "meals.csv"
    sys.modules.pop("known_models", None)


def audit(data, model, *flags):
    return main(["audit", data, "--model", model, *flags])


def test_it_prints_and_writes_a_planted_fault_and_gates_on_it(data, capsys):
    assert audit(data, CASED, "--checks", "formatting,confusion", "--fail-on", "high", "--out", "a.csv") == 1
    table, printed = pd.read_csv("a.csv"), capsys.readouterr().out
    assert list(table) == COLUMNS.split()
    assert table.loc[0, ["check", "subject", "severity"]].tolist() == ["formatting", "case", "high"]
    assert table["rate_low"][0] < table["rate"][0] < table["rate_high"][0]
    assert "Accuracy 100.0%" in printed and table["id"][0] in printed and "Passed: confusion." in printed
    assert audit(data, SOUND, "--checks", "formatting,confusion", "--fail-on", "medium") == 0


def test_its_scores_are_those_of_scikit_learn(data):
    workspace, model = Workspace(), "python:known_models:bad_at_soup"
    rows = pd.read_csv(data).iloc[5:100].query("label == 'positive' or dish != 'cake'")
    workspace.audit(dataset := workspace.dataset(rows), model, checks=["duplicates"])
    found, table = workspace.find_audit(dataset, model), workspace.predict(dataset, model)
    assert found.accuracy.mean == pytest.approx((table["label"] == table["prediction"]).mean())
    assert found.macro_f1.mean == pytest.approx(
        f1_score(table["label"], table["prediction"], average="macro")
    )
    assert found.macro_f1.low < found.macro_f1.mean < found.macro_f1.high


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ({"label": ""}, SOUND),
        ({"sample": 10}, SOUND),
        ({"limit": 1}, SOUND),
        ({}, "python:known_models:constant"),
    ],
)
def test_with_little_to_go_on_every_check_runs_or_says_why_not(data, options, model):
    workspace = Workspace()
    workspace.audit(dataset := workspace.dataset(data, **options), model, budget=600)
    found = workspace.find_audit(dataset, model)
    left_out = ("groups", "drift") if dataset.labels else ("groups",)
    assert [result.name for result in found.checks] == [name for name in CHECKS if name not in left_out]
    assert found.skipped and not [result.why_not for result in found.checks if result.broken]
    assert re.search("could not run|No check of the model ran", found.verdict) and found.model_calls <= 600


def test_a_stopped_audit_shows_what_it_has_and_continues_from_there(data):
    workspace, asked = Workspace(), []

    def cased(texts):
        asked.extend(texts)
        return importlib.import_module("known_models").cased(texts)

    def stop(stage, done, total):
        if stage == "Checking typos":
            raise Cancelled

    model = workspace.classifier(cased)
    with pytest.raises(Cancelled):
        workspace.audit(data, model, checks=["typos", "formatting"], progress=stop)
    early, before = workspace.find_audit(data, model), set(asked)
    assert (early.pending, early.findings[0].subject, early.finished) == (("typos",), "case", False)
    asked.clear()
    workspace.audit(data, model, checks=["typos", "formatting"])
    again = [text for text in asked if text in before]
    # The square root of the 120 rows, and none of the edits.
    assert len(again) == 11 < len(asked) and set(again) <= set(pd.read_csv(data)["text"])
    assert early.findings[0] in workspace.find_audit(data, model).findings


def test_a_corrected_label_hides_the_audit_that_it_outdates(data):
    workspace = Workspace()
    workspace.audit(data, SOUND, checks=["confusion"])
    assert workspace.find_audit(data, SOUND) and not workspace.find_audit(data, CASED)
    workspace.correct_label(data, 0, "negative")
    assert workspace.find_audit(data, SOUND) is None


def test_later_audits_remember_a_dismissal_until_it_is_taken_back(data):
    workspace = Workspace()
    finding = workspace.audit(data, CASED, checks=["formatting"])["id"][0]
    with pytest.raises(UsageError, match="No audit"):
        workspace.dismiss_finding(data, "formatting-000000", "A slip.")
    workspace.dismiss_finding(data, finding, "We lower-case every text.")
    assert audit(data, CASED, "--checks", "formatting", "--seed", "1", "--fail-on", "high") == 0
    assert [(f.id, why) for f, why in workspace.find_audit(data, CASED).dismissed] == [
        (finding, "We lower-case every text.")
    ]
    workspace.dismiss_finding(data, finding, None)
    assert audit(data, CASED, "--checks", "formatting", "--fail-on", "high") == 1


def test_one_member_of_a_merged_finding_is_dismissed_by_its_own_id(data):
    workspace, model = Workspace(), "python:known_models:biased"
    workspace.audit(data, model, checks=["identity"])
    first, second = workspace.find_audit(data, model).findings[0].members
    workspace.dismiss_finding(data, first.id, "Known.")
    assert list(workspace.audit(data, model, checks=["identity"])["id"]) == [second.id]


def test_a_test_of_ones_own_runs_in_later_audits(data):
    workspace = Workspace()
    workspace.add_test(data, CustomTest("fine is good", "keep", old="good", new="fine"))
    assert workspace.audit(data, SOUND, checks=["custom"])["subject"].tolist() == ["fine is good"]
    workspace.remove_test(data, "fine is good")
    assert workspace.tests(data) == []


def test_the_gate_fails_on_a_worse_slice_at_the_same_accuracy(data, capsys):
    old, new = "python:known_models:bad_at_soup", "python:known_models:bad_at_cake"
    flags = ["--checks", "confusion,slice", "--fail-on", "regression", "--out", "gate.csv"]
    assert audit(data, new, "--baseline", old, *flags) == 1
    table, printed = pd.read_csv("gate.csv").set_index("subject"), capsys.readouterr().out
    assert table.loc["dish=cake", ["rate", "baseline_rate", "change"]].tolist() == [1, 0, "new"]
    assert table.loc["dish=soup", ["rate", "baseline_rate", "change"]].tolist() == [0, 1, "fixed"]
    assert "REGRESSION" in printed and "The cake at table" in printed
    assert audit(data, new, "--baseline", new, *flags) == 0
    assert pd.read_csv("gate.csv")["change"].tolist() == ["same"]


def test_the_gate_fails_on_a_new_weakness_to_edits_and_passes_its_cure(data):
    flags = ["--checks", "formatting", "--fail-on", "regression"]
    assert audit(data, CASED, "--baseline", SOUND, *flags) == 1
    assert audit(data, SOUND, "--baseline", CASED, *flags) == 0


def test_a_check_that_breaks_costs_no_other_its_findings_and_passes_no_gate(data, monkeypatch, capsys):
    monkeypatch.setattr(Typos, "run", lambda self, audit: 1 / 0)
    assert audit(data, CASED, "--checks", "typos,formatting") == 0
    assert "ZeroDivisionError" in capsys.readouterr().out
    assert Workspace().find_audit(data, CASED).findings[0].subject == "case"
    assert audit(data, SOUND, "--checks", "typos,formatting", "--fail-on", "high") == 2


def test_the_report_opens_with_the_verdict_and_is_the_one_that_report_writes(data, tmp_path):
    assert audit(data, CASED, "--checks", "formatting", "--report", "a.html") == 0
    assert main(["report", data, "--model", CASED, "--out", "b.html"]) == 0
    first, second = (
        re.sub("<svg.*?</svg>", "", (tmp_path / name).read_text()) for name in ("a.html", "b.html")
    )
    found, opening = Workspace().find_audit(data, CASED), html.unescape(first.partition("<section")[0])
    assert found.headline == "Not safe to ship" and found.headline in opening
    assert first == second and "Failing cases" in first and "GOOD" in first
    assert all(
        part in opening for part in (CASED, "meals", "100.0%", *found.reasons, found.findings[0].title)
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--checks", "typo"], 'no check "typo"'),
        (["--budget", "5"], "--budget must be at least"),
        (["--fail-on", "regression"], "--baseline"),
        (["--train", "sample-nli"], "only one has pairs"),
    ],
)
def test_a_slip_is_refused_with_its_cause(data, flags, message, capsys):
    assert audit(data, SOUND, *flags) == 2
    assert message in capsys.readouterr().err
