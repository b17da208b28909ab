"""Proposing edits: choose the most salient words, ask each source for edits there, keep the legal ones."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from flipmap.counterfactuals.search.constraints import Limits
from flipmap.counterfactuals.search.edits import Place, Proposal, passages
from flipmap.counterfactuals.search.saliency import Saliency
from flipmap.counterfactuals.search.tuning import TUNING
from flipmap.models.filler import Fill, Filler, Gap
from flipmap.text import Change, Span, distance, words
from flipmap.text.fitting import fitted, starts_sentence
from flipmap.text.offensive import is_offensive

Edit = tuple[Place, str, float]
"""A place, the words to put there, and a prior in nats: edits with a higher one are scored first."""
_FLOOR = TUNING.least_log_probability


class EditSource(Protocol):
    def edits(self, proposer: "Proposer", text: str, places: Sequence[Place], wide: bool) -> Iterable[Edit]:
        """Edits at the places, of which the most salient come first. `wide` asks for larger edits too."""


@dataclass
class Proposer:
    """For the drafts of one row. `phrases` may be copied in; `cache` holds the filler's answers."""

    sources: Sequence[EditSource]
    limits: Limits
    saliency: Saliency
    filler: Filler
    cache: dict[Gap, list[Fill]]
    phrases: dict[str, list[str]]
    random: np.random.Generator
    english: bool

    def propose(self, text: str, short: bool, wide: bool, count: int) -> list[Proposal]:
        """Legal edits at and beside the `count` most salient words."""
        if not (found := words(text)):
            return []
        importance = self.saliency.importance(text, found)
        free = [i for i, w in enumerate(found) if self.limits.allows(text, Change(w.start, w.end, ""))]
        chosen = sorted(free, key=lambda i: -importance[i])[:count]
        stretches = passages(text, short)
        gaps: dict[tuple[int, int], Place] = {}
        for i in chosen:
            passage = _around(found[i], stretches)
            weight = (importance[i] + 1e-12) / (importance[chosen[0]] + 1e-12)
            for start, end in _spans(text, found, i, passage, wide):
                gaps.setdefault((start, end), Place(start, end, found[i], passage, weight))
        places = list(gaps.values())
        return self._legal(text, [e for s in self.sources for e in s.edits(self, text, places, wide)])

    def replacements(self, text: str, found: Sequence[Span]) -> list[list[Proposal]]:
        """For each of the words, the legal ones that could take its place, the highest prior first."""
        stretches = passages(text, short=False)
        places = [Place(word.start, word.end, word, _around(word, stretches), 1.0) for word in found]
        # In its sentence, the filler seldom offers a word's opposite. After "great or", it does.
        hints = self.filler.fill([Gap(f"{word.text.lower()} or", ".") for word in found], TUNING.fills_kept)
        opposites = list(dict.fromkeys(fill.word for fills in hints for fill in fills))
        fills = self.filler.fill([gap_at(text, p) for p in places], TUNING.fills_asked // 4, opposites)
        return [
            self._legal(text, self.best_fills(text, p, sorted(own, key=lambda f: -f.likeness), _FLOOR - 1))
            for p, own in zip(places, fills, strict=True)
        ]

    def fill(self, gaps: Sequence[Gap]) -> list[list[Fill]]:
        """The masked language model's words for each gap."""
        new = [gap for gap in dict.fromkeys(gaps) if gap not in self.cache]
        self.cache.update(zip(new, self.filler.fill(new, TUNING.fills_asked, [*self.phrases]), strict=True))
        return [self.cache[gap] for gap in gaps]

    def best_fills(self, text: str, place: Place, fills: Sequence[Fill], floor: float = _FLOOR) -> list[Edit]:
        """The fills that are likeliest, most like the old word, and most in favour of the target."""
        if not (fills := usable(fills, gap_at(text, place), starts_sentence(text, place.start), floor)):
            return []
        effects = self.saliency.effects(place.anchor, [fill.word for fill in fills])
        present = {word.text.lower() for word in words(place.passage.text)}
        options = []
        for fill, effect in zip(fills, effects, strict=True):
            prior = fill.log_probability + TUNING.likeness_weight * fill.likeness + effect
            copies = [p for p in self.phrases.get(fill.word, ()) if p.split()[-1].lower() not in present]
            options += [(prior + TUNING.copy_bonus, phrase) for phrase in copies]
            options += [(prior, fill.word)] * (fill.word not in copies)
        return [(place, new, prior) for prior, new in sorted(options, reverse=True)[: TUNING.fills_kept]]

    def _legal(self, text: str, edits: Iterable[Edit]) -> list[Proposal]:
        proposals = []
        for place, new, prior in edits:
            change = fitted(text, place.start, place.end, new, self.english)
            size = max(1, distance(text[change.start : change.end], change.text))
            bonus = TUNING.saliency_weight * math.log(place.weight) - TUNING.extra_token_penalty * (size - 1)
            prior += bonus + TUNING.prior_noise * self.random.normal()
            proposals.append(Proposal(place, change, prior, size))
        return [p for p in proposals if self.limits.allows(text, p.change)]


def _around(word: Span, stretches: Sequence[Span]) -> Span:
    return next(stretch for stretch in stretches if stretch.start <= word.start < stretch.end)


def gap_at(text: str, place: Place, masks: int = 1) -> Gap:
    right = text[place.end : place.passage.end]
    if place.start == place.end and right[:1].isalnum():
        right = f" {right}"
    return Gap(text[place.passage.start : place.start], right, text[place.start : place.end], masks)


def usable(fills: Sequence[Fill], gap: Gap, opens: bool, floor: float = _FLOOR) -> list[Fill]:
    """The fills that are likely, inoffensive, in a fitting case, and no repeat of a word close by."""
    nearby = [*words(gap.left[-40:])[-2:], *words(gap.old), *words(gap.right[:40])[:2]]
    taken = {word.text.lower() for word in nearby}
    capital = gap.old[:1].isupper()
    kept = []
    for fill in fills:
        word = fill.word.lower() if opens and not capital else fill.word
        wrong_case = word[0].isupper() and not capital and word != "I"
        if fill.log_probability < floor or wrong_case or word.lower() in taken or is_offensive(word):
            continue
        taken.add(word.lower())
        kept.append(Fill(word, fill.log_probability, fill.likeness))
    return kept


def joined(text: str, found: Sequence[Span], i: int) -> bool:
    """Whether words i and i + 1 have nothing between them but a space."""
    return 0 <= i < len(found) - 1 and text[found[i].end : found[i + 1].start] in (" ", "")


def _spans(text: str, found: Sequence[Span], i: int, passage: Span, wide: bool) -> Iterator[tuple[int, int]]:
    word = found[i]
    yield word.start, word.end
    opens_with_capital = word.text[0].isupper() and starts_sentence(text, word.start)
    if not opens_with_capital and (word.start == 0 or joined(text, found, i - 1)):
        yield word.start, word.start
    if not joined(text, found, i) and text[word.end : word.end + 1] in ".,;!?。，；！？、":
        yield word.end, word.end
    if wide and joined(text, found, i - 1) and found[i - 1].start >= passage.start:
        yield found[i - 1].start, word.end


def phrases_of(text: str) -> dict[str, list[str]]:
    """The text's clean phrases of up to three words, by their first word."""
    found = words(text)[:100]
    phrases: dict[str, list[str]] = {}
    for i, word in enumerate(found):
        first = word.text.lower() if starts_sentence(text, word.start) else word.text
        for last in range(i, min(i + 3, len(found))):
            if is_offensive(found[last].text) or (last > i and not joined(text, found, last - 1)):
                break
            phrases.setdefault(first, []).append(first + text[word.end : found[last].end])
    return phrases
