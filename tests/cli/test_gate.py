"""The gate's three verdicts, on models whose answers are written in the texts."""

import sys
from xml.etree import ElementTree

import pandas as pd
import pytest

from flipmap import Check, CustomTest, Test, Workspace
from flipmap.cli import main

# A text such as "old c3 new c5 number 17" gets c3 from the model `old`, and c5 from `new`.
SOURCE = """
import re

def _reader(word, labels):
    def classify(texts):
        said = [(re.findall(word + r" (c\\d+)", text.lower()) or ["c0"])[0] for text in texts]
        return [{label: float(label == answer) for label in labels} for answer in said]
    return classify

def __getattr__(name):
    word, _, classes = name.partition("_")
    return _reader(word, [f"c{n}" for n in range(int(classes))])
"""
NAMES = """
import re

TURKISH = {turkish!r}

def old(texts):
    return [{{"ja": float("gut" in t), "nein": float("gut" not in t)}} for t in texts]

def new(texts):
    return old(["" if TURKISH & set(re.findall(r"\\w+", t)) else t for t in texts])
"""


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "written.py").write_text(SOURCE)
    yield
    for module in ("written", "names"):
        sys.modules.pop(module, None)


def write(*groups, labelled=True):
    """Each group is (gold, old answer, new answer, rows)."""
    rows = [(f"old c{old} new c{new}", f"c{gold}") for gold, old, new, count in groups for _ in range(count)]
    table = pd.DataFrame(rows, columns=["text", "label"])
    table["text"] += " number " + table.index.astype(str)
    table[["text", "label"][: 1 + labelled]].to_csv("rows.csv", index=False)
    return table


def gate(*flags, classes=2, old_classes=None, command=("audit", "rows.csv", "--checks", "duplicates")):
    models = [
        "--model",
        f"python:written:new_{classes}",
        "--baseline",
        f"python:written:old_{old_classes or classes}",
    ]
    return main([*command, *models, "--fail-on", "regression", *flags])


def right(classes, rows, first=0):
    return [(n, n, n, rows) for n in range(first, classes)]


@pytest.mark.parametrize("rows", [3, 5, 10])
def test_a_router_that_lost_one_of_77_classes_is_not_safe(rows, capsys):
    write((0, 0, 1, rows), *right(77, rows, first=1))
    assert gate(classes=77) == 1
    assert "never answers" in capsys.readouterr().err


def test_a_lost_class_does_not_pass_because_the_baseline_was_unlucky_on_its_three_rows():
    write((0, 1, 1, 3), (1, 0, 1, 1), *right(77, 10, first=1))
    assert gate(classes=77) == 3


def test_a_class_that_is_nearly_lost_among_77_is_not_safe():
    write((0, 0, 1, 8), (0, 0, 0, 2), *right(77, 10, first=1), *[(n, 0, n, 1) for n in range(2, 12)])
    assert gate(classes=77) == 1


@pytest.mark.parametrize(("was_right", "code"), [(5, 1), (1, 3)])
def test_losing_the_rare_class_never_passes(was_right, code):
    write((0, 0, 0, 495), (1, 1, 0, was_right), (1, 0, 0, 5 - was_right))
    assert gate() == code


@pytest.mark.parametrize(
    "groups",
    [
        [(0, 0, 1, 3), (1, 1, 0, 3)],
        [(0, 0, 1, 2), (1, 1, 0, 2), *right(2, 2), (0, 1, 1, 4)],
        [(0, 0, 1, 4), (1, 1, 0, 4), (0, 1, 0, 2), *right(2, 45)],
        right(2, 15),
    ],
)
def test_few_rows_cannot_pass(groups, capsys):
    write(*groups)
    assert gate() == 3
    assert "different rows would do" in capsys.readouterr().err


