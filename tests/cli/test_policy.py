"""The decision that a user ships, on predictions that are saved in the file."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score, precision_score, recall_score

from flipmap import CustomTest, Policy, UsageError, Workspace
from flipmap.cli import main

SOURCE = """
def _reader(place):
    return lambda texts: [
        {"ok": 1 - p, "spam": p} for t in texts for p in [float(t.split()[place]) if t[:2] == "p " else 0.4]
    ]

old, new = _reader(1), _reader(2)
"""
OLD, NEW = "python:scored:old", "python:scored:new"
QUICK = ["--checks", "confusion"]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("scored.py").write_text(SOURCE)


def write(labels, old, new=None):
    """Each text holds the probability of spam by each model."""
    new = old if new is None else new
    texts = [f"p {a:.4f} {b:.4f} number {n}" for n, (a, b) in enumerate(zip(old, new, strict=True))]
    pd.DataFrame({"text": texts, "label": labels, "team": "web"}).to_csv("rows.csv", index=False)
    return np.round(new, 4)


def rare_spam(rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    is_spam = rng.random(rows) < 0.08
    return is_spam, 1 / (1 + np.exp(2.8 - 2.2 * is_spam - rng.normal(size=rows)))


@pytest.fixture
def spam():
    is_spam, scores = rare_spam()
    return is_spam, write(np.where(is_spam, "spam", "ok"), scores)


@pytest.mark.parametrize(
    ("metric", "score"), [("f1", f1_score), ("precision", precision_score), ("recall", recall_score)]
)
def test_the_chosen_metric_leads_at_the_users_threshold(spam, metric, score, capsys):
    flags = ["rows.csv", "--model", NEW, "--metric", f"{metric}:SPAM", "--threshold", "Spam=0.22"]
    right = f"{score(spam[0], spam[1] >= 0.22):.1%}"
    for command in (
        ["audit", *flags, *QUICK],
        ["predict", *flags, "--out", "out.csv"],
        ["suite", "run", *flags],
    ):
        assert main(command) == 0
        said = capsys.readouterr().out
        assert re.search(rf'(?im)^{metric} of "spam" {right} \(', said) and "commonest label" not in said
    assert (pd.read_csv("out.csv")["prediction"] == "spam").tolist() == (spam[1] >= 0.22).tolist()


def test_average_precision_is_scikit_learns(spam):
    found = Workspace().predict("rows.csv", NEW, metric="average_precision:spam").attrs["scorecard"]
    score = found.scores["average_precision:spam"]
    assert score.low < score.mean == pytest.approx(average_precision_score(*spam)) and score.mean < score.high


@pytest.mark.parametrize(("noise", "code"), [(0, 0), (0.25, 1)])
def test_the_gate_compares_average_precision(noise, code):
    is_spam, scores = rare_spam()
    write(
        np.where(is_spam, "spam", "ok"),
        scores,
        np.minimum(scores + noise * np.random.default_rng(1).random(2000), 1),
    )
    assert gate(*QUICK, "--metric", "average_precision:spam") == code


def test_a_threshold_above_a_half_takes_answers_away(spam):
    table = Workspace().predict("rows.csv", NEW, threshold={"spam": 0.7})
    assert (table["prediction"] == "spam").tolist() == (spam[1] >= 0.7).tolist()


def test_a_score_that_equals_its_cut_off_reaches_it():
    write(["ok", "spam", "spam"], [0.1, 0.22, 0.7])
    assert Workspace().predict("rows.csv", NEW, threshold={"spam": 0.22})["prediction"].tolist() == [
        "ok",
        "spam",
        "spam",
    ]
    assert Workspace().predict("rows.csv", NEW, min_confidence=0.7)["prediction"].notna().all()


def test_with_a_rare_class_macro_f1_leads(spam, capsys):
    assert main(["audit", "rows.csv", "--model", NEW, *QUICK]) == 0
    assert capsys.readouterr().out.split("\n\n")[2].startswith("Macro F1")


def gate(*flags):
    return main(["audit", "rows.csv", "--model", NEW, "--baseline", OLD, "--fail-on", "regression", *flags])


def test_a_better_f1_and_recall_may_cost_accuracy_once_that_is_the_metric():
    groups = [("spam", 0.9, 0.9, 40), ("spam", 0.1, 0.9, 110), ("spam", 0.1, 0.1, 90), ("ok", 0.1, 0.9, 166)]
    groups += [("ok", 0.1, 0.1, 3594)]
    write(*zip(*(group[:3] for group in groups for _ in range(group[3])), strict=True))
    assert gate("--checks", "confusion,slice") == 1
    assert gate("--checks", "confusion,slice", "--metric", "f1:spam") == 0
    Path("policy.toml").write_text('metric = "f1:spam"\n[floors]\n"precision:spam" = 0.6\n')
    assert gate(*QUICK, "--policy", "policy.toml") == 1


def test_a_model_that_answers_more_rows_of_no_class_fails_at_the_users_confidence(capsys):
    labels = ["ok", "spam"] * 500 + ["oos"] * 200
    write(
        labels, [0.05, 0.95] * 500 + [0.4] * 158 + [0.1] * 42, [0.05, 0.95] * 500 + [0.4] * 98 + [0.1] * 102
    )
    assert gate(*QUICK) == 2 and "rows.csv: oos" in capsys.readouterr().err
    assert gate(*QUICK, "--unknown", "OOS") == 0
    capsys.readouterr()
    assert gate(*QUICK, "--unknown", "oos", "--min-confidence", "0.7", "--changed", "changed.csv") == 1
    assert "unknown rows handed off fell from 79.0% to 49.0%" in capsys.readouterr().err
    assert pd.read_csv("changed.csv")[["label", "change"]].value_counts().to_dict() == {("oos", "broken"): 60}


def test_a_hand_off_lowers_coverage_and_is_no_error():
    write(["ok", "spam", "spam", "oos"] * 25, [0.1, 0.9, 0.45, 0.5] * 25)
    workspace, decision = Workspace(), {"min_confidence": 0.6, "unknown": "oos"}
    workspace.audit("rows.csv", NEW, checks=["confusion"], **decision)
    audit = workspace.find_audit("rows.csv", NEW)
    scores = {name: score.mean for name, score in audit.scorecard.scores.items()}
    assert (
        scores == {"accuracy": 1, "macro_f1": 1, "coverage": 0.5, "unknown_caught": 1} and not audit.findings
    )
    assert workspace.run_suite("rows.csv", NEW, **decision)["accuracy"][0] == 1


POLICY = """
metric = "f1:spam"
threshold = { spam = 0.22 }
suites = ["cases.jsonl"]

