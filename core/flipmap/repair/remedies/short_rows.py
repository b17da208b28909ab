"""Rows that are quick to fine-tune on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from random import Random

from flipmap.language import sentences, words
from flipmap.models.classifier import Classifier
from flipmap.repair.problem import Problem
from flipmap.training.rows import Row

BY_MODEL = "model"

_LONG_CHARACTERS, _SENTENCE_WORDS = 300, range(5, 31)
# A fine-tuning's time goes with its text.
_MOST_CHARACTERS = 150_000
_ROWS_ASKED, _ONE_IN = 320, 3


def short_rows(rows: Sequence[Row], classifier: Classifier, most: int, rng: Random) -> list[Row]:
    """At most `most` rows. A long text gives sentences, which the model labels."""
    parts: list[Row] = []
    for row in rows:
        if row.example.pair is not None or len(row.example.text) <= _LONG_CHARACTERS:
            parts.append(row)
        else:
            parts += [
                replace(row, example=row.example.with_field("text", each.text), label_source=BY_MODEL)
                for each in sentences(row.example.text)
                if len(words(each.text)) in _SENTENCE_WORDS
            ]
    parts = rng.sample(parts, min(most, len(parts)))
    return [
        replace(row, label=answer.ranking[0]) if row.label_source == BY_MODEL else row
        for row, answer in zip(parts, classifier.predict([row.example for row in parts]), strict=True)
    ]


def unsure_rows(problem: Problem) -> list[Row]:
    """Whole rows that the model only just gets right. Trained on, they keep its boundary where it is."""
    rows = Random(problem.own.seed).sample(problem.fit_rows, min(len(problem.fit_rows), _ROWS_ASKED))
    answers = zip(rows, problem.own.answers([row.example for row in rows]), strict=True)
    sureness = {row: each.probability for row, each in answers if problem.own.name(each.chosen) == row.label}
    return sorted(sureness, key=sureness.__getitem__)[: len(rows) // _ONE_IN]


def for_fine_tuning(
    problem: Problem, share: float = 1, weight: Callable[[Row], float] | None = None
) -> list[Row]:
    """Random training rows, with this share of the text that one pass may take. A `weight` repeats some."""
    rng, rows = Random(problem.own.seed), problem.fit_rows
    drawn = rng.choices(rows, list(map(weight, rows)), k=len(rows)) if weight else rng.sample(rows, len(rows))
    totals = accumulate(len(row.example.text) for row in drawn)
    return [row for row, total in zip(drawn, totals, strict=True) if total <= share * _MOST_CHARACTERS]
