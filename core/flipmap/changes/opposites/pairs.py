"""What every kind of opposites offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from flipmap.records import Example

NEGATION, OPPOSITE_WORDS = "negation", "opposite words"


@dataclass(frozen=True, slots=True)
class MinimalPair:
    """Two short texts that differ by a negation or by one word, and whose labels plainly differ."""

    kind: str
    before: Example
    after: Example
    label: str
    new_label: str


class Opposites(Protocol):
    def turned(self, example: Example, label: str) -> tuple[Example, str] | None:
        """The example with all the evidence for its label reversed, and its new label: a row to train on."""

    def minimal_pairs(self, example: Example, label: str | None) -> Iterator[MinimalPair]:
        """Pairs to test a model with, made from the example or from a clause of it."""

    def written_pairs(self) -> Iterator[MinimalPair]:
        """Pairs in sentences of our own with the data's words, for data that yields few."""

    def rests_on(self, example: Example, kind: str) -> bool:
        """Whether the example's label depends mainly on what this kind of pair tests."""
