"""A column that was made from answers or labels is no slice, and any other still is one."""

import numpy as np
import pandas as pd
import pytest

from flipmap import Workspace

LABELS = np.array(["billing", "delivery", "login"])
ROWS = 300
random = np.random.default_rng(0)
GOLD = random.integers(3, size=ROWS)
FAX = random.random(ROWS) < 0.2


def scores(error_rates):
    """Probabilities that are less sure where they are wrong."""
    wrong = random.random(ROWS) < error_rates
    logits = random.normal(0, 0.1, (ROWS, 3))
    logits[np.arange(ROWS), (GOLD + wrong) % 3] += np.where(wrong, 1, 2) + random.random(ROWS)
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


def weak_slices(probabilities, **columns):
    by_text = {f"t{row}": each for row, each in enumerate(probabilities)}

    def model(texts):
        return [dict(zip(LABELS, by_text.get(text, probabilities[0]), strict=True)) for text in texts]

    frame = pd.DataFrame({"text": list(by_text), "label": LABELS[GOLD], **columns})
    return Workspace().audit(frame, model, checks=["slice"])["subject"].tolist()


EVEN, WEAK = scores(0.2), scores(np.where(FAX, 0.8, 0.05))
RIGHT, TOP = EVEN.argmax(axis=1) == GOLD, EVEN.max(axis=1)
# An older model, which makes most of the same mistakes.
OLDER = np.where(random.random((ROWS, 1)) < 0.7, EVEN, scores(0.2))

MADE_FROM_ANSWERS = {
    "correct": {"correct": RIGHT},
    "flag": {"Treffer": RIGHT.astype(int)},
    "outcome": {"result": np.where(RIGHT, "hit", "miss")},
    "any words beside the answers": {
        "guess": LABELS[EVEN.argmax(axis=1)],
        "z": np.where(RIGHT, "ja", "nein"),
    },
    "answers by number": {"out": EVEN.argmax(axis=1)},
    "confidence": {"p": TOP.round(3)},
    "percent": {"sure": [f"{top:.0%}" for top in TOP]},
    "loss": {"z": -np.log(EVEN[np.arange(ROWS), GOLD])},
    "each class": {f"c{n}": EVEN[:, n] for n in range(3)},
    "bands": {"confidence_band": np.where(TOP < 0.75, "low", "high")},
    "an older model": {
        "v1": LABELS[OLDER.argmax(axis=1)],
        "p": OLDER.max(axis=1),
        "z": OLDER.argmax(axis=1) == GOLD,
    },
}


@pytest.mark.parametrize("columns", MADE_FROM_ANSWERS.values(), ids=MADE_FROM_ANSWERS)
def test_a_column_made_from_answers_is_no_slice(columns):
    assert weak_slices(EVEN, **columns) == []


@pytest.mark.parametrize(
    ("name", "values", "subject"),
    [
        ("channel", np.where(FAX, "fax", "web"), "channel=fax"),
        ("scanned", FAX, "scanned=True"),
        ("predicted_language", np.where(FAX, "de", "en"), "predicted_language=de"),
        ("ocr_confidence", np.where(FAX, 0, 0.5) + random.random(ROWS) / 2, "ocr_confidence="),
    ],
    ids=["words", "flag", "named like an answer", "like a probability"],
)
def test_a_weak_slice_is_found_beside_saved_answers(name, values, subject):
    answers = WEAK.argmax(axis=1)
    saved = {"prediction": LABELS[answers], "probability": WEAK.max(axis=1), "correct": answers == GOLD}
    (found,) = weak_slices(WEAK, **saved, **{name: values})
    assert found.startswith(subject)
