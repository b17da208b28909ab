import numpy as np
import pytest

from flipmap import Example
from flipmap.repair.arms import BASELINE, MORE_ORIGINALS, score, training_sets
from flipmap.training.copies import without_test_rows
from flipmap.training.rows import Row


def rows(texts, sources=None):
    pairs = zip(texts, sources or [None] * len(texts), strict=True)
    return [Row(Example(text), "a", source=source and Example(source)) for text, source in pairs]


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
    kept = without_test_rows(rows(list(training), list(training.values())), test, edits=True)
    assert [row.example.text for row in kept] == ["The film is very long", "Something else"]


def test_an_original_that_only_resembles_a_test_row_is_trained_on():
    assert len(without_test_rows(rows(["The film is very bad"]), rows(["The film is very good"]))) == 1


def test_a_draw_takes_only_the_edits_of_its_originals_and_the_control_adds_as_many():
    texts = [f"row {i}" for i in range(10)]
    edits, spare = rows([f"edit {i}" for i in range(10)], texts), rows([f"spare {i}" for i in range(20)])
    sets = training_sets(rows(texts), spare, {"edits": edits}, seed=1, draw=6)
    assert {arm: len(each) for arm, each in sets.items()} == {BASELINE: 6, MORE_ORIGINALS: 12, "edits": 12}
    assert {row.source for row in sets["edits"][6:]} == {row.example for row in sets[BASELINE]}
    assert len(set(sets[MORE_ORIGINALS])) == 12


def hits(*right):
    return np.array([[1.0] * n + [0.0] * (10 - n) for n in right])


def test_the_gap_closed_is_a_share_of_the_reference_gain():
    arms = {BASELINE: hits(5, 5), "ours": hits(6, 7), "human": hits(8, 8)}
    ours = score(arms, "ours", rows(list("abcdefghij")), "human")
    assert (ours.accuracy, ours.gain, ours.gap_closed) == pytest.approx((0.65, 0.15, 0.5))
    assert ours.seed_sd == pytest.approx(np.std([0.6, 0.7], ddof=1))


def test_test_rows_of_one_source_are_one_piece_of_evidence():
    arms, texts = {BASELINE: hits(5), "ours": hits(10)}, list("abcdefghij")
    assert score(arms, "ours", rows(texts), None).gain_low > 0
    assert score(arms, "ours", rows(texts, ["x"] * 5 + ["y"] * 5), None).gain_low < 0