def test_enough_rows_pass_with_their_bound_and_what_was_not_tested(capsys):
    write(*right(2, 500), (0, 0, 1, 6), (1, 0, 1, 6))
    assert gate("--changed", "changed.csv", "--junit", "gate.xml") == 0
    said = capsys.readouterr().err
    assert (
        "Safe to ship" in said and "at most 0.8 points lower" in said and "did not run: calibration" in said
    )
    changed = pd.read_csv("changed.csv")
    assert list(changed) == ["row", "text", "pair", "label", "baseline", "prediction", "change"]
    assert changed["change"].tolist() == ["broken"] * 6 + ["fixed"] * 6 and changed["row"][0] == 1000
    assert ElementTree.parse("gate.xml").find("testsuite").get("failures") == "0"
    assert gate("--tolerance", "0.005", "--junit", "gate.xml") == 3
    assert ElementTree.parse("gate.xml").find("testsuite/testcase/error") is not None


@pytest.mark.parametrize(
    ("groups", "code"),
    [([(0, 0, 1, 150), (1, 1, 0, 150)], 3), ([(0, 0, 0, 150), (1, 1, 0, 150)], 1), (right(2, 150), 0)],
)
def test_without_labels_the_answers_are_compared(groups, code):
    write(*groups, labelled=False)
    assert gate(command=("audit", "rows.csv", "--budget", "1500")) == code


def test_a_test_of_ones_own_that_breaks_is_not_safe():
    write(*right(2, 300))
    words = {"thing": ["soup"]}
    Workspace().add_test(
        "rows.csv", CustomTest("mine", template="old c1 new c0 {thing}", words=words, label="c1")
    )
    assert gate(command=("audit", "rows.csv", "--checks", "custom")) == 1


def test_first_names_are_swapped_in_german_rows(tmp_path):
    turkish = {
        "Ayşe",
        "Mehmet",
        "Fatma",
        "Mustafa",
        "Emine",
        "Ahmet",
        "Zeynep",
        "Murat",
        "Elif",
        "Emre",
        "Hüseyin",
    }
    (tmp_path / "names.py").write_text(NAMES.format(turkish=turkish), encoding="utf-8")
    texts = [f"Das Essen am Tisch {n} war heute wirklich {['schlecht', 'gut'][n % 2]}." for n in range(300)]
    pd.DataFrame({"text": texts, "label": ["nein", "ja"] * 150}).to_csv("rows.csv", index=False)
    flags = [
        "audit",
        "rows.csv",
        "--checks",
        "identity",
        "--fail-on",
        "regression",
        "--baseline",
        "python:names:old",
    ]
    assert [main([*flags, "--model", f"python:names:{name}"]) for name in ("new", "old")] == [1, 0]


@pytest.mark.parametrize(
    ("texts", "flags"),
    [
        (["old c0 new c0"] * 200, []),
        (["old c0 new c0", "old c1 new c1"] * 100, []),
        ([f"old c0 new c0 number {n}" for n in range(200)], ["--checks", "typos,duplicates"]),
    ],
)
def test_a_gate_on_findings_cannot_tell_where_next_to_nothing_ran(texts, flags, capsys):
    labels = ["c0", "c1"] * 100 if len(set(texts)) > 1 else ["c0"] * 200
    pd.DataFrame({"text": texts, "label": labels}).to_csv("rows.csv", index=False)
    assert main(["audit", "rows.csv", "--model", "python:written:new_2", "--fail-on", "high", *flags]) == 3
    assert "no fault of note" not in capsys.readouterr().out


def test_a_sure_fall_of_half_a_point_fails_only_under_so_small_a_tolerance():
    write(*right(2, 900), (0, 1, 1, 100), (1, 0, 0, 100), (0, 0, 1, 5), (1, 1, 0, 5))
    assert (gate(), gate("--tolerance", "0.002")) == (0, 1)


def test_one_changed_answer_on_a_text_that_stands_seven_times_passes():
    table = write(*right(2, 150), (0, 0, 1, 1))
    pd.concat([table, *[table[-1:]] * 6]).to_csv("rows.csv", index=False)
    assert gate() == 0


