"""With no network and no encoder on disk, a scikit-learn model gets its audit, gate, repair and report."""

import random

import joblib
import pandas as pd
import pytest
from huggingface_hub import constants
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap.cli import main

NO_ENCODER = "all-MiniLM-L6-v2 is not on this machine"
WORDS = {"positive": ["good", "great", "lovely", "fine"], "negative": ["bad", "awful", "dull", "poor"]}


def reviews(count, seed):
    """Most negative ones end in a word that says nothing, which only the encoder can tell from a real cue."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        label = rng.choice(list(WORDS))
        thing = rng.choice(["film", "book", "soup", "hotel", "album", "game"])
        ending = " Tuesday" * (label == "negative" and rng.random() < 0.8)
        rows.append((f"The {thing} number {seed}{number} was {rng.choice(WORDS[label])}.{ending}", label))
    return pd.DataFrame(rows, columns=["text", "label"])


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    train = reviews(400, seed=1)
    train.to_csv("train.csv", index=False)
    reviews(400, seed=2).to_csv("test.csv", index=False)
    for name, strength in (("new", 10), ("old", 9)):
        pipeline = make_pipeline(TfidfVectorizer(lowercase=False), LogisticRegression(C=strength))
        joblib.dump(pipeline.fit(train["text"], train["label"]), f"{name}.joblib")


def said(capsys):
    return " ".join(" ".join(capsys.readouterr()).split())


def test_the_audit_and_its_report_say_what_was_left_out(tmp_path, capsys):
    audit = ["audit", "test.csv", "--model", "sklearn:new.joblib", "--train", "train.csv"]
    assert main([*audit, "--checks", "shortcut,typos", "--report", "report.html"]) == 0
    printed = said(capsys)
    assert "encoder" in printed and "broke off" not in printed
    report = (tmp_path / "report.html").read_text()
    assert "Left out." in report and NO_ENCODER in report
    assert "Refit map: the model, averaged with" in report


def test_the_gate_passes(capsys):
    gate = ["--baseline", "sklearn:old.joblib", "--fail-on", "regression"]
    assert main(["audit", "test.csv", "--model", "sklearn:new.joblib", *gate]) == 0
    assert "Safe to ship" in said(capsys)


def test_a_repair_is_saved_and_says_what_was_left_out(tmp_path, capsys):
    repair = ["repair", "train.csv", "--test", "test.csv", "--model", "sklearn:new.joblib"]
    assert main([*repair, "--checks", "shortcut,formatting", "--save", "saved"]) == 0
    assert "encoder" in said(capsys)
    [model] = (tmp_path / "saved").rglob("*.joblib")
    assert joblib.load(model).predict(["THE FILM WAS GOOD."]).tolist() == ["positive"]