[[tests]]
name = "greetings"
template = "Hello {name}"
label = "ok"
"""


def test_a_policy_file_needs_no_earlier_workspace_and_flags_override_it(spam):
    Path("ci").mkdir()
    Path("ci/cases.jsonl").write_text('{"text": "Win now", "label": "SPAM", "category": "prizes"}\n')
    Path("ci/policy.toml").write_text(POLICY)
    command = ["audit", "rows.csv", "--model", NEW, "--checks", "custom", "--policy", "ci/policy.toml"]
    command += ["--fail-on", "high", "--out", "found.csv"]
    assert main([*command, "--threshold", "spam=0.5"]) == 1
    assert pd.read_csv("found.csv")["subject"].tolist() == ["prizes"]
    assert main(command) == 1
    (finding,) = pd.read_csv("found.csv").query("subject == 'greetings'")["id"]
    Path("ci/policy.toml").write_text(
        f'{POLICY}\n[[accepted]]\nid = "{finding}"\nreason = "We never greet."\n'
    )
    assert main([*command, "--workspace", "another"]) == 0


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('metrik = "accuracy"', "metrik"),
        ('metric = "f1"', '"f1"'),
        ('metric = "f1:spma"', "spma"),
        ("threshold = { spma = 0.2 }", "spma"),
        ("threshold = { spam = 22 }", "22"),
        ("threshold = 0.2", "threshold"),
        ('groups = ["taem"]', "taem"),
        ('unknown = "oso"', "oso"),
        ('[floors]\n"recal:spam" = 0.4', "recal:spam"),
        ('[[tests]]\nname = "a"\nold = "p"\nlable = "ok"', "lable"),
        ('[[tests]]\nname = "a"\nold = "p"\nlabel = "okay"', "okay"),
        ('[[accepted]]\nid = "a"\nraeson = "b"', "raeson"),
        ("metric = accuracy", "line 1"),
    ],
)
def test_a_slip_in_a_policy_is_refused_by_name(spam, text, named, capsys):
    Path("policy.toml").write_text(text)
    assert main(["audit", "rows.csv", "--model", NEW, *QUICK, "--policy", "policy.toml"]) == 2
    assert named in capsys.readouterr().err


def test_a_kept_policy_outlives_the_file_and_survives_toml(spam):
    workspace = Workspace()
    workspace.set_policy("rows.csv", Policy(threshold={"spam": 0.22}, groups=("team",), accepted={"a": "b"}))
    workspace.add_test("rows.csv", CustomTest("mine", template="{who}", words={"who": ["a", "b"]}))
    scores = write(["ok", "spam"], [0.1, 0.3])
    assert workspace.predict("rows.csv", NEW)["prediction"].tolist() == ["ok", "spam"] and scores[1] < 0.5
    kept = workspace.policy("rows.csv")
    assert Policy.from_toml(kept.to_toml()) == kept and len(kept.tests) == len(kept.accepted) == 1


def test_a_threshold_is_refused_for_bare_labels(spam):
    with pytest.raises(UsageError, match="bare labels"):
        Workspace().predict("rows.csv", lambda texts: ["ok"] * len(texts), threshold={"spam": 0.2})


def test_the_printed_threshold_gives_the_best_f1(spam, capsys):
    assert main(["threshold", "rows.csv", "--model", NEW, "--metric", "f1:spam", "--out", "tried.csv"]) == 0
    chosen = float(re.search(r"--threshold spam=([\d.]+)", capsys.readouterr().out)[1])
    tried = pd.read_csv("tried.csv")
    assert list(tried) == ["threshold", "coverage", "precision", "precision_low", "recall", "f1", "chosen"]
    reached = f1_score(spam[0], spam[1] >= chosen)
    assert tried["f1"][tried["chosen"]].item() == pytest.approx(reached)
    assert reached > max(f1_score(spam[0], spam[1] >= least) for least in np.arange(0.05, 0.9, 0.01)) - 0.01


def test_a_least_confidence_holds_on_fresh_rows_and_an_impossible_one_is_refused(spam, capsys):
    assert main(["threshold", "rows.csv", "--model", NEW, "--min-precision", "0.97"]) == 0
    least = float(re.search(r"--min-confidence ([\d.]+)", capsys.readouterr().out)[1])
    is_spam, scores = rare_spam(100_000, seed=1)
    answered = np.maximum(scores, 1 - scores) >= least
    assert 0.97 <= ((scores > 0.5) == is_spam)[answered].mean() < 0.99
    assert main(["threshold", "rows.csv", "--model", NEW, "--min-precision", "0.9999"]) == 1
    assert "No cut-off will do" in capsys.readouterr().err
