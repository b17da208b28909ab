"""Edits of English by rule, which need no language model: negations, opposites and numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import regex

from flipmap.changes.opposites.lexicon import opinions
from flipmap.changes.opposites.negation import NEGATIVE, affirmed
from flipmap.generate.search.antonyms import antonyms
from flipmap.generate.search.edits import Edit, Place, clauses
from flipmap.generate.search.kinds import is_name
from flipmap.generate.search.proposals import Proposer
from flipmap.generate.search.syntax import keeps_its_part
from flipmap.generate.search.tuning import TUNING
from flipmap.language import Span
from flipmap.language.grammar import (
    CONJUNCTIONS,
    DO,
    NUMBERS,
    QUESTION_WORDS,
    SUBJECTS,
    auxiliary,
    forms,
    inflected,
    is_content,
    is_number,
    lemmas,
    word_set,
)

_NEED_A_NEGATION = regex.compile(
    r"(?i)\b(?:any\w*|ever|yet|either|nor|at all|even|much|single|enough|only|bother\w*|help|wait|until"
    r"|why)\b"
)
_SHUN_A_NEGATION = word_set(
    "about both some also still already just absolutely simply truly somewhat rather pretty fairly quite "
    "almost barely"
)
_TENSES = {"do": "VB", "does": "VBZ", "did": "VBD"}


class Negation:
    """Negate a clause that holds a salient word, or take its negation away."""

    kinds = ("negate",)

    def edits(self, proposer: Proposer, text: str, places: Sequence[Place], wide: bool) -> Iterator[Edit]:
        for clause in clauses(text) if proposer.english else ():
            place = next((place for place in places if place.anchor in clause), None)
            if place and place.passage.start <= clause[0].start and clause[-1].end <= place.passage.end:
                stated = text[clause[0].start : clause[-1].end]
                found = _affirming(text, clause) if NEGATIVE.search(stated) else _negating(text, clause)
                for start, end, new in found:
                    yield Edit(replace(place, start=start, end=end), new, TUNING.rule_prior)


def _affirming(text: str, clause: Sequence[Span]) -> Iterator[tuple[int, int, str]]:
    for word, following in pairwise(clause):
        plain = word.text.lower().replace("’", "'")
        is_negation = plain in ("not", "never", "hardly", "cannot") or plain.endswith("n't")
        if not is_negation or _NEED_A_NEGATION.search(text, word.end, clause[-1].end):
            continue
        new = affirmed(text, word.start, word.end).text.strip() if plain not in ("not", "hardly") else ""
        verb = lemmas(following.text).get("VB")
        if verb and new.lower() in DO and (tensed := inflected(verb, _TENSES[new.lower()])):
            yield word.start, following.end, tensed
        elif word is not clause[0]:
            yield word.start, word.end, new


def _negating(text: str, clause: Sequence[Span]) -> Iterator[tuple[int, int, str]]:
    plain = [word.text.lower() for word in clause]
    if text[clause[-1].end :].startswith("?") or plain[0] in QUESTION_WORDS:
        return
    for i, word in enumerate(clause[:-1]):
        following, kind = clause[i + 1], auxiliary(word.text)
        if _SHUN_A_NEGATION & {plain[i - 1] if i else "", plain[i + 1]} or plain[i] in (
            "be",
            "been",
            "being",
        ):
            continue
        tags = forms(following.text) | ({"VBN"} if plain[i + 1] == "been" else set())
        tags |= {"VB"} if plain[i + 1] in ("be", "have") else set()
        has_subject = (i and plain[i - 1] not in CONJUNCTIONS | {"to"}) or not word.text.isalpha()
        if kind == "be" and i and plain[i - 1] == "there":
            if plain[i + 1] in ("a", "an") and "few" not in plain and "lot" not in plain:
                yield following.start, following.end, "no"
        elif has_subject and (
            kind == "be" or (kind, True) in (("have", "VBN" in tags), ("do", "VB" in tags))
        ):
            yield (word.start, word.end, "cannot") if plain[i] == "can" else (word.end, word.end, "not")
        elif i and plain[i - 1] in SUBJECTS and is_content(word.text):
            singular = plain[i - 1] in ("he", "she", "it")
            for helper, tag in _TENSES.items():
                if (verb := lemmas(word.text).get(tag)) and (helper == "did" or singular == (tag == "VBZ")):
                    yield word.start, word.end, f"{helper} not {verb}"
                    break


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
            for effect, option in ranked[: TUNING.opposites_kept]:
                prior = TUNING.rule_prior + max(0.0, effect)
                yield Edit(replace(place, start=start, end=end), option, prior, -TUNING.opposite_credit)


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
