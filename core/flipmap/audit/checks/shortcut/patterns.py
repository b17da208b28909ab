"""What a shortcut can be made of, and how each kind is found in a row, taken out of it and put into it."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

from flipmap.language import ENGLISH, Change, Language, apply, pieces, words
from flipmap.language.negation import affirmed, negations
from flipmap.records import Example, Field

NEGATION, LONG, SHORT = "[negation]", "[long]", "[short]"
HIGH_OVERLAP, LOW_OVERLAP = "[high word overlap]", "[low word overlap]"


@dataclass(frozen=True)
class Pattern(ABC):
    """Something that one field of a row can have. `limit` is where a length or an overlap becomes one."""

    name: str
    field: Field
    limit: float = dataclasses.field(default=math.nan, compare=False)
    language: Language = dataclasses.field(default=ENGLISH, compare=False)

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()

    @abstractmethod
    def holds(self, example: Example) -> bool: ...

    @abstractmethod
    def removed(self, example: Example) -> Example: ...

    @abstractmethod
    def added(self, example: Example, place: float, rng: Random) -> Example:
        """`place` runs from 0, the start of the text, to 1, its end."""


@dataclass(frozen=True)
class Phrase(Pattern):
    """Adjacent words or marks, found whatever their case."""

    in_both_texts: bool = False
    """A word in one text of a pair can change how the two relate. In both, it keeps the label."""

    @property
    def kind(self) -> str:
        return "phrase" if " " in self.name else "word"

    def fields(self, example: Example) -> Iterable[Field]:
        return example.fields if self.in_both_texts else [self.field]

    def find(self, text: str) -> list[range]:
        """Where it stands, as positions in `pieces(text)`."""
        wanted = [piece.text for piece in pieces(self.name.lower())]
        said = [piece.text.lower() for piece in pieces(text)] if wanted[0] in text.lower() else []
        return [
            range(at, at + len(wanted)) for at in range(len(said)) if said[at : at + len(wanted)] == wanted
        ]

    def holds(self, example: Example) -> bool:
        return any(self.find(example.get(field)) for field in self.fields(example))

    def removed(self, example: Example) -> Example:
        for field in self.fields(example):
            text = example.get(field)
            example = example.with_field(field, _without(text, {at for use in self.find(text) for at in use}))
        return example

    def added(self, example: Example, place: float, rng: Random) -> Example:
        for field in self.fields(example):
            text = example.get(field)
            gaps = [0, *(word.start for word in words(text)[1:] if text[word.start - 1].isspace()), len(text)]
            gap = gaps[round(place * (len(gaps) - 1))]
            example = example.with_field(field, f"{text[:gap].rstrip()} {self.name} {text[gap:]}".strip())
        return example


class Negation(Pattern):
    """Any negating word. It is added in a clause that is always true, which keeps a pair's label."""

    def holds(self, example: Example) -> bool:
        return bool(negations(example.get(self.field), self.language))

    def removed(self, example: Example) -> Example:
        text = example.get(self.field)
        for word in reversed(negations(text, self.language)):
            text = apply(text, [affirmed(text, word.start, word.end, self.language)])
        return example.with_field(self.field, text)

    def added(self, example: Example, place: float, rng: Random) -> Example:
        return self.with_clause(example, rng.choice(self.language.words["negated_truisms"]))

    def with_clause(self, example: Example, clause: str) -> Example:
        return example.with_field(self.field, f"{example.get(self.field).rstrip('.!? ')}, {clause}.")


@dataclass(frozen=True)
class Length(Pattern):
    """At least, or at most, `limit` words. A text is cut to shorten it, and repeated to lengthen it."""

    usual: int = 0

    def holds(self, example: Example) -> bool:
        length = len(words(example.get(self.field)))
        return length >= self.limit if self.name == LONG else length <= self.limit

    def removed(self, example: Example) -> Example:
        return self._resized(example, self.usual)

    def added(self, example: Example, place: float, rng: Random) -> Example:
        return self._resized(example, self.limit)

    def _resized(self, example: Example, length: float) -> Example:
        text = example.get(self.field)
        found = words(text)
        if len(found) > length:
            return example.with_field(self.field, text[: found[int(length)].start].rstrip())
        return example.with_field(self.field, " ".join([text] * math.ceil(length / max(len(found), 1))))


class Overlap(Pattern):
    """At least, or at most, `limit` of the second text's words are in the first, which is the one edited."""

    def holds(self, example: Example) -> bool:
        overlap = word_overlap(example)
        return overlap >= self.limit if self.name == HIGH_OVERLAP else overlap <= self.limit

    def removed(self, example: Example) -> Example:
        return (_less_overlap if self.name == HIGH_OVERLAP else _more_overlap)(example)

    def added(self, example: Example, place: float, rng: Random) -> Example:
        return (_more_overlap if self.name == HIGH_OVERLAP else _less_overlap)(example)


def kind_named(name: str) -> type[Pattern]:
    kinds: dict[str, type[Pattern]] = {
        NEGATION: Negation,
        LONG: Length,
        SHORT: Length,
        HIGH_OVERLAP: Overlap,
        LOW_OVERLAP: Overlap,
    }
    return kinds.get(name, Phrase)


def word_overlap(pair: Example) -> float:
    """The share of the second text's words that are in the first."""
    second = _vocabulary(pair.get("pair"))
    return len(_vocabulary(pair.text) & second) / max(len(second), 1)


def _more_overlap(pair: Example) -> Example:
    # In alphabetical order, so that the words are there and what they said is not.
    missing = sorted(_vocabulary(pair.get("pair")) - _vocabulary(pair.text))
    return pair.with_field("text", " ".join([pair.text, *missing]))


def _less_overlap(pair: Example) -> Example:
    second = _vocabulary(pair.get("pair"))
    shared = {at for at, piece in enumerate(pieces(pair.text)) if piece.text.lower() in second}
    return pair.with_field("text", _without(pair.text, shared))


def _vocabulary(text: str) -> set[str]:
    return {word.text.lower() for word in words(text)}


def _without(text: str, positions: set[int]) -> str:
    """The text less these of its pieces, each with the space before it."""
    found = pieces(text)
    gone = [Change(found[at - 1].end if at else 0, found[at].end, "") for at in positions]
    return apply(text, gone).strip() if gone else text
