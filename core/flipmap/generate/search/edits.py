"""A proposed edit, its place in the text, and the passage within which it is judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from more_itertools import split_when

from flipmap.generate.search.tuning import PASSAGE_WORDS, SHORT_WORDS
from flipmap.language import Change, Span, sentences, words


@dataclass(frozen=True, slots=True, eq=False)
class Place:
    """Words to replace, or a point at which to insert, at the word `anchor`, whose saliency is `weight`."""

    start: int
    end: int
    anchor: Span
    passage: Span
    weight: float


class Edit(NamedTuple):
    """Words for a place. A higher `prior` is scored sooner; `doubt` adds to its awkwardness. Both in nats."""

    place: Place
    words: str
    prior: float
    doubt: float = 0.0


@dataclass(frozen=True, slots=True, eq=False)
class Proposal:
    """`text` is the whole text with the change made."""

    place: Place
    change: Change
    text: str
    prior: float
    size: int
    doubt: float

    @property
    def passage_after(self) -> str:
        passage, change = self.place.passage, self.change
        start, end = max(0, change.start - passage.start), change.end - passage.start
        return passage.text[:start] + change.text + passage.text[end:]


def is_short(text: str) -> bool:
    return len(words(text)) <= SHORT_WORDS


def by_word(places: Sequence[Place]) -> dict[Span, Place]:
    """One place for each word that has any."""
    return {place.anchor: place for place in places}


def has_hyphen(text: str, start: int, end: int) -> bool:
    """Whether `[start:end]` is only a part of a compound."""
    return text.endswith("-", 0, start) or text.startswith("-", end)


def clauses(text: str) -> list[list[Span]]:
    """The runs of words that no mark divides, other than a hyphen."""
    return list(split_when(words(text), lambda a, b: text[a.end : b.start] not in (" ", "", "-")))


def passages(text: str, short: bool) -> list[Span]:
    """The stretches within which edits are proposed and judged: a short text whole, else its sentences."""
    if short:
        return [Span(0, len(text), text, "sentence")]
    found = []
    for sentence in sentences(text):
        inside = words(sentence.text)
        parts = -(-len(inside) // PASSAGE_WORDS)
        cuts = [0, *(inside[len(inside) * i // parts].start for i in range(1, parts)), len(sentence.text)]
        found += [Span(a, b, text[a:b], "sentence") for a, b in pairwise(sentence.start + c for c in cuts)]
    return found
