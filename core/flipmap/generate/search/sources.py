"""The sources of word edits. A new one is one function and one entry in `SOURCES`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from flipmap.generate.search.edits import Edit, Place, by_word, clauses, has_hyphen
from flipmap.generate.search.fills import gap_at, usable
from flipmap.generate.search.proposals import EditSource, Proposer
from flipmap.generate.search.rules import negation_edits, number_edits, opposite_edits
from flipmap.generate.search.syntax import is_optional, slot_at
from flipmap.generate.search.tuning import (
    BROKEN_RULE_DOUBT,
    DELETION_PRIOR,
    LIKENESS_WEIGHT,
    LONGEST_DELETION,
    TWO_WORD_EDITS,
)
from flipmap.language.fitting import fitted, starts_sentence
from flipmap.models.filler import Gap

_REPLACING = {"replace", "entity", "opposite"}


def one_word(proposer: Proposer, text: str, places: Sequence[Place]) -> Iterator[Edit]:
    """Replace a word or a name, or insert a word, as the masked language model suggests."""
    places = [
        place
        for place in places
        if (_REPLACING if place.start < place.end else {"insert"}).intersection(proposer.kinds)
        and (not proposer.strict or slot_at(text, place))
    ]
    for place, fills in zip(places, proposer.fill([gap_at(text, p) for p in places]), strict=True):
        yield from proposer.best_fills(text, place, fills)


def two_words(proposer: Proposer, text: str, places: Sequence[Place]) -> Iterator[Edit]:
    """Two new words, left to right. No rule of grammar checks them, so English gets them as a last resort."""
    places = places[:TWO_WORD_EDITS] if proposer.wide and not proposer.strict else []
    gaps = [gap_at(text, place, masks=2) for place in places]
    starts = [
        (place, first, Gap(f"{gap.left.rstrip()} {first.word}", gap.right, gap.old))
        for place, gap, fills in zip(places, gaps, proposer.fill(gaps), strict=True)
        for first in usable(fills, gap, starts_sentence(text, place.start))[:1]
    ]
    for (place, first, gap), fills in zip(starts, proposer.fill([s[2] for s in starts]), strict=True):
        for second in usable(fills, gap, False)[:TWO_WORD_EDITS]:
            joint = fitted(first.word, len(first.word), len(first.word), second.word, proposer.english)
            prior = (first.log_probability + second.log_probability) / 2 + LIKENESS_WEIGHT * second.likeness
            yield Edit(place, first.word + joint.text, prior, BROKEN_RULE_DOUBT * proposer.english)


def deletions(proposer: Proposer, text: str, places: Sequence[Place]) -> Iterator[Edit]:
    """Delete a word, or a phrase that holds it. Never a whole clause."""
    around = {word: clause for clause in clauses(text) for word in clause}
    for word, place in by_word(places).items():
        clause, passage = around[word], place.passage
        i, plain = clause.index(word), [each.text.lower() for each in clause]
        for first in range(i + 1)[-LONGEST_DELETION:]:
            for stop in range(i + 1, min(first + LONGEST_DELETION, len(clause)) + 1):
                start, end, size = clause[first].start, clause[stop - 1].end, stop - first
                is_inside = passage.start <= start < end <= passage.end and size < len(clause)
                if not is_inside or has_hyphen(text, start, end):
                    continue
                fits = proposer.english and is_optional(plain, first, stop)
                is_plausible = size == 1 or (stop == len(clause) and first > 1)
                if fits or (is_plausible and not proposer.strict):
                    doubt = BROKEN_RULE_DOUBT * (proposer.english and not fits)
                    yield Edit(replace(place, start=start, end=end), "", DELETION_PRIOR, doubt)


SOURCES: dict[EditSource, set[str]] = {
    one_word: {"insert", *_REPLACING},
    two_words: {"replace", "insert"},
    deletions: {"delete"},
    negation_edits: {"negate"},
    opposite_edits: {"opposite", "number"},
    number_edits: {"number"},
}
"""Each with the kinds that its edits can be. It is asked only where the user allows one of these."""
