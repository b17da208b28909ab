"""What a shortcut can be made of, and how each kind is found in a row, taken out of it and put into it."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

from flipmap.language import ENGLISH, Change, Span, apply, pieces, words
from flipmap.language.negation import affirmed, negations
from flipmap.records import Example, Field

_AUXILIARIES = {"is", "are", "was", "were", "am", "has", "have", "had", "do", "does", "did", "can", "will"}


class Pattern(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def kind(self) -> str: ...

    @property
    def field(self) -> Field: ...

    def holds(self, example: Example) -> bool: ...

    def removed(self, example: Example) -> Example: ...

    def added(self, example: Example, like: Example, rng: random.Random) -> Example:
        """The example with the pattern put in. `like` is a row that holds it."""


@dataclass(frozen=True, slots=True)
class Phrase:
    """Adjacent words or marks, found whatever their case."""

    name: str
    field: Field

    @property
    def kind(self) -> str:
        return "phrase" if " " in self.name else "word"

    def holds(self, example: Example) -> bool:
        return bool(self.places(example))

    def removed(self, example: Example) -> Example:
        return _rewritten(example, self.field, [Change(s.start, s.end, "") for s in self.places(example)])

    def added(self, example: Example, like: Example, rng: random.Random) -> Example:
        # The same relative place as in a real row: "Nobody" opens a sentence and "outdoors" ends one.
        model, text, place = like.get(self.field), example.get(self.field), rng.choice(self.places(like))
        before, after = len(words(model[: place.start])), len(words(model[place.end :]))
        found = words(text)
        gap = round(len(found) * before / max(before + after, 1))
        start = found[gap - 1].end if gap else 0
        return _rewritten(
            example, self.field, [Change(start, start, f" {place.text}" + ("" if gap else " "))]
        )

    def places(self, example: Example) -> list[Span]:
        text, wanted = example.get(self.field), [part.text for part in pieces(self.name.lower())]
        parts = pieces(text) if wanted[0] in text.lower() else []
        said = [part.text.lower() for part in parts]
        ends = [
            (parts[i].start, parts[i + len(wanted) - 1].end)
            for i in range(len(parts))
            if said[i : i + len(wanted)] == wanted
        ]
        return [Span(start, end, text[start:end], "word") for start, end in ends]


@dataclass(frozen=True, slots=True)
class Negation:
    """Any English negating word."""

    field: Field
    name: str = "[negation]"
    kind: str = "negation"

    def holds(self, example: Example) -> bool:
        return bool(self._affirmations(example))

    def removed(self, example: Example) -> Example:
        text = example.get(self.field)
        while found := negations(text):
            text = apply(text, [affirmed(text, found[-1].start, found[-1].end)])
        return example.with_field(self.field, text)

    def added(self, example: Example, like: Example, rng: random.Random) -> Example:
        found = words(example.get(self.field))
        verb = next((word for word in found if word.text.lower() in _AUXILIARIES), None)
        start = verb.end if verb else found[(len(found) - 1) // 2].end if found else 0
        return _rewritten(example, self.field, [Change(start, start, " not")])

    def _affirmations(self, example: Example) -> list[Change]:
        text = example.get(self.field)
        return [affirmed(text, word.start, word.end) for word in negations(text)]


@dataclass(frozen=True, slots=True)
class Length:
    """A field with at least, or at most, `limit` words. A cut shortens it and a repeat lengthens it."""

    field: Field
    high: bool
    limit: float
    usual: int
    kind: str = "length"

    @property
    def name(self) -> str:
        return "[long]" if self.high else "[short]"

    def holds(self, example: Example) -> bool:
        length = len(words(example.get(self.field)))
        return length >= self.limit if self.high else length <= self.limit

    def removed(self, example: Example) -> Example:
        return self._resized(example, self.usual)

    def added(self, example: Example, like: Example, rng: random.Random) -> Example:
        return self._resized(example, len(words(like.get(self.field))))

    def _resized(self, example: Example, length: int) -> Example:
        text = example.get(self.field)
        found = words(text)
        if len(found) > length:
            return example.with_field(self.field, text[: found[length].start].rstrip())
        return example.with_field(self.field, " ".join([text] * -(-length // max(len(found), 1))))


@dataclass(frozen=True, slots=True)
class Overlap:
    """At least, or at most, `limit` of the second text's words are in the first, which is the one edited."""

    high: bool
    limit: float
    field: Field = "pair"
    kind: str = "overlap"

    @property
    def name(self) -> str:
        return "[high word overlap]" if self.high else "[low word overlap]"

    def holds(self, example: Example) -> bool:
        overlap = overlap_of(_vocabulary(example.text), _vocabulary(example.get("pair")))
        return overlap >= self.limit if self.high else overlap <= self.limit

    def removed(self, example: Example) -> Example:
        return self._shifted(example, up=not self.high)

    def added(self, example: Example, like: Example, rng: random.Random) -> Example:
        return self._shifted(example, up=self.high)

    def _shifted(self, example: Example, up: bool) -> Example:
        first, second = _vocabulary(example.text), _vocabulary(example.get("pair"))
        if up:  # In alphabetical order, so that the words are there and what they said is not.
            return example.with_field("text", " ".join([example.text, *sorted(second - first)]))
        shared = [Change(w.start, w.end, "") for w in words(example.text) if w.text.lower() in second]
        return _rewritten(example, "text", shared)


def phrases(text: str) -> list[tuple[str, int, int]]:
    """Words, and pairs of words with no punctuation or markup between them, with their offsets."""
    parts = pieces(text)
    return [(part.text.lower(), part.start, part.end) for part in parts if part.kind == "word"] + [
        (f"{a.text} {b.text}".lower(), a.start, b.end)
        for a, b in pairwise(parts)
        if a.kind == b.kind == "word"
    ]


def negates(word: str) -> bool:
    return ENGLISH.negates(word)


def _vocabulary(text: str) -> set[str]:
    return {word.text.lower() for word in words(text)}


def overlap_of(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(second), 1)


def _rewritten(example: Example, field: Field, edits: Sequence[Change]) -> Example:
    """The example with the edits, where a deleted word takes the space before it along."""
    text = example.get(field)
    closed = [e if e.text else Change(len(text[: e.start].rstrip()), e.end, "") for e in edits]
    return example.with_field(field, apply(text, closed).strip())
