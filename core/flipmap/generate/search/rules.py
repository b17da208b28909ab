"""Edits of English by rule, which need no language model: negations, opposites and numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from heapq import nlargest

import regex

from flipmap.changes.opposites.antonyms import antonyms
from flipmap.changes.opposites.lexicon import opinions
from flipmap.generate.search.edits import Edit, Place, by_word, clauses, has_hyphen
from flipmap.generate.search.kinds import is_name
from flipmap.generate.search.proposals import Proposer
from flipmap.generate.search.syntax import keeps_its_part
from flipmap.generate.search.tuning import OPPOSITE_CREDIT, OPPOSITES_KEPT, RULE_PRIOR
from flipmap.language.grammar import (
    NUMBERS,
)
from flipmap.language.negation import affirming, negating, negations


def negation_edits(proposer: Proposer, text: str, places: Sequence[Place]) -> Iterator[Edit]:
    """Negate a clause that holds a salient word, or take its negation away."""
    for clause in clauses(text) if proposer.english else ():
        start, end = clause[0].start, clause[-1].end
        place = next((place for place in places if place.anchor in clause), None)
        if place and place.passage.start <= start < end <= place.passage.end:
            for change in (affirming if negations(text[start:end]) else negating)(text, clause):
                yield Edit(replace(place, start=change.start, end=change.end), change.text, RULE_PRIOR)


def opposite_edits(proposer: Proposer, text: str, places: Sequence[Place]) -> Iterator[Edit]:
    """A salient word's opposite, or the mirror of a mark out of ten."""
    for word, place in by_word(places).items() if proposer.english else ():
        start, end, options, offset = word.start, word.end, antonyms(word.text), place.passage.start
        for opinion in opinions(place.passage.text):
            if opinion.start <= word.start - offset < opinion.end:
                start, end = opinion.start + offset, opinion.end + offset
                if " " in opinion.word or not options:
                    options = [*opinion.entry.opposites]
        options = [option for option in options if keeps_its_part(text, place, option)]
        if options and not (is_name(text, word.start, word.text) or has_hyphen(text, start, end)):
            ranked = zip(proposer.saliency.effects(word, options), options, strict=True)
            for effect, option in nlargest(OPPOSITES_KEPT, ranked):
                prior = RULE_PRIOR + max(0.0, effect)
                yield Edit(replace(place, start=start, end=end), option, prior, -OPPOSITE_CREDIT)


def number_edits(proposer: Proposer, text: str, places: Sequence[Place]) -> Iterator[Edit]:
    """Another number, but not in a date or a time."""
    for word, place in by_word(places).items():
        for other in () if text.startswith(("/", ":"), word.end) else _other_numbers(word.text.lower()):
            yield Edit(replace(place, start=word.start, end=word.end), other, 0.0)


def _other_numbers(word: str) -> list[str]:
    """Only numbers above 1 stand for each other, so that a plural stays right. A year moves a little."""
    if regex.fullmatch("[0-9]{1,4}", word) and (number := int(word)) > 1:
        near = (number - 10, number + 1) if len(word) == 4 else (number // 2, number + 1, number * 2)
        return [str(other) for other in near if other > 1]
    return [other for other in ("two", "three", "four", "ten") if word in NUMBERS and other != word]
