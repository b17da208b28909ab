"""Proposing edits: choose the most salient words, ask each source for edits there, keep the legal ones."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from flipmap.generate.corpus import Corpus
from flipmap.generate.search.constraints import Limits
from flipmap.generate.search.edits import Edit, Place, Proposal, passages
from flipmap.generate.search.fills import doubts, gap_at, grammatical, usable
from flipmap.generate.search.kinds import kind_of
from flipmap.generate.search.saliency import Saliency
from flipmap.generate.search.tuning import (
    BROKEN_RULE_DOUBT,
    EXTRA_TOKEN_PENALTY,
    FAVOURED_BONUS,
    FILLS_ASKED,
    FILLS_KEPT,
    LEAST_LOG_PROBABILITY,
    LIKENESS_WEIGHT,
    NOVELTY_WEIGHT,
    PRIOR_NOISE,
    SALIENCY_WEIGHT,
)
from flipmap.language import Change, Span, apply, distance, words
from flipmap.language.fitting import fitted, starts_sentence
from flipmap.language.grammar import is_content
from flipmap.models.filler import Fill, Filler, Gap
from flipmap.run_settings import KINDS

EditSource = Callable[["Proposer", str, Sequence[Place]], Iterable[Edit]]
"""Gives edits of a text at the places, of which the most salient come first."""


@dataclass
class Proposer:
    """For the drafts of one row. `cache` holds the filler's answers, and the `favoured` words get a bonus.

    While it is `strict`, it keeps to the rules of English grammar. Otherwise breaking one is only doubtful.
    While it is `wide`, it asks for larger edits too.
    """

    sources: Mapping[EditSource, set[str]]
    limits: Limits
    saliency: Saliency
    filler: Filler
    cache: dict[Gap, list[Fill]]
    favoured: Sequence[str]
    corpus: Corpus
    random: np.random.Generator
    english: bool
    strict: bool = False
    wide: bool = False

    @property
    def kinds(self) -> Sequence[str]:
        return self.limits.settings.kinds or KINDS

    def propose(
        self, text: str, short: bool, wide: bool, count: int, lenient: bool = False
    ) -> list[Proposal]:
        """Legal edits at and beside the most salient words, of which `count` are content words."""
        if not (found := words(text)):
            return []
        self.strict, self.wide = self.english and not lenient, wide
        importance = self.saliency.importance(text, found)
        stretches = passages(text, short)
        gaps: dict[tuple[int, int], Place] = {}
        top = 0.0
        for i in sorted(range(len(found)), key=lambda i: -importance[i]):
            if count and self.limits.allows(text, Change(found[i].start, found[i].end, "")):
                top = top or importance[i] + 1e-12
                count -= not self.strict or is_content(found[i].text)
                passage, weight = _around(found[i], stretches), (importance[i] + 1e-12) / top
                for start, end in _spans(text, found, i, passage, wide):
                    gaps.setdefault((start, end), Place(start, end, found[i], passage, weight))
        places = list(gaps.values())
        sources = [source for source, kinds in self.sources.items() if kinds.intersection(self.kinds)]
        return self._legal(text, [edit for source in sources for edit in source(self, text, places)])

    def replacements(self, text: str, found: Sequence[Span]) -> list[list[Proposal]]:
        """For each of the words, the legal ones that could take its place, the highest prior first."""
        self.strict, stretches = self.english, passages(text, short=False)
        places = [Place(word.start, word.end, word, _around(word, stretches), 1.0) for word in found]
        # In its sentence, the filler seldom offers a word's opposite. After "great or", it does.
        hints = self.filler.fill([Gap(f"{word.text.lower()} or", ".") for word in found], FILLS_KEPT)
        opposites = list(dict.fromkeys(fill.word for fills in hints for fill in fills))
        fills = self.filler.fill([gap_at(text, p) for p in places], FILLS_ASKED // 4, opposites)
        return [
            self._legal(
                text,
                self.best_fills(text, p, sorted(own, key=lambda f: -f.likeness), LEAST_LOG_PROBABILITY - 1),
            )
            for p, own in zip(places, fills, strict=True)
        ]

    def fill(self, gaps: Sequence[Gap]) -> list[list[Fill]]:
        """The masked language model's words for each gap."""
        new = [gap for gap in dict.fromkeys(gaps) if gap not in self.cache]
        self.cache.update(zip(new, self.filler.fill(new, FILLS_ASKED, self.favoured), strict=True))
        return [self.cache[gap] for gap in gaps]

    def best_fills(
        self, text: str, place: Place, fills: Sequence[Fill], floor: float = LEAST_LOG_PROBABILITY
    ) -> list[Edit]:
        """The fills that are likeliest, most like the old word, and most in favour of the target."""
        doubt = doubts(fills)
        fitting = grammatical(text, place, fills) if self.english else doubt.keys()
        if self.corpus.opens_set_phrase(text[place.start : place.end], text[place.end :]):
            fitting = set()
        fills = usable(fills, gap_at(text, place), starts_sentence(text, place.start), floor)
        if not (fills := [fill for fill in fills if fill.word.lower() in fitting or not self.strict]):
            return []
        options = []
        for fill, effect in zip(
            fills, self.saliency.effects(place.anchor, [f.word for f in fills]), strict=True
        ):
            prior = fill.log_probability + LIKENESS_WEIGHT * fill.likeness + effect
            prior += FAVOURED_BONUS * (fill.word in self.favoured)
            word = fill.word.lower()
            options.append(
                Edit(place, fill.word, prior, doubt[word] + BROKEN_RULE_DOUBT * (word not in fitting))
            )
        return sorted(options, key=lambda edit: -edit.prior)[:FILLS_KEPT]

    def _legal(self, text: str, edits: Iterable[Edit]) -> list[Proposal]:
        proposals: dict[Change, Proposal] = {}
        for place, new, prior, doubt in edits:
            change = fitted(text, place.start, place.end, new, self.english)
            size = max(1, distance(text[change.start : change.end], change.text))
            novelty = NOVELTY_WEIGHT * self.corpus.novelty(text[: place.start], new, text[place.end :])
            prior += SALIENCY_WEIGHT * math.log(place.weight) - EXTRA_TOKEN_PENALTY * (size - 1)
            prior += PRIOR_NOISE * self.random.normal() - novelty
            proposal = Proposal(place, change, apply(text, [change]), prior, size, doubt + novelty)
            if change not in proposals or proposal.doubt < proposals[change].doubt:
                proposals[change] = proposal
        chosen = self.limits.settings.kinds
        wanted = (p for p in proposals.values() if not chosen or kind_of(text, p.change) in chosen)
        return [p for p in wanted if self.limits.allows(text, p.change)]


def _around(word: Span, stretches: Sequence[Span]) -> Span:
    return next(stretch for stretch in stretches if stretch.start <= word.start < stretch.end)


def _spans(text: str, found: Sequence[Span], i: int, passage: Span, wide: bool) -> Iterator[tuple[int, int]]:
    word = found[i]
    start, end = word.start, word.end
    # Words are joined where nothing but a space stands between them.
    follows = i > 0 and text[found[i - 1].end : start] in (" ", "")
    yield start, end
    if (follows or start == 0) and not (word.text[0].isupper() and starts_sentence(text, start)):
        yield start, start
    if text[end : end + 1] in ".,;!?。，；！？、":
        yield end, end
    if wide and follows and found[i - 1].start >= passage.start:
        yield found[i - 1].start, end