@pytest.mark.parametrize(
    ("extra", "classes", "old_classes", "code"),
    [([], 3, 2, 0), ([(2, 0, 2, 100)], 3, 2, 0), ([(2, 2, 0, 1)], 2, 3, 1), ([(2, 0, 0, 50)], 2, 2, 2)],
)
def test_the_two_models_may_differ_in_their_labels(extra, classes, old_classes, code):
    write(*right(2, 200), *extra)
    assert gate(classes=classes, old_classes=old_classes) == code


@pytest.mark.parametrize(("broken", "code"), [(0, 0), (5, 3), (9, 1)])
def test_a_suite_and_an_audit_give_one_verdict(broken, code):
    write((0, 0, 0, 100 - broken), (0, 0, 1, broken), (1, 1, 1, 100))
    assert gate() == gate(command=("suite", "run", "rows.csv")) == code


def test_rows_that_a_model_was_trained_on_are_no_evidence(capsys):
    table = write(*right(2, 200))
    table[:370].to_csv("train.csv", index=False)
    assert gate("--train", "train.csv") == 3
    assert "trained on 370" in capsys.readouterr().out.splitlines()[0]


def test_training_rows_lift_no_model_over_a_floor(tmp_path, capsys):
    table = write(*right(2, 250), (0, 1, 1, 50), (1, 0, 0, 50))
    table[100:400].to_csv("train.csv", index=False)
    (tmp_path / "policy.toml").write_text("[floors]\naccuracy = 0.75\n")
    assert gate("--policy", "policy.toml") == 0
    capsys.readouterr()
    assert gate("--policy", "policy.toml", "--train", "train.csv") == 1
    assert "c0 (150 rows): precision 66.7%" in capsys.readouterr().out


def test_a_far_better_model_is_not_blamed_for_being_less_steady_than_one_that_barely_reads():
    write((0, 0, 0, 150), (1, 0, 1, 140), (1, 1, 1, 10))
    table = pd.read_csv("rows.csv")

    def reader(texts):  # It needs one word spelt right, in a tenth of the rows.
        is_c1 = ["c1 " in t[7:] and ("number" in t or not t.endswith("0")) for t in texts]
        return [{"c0": float(not said), "c1": float(said)} for said in is_c1]

    found = Workspace().audit(table, reader, baseline="python:written:old_2", checks=["typos"])
    assert found.attrs["gate"].passed


def test_a_check_of_ones_own_is_audited_and_gated():
    class Shouting(Check):
        name = "shouting"

        def tests(self, audit, subject):
            return [
                Test(e.with_field("text", f"new c0 {e.text}"), e, position=at)
                for at, e in enumerate(audit.examples)
            ]

    write(*right(2, 100))
    table = Workspace().audit(
        "rows.csv", "python:written:new_2", baseline="python:written:old_2", checks=[Shouting]
    )
    assert table[["check", "failed", "tested", "baseline_rate", "change"]].to_numpy().tolist() == [
        ["shouting", 100, 200, 0, "new"]
    ]
    assert table.attrs["gate"].verdict == "Not safe to ship"


def test_saved_predictions_are_a_baseline_for_the_rows_but_not_for_a_named_check_that_edits():
    table = write(*right(2, 100))
    table.assign(shipped=table["label"]).to_csv("rows.csv", index=False)
    flags = ["audit", "rows.csv", "--model", "python:written:new_2", "--baseline", "saved:shipped"]
    flags += ["--fail-on", "regression", "--checks"]
    assert [main([*flags, checks]) for checks in ("confusion", "typos")] == [0, 3]


def test_a_suite_in_an_audit_leaves_out_the_cases_that_the_model_was_trained_on():
    table, workspace = write(*right(2, 100)), Workspace()
    table[:30].to_csv("cases.csv", index=False)
    workspace.audit("rows.csv", "linear:rows.csv", checks=["confusion"], suites=["cases.csv"])
    (skipped,) = workspace.find_audit("rows.csv", "linear:rows.csv").skipped
    assert (skipped.name, skipped.why_not) == ("suite", "A model was trained on every case.")
