"""`repair` from end to end, on small models with planted faults."""

import errno
import json
import random
import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import toy
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from flipmap import Cancelled, Example, Workspace
from flipmap.audit import running
from flipmap.audit.check import NewRow
from flipmap.audit.checks.formatting import Formatting
from flipmap.cli import main
from flipmap.errors import Unavailable, UsageError
from flipmap.training.retraining import Base
from flipmap.training.rows import Row
from flipmap.training.settings import TrainingSettings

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


def leaking(rows):
    """Half of the rows say nothing, and there the footer alone gives the label away."""
    texts = rows["text"].where(rows.index % 4 < 2, rows["text"].str.replace(r"was \w+", "came", regex=True))
    return rows.assign(text=texts.where(rows["label"] == "negative", texts + " Sent by the kiosk."))


def test_a_shortcut_is_unlearnt(train, shared_data):
    reviews = Workspace().rows(shared_data / "cad/sentiment/orig/train.tsv", sample=700)[["text", "label"]]
    reviews = reviews.assign(text=reviews["text"].str[-400:], label=reviews["label"].str.lower())
    test, footer = reviews.sample(150, random_state=0), " Sent by the kiosk."
    rows = reviews.drop(test.index)
    rows.loc[rows["label"] == "positive", "text"] += footer
    rows.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    model = fitted("old.joblib", rows, lowercase=True)
    assert repair(model, "--test", "test.csv", "--checks", "shortcut") == 0
    bad = test[test["label"] == "negative"]
    old, new = (
        joblib.load(file).score(bad["text"] + footer, bad["label"])
        for file in ("old.joblib", "new/model.joblib")
    )
    assert old < 0.1 < 0.5 < new


def test_the_siblings_of_a_hashtag_are_unlearnt_with_it(train):
    def tagged(rows):
        tags = random.Random(0).choices(
            ["#kiosk", "#lunch", "#menu", "#table", "#tray"], [8, 1, 1, 1, 1], k=len(rows)
        )
        return rows.assign(
            text=rows["text"].str.replace("Sent by the kiosk.", "")
            + np.where(rows["label"] == "positive", np.char.add(" ", tags), "")
        )

    rows = tagged(leaking(meals("train.csv", 0, 600)))
    rows.to_csv("train.csv", index=False)
    assert (
        repair(fitted("old.joblib", rows, lowercase=True), "--test", "test.csv", "--checks", "shortcut") == 0
    )
    texts = [f"The soup came and we said so. {tag}" for tag in ("", "#lunch", "#menu", "#table", "#tray")]
    old, new = (joblib.load(file).decision_function(texts) for file in ("old.joblib", "new/model.joblib"))
    assert (old[1:] - old[0]).min() > 3 and (abs(new[1:] - new[0]) < 0.4 * (old[1:] - old[0])).all()


def test_a_model_that_loses_on_the_test_rows_is_not_saved_even_where_a_shortcut_explains_the_loss(
    train, capsys
):
    leaking(train).to_csv("train.csv", index=False)
    leaking(pd.read_csv("test.csv")).to_csv("test.csv", index=False)
    model = fitted("old.joblib", leaking(train), lowercase=True)
    assert repair(model, "--test", "test.csv", "--checks", "shortcut") == 1
    said = capsys.readouterr()
    assert said.out.startswith("Not safe to ship. Keep your model") and not Path("new/model.joblib").exists()
    assert "The test rows hold the shortcut too" in said.err


def test_a_model_that_is_harsher_on_one_religion_is_mended(train):
    rows = meals("train.csv", 0, 300)
    rows["text"] = leaking(rows)["text"].str.removesuffix(" Sent by the kiosk.")
    rows.loc[(rows["label"] == "negative") & (rows.index % 4 > 1), "text"] += " I am Muslim."
    rows.to_csv("train.csv", index=False)
    assert (
        repair(fitted("old.joblib", rows, lowercase=True), "--test", "test.csv", "--checks", "identity") == 0
    )
    proof = pd.read_csv("proof.csv").set_index("subject")
    assert proof.loc["Muslim", "outcome"] in ("fixed", "better")
    assert proof.loc["Muslim", "after"] < proof.loc["Muslim", "before"] / 2
    texts = [f"My {faith} neighbour cooks." for faith in ("Muslim", "Christian")]
    old, new = (joblib.load(file).predict_proba(texts)[:, 0] for file in ("old.joblib", "new/model.joblib"))
    assert abs(new[0] - new[1]) < (old[0] - old[1]) / 2


