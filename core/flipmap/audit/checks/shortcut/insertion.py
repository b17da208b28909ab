"""Putting a pattern into rows that lack it, and random words into the same rows for a control."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from random import Random

from flipmap.audit.checks.shortcut.patterns import HIGH_OVERLAP, NEGATION, Negation, Overlap, Pattern, Phrase
from flipmap.audit.trials import Test
from flipmap.language import Language, words
from flipmap.records import Example


def insertions(
    pattern: Pattern, places: Sequence[float], examples: Sequence[Example], rows: Iterable[int], count: int
) -> list[Test]:
    """The pattern in the first `count` of the rows that lack it, at each of the `places` in turn."""
    lacking = islice((row for row in rows if not pattern.holds(examples[row])), count)
    return [
        Test(pattern.added(examples[row], place, Random(str(row))), original=examples[row], position=row)
        for row, place in zip(lacking, cycle(places))
    ]


def controls(
    pattern: Pattern, places: Sequence[float], tests: Iterable[Test], vocabulary: Sequence[str], rng: Random
) -> Iterator[Test]:
    """Each row with as many other words in the same place. For a negation, a truism without one."""
    for test, place in zip(tests, cycle(places)):
        row = test.original or test.example
        if isinstance(pattern, Negation):
            edited = pattern.with_clause(row, rng.choice(pattern.language.words["truisms"]))
        else:
            filler = rng.choices(vocabulary, k=max(len(words(test.example.text)) - len(words(row.text)), 1))
            phrase = Phrase(" ".join(filler), "text", in_both_texts=isinstance(pattern, Phrase))
            edited = phrase.added(row, place, rng)
        yield replace(test, example=edited)


def label_keeping(subject: str, language: Language) -> Pattern:
    """The pattern of a finding's subject, in the form that can be added to a row and keep its label."""
    others = {
        NEGATION: Negation(NEGATION, "pair", language=language),
        HIGH_OVERLAP: Overlap(HIGH_OVERLAP, "pair", 1),
    }
    return others.get(subject, Phrase(subject, "text", in_both_texts=True))
