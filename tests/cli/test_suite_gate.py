import json
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
import toy

from flipmap import Case, Example, Finding, Workspace
from flipmap.cli import main
from flipmap.store.exports import write_table

# toy's model fails on capitals and the new one on markup, so each gets 28 of 36 right.
NEW = "python:new_model:classify"
NEW_SOURCE = """def classify(texts):
    positive = ["good" in t.lower() and "<b>" not in t for t in texts]
    return [{"negative": 1.0 - p, "positive": float(p)} for p in positive]
"""
TEXTS = {"plain": ("good {}", 20), "markup": ("<b>good</b> \x07{}", 8), "capitals": ("GOOD {}", 8)}
CASES = [
    {"text": text.format(n), "label": "positive", "category": category}
    for category, (text, count) in TEXTS.items()
    for n in range(count)
]
SAME = [
    {"text": "A GOOD film", "source_text": "A good film", "source_row": 0},
    {"text": "A bad film!", "source_text": "A bad film", "source_row": 1},
]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("new_model.py").write_text(NEW_SOURCE)


def run(cases, *flags, name="suite.jsonl", model=NEW):
    write_table(pd.DataFrame(cases), name)
    return main(["suite", "run", name, "--model", model, *flags])


def test_a_category_that_got_worse_fails_the_gate_though_accuracy_is_the_same(capsys):
    assert run(CASES, "--baseline", toy.MODEL, "--fail-on", "regression", "--json", "--junit", "out.xml") == 1
    found = json.loads(capsys.readouterr().out)
    assert found["accuracy"] == found["baseline_accuracy"] == pytest.approx(28 / 36)
    assert [name for name, line in found["by_category"].items() if line["regression"]] == ["markup"]
    assert found["by_category"]["markup"]["p"] == pytest.approx(0.5**8)
    tests = ElementTree.parse("out.xml").findall("testsuite/testcase")
    failures = {test.get("name"): test.find("failure") for test in tests}
    assert [name for name, failure in failures.items() if failure is None] == ["all", "capitals", "plain"]
    assert failures["markup"].text.count("<b>good</b>") == 8


@pytest.mark.parametrize(("category", "code"), [("plain", 3), ("markup", 1)])
def test_a_loss_within_chance_is_no_pass_and_fails_where_it_breaks_a_whole_category(category, code, capsys):
    cases = CASES[:20] + [case | {"category": category} for case in CASES[20:23]]
    assert run(cases, "--baseline", toy.MODEL, "--fail-on", "regression") == code
    assert capsys.readouterr().out.partition("Broken since the baseline")[2].count("<b>") == 3


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--min-category", "0.5"], 1),
        (["--min-category", "capitals=0.5"], 0),
        (["--min-category", "1", "--min-category", "markup=0"], 0),
        (["--min-category", "captials=0.5"], 2),
        (["--fail-on", "regression"], 2),
        (["--baseline", toy.MODEL], 0),
        (["--baseline", toy.MODEL, "--against", toy.MODEL], 2),
    ],
)
def test_only_a_gate_that_was_asked_for_fails_and_one_that_cannot_hold_is_refused(flags, code):
    assert run(CASES, *flags) == code


def test_a_floor_beside_a_second_model_warns_that_it_does_not_gate_it(capsys):
    assert run(CASES[:28], "--against", NEW, "--min-accuracy", "0.9", model=toy.MODEL) == 0
    assert f"{NEW} cannot fail this command" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["suite.jsonl", "suite.csv", "suite.parquet"])
@pytest.mark.parametrize("labelled", [0, 1])
def test_a_case_with_no_label_must_get_its_sources_answer(name, labelled):
    assert run([*SAME, *CASES[:labelled]], "--baseline", toy.MODEL, "--out", "rows.csv", name=name) == 0
    rows = pd.read_csv("rows.csv")[:2]
    assert rows[["correct", "baseline_correct"]].to_numpy().tolist() == [[True, False], [True, True]]
    assert rows["source_prediction"].tolist() == ["positive", "negative"]


def test_a_findings_cases_are_added_to_a_suite_once():
    good, workspace = Example("A good film"), Workspace()
    cases = (
        Case(3, good, "positive", "positive", 0.9, Example("A GOOD film"), "negative", 0.8),
        Case(3, good, "positive", "positive", 0.9, Example("Not a good film"), expected="negative"),
        Case(4, Example("Fine"), "positive", "negative", 0.8),
        Case(5, Example("Unknown"), None, "negative", 0.8),
    )
    finding = Finding("formatting", "capitals", "high", "", "", 4, 4, 1, cases=cases)
    workspace.add_suite(pd.DataFrame(CASES[:1]).assign(ticket="T-1"), "gate")
    for _ in range(2):
        workspace.build_suite(findings=[finding], name="gate")
    assert workspace.suite("gate")[["text", "label", "label_source", "ticket"]].to_numpy().tolist() == [
        ["good 0", "positive", "dataset", "T-1"],
        ["A GOOD film", None, "model", None],
        ["Not a good film", "negative", "model", None],
        ["Fine", "positive", "dataset", None],
    ]
    scores = workspace.run_suite("gate", toy.MODEL).set_index("group")
    assert scores.loc["formatting: capitals", ["n", "accuracy"]].tolist() == [3, 0]


def test_a_second_split_of_a_file_warns_of_the_cases_that_change_sides(capsys):
    write_table(pd.DataFrame(CASES[:20]), "suite.jsonl")
    for share in ("0.5", "0.8"):
        assert main(["suite", "split", "suite.jsonl", "--share", share]) == 0
    assert capsys.readouterr().err.count("had 6 of the 16 cases") == 1
