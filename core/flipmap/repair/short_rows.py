"""Rows that are quick to fine-tune on."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from random import Random

from flipmap.language import sentences, words
from flipmap.models.classifier import Classifier
from flipmap.records import Example
from flipmap.training.rows import Row

BY_MODEL = "model"

_LONG_CHARACTERS, _SENTENCE_WORDS = 300, range(5, 31)


def short_rows(rows: Sequence[Row], classifier: Classifier, most: int, rng: Random) -> list[Row]:
    """At most `most` rows. A long text gives sentences, which the model labels."""
    parts: list[tuple[Row, Example]] = []
    for row in rows:
        if row.example.pair is not None or len(row.example.text) <= _LONG_CHARACTERS:
            parts.append((row, row.example))
        else:
            parts += [
                (row, row.example.with_field("text", each.text))
                for each in sentences(row.example.text)
                if len(words(each.text)) in _SENTENCE_WORDS
            ]
    parts = rng.sample(parts, min(most, len(parts)))
    answers = classifier.predict([part for _, part in parts])
    return [
        row
        if part == row.example
        else replace(row, example=part, label=answer.ranking[0], label_source=BY_MODEL)
        for (row, part), answer in zip(parts, answers, strict=True)
    ]


def within_characters(rows: Sequence[Row], most: int, rng: Random) -> list[Row]:
    """Random rows, whose texts have at most so many characters in all."""
    shuffled = rng.sample(rows, len(rows))
    totals = accumulate(len(row.example.text) for row in shuffled)
    return [row for row, total in zip(shuffled, totals, strict=True) if total <= most]
