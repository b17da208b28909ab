"""The sources of word edits. A new one is one class and one entry in `SOURCES`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from flipmap.generate.search.edits import Edit, Place, clauses
from flipmap.generate.search.fills import gap_at, usable
from flipmap.generate.search.proposals import EditSource, Proposer
from flipmap.generate.search.rules import NegationEdits, Number, Opposite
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


class OneWord:
    """Replace a word or a name, or insert a word, as the masked language model suggests."""

    kinds = ("replace", "insert", "entity", "opposite")

    def edits(self, proposer: Proposer, text: str, places: Sequence[Place], wide: bool) -> Iterator[Edit]:
        wanted = {"insert"}, {"replace", "entity", "opposite"}
        places = [place for place in places if wanted[place.start < place.end] & {*proposer.kinds}]
        places = [place for place in places if not proposer.strict or slot_at(text, place)]
        for place, fills in zip(places, proposer.fill([gap_at(text, p) for p in places]), strict=True):
            yield from proposer.best_fills(text, place, fills)


class TwoWords:
    """Two new words, left to right. No rule of grammar checks them, so English gets them as a last resort."""

    kinds = ("replace", "insert")

    def edits(self, proposer: Proposer, text: str, places: Sequence[Place], wide: bool) -> Iterator[Edit]:
        chosen = places[:TWO_WORD_EDITS] if wide and not proposer.strict else []
        gaps = {place: gap_at(text, place, masks=2) for place in chosen}
        starts = [
            (place, first, Gap(f"{gap.left.rstrip()} {first.word}", gap.right, gap.old))
            for (place, gap), fills in zip(gaps.items(), proposer.fill(list(gaps.values())), strict=True)
            for first in usable(fills, gap, starts_sentence(text, place.start))[:1]
        ]
        for (place, first, gap), fills in zip(starts, proposer.fill([s[2] for s in starts]), strict=True):
            for second in usable(fills, gap, False)[:TWO_WORD_EDITS]:
                joint = fitted(first.word, len(first.word), len(first.word), second.word, proposer.english)
                mean = (first.log_probability + second.log_probability) / 2
                prior = mean + LIKENESS_WEIGHT * second.likeness
                yield Edit(place, first.word + joint.text, prior, BROKEN_RULE_DOUBT * proposer.english)


class Deletion:
    """Delete a word, or a phrase that holds it. Never a whole clause."""

    kinds = ("delete",)

    def edits(self, proposer: Proposer, text: str, places: Sequence[Place], wide: bool) -> Iterator[Edit]:
        around = {word: clause for clause in clauses(text) for word in clause}
        for word, place in {place.anchor: place for place in places}.items():
            clause, passage = around[word], place.passage
            i, plain = clause.index(word), [each.text for each in clause]
            for first in range(max(0, i - LONGEST_DELETION + 1), i + 1):
                for stop in range(i + 1, min(first + LONGEST_DELETION, len(clause)) + 1):
                    start, end = clause[first].start, clause[stop - 1].end
                    cuts_a_word = "-" in (text[start - 1 : start], text[end : end + 1])
                    if (
                        cuts_a_word
                        or stop - first == len(clause)
                        or start < passage.start
                        or end > passage.end
                    ):
                        continue
                    fits = proposer.english and is_optional(plain, first, stop)
                    is_plausible = stop - first == 1 or (stop == len(clause) and first > 1)
                    if fits or (is_plausible and not proposer.strict):
                        doubt = BROKEN_RULE_DOUBT * (proposer.english and not fits)
                        yield Edit(replace(place, start=start, end=end), "", DELETION_PRIOR, doubt)


SOURCES: list[EditSource] = [OneWord(), TwoWords(), Deletion(), NegationEdits(), Opposite(), Number()]
