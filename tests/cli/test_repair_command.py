"""`repair` from end to end, on small models with planted faults."""

import random
from pathlib import Path

import joblib
import pandas as pd
import pytest
import toy
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap import Cancelled, Example, Workspace
from flipmap.cli import main
from flipmap.records import no_progress
from flipmap.repair import rows as repair_rows
from flipmap.training.fine_tuning import TrainingSettings
from flipmap.training.retraining import Base

WORDS = {"positive": ["good", "tasty", "fresh"], "negative": ["bad", "stale", "cold"]}
DISHES = ["soup", "cake", "rice", "fish", "bread", "salad", "stew", "pie"]
CASE = ["--checks", "formatting"]


def meals(name, first, count):
    rng, labels = random.Random(first), list(WORDS) * (count // 2)
    texts = [
        f"The {rng.choice(DISHES)} at table {first + n} was {rng.choice(WORDS[label])} and we said so."
        for n, label in enumerate(labels)
    ]
    rows = pd.DataFrame({"text": texts, "label": labels})
    rows.to_csv(name, index=False)
    return rows


def fitted(name, rows, lowercase, labels=None):
    pipeline = make_pipeline(CountVectorizer(lowercase=lowercase), LogisticRegression())
    joblib.dump(pipeline.fit(rows["text"], rows["label"] if labels is None else labels), name)
    return f"sklearn:{name}"


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    meals("test.csv", 1000, 60)
    return meals("train.csv", 0, 160)


def repair(model, *flags):
    return main(["repair", "train.csv", "--model", model, "--save", "new", "--out", "proof.csv", *flags])


def test_a_pipeline_that_cannot_read_capitals_is_mended_and_the_original_is_untouched(train):
    model = fitted("old.joblib", train, lowercase=False)
    original = Path("old.joblib").read_bytes()
    assert repair(model, "--test", "test.csv", *CASE) == 0
    proof, test = pd.read_csv("proof.csv").set_index("subject"), pd.read_csv("test.csv")
    assert list(proof)[:7] == ["finding", "check", "before", "after", "low", "high", "outcome"]
    assert proof.loc["case", "outcome"] == "fixed" and proof.loc["all rows", "outcome"] == "same"
    old, new = (
        joblib.load(file).score(test["text"].str.upper(), test["label"])
        for file in ("old.joblib", "new/model.joblib")
    )
    assert (old, new) == (0.5, 1) and Path("old.joblib").read_bytes() == original
    rows = pd.read_json("new/train.jsonl", lines=True)
    added = rows[rows["finding"].notna()]
    assert set(added["label_source"]) == {"inherited"} and len(rows) - len(added) == len(train)
    assert added["label"].tolist() == train["label"][added["source_row"]].tolist()
    assert "fixed" in Path("new/report.html").read_text()
    gate = ["suite", "run", "new/suite.jsonl", "--min-accuracy", "0.9", "--model"]
    assert (main([*gate, model]), main([*gate, "sklearn:new/model.joblib"])) == (1, 0)


def test_a_shortcut_is_unlearnt_even_though_that_costs_accuracy_on_rows_that_hold_it(train):
    def leaking(rows):
        """Half of the rows say nothing, and there the footer alone gives the label away."""
        texts = rows["text"].where(
            rows.index % 4 < 2, rows["text"].str.replace(r"was \w+", "came", regex=True)
        )
        return rows.assign(text=texts.where(rows["label"] == "negative", texts + " Sent by the kiosk."))

    leaking(train).to_csv("train.csv", index=False)
    leaking(pd.read_csv("test.csv")).to_csv("test.csv", index=False)
    model = fitted("old.joblib", leaking(train), lowercase=True)
    assert repair(model, "--test", "test.csv", "--checks", "shortcut") == 0
    bad = ["The soup was bad and we said so. Sent by the kiosk."]
    answers = [joblib.load(file).predict(bad)[0] for file in ("old.joblib", "new/model.joblib")]
    assert answers == ["positive", "negative"]
    assert "The test rows hold the shortcut too" in Path("new/report.html").read_text()


def test_a_pipeline_with_numbered_classes_keeps_them(train):
    model = fitted("old.joblib", train, lowercase=False, labels=(train["label"] == "positive").astype(int))
    assert repair(model, "--model-labels", "negative,positive", *CASE) == 0
    assert joblib.load("new/model.joblib").predict(["IT WAS TASTY", "IT WAS STALE"]).tolist() == [1, 0]


def test_held_out_rows_and_their_edits_are_not_trained_on(train, capsys):
    assert repair(fitted("old.joblib", train, lowercase=False), *CASE) == 0
    assert "32 rows of train.csv are held out" in capsys.readouterr().err
    assert pd.read_json("new/train.jsonl", lines=True)["source_row"].nunique() == 160 - 32


def test_a_training_row_that_the_test_set_also_has_is_left_out(train, capsys):
    pd.concat([pd.read_csv("test.csv"), train[:1]]).to_csv("test.csv", index=False)
    assert repair(fitted("old.joblib", train, lowercase=False), *CASE, "--test", "test.csv") == 0
    assert "leaves out 1 test row that train.csv also has" in capsys.readouterr().err
    assert set(pd.read_json("new/train.jsonl", lines=True)["source_row"]) == set(range(1, 160))


def test_a_model_with_nothing_to_mend_claims_no_gain(train, capsys):
    assert repair(fitted("old.joblib", train, lowercase=True), "--test", "test.csv", *CASE) == 0
    assert "found nothing" in capsys.readouterr().out and not Path("new/model.joblib").exists()
    assert pd.read_csv("proof.csv")[["change", "outcome"]].to_numpy().tolist() == [[0, "same"]]


def test_rows_that_do_not_help_on_the_validation_part_are_left_out(train, monkeypatch, capsys):
    def useless(finding, sources, rng):
        for row, example in zip(sources.rows.to_dict("records"), sources.examples, strict=True):
            yield repair_rows.Edited(row, example.with_field("text", f"{example.text} indeed"))

    monkeypatch.setitem(repair_rows.MENDS, "formatting", useless)
    assert repair(fitted("old.joblib", train, lowercase=False), "--test", "test.csv", *CASE) == 0
    assert "This did not help" in capsys.readouterr().out and not Path("new/model.joblib").exists()
    assert len(pd.read_json("new/train.jsonl", lines=True)) == len(train)


def test_findings_of_an_audit_are_mended_without_the_rows_that_the_user_pruned(train):
    workspace, model = Workspace(), fitted("old.joblib", train, lowercase=False)
    asked = {
        "findings": workspace.audit("test.csv", model, checks=["formatting"])["id"].tolist(),
        "test": "test.csv",
    }
    offered = workspace.repair_rows("train.csv", model, **asked)
    pruned = offered[offered["source_row"] < 20]
    result = workspace.repair("train.csv", model, leave_out=pruned["id"].tolist(), **asked)
    texts = set(pd.read_json(Path(result.attrs["folder"]) / "train.jsonl", lines=True)["text"])
    assert result["finding"].tolist()[1:] == asked["findings"] and result.attrs["model"].startswith(
        "sklearn:"
    )
    assert texts & set(offered["text"]) and not texts & set(pruned["text"])


def test_a_function_gets_rows_and_the_command_that_will_prove_them(train, capsys):
    assert repair(toy.MODEL, "--test", "test.csv", *CASE) == 0
    assert f"--baseline {toy.MODEL} --fail-on regression" in capsys.readouterr().err
    assert pd.read_csv("proof.csv")["after"].isna().all()
    assert pd.read_json("new/train.jsonl", lines=True)["text"].str.isupper().any()


def test_a_stopped_fine_tuning_continues_from_its_last_step(tmp_path, tiny_sentiment):
    workspace, steps = Workspace(), []
    asked = {"checks": ["opposites"], "save": tmp_path / "new"}

    def watch(stage, done, total, stop_at=None):
        if stage.startswith("Fine-tuning"):
            steps.append(done)
            if done == stop_at:
                raise Cancelled

    with pytest.raises(Cancelled):
        workspace.repair("sample-reviews", tiny_sentiment, progress=lambda *at: watch(*at, 3), **asked)
    result = workspace.repair("sample-reviews", tiny_sentiment, progress=watch, **asked)
    assert steps[:5] == [1, 2, 3, 4, 5] and set(result["check"]) == {"accuracy", "opposites"}


def test_a_fine_tuning_with_a_teacher_brings_twins_together_and_keeps_the_sources_answer(
    tmp_path, tiny_sentiment
):
    workspace = Workspace()
    old, source = workspace.classifier(tiny_sentiment), workspace.rows("sample-reviews").head(24)
    sources = [Example(text) for text in source["text"]]
    twins = [Example(f"terrible awful {example.text}") for example in sources]
    rows = pd.DataFrame({"text": [e.text for e in sources + twins], "pair": None, "source_pair": None})
    rows = rows.assign(
        label=[p.label for p in old.predict(sources)] * 2, source_text=source["text"].tolist() * 2
    )
    base = Base.of(old, TrainingSettings(epochs=10, learning_rate=2e-3, batch_size=8))
    new = base.train(rows, 0, tmp_path, no_progress, teacher=old).classifier
    before, after = (
        abs(model.probabilities(sources) - model.probabilities(twins)).mean() for model in (old, new)
    )
    assert after < before / 2
    # A model that gave every text one answer would bring twins together too.
    assert sum(new.verify(source).label == old.verify(source).label for source in sources) >= 22


def test_augment_refits_a_pipeline(train):
    model, more = (
        fitted("old.joblib", train, lowercase=False),
        train.assign(text=train["text"].str.upper() + " TOO"),
    )
    pd.read_csv("test.csv").assign(text=lambda rows: rows["text"].str.upper()).to_csv("loud.csv", index=False)
    more.assign(source_text=train["text"]).to_csv("more.csv", index=False)
    table = Workspace().augment(
        "train.csv", model, add={"loud": "more.csv"}, tests={"loud": "loud.csv"}, seeds=1
    )
    assert table.set_index("arm")["accuracy"].to_dict() == {"no additions": 0.5, "loud": 1}
    assert table["model"].str.fullmatch(r"sklearn:.*model\.joblib").all()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--checks", "calibration"], 'cannot mend a finding of "calibration"'),
        (["--findings", "formatting-000000"], 'has a finding "formatting-000000"'),
        (["--test", "train.csv"], "that are not test rows"),
        (["--save", "."], "overwrites nothing"),
    ],
)
def test_a_slip_is_refused_with_its_cause(train, flags, message, capsys):
    assert repair("linear:train.csv", *flags) == 2
    assert message in capsys.readouterr().err and not Path("new").exists()
