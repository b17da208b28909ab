"""Edits worth scoring: the filler's words for the promising places, steered by the compass."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from flipmap.counterfactuals.search.compass import Compass
from flipmap.counterfactuals.search.edits import Limits, fitted, passages, starts_sentence
from flipmap.counterfactuals.search.offensive import is_offensive
from flipmap.models.filler import Fill, Filler, Gap
from flipmap.text import Change, Span, distance, words

_FILLS = 150
_KEPT = 12
# A prior is in nats of the filler's probability. These weigh the other evidence against it.
_LIKENESS = 6.0
_IMPORTANCE = 2.0
_EXTRA_TOKEN = 1.5
_COPY = 3.0
_DELETION = -1.0
_FLOOR = -8.5
_LONGEST_SPAN = 5


@dataclass(frozen=True, slots=True, eq=False)
class Place:
    """Words to replace, or a point at which to insert, beside the word `anchor`."""

    start: int
    end: int
    anchor: Span
    passage: Span
    weight: float


@dataclass(frozen=True, slots=True, eq=False)
class Proposal:
    place: Place
    change: Change
    prior: float
    size: int

    @property
    def passage_after(self) -> str:
        passage, change = self.place.passage, self.change
        start, end = max(0, change.start - passage.start), change.end - passage.start
        return passage.text[:start] + change.text + passage.text[end:]


class Proposer:
    """Proposes edits for the drafts of one row. `other` is the pair's other text, whose words it may copy.

    `fills` keeps the filler's answers, for every proposer of the row.
    """

    def __init__(
        self,
        filler: Filler,
        fills: dict[Gap, list[Fill]],
        compass: Compass,
        limits: Limits,
        other: str,
        seed: int,
        english: bool,
    ) -> None:
        self._filler, self._compass, self._limits, self._english = filler, compass, limits, english
        self._other = _phrases(other)
        self._random = np.random.default_rng(seed)
        self._fills = fills

    def propose(self, text: str, short: bool, spans: bool, places: int) -> list[Proposal]:
        """Legal edits at the `places` most promising words. With `spans`, also two words in and out."""
        found = words(text)
        if not found:
            return []
        importance = self._compass.importance(text, found)
        free = [i for i, w in enumerate(found) if self._limits.allows(text, Change(w.start, w.end, ""))]
        chosen = sorted(free, key=lambda i: -importance[i])[:places]
        stretches = passages(text, short)
        gaps: dict[tuple[int, int], Place] = {}
        cuts: list[Place] = []
        for i in chosen:
            passage = _around(found[i], stretches)
            weight = (importance[i] + 1e-12) / (importance[chosen[0]] + 1e-12)
            for start, end in _gaps_at(text, found, i, passage, spans):
                gaps.setdefault((start, end), Place(start, end, found[i], passage, weight))
            cuts += [Place(a, b, found[i], passage, weight) for a, b in _cuts_at(text, found, i, passage)]
        wide = list(gaps.values())[:4] if spans else []
        self._ask([*(_gap(text, p) for p in gaps.values()), *(_gap(text, p, masks=2) for p in wide)])
        proposals = [
            p for place in gaps.values() for p in self._filled(text, place, self._fills[_gap(text, place)])
        ]
        proposals += self._two_words(text, wide)
        proposals += [self._proposal(text, place, "", _DELETION) for place in cuts]
        return [p for p in proposals if self._limits.allows(text, p.change)]

    def replacements(self, text: str, found: Sequence[Span]) -> list[list[Proposal]]:
        """For each of the words, the legal ones that could take its place, the most promising first."""
        stretches = passages(text, short=False)
        places = [Place(word.start, word.end, word, _around(word, stretches), 1.0) for word in found]
        # A context keeps the filler from the opposite of its word. "great or ..." brings it out.
        hints = self._filler.fill([Gap(f"{word.text.lower()} or", ".") for word in found], _KEPT)
        opposites = list(dict.fromkeys(fill.word for fills in hints for fill in fills))
        fills = self._filler.fill([_gap(text, place) for place in places], _FILLS // 4, opposites)
        options = [
            self._filled(text, place, sorted(own, key=lambda fill: -fill.likeness), _FLOOR - 1)
            for place, own in zip(places, fills, strict=True)
        ]
        return [[p for p in own if self._limits.allows(text, p.change)] for own in options]

    def _ask(self, gaps: Sequence[Gap]) -> None:
        new = [gap for gap in dict.fromkeys(gaps) if gap not in self._fills]
        self._fills.update(zip(new, self._filler.fill(new, _FILLS, list(self._other)), strict=True))

    def _filled(
        self, text: str, place: Place, fills: Sequence[Fill], floor: float = _FLOOR
    ) -> list[Proposal]:
        fills = _usable(fills, _gap(text, place), starts_sentence(text, place.start), floor)
        if not fills:
            return []
        pull = self._compass.pull(place.anchor, [fill.word for fill in fills])
        present = {word.text.lower() for word in words(place.passage.text)}
        options = []
        for fill, toward in zip(fills, pull, strict=True):
            prior = fill.log_probability + _LIKENESS * fill.likeness + toward
            copies = [p for p in self._other.get(fill.word, ()) if p.split()[-1].lower() not in present]
            options += [(prior + _COPY, phrase) for phrase in copies]
            options += [(prior, fill.word)] * (fill.word not in copies)
        return [
            self._proposal(text, place, new, prior) for prior, new in sorted(options, reverse=True)[:_KEPT]
        ]

    def _two_words(self, text: str, places: Sequence[Place]) -> list[Proposal]:
        """Two new words, left to right: the likeliest first words, then the second as for any gap."""
        gaps = [_gap(text, place, masks=2) for place in places]
        starts = [
            (place, first, Gap(f"{gap.left.rstrip()} {first.word}", gap.right, gap.old))
            for place, gap in zip(places, gaps, strict=True)
            for first in _usable(self._fills[gap], gap, starts_sentence(text, place.start))[:1]
        ]
        self._ask([gap for _, _, gap in starts])
        proposals = []
        for place, first, gap in starts:
            for second in _usable(self._fills[gap], gap, False)[:4]:
                joint = fitted(first.word, len(first.word), len(first.word), second.word, self._english)
                both = first.word[: joint.start] + joint.text
                prior = (first.log_probability + second.log_probability) / 2 + _LIKENESS * second.likeness
                proposals.append(self._proposal(text, place, both, prior))
        return proposals

    def _proposal(self, text: str, place: Place, new: str, prior: float) -> Proposal:
        change = fitted(text, place.start, place.end, new, self._english)
        size = max(1, distance(text[change.start : change.end], change.text))
        prior += (
            _IMPORTANCE * math.log(place.weight) - _EXTRA_TOKEN * (size - 1) + 0.2 * self._random.normal()
        )
        return Proposal(place, change, prior, size)


def _around(word: Span, stretches: Sequence[Span]) -> Span:
    return next(stretch for stretch in stretches if stretch.start <= word.start < stretch.end)


def _gap(text: str, place: Place, masks: int = 1) -> Gap:
    right = text[place.end : place.passage.end]
    if place.start == place.end and right[:1].isalnum():
        right = f" {right}"
    return Gap(text[place.passage.start : place.start], right, text[place.start : place.end], masks)


def _usable(fills: Sequence[Fill], gap: Gap, opens: bool, floor: float = _FLOOR) -> list[Fill]:
    """The fills that are likely, clean, new, in a fitting case, and no echo of a word close by."""
    nearby = [*words(gap.left[-40:])[-2:], *words(gap.old), *words(gap.right[:40])[:2]]
    taken = {word.text.lower() for word in nearby}
    capital = gap.old[:1].isupper()
    usable = []
    for fill in fills:
        word = fill.word.lower() if opens and not capital else fill.word
        wrong_case = word[0].isupper() and not capital and word != "I"
        if fill.log_probability < floor or wrong_case or word.lower() in taken or is_offensive(word):
            continue
        taken.add(word.lower())
        usable.append(Fill(word, fill.log_probability, fill.likeness))
    return usable


def _joined(text: str, found: Sequence[Span], i: int) -> bool:
    """Whether words i and i + 1 have nothing between them but a space."""
    return 0 <= i < len(found) - 1 and text[found[i].end : found[i + 1].start] in (" ", "")


def _gaps_at(
    text: str, found: Sequence[Span], i: int, passage: Span, spans: bool
) -> Iterator[tuple[int, int]]:
    word = found[i]
    yield word.start, word.end
    opens_with_capital = word.text[0].isupper() and starts_sentence(text, word.start)
    if not opens_with_capital and (word.start == 0 or _joined(text, found, i - 1)):
        yield word.start, word.start
    if not _joined(text, found, i) and text[word.end : word.end + 1] in ".,;!?。，；！？、":
        yield word.end, word.end
    if spans and _joined(text, found, i - 1) and found[i - 1].start >= passage.start:
        yield found[i - 1].start, word.end


def _cuts_at(text: str, found: Sequence[Span], i: int, passage: Span) -> Iterator[tuple[int, int]]:
    """The word alone, and the stretches around it that end its clause. Never a clause whole."""
    first = last = i
    while _joined(text, found, first - 1) and found[first - 1].start >= passage.start:
        first -= 1
    while _joined(text, found, last) and found[last + 1].end <= passage.end:
        last += 1
    if first < last and "-" not in (text[found[i].start - 1 : found[i].start], text[found[i].end :][:1]):
        yield found[i].start, found[i].end
    for start in range(max(first + 2, last - _LONGEST_SPAN + 1, i - 2), min(i, last - 1) + 1):
        yield found[start].start, found[last].end


def _phrases(text: str) -> dict[str, list[str]]:
    """The text's clean phrases of up to three words, by their first word."""
    found = words(text)[:100]
    phrases: dict[str, list[str]] = {}
    for i, word in enumerate(found):
        first = word.text.lower() if starts_sentence(text, word.start) else word.text
        for last in range(i, min(i + 3, len(found))):
            if is_offensive(found[last].text) or (last > i and not _joined(text, found, last - 1)):
                break
            phrases.setdefault(first, []).append(first + text[word.end : found[last].end])
    return phrases
