"""The kinds of edit that the search tries. A new one is one class and one entry in `SOURCES`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from flipmap.counterfactuals.search.edits import Place
from flipmap.counterfactuals.search.proposals import Edit, EditSource, Proposer, gap_at, joined, usable
from flipmap.counterfactuals.search.tuning import TUNING
from flipmap.models.filler import Gap
from flipmap.text import words
from flipmap.text.fitting import fitted, starts_sentence


class OneWord:
    """Replace or insert a word from the masked language model, or a phrase of the pair's other text."""

    def edits(self, proposer: Proposer, text: str, places: Sequence[Place], wide: bool) -> Iterator[Edit]:
        for place, fills in zip(places, proposer.fill([gap_at(text, p) for p in places]), strict=True):
            yield from proposer.best_fills(text, place, fills)


class TwoWords:
    """Two new words, left to right: the likeliest first word, then the likeliest few after it."""

    def edits(self, proposer: Proposer, text: str, places: Sequence[Place], wide: bool) -> Iterator[Edit]:
        gaps = {place: gap_at(text, place, masks=2) for place in places[: TUNING.two_word_edits] if wide}
        starts = [
            (place, first, Gap(f"{gap.left.rstrip()} {first.word}", gap.right, gap.old))
            for (place, gap), fills in zip(gaps.items(), proposer.fill(list(gaps.values())), strict=True)
            for first in usable(fills, gap, starts_sentence(text, place.start))[:1]
        ]
        for (place, first, gap), fills in zip(starts, proposer.fill([s[2] for s in starts]), strict=True):
            for second in usable(fills, gap, False)[: TUNING.two_word_edits]:
                joint = fitted(first.word, len(first.word), len(first.word), second.word, proposer.english)
                mean = (first.log_probability + second.log_probability) / 2
                yield place, first.word + joint.text, mean + TUNING.likeness_weight * second.likeness


class Deletion:
    """Delete a word, or the words from near it to the end of its clause. Never a whole clause."""

    def edits(self, proposer: Proposer, text: str, places: Sequence[Place], wide: bool) -> Iterator[Edit]:
        found = words(text)
        for word, place in {place.anchor: place for place in places}.items():
            i = first = last = found.index(word)
            while joined(text, found, first - 1) and found[first - 1].start >= place.passage.start:
                first -= 1
            while joined(text, found, last) and found[last + 1].end <= place.passage.end:
                last += 1
            if first < last and "-" not in (text[word.start - 1 : word.start], text[word.end :][:1]):
                yield replace(place, start=word.start, end=word.end), "", TUNING.deletion_prior
            for j in range(max(first + 2, last - TUNING.longest_deletion + 1, i - 2), min(i, last - 1) + 1):
                yield replace(place, start=found[j].start, end=found[last].end), "", TUNING.deletion_prior


SOURCES: list[EditSource] = [OneWord(), TwoWords(), Deletion()]
