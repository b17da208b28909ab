"""A proposed edit, its place in the text, and the passage within which it is judged."""

from dataclasses import dataclass
from itertools import pairwise

from flipmap.counterfactuals.search.tuning import TUNING
from flipmap.text import Change, Span, sentences, words


@dataclass(frozen=True, slots=True, eq=False)
class Place:
    """Words to replace, or a point at which to insert, at the word `anchor`, whose saliency is `weight`."""

    start: int
    end: int
    anchor: Span
    passage: Span
    weight: float


@dataclass(frozen=True, slots=True, eq=False)
class Proposal:
    place: Place
    change: Change
    prior: float
    size: int

    @property
    def passage_after(self) -> str:
        passage, change = self.place.passage, self.change
        start, end = max(0, change.start - passage.start), change.end - passage.start
        return passage.text[:start] + change.text + passage.text[end:]


def is_short(text: str) -> bool:
    return len(words(text)) <= TUNING.short_words


def passages(text: str, short: bool) -> list[Span]:
    """The stretches within which edits are proposed and judged: a short text whole, else its sentences."""
    if short:
        return [Span(0, len(text), text, "sentence")]
    found = []
    for sentence in sentences(text):
        inside = words(sentence.text)
        parts = -(-len(inside) // TUNING.passage_words)
        cuts = [0, *(inside[len(inside) * i // parts].start for i in range(1, parts)), len(sentence.text)]
        found += [Span(a, b, text[a:b], "sentence") for a, b in pairwise(sentence.start + c for c in cuts)]
    return found
