"""Edits that put a shortcut into an example, or take it out, and keep the example's right label."""

import random

from flipmap.audit.shortcuts.patterns import Overlap, Phrase
from flipmap.language import words
from flipmap.records import Example

NEGATION, OVERLAP = "[negation]", "[high word overlap]"
# Clauses that are always true, so they change no pair's label (after Naik et al. 2018), with and without a
# negation.
_TRUISMS = (
    ("and two is not three", "and two is two"),
    ("and no square is round", "and a square is square"),
    ("and nothing is taller than itself", "and a thing is as tall as itself"),
    ("and a week never has nine days", "and a week has seven days"),
)


def removed(subject: str, example: Example) -> Example:
    """The example without a finding's subject. A pair's own negation or overlap is its meaning, and stays."""
    if subject not in (NEGATION, OVERLAP):
        for field in example.fields:
            example = Phrase(subject, field).removed(example)
    return example


def inserted(subject: str, example: Example, rng: random.Random, place: float | None = None) -> Example:
    """The example with a finding's subject at `place`, from 0 (the start) to 1 (the end), or anywhere.

    A pair gets the words in both texts, since a word in one alone can change how the two relate.
    """
    if subject == NEGATION:
        return _with_clause(example, rng.choice(_TRUISMS)[0])
    if subject == OVERLAP:
        return Overlap(True, 1).added(example, example, rng)
    place = rng.choice((0, 1, rng.random())) if place is None else place
    for field in example.fields:
        text = example.get(field)
        gaps = [0, *(word.start for word in words(text)[1:] if text[word.start - 1].isspace()), len(text)]
        gap = gaps[round(place * (len(gaps) - 1))]
        example = example.with_field(field, f"{text[:gap].rstrip()} {subject} {text[gap:]}".strip())
    return example


def harmless(subject: str, example: Example, rng: random.Random, place: float, filler: list[str]) -> Example:
    """A change of the same size as `inserted`, in the same place, made of words drawn from `filler`."""
    if subject == NEGATION:
        return _with_clause(example, rng.choice(_TRUISMS)[1])
    if subject == OVERLAP:
        count = len(words(inserted(subject, example, rng).text)) - len(words(example.text))
        return example.with_field("text", " ".join([example.text, *rng.choices(filler, k=count)]))
    return inserted(" ".join(rng.choices(filler, k=len(words(subject)) or 1)), example, rng, place)


def holds(subject: str, example: Example) -> bool:
    """Whether `inserted` has nothing to add."""
    if subject == OVERLAP:
        return Overlap(True, 1).holds(example)
    return subject != NEGATION and any(Phrase(subject, field).holds(example) for field in example.fields)


def _with_clause(example: Example, clause: str) -> Example:
    field = example.fields[-1]
    return example.with_field(field, f"{example.get(field).rstrip('.!? ')}, {clause}.")
