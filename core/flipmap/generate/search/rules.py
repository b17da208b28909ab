"""Edits of English by rule, which need no language model: negations, opposites and numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from flipmap.changes.opposites.lexicon import opinions
from flipmap.generate.search.antonyms import antonyms
from flipmap.generate.search.edits import Edit, Place, clauses
from flipmap.generate.search.kinds import is_name
from flipmap.generate.search.proposals import Proposer
from flipmap.generate.search.syntax import keeps_its_part
from flipmap.generate.search.tuning import OPPOSITE_CREDIT, OPPOSITES_KEPT, RULE_PRIOR
from flipmap.language.grammar import (
    NUMBERS,
    is_number,
)
from flipmap.language.negation import affirming, negating, negations


class NegationEdits:
    """Negate a clause that holds a salient word, or take its negation away."""

    kinds = ("negate",)

    def edits(self, proposer: Proposer, text: str, places: Sequence[Place], wide: bool) -> Iterator[Edit]:
        for clause in clauses(text) if proposer.english else ():
            place = next((place for place in places if place.anchor in clause), None)
            if place and place.passage.start <= clause[0].start and clause[-1].end <= place.passage.end:
                stated = text[clause[0].start : clause[-1].end]
                for change in (affirming if negations(stated) else negating)(text, clause):
                    yield Edit(replace(place, start=change.start, end=change.end), change.text, RULE_PRIOR)


class Opposite:
    """A salient word's opposite, or the mirror of a mark out of ten."""

    kinds = ("opposite", "number")

    def edits(self, proposer: Proposer, text: str, places: Sequence[Place], wide: bool) -> Iterator[Edit]:
        for place in {place.anchor: place for place in places if proposer.english}.values():
            word, offset = place.anchor, place.passage.start
            start, end, options = word.start, word.end, antonyms(word.text)
            for opinion in opinions(place.passage.text):
                if opinion.start <= word.start - offset < opinion.end:
                    start, end = opinion.start + offset, opinion.end + offset
                    options = [*opinion.entry.opposites] if " " in opinion.word else options
                    options = options or [*opinion.entry.opposites]
            options = [option for option in options if keeps_its_part(text, place, option)]
            if (
                not options
                or is_name(text, word.start, word.text)
                or "-" in text[start - 1 : end + 1 : end - start + 1]
            ):
                continue
            ranked = sorted(zip(proposer.saliency.effects(word, options), options, strict=True), reverse=True)
            for effect, option in ranked[:OPPOSITES_KEPT]:
                prior = RULE_PRIOR + max(0.0, effect)
                yield Edit(replace(place, start=start, end=end), option, prior, -OPPOSITE_CREDIT)


class Number:
    """Another number in the place of one above 1, so that a plural stays right."""

    kinds = ("number",)

    def edits(self, proposer: Proposer, text: str, places: Sequence[Place], wide: bool) -> Iterator[Edit]:
        for word, place in {place.anchor: place for place in places if is_number(place.anchor.text)}.items():
            if not word.text.isdigit():
                others = [other for other in (*NUMBERS[:3], "ten") if other != word.text.lower()]
            elif word.text.isascii() and len(word.text) < 5 and (number := int(word.text)) > 1:
                near = (
                    (number - 10, number + 1)
                    if len(word.text) == 4
                    else (number // 2, number + 1, number * 2)
                )
                others = [str(other) for other in near if other > 1]
            else:
                continue
            for other in others if text[word.end : word.end + 1] not in ("/", ":") else ():
                yield Edit(replace(place, start=word.start, end=word.end), other, 0.0)