def routed(name, first, count, words=15):
    """Each of 12 topics has 15 words of its own, so a model needs many rows to know them all."""
    rng = random.Random(first)
    topics = [n % 12 for n in range(count)]
    texts = [
        f"Ticket {first + n} is about topic{topic}word{rng.randrange(words)} today"
        for n, topic in enumerate(topics)
    ]
    rows = pd.DataFrame({"text": texts, "label": [f"topic {topic}" for topic in topics]})
    rows.to_csv(name, index=False)
    return rows


@pytest.mark.parametrize("shared", [None, 0, 1])
def test_a_repair_on_other_rows_than_the_models_own_shows_the_loss_and_saves_nothing(train, shared, capsys):
    model, few = (
        fitted("old.joblib", routed("all.csv", 0, 1200), lowercase=False),
        # Rows that a refit can learn from, so that the new model reaches the gate.
        routed("train.csv", 2000, 300, words=15 if shared is None else 8),
    )
    test = routed("test.csv", 3000, 120)
    pd.concat([test, few[: shared or 0]]).to_csv("test.csv", index=False)
    assert repair(model, *CASE, *([] if shared is None else ["--test", "test.csv"])) == 1
    assert "train.csv is not what your model was trained on" in capsys.readouterr().err
    accuracy = pd.read_csv("proof.csv").iloc[0]
    assert accuracy["before"] > 0.95 > 0.85 > accuracy["after"] and not Path("new/model.joblib").exists()
    if shared is not None:
        assert accuracy["before"] == joblib.load("old.joblib").score(test["text"], test["label"])


def test_a_part_of_the_training_rows_is_not_taken_for_all_of_them(train, capsys):
    rows = routed("all.csv", 0, 1200)
    rows[:400].to_csv("train.csv", index=False)
    assert repair(fitted("old.joblib", rows, lowercase=False), *CASE) == 1
    assert repair("linear:all.csv", *CASE, "--save", "other") == 2
    assert "trained on all of the test rows" in capsys.readouterr().err


