"""Putting a pattern into rows that lack it, and random words into the same rows for a control."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random

from flipmap.audit.checks.shortcut.patterns import HIGH_OVERLAP, NEGATION, Negation, Overlap, Pattern, Phrase
from flipmap.audit.trials import Test
from flipmap.language import Language, words
from flipmap.records import Example


@dataclass(frozen=True)
class Insertion:
    """The row at `position`, and the same row with the pattern at `place`."""

    pattern: Pattern
    position: int
    place: float
    original: Example
    edited: Example

    @property
    def test(self) -> Test:
        return Test(self.edited, original=self.original, position=self.position)

    def control(self, vocabulary: Sequence[str], rng: Random) -> Test:
        """The row with as many other words in the same place. For a negation, a truism without one."""
        pattern = self.pattern
        if isinstance(pattern, Negation):
            edited = pattern.with_clause(self.original, rng.choice(pattern.language.words["truisms"]))
        else:
            count = len(words(self.edited.text)) - len(words(self.original.text))
            filler = " ".join(rng.choices(vocabulary, k=max(count, 1)))
            other = replace(pattern, name=filler) if isinstance(pattern, Phrase) else Phrase(filler, "text")
            edited = other.added(self.original, self.place, rng)
        return replace(self.test, example=edited)


def insertions(
    pattern: Pattern,
    places: Sequence[float],
    examples: Sequence[Example],
    rows: Iterable[int],
    count: int,
    seed: int,
) -> list[Insertion]:
    """The pattern in the first `count` of the rows that lack it, each time at one of the `places`."""
    rng, made = Random(f"{seed} {pattern.name}"), []
    for row in islice((row for row in rows if not pattern.holds(examples[row])), count):
        place = rng.choice(places)
        made.append(Insertion(pattern, row, place, examples[row], pattern.added(examples[row], place, rng)))
    return made


def label_keeping(subject: str, language: Language) -> Pattern:
    """The pattern of a finding's subject, in the form that can be added to a row and keep its label."""
    others = {
        NEGATION: Negation(NEGATION, "pair", language=language),
        HIGH_OVERLAP: Overlap(HIGH_OVERLAP, "pair", 1),
    }
    return others.get(subject, Phrase(subject, "text", in_both_texts=True))
