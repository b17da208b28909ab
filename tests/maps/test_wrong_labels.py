import random

import numpy as np
import pandas as pd
import pytest

from flipmap import Workspace
from flipmap.data import load
from flipmap.errors import Unavailable
from flipmap.maps.wrong_labels import review_labels

TOPICS = {
    "billing": "invoice charge refund payment receipt price fee card",
    "delivery": "parcel courier tracking late box address driver depot",
    "login": "password account reset code locked email username token",
}
RELABELLED = set(range(0, 300, 20))


def tickets(seed, relabelled=()):
    rng, labels = random.Random(seed), list(TOPICS)
    texts = [" ".join([*rng.sample(TOPICS[labels[row % 3]].split(), 4), f"n{row}"]) for row in range(300)]
    return pd.DataFrame(
        {"text": texts, "label": [labels[(row + (row in relabelled)) % 3] for row in range(300)]}
    )


@pytest.fixture
def model(tmp_path):
    tickets(0).to_csv(tmp_path / "train.csv", index=False)
    return f"linear:{tmp_path / 'train.csv'}"


def marked(workspace, rows, model):
    workspace.map(rows, model)
    table = workspace.map_view(workspace.find_map(rows, model)).table
    return set(table.index[table["looks_mislabelled"]])


def test_the_map_marks_the_changed_labels_and_the_audit_lists_the_same(model):
    workspace, rows = Workspace(), tickets(1, RELABELLED)
    assert marked(workspace, rows, model) == RELABELLED
    workspace.audit(rows, model, checks=["labels"])
    (finding,) = workspace.find_audit(rows, model).findings
    assert set(finding.rows) == RELABELLED


def test_right_labels_and_labels_that_annotators_vouch_for_are_not_marked(model):
    assert marked(Workspace(), tickets(1), model) == set()
    rows = tickets(1, RELABELLED)
    assert (
        marked(Workspace(), rows.assign(annotator_labels=[[label] * 3 for label in rows["label"]]), model)
        == set()
    )


def test_with_no_encoder_the_words_alone_find_them_and_the_user_is_told(model, monkeypatch, caplog):
    def unavailable(*_):
        raise Unavailable("It is not on this machine.")

    monkeypatch.setattr("flipmap.models.encoder.load_encoder", unavailable)
    monkeypatch.setattr("flipmap.maps.wrong_labels._FEW_LABELS", 0)  # With few, the words settle it.
    workspace, rows = Workspace(), tickets(1, RELABELLED)
    workspace.audit(rows, model, checks=["labels"])
    (finding,) = workspace.find_audit(rows, model).findings
    assert set(finding.rows) == RELABELLED
    assert "vectors" not in finding.advice
    assert "With no sentence encoder" in caplog.text


def test_vectors_find_what_words_cannot_and_a_rare_label_is_left_alone():
    labels = ["a", "b", "c", "rare"]
    true = np.r_[np.arange(300) % 3, 3]
    vectors = (np.eye(4, 32)[true] + np.random.default_rng(0).normal(0, 0.15, (301, 32))).astype("f4")
    gold = [(label + 1) % 3 if row in RELABELLED else label for row, label in enumerate(true)]
    rows = load(pd.DataFrame({"text": [f"n{row}" for row in range(301)], "label": np.take(labels, gold)}))
    review = review_labels(rows, labels, None, lambda some: vectors[some.frame.index])
    assert set(review.rows[review.wrong]) == RELABELLED


def test_long_texts_are_not_encoded():
    rows = tickets(1, RELABELLED)
    rows = load(rows.assign(text=(rows["text"] + " ") * 150))
    review = review_labels(rows, list(TOPICS), None, lambda some: pytest.fail("They were encoded."))
    assert set(review.rows[review.wrong]) == RELABELLED