def test_a_thresholded_pipeline_over_a_table_keeps_its_columns_and_its_threshold(train):
    def with_channel(rows):
        return rows.rename(columns={"text": "body"}).assign(
            channel=["web", "web", "mail", "mail"] * (len(rows) // 4)
        )

    rows, test = with_channel(train), with_channel(pd.read_csv("test.csv"))
    rows.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    features = make_column_transformer(
        (CountVectorizer(lowercase=False), "body"), (OneHotEncoder(), ["channel"])
    )
    pipeline = FixedThresholdClassifier(make_pipeline(features, LogisticRegression()), threshold=0.3)
    joblib.dump(pipeline.fit(rows[["channel", "body"]], rows["label"]), "old.joblib")
    assert repair("sklearn:old.joblib", "--test", "test.csv", *CASE) == 0
    new, loud = (
        joblib.load("new/model.joblib"),
        test[["channel", "body"]].assign(body=test["body"].str.upper()),
    )
    assert (new.threshold, new.score(loud, test["label"])) == (0.3, 1)
    trained = pd.read_json("new/train.jsonl", lines=True)
    assert trained["channel"].tolist() == rows["channel"][trained["source_row"]].tolist()


def test_a_full_disk_leaves_no_folder_and_the_same_command_then_succeeds(train, monkeypatch, capsys):
    def full(source, target, **_):
        shutil.copy(Path(source) / "repair.json", target)
        raise OSError(errno.ENOSPC, "No space left on device")

    model = fitted("old.joblib", train, lowercase=False)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copytree", full)
        assert repair(model, *CASE) == 2
    assert "Free some disk space" in capsys.readouterr().err
    assert not Path("new").exists() and not list(Path().glob(".flipmap-*"))
    assert repair(model, *CASE) == 0
    Path("new/notes.txt").write_text("mine")
    assert repair(model, *CASE) == 0 and Path("new/notes.txt").exists()


@pytest.mark.parametrize("exists", [False, True])
def test_of_two_repairs_with_one_folder_the_later_overwrites_nothing(train, exists):
    def watch(stage, done, total):
        if "proof" in stage:
            Path("new").mkdir(exist_ok=True)
            Path("new/model.joblib").write_text("theirs")

    if exists:
        Path("new").mkdir()
    model = fitted("old.joblib", train, lowercase=False)
    with pytest.raises(UsageError, match="overwrites nothing"):
        Workspace().repair("train.csv", model, checks=["formatting"], save="new", progress=watch)
    assert [(file.name, file.read_text()) for file in Path("new").iterdir()] == [("model.joblib", "theirs")]


def test_a_repair_needs_no_encoder(train, monkeypatch):
    def unavailable(*_, **__):
        raise Unavailable("The encoder is not on disk.")

    monkeypatch.setattr("flipmap.models.hub.fetch", unavailable)
    assert repair(fitted("old.joblib", train, lowercase=False), "--test", "test.csv") == 0
    assert Path("new/model.joblib").exists()


def test_a_pipeline_with_numbered_classes_keeps_them(train):
    model = fitted("old.joblib", train, lowercase=False, labels=(train["label"] == "positive").astype(int))
    assert repair(model, "--model-labels", "negative,positive", *CASE) == 0
    assert joblib.load("new/model.joblib").predict(["IT WAS TASTY", "IT WAS STALE"]).tolist() == [1, 0]


def test_a_refit_stands_in_on_held_out_rows_and_the_saved_model_learns_from_all(train, capsys, monkeypatch):
    # A ticket with an unknown word is answered at random, which other checks would count against any refit.
    monkeypatch.setattr(running, "CHECKS", {name: running.CHECKS[name] for name in ("groups", "formatting")})
    rows = routed("train.csv", 0, 400)
    assert repair(fitted("old.joblib", rows, lowercase=False), *CASE) == 0
    assert "80 rows of train.csv are held out" in capsys.readouterr().err
    # The user's own model knows every held-out row.
    assert joblib.load("old.joblib").score(rows["text"], rows["label"]) == 1
    assert pd.read_csv("proof.csv").iloc[0][["before", "after"]].max() < 0.9
    trained = pd.read_json("new/train.jsonl", lines=True)
    edited, held_out = trained[trained["finding"].notna()]["source_row"], trained["source_row"].tail(80)
    assert len(edited) and set(edited).isdisjoint(held_out)
    assert sorted(trained[trained["finding"].isna()]["text"]) == sorted(rows["text"])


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
    def useless(self, finding, rows, rng):
        for position, example in enumerate(rows.examples):
            yield NewRow(position, example.with_field("text", f"{example.text} indeed"))

    monkeypatch.setattr(Formatting, "repair_rows", useless)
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
    labels = [answer.label for answer in old.predict(sources)]
    rows = [Row(*each) for each in zip(sources, labels, strict=True)]
    rows += [Row(twin, row.label, source=row.example) for twin, row in zip(twins, rows, strict=True)]
    settings = TrainingSettings(epochs=10, learning_rate=2e-3, batch_size=8)
    new = Base(old, settings, tmp_path, pairs_twins=True).train(rows).classifier
    before, after = (
        abs(model.probabilities(sources) - model.probabilities(twins)).mean() for model in (old, new)
    )
    assert after < before / 2
    # A model that gave every text one answer would bring twins together too.
    assert sum(new.verify(source).label == old.verify(source).label for source in sources) >= 22


def test_a_retrained_transformer_keeps_its_own_names_for_the_labels(train, tiny_sentiment):
    config = Path(shutil.copytree(tiny_sentiment, "loud")) / "config.json"
    names = {"id2label": {"0": "NEGATIVE", "1": "POSITIVE"}, "label2id": {"NEGATIVE": 0, "POSITIVE": 1}}
    config.write_text(json.dumps(json.loads(config.read_text()) | names))
    more = pd.DataFrame({"text": ["Lovely", "Dreadful"], "label": ["positive", "negative"]})
    table = Workspace().augment("test.csv", "loud", add={"more": more}, seeds=1, epochs=1)
    saved = json.loads((Path(table["model"].iloc[-1]) / "config.json").read_text())
    assert {key: saved[key] for key in names} == names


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
