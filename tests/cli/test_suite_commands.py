import json
import math
from pathlib import Path

import pandas as pd
import pytest
import toy
from scripted_server import ScriptedServer

from flipmap import Workspace
from flipmap.cli import main

CASES = [
    {"text": "good", "label": "positive", "category": "plain", "label_source": "person"},
    {"text": "not good", "label": "negative", "category": "negation", "label_source": "person"},
    {"text": "not bad", "label": "positive", "category": "negation", "label_source": "model"},
    {"text": "bad", "pair": None, "label": "negative", "category": "plain", "label_source": "dataset"},
]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(cases, name="suite.jsonl"):
    Path(name).write_text("".join(f"{c if isinstance(c, str) else json.dumps(c)}\n" for c in cases))
    return name


def read(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def test_a_suite_takes_only_the_flips_whose_label_is_known():
    gold = ["positive", "positive", "negative", "positive", "positive"]
    films = pd.DataFrame({"text": [f"Film {n} was good." for n in range(5)], "label": gold})
    workspace = Workspace()
    with ScriptedServer(toy.rewrite) as server:
        run = workspace.generate(films, toy.MODEL, method="vanilla", llm="x", llm_url=server.url).attrs["run"]
    assert main(["suite", "build", "--run", run]) == 2
    for item, verdict in enumerate(["meaning_changed", "model_fooled", "model_fooled", "unclear"]):
        workspace.set_verdict(run, item, verdict)
    workspace.submit("mine", "Hardly good.", "negative", category="Artifact", label_source="model")
    assert main(["suite", "build", "--run", run, "--collection", "mine", "--out", "suite.jsonl"]) == 0
    assert [
        (c["text"], c["label"], c["category"], c["label_source"], c["source_row"])
        for c in read("suite.jsonl")
    ] == [
        ("Hardly good.", "negative", "Artifact", "model", None),
        ("Film 0 was bad.", "negative", "meaning_changed", "person", 0),
        ("Film 1 was bad.", "positive", "model_fooled", "person", 1),
    ]


def test_a_suite_follows_gold_labels_that_were_corrected_after_the_run():
    films = pd.DataFrame(
        {"text": ["Film 0 was good.", "Film 1 was good."], "label": ["positive", "negative"]}
    )
    workspace = Workspace()
    with ScriptedServer(toy.rewrite) as server:
        workspace.generate(films, toy.MODEL, method="vanilla", llm="x", llm_url=server.url)
    for row, label in enumerate(["negative", "positive"]):
        workspace.set_verdict("run-1", row, "model_fooled")
        workspace.correct_label(films, row, label)
    cases = workspace.build_suite(runs=["run-1"])
    assert cases[["text", "label"]].to_numpy().tolist() == [["Film 1 was bad.", "positive"]]


def test_a_suite_follows_a_correction_that_was_undone_after_the_run():
    films = pd.DataFrame(
        {"text": ["Film 0 was good.", "Film 1 was good."], "label": ["positive", "negative"]}
    )
    workspace = Workspace()
    workspace.correct_label(films, 0, "negative")
    with ScriptedServer(toy.rewrite) as server:
        workspace.generate(films, toy.MODEL, method="vanilla", llm="x", llm_url=server.url)
    workspace.set_verdict("run-1", 0, "model_fooled")
    workspace.undo_correction(films, 0)
    assert workspace.corrections(films).empty
    cases = workspace.build_suite(runs=["run-1"])
    assert cases[["text", "label"]].to_numpy().tolist() == [["Film 0 was bad.", "positive"]]


def test_an_interrupted_suite_continues_and_a_finished_one_asks_a_function_again():
    suite = pd.DataFrame({"text": [f"Film {n} was good." for n in range(300)], "label": "positive"})
    workspace, asked = Workspace(), []

    def model(texts):
        asked.extend(text for text in texts if "Film" in text)
        return toy.classify(texts)

    def interrupt(stage, done, total):
        if stage == "Predicting" and done >= 200:
            raise KeyboardInterrupt

    classifier = workspace.classifier(model)
    with pytest.raises(KeyboardInterrupt):
        workspace.run_suite(suite, classifier, progress=interrupt)
    before = set(asked)
    asked.clear()
    assert workspace.run_suite(suite, classifier)["accuracy"][0] == 1
    assert sorted(text for text in asked if text not in before) == sorted(set(suite["text"]) - before)
    assert sum(text in before for text in asked) == math.ceil(math.sqrt(len(before)))
    asked.clear()
    workspace.run_suite(suite, classifier)
    assert sorted(asked) == sorted(suite["text"])


def test_a_judges_verdict_makes_a_model_labelled_case(tmp_path):
    films, workspace = toy.reviews(tmp_path / "films.csv", 4), Workspace()
    with ScriptedServer(toy.rewrite) as server:
        rows = workspace.generate(
            films, toy.MODEL, method="vanilla", llm="x", llm_url=server.url, judge=f"linear:{films}"
        )
    workspace.build_suite(runs=[rows.attrs["run"]], name="kept")
    assert workspace.suite("kept")["label_source"].tolist() == ["model"] * 4
    workspace.split_suite("kept")
    assert workspace.suites() == ["kept", "kept-held-out", "kept-train"]


def test_a_split_keeps_the_cases_of_one_row_together():
    write([{"text": f"edit {n}", "label": "a", "source_text": f"row {n % 10}"} for n in range(30)])
    assert main(["suite", "split", "suite.jsonl", "--share", "0.3"]) == 0
    train, held_out = read("suite-train.jsonl"), read("suite-held-out.jsonl")
    assert (len(train), len(held_out)) == (21, 9)
    assert not {case["source_text"] for case in train} & {case["source_text"] for case in held_out}


def test_a_case_that_has_only_its_source_rows_number_stays_with_that_row():
    cases = [{"text": f"edit {n}", "label": "a", "source_row": n % 10} for n in range(20)]
    write([case | {"source_text": f"row {n}"} if n < 10 else case for n, case in enumerate(cases)])
    train, held_out = Workspace().split_suite("suite.jsonl")
    assert not set(train["source_row"]) & set(held_out["source_row"])


def test_an_empty_text_is_a_case_and_an_empty_pair_is_no_pair(capsys):
    suite = write([CASES[0] | {"pair": ""}, CASES[1] | {"text": ""}])
    assert main(["suite", "run", suite, "--model", toy.MODEL, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy_n"] == 2


@pytest.mark.parametrize(("threshold", "code"), [("0.5", 0), ("0.51", 1)])
def test_a_suite_gates_on_accuracy_and_scores_label_sources_apart(capsys, threshold, code):
    assert (
        main(["suite", "run", write(CASES), "--model", toy.MODEL, "--min-accuracy", threshold, "--json"])
        == code
    )
    found = json.loads(capsys.readouterr().out)
    assert (found["accuracy"], found["accuracy_n"], found["passed"]) == (0.5, 4, not code)
    assert {name: g["accuracy"] for name, g in found["by_label_source"].items()} == {
        "person": 0.5,
        "model": 0,
        "dataset": 1,
    }
    assert {name: g["accuracy"] for name, g in found["by_category"].items()} == {"plain": 1, "negation": 0}


def test_a_second_model_shows_what_it_fixes_and_breaks():
    def second(texts):
        return [{"negative": float("not" in text), "positive": float("not" not in text)} for text in texts]

    workspace = Workspace()
    scores = workspace.run_suite(write(CASES), toy.MODEL, against=second)
    cases = workspace.evaluation(scores.attrs["evaluation"], "rows")
    assert (cases["text"][cases["fixed"]].tolist(), cases["text"][cases["broken"]].tolist()) == (
        ["not good"],
        ["bad"],
    )
    assert scores.loc[0, ["fixed", "broken"]].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        ([], "no cases"),
        ([CASES[0], "", "{oops"], "Line 3"),
        ([CASES[0], {"text": "x"}], 'line 2 has no "label"'),
        ([CASES[0] | {"label_source": "me"}], "person, dataset, model"),
        ([CASES[0] | {"pair": "x"}, CASES[1]], 'line 2 has no "pair"'),
        ([CASES[0] | {"label": "spam"}], "--label-names"),
    ],
)
def test_a_faulty_suite_is_an_error_and_not_a_failed_gate(capsys, lines, advice):
    assert main(["suite", "run", write(lines), "--model", toy.MODEL, "--min-accuracy", "0.9"]) == 2
    assert advice in capsys.readouterr().err
