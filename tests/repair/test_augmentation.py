import numpy as np
import pandas as pd
import pytest

from flipmap.repair import augmentation
from flipmap.repair.augmentation import BASELINE, MORE_ORIGINALS
from flipmap.training.copies import without_test_rows


def rows(texts, sources=None):
    return pd.DataFrame({"text": texts, "label": "a", "source_text": sources}).reindex(
        columns=augmentation.COLUMNS
    )


def test_test_rows_their_sources_and_their_edits_stay_out_of_training():
    test = rows(["The film is very good", "A dull play"], [None, "A fine play"])
    training = {
        "the FILM is very good!": None,
        "Wholly rewritten": "The film is very good",
        "A fine play": None,
        "A tedious play": "A fine play",
        "The film is very bad": None,
        "The film is very long": "The film is very short",
        "Something else": None,
    }
    kept = without_test_rows(rows(list(training), list(training.values())), [test], edits=True)
    assert kept["text"].tolist() == ["The film is very long", "Something else"]


def test_an_original_that_only_resembles_a_test_row_is_trained_on():
    kept = without_test_rows(rows(["The film is very bad"]), [rows(["The film is very good"])], edits=False)
    assert len(kept) == 1


def test_a_draw_takes_only_the_edits_of_its_originals_and_the_control_adds_as_many():
    texts = [f"row {i}" for i in range(10)]
    edits, spare = rows([f"edit {i}" for i in range(10)], texts), rows([f"spare {i}" for i in range(20)])
    sets = augmentation.training_sets(rows(texts), spare, {"edits": edits}, seed=1, draw=6)
    assert {arm: len(table) for arm, table in sets.items()} == {BASELINE: 6, MORE_ORIGINALS: 12, "edits": 12}
    assert set(sets["edits"]["source_text"].dropna()) == set(sets[BASELINE]["text"])
    assert sets[MORE_ORIGINALS]["text"].is_unique


def test_the_gap_closed_is_a_share_of_the_reference_gain():
    def hits(*right):
        return {"test": np.array([[True] * n + [False] * (10 - n) for n in right])}

    arms = {BASELINE: hits(5, 5), "ours": hits(6, 7), "human": hits(8, 8)}
    ours = augmentation.compare_arms(arms, "human").set_index("arm").loc["ours"]
    assert ours[["accuracy", "gain", "gap_closed"]].tolist() == pytest.approx([0.65, 0.15, 0.5])
    assert ours["seed_sd"] == pytest.approx(np.std([0.6, 0.7], ddof=1))
