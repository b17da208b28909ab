"""Edits in other people's words: stretches of the target class's rows, or of a pair's other text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest

from rapidfuzz import fuzz, process

from flipmap.generate.corpus import plain_words
from flipmap.generate.search.constraints import Limits
from flipmap.generate.search.draft import Draft, net_gain
from flipmap.generate.search.edits import is_short
from flipmap.generate.search.fluency import Fluency
from flipmap.generate.search.scorer import Scorer
from flipmap.generate.search.splices import Sentence, splices
from flipmap.generate.search.tuning import (
    BATCH_SIZE,
    DONORS_TRIED,
    FLUENCY_READS,
    MOST_BORROWINGS,
    SPLICE_BATCHES,
    SPLICED_SENTENCES,
    TELLING_WEIGHT,
)
from flipmap.language import Change, Span, apply, changes, distance, sentences


@dataclass(frozen=True, slots=True)
class _Splice:
    """The text that results, and the sentence before and after. `donor` is where the new words stood."""

    text: str
    before: str
    after: str
    donor: str
    size: int
    margin: float = 0.0


@dataclass
class Borrower:
    """`leanings` say which words of the `donors` mark the target out. A draft has at `most` so many edits."""

    scorer: Scorer
    fluency: Fluency
    limits: Limits
    donors: Sequence[str]
    leanings: Mapping[str, float]
    english: bool
    goal: float
    most: float = math.inf

    def explore(self, original: str) -> list[Draft]:
        """Drafts with one stretch borrowed. While none reaches the goal, the best gets another."""
        best, found = Draft(original, self.scorer.margins([original])[0], borrowed=True), []
        for _ in range(MOST_BORROWINGS if self.donors else 0):
            children = self._children(original, best)
            found += children
            onward = max(children, key=lambda child: child.score, default=best)
            if any(child.margin >= self.goal for child in children) or onward.score <= best.score:
                break
            best = onward
        return found

    def _children(self, original: str, parent: Draft) -> list[Draft]:
        """Smaller splices are scored first, until some reach the goal and read well."""
        pending, children, short = self._splices(original, parent.text), [], []
        for _ in range(SPLICE_BATCHES):
            scored = self._take_batch(pending)
            short += [splice for splice in scored if parent.margin < splice.margin < self.goal]
            enough = [splice for splice in scored if splice.margin >= self.goal]
            children += self._read(parent, sorted(enough, key=lambda s: (s.size, -s.margin)))
            if self._suffice(children):
                return children
        # The largest hold the most of their donors, and so are the likeliest to flip.
        last = self._take_batch(sorted(pending, key=lambda s: (s.after != s.donor, s.size)))
        children += self._read(parent, [splice for splice in last if splice.margin >= self.goal])
        return children or self._read(
            parent, sorted(short, key=lambda s: (parent.margin - s.margin) / s.size)
        )

    def _take_batch(self, pending: list[_Splice]) -> list[_Splice]:
        """The first splices, which leave the list, with their margins."""
        size = BATCH_SIZE * (1 if self.scorer.classifier.has_gradients else 4)
        batch = pending[: min(size, self.scorer.budget.left // 3)]
        del pending[: len(batch)]
        margins = self.scorer.margins([splice.text for splice in batch])
        return [replace(splice, margin=margin) for splice, margin in zip(batch, margins, strict=True)]

    def _suffice(self, drafts: Sequence[Draft]) -> bool:
        return (
            sum(d.margin >= self.goal and d.reads_well for d in drafts) >= self.limits.settings.alternatives
        )

    def _read(self, parent: Draft, scored: Sequence[_Splice]) -> list[Draft]:
        """The first few as drafts. Reading stops once enough reach the goal and read well."""
        drafts: list[Draft] = []
        for splice in scored[:FLUENCY_READS]:
            cost = self.fluency.seam(splice.before, splice.donor, splice.after)
            gain = net_gain((splice.margin - parent.margin) / max(1, splice.size - parent.distance), cost)
            draft = parent.edited(splice.text, splice.margin, splice.size, [cost])
            drafts.append(replace(draft, score=parent.score + gain))
            if self._suffice(drafts):
                break
        return drafts

    def _splices(self, original: str, text: str) -> list[_Splice]:
        """The legal ones that bring in a word of the target's: the smallest and most telling first."""
        parts = sentences(text)
        pool = list(
            dict.fromkeys(s.text for donor in self.donors for s in sentences(donor) if is_short(s.text))
        )
        made = [
            (part, donor, after)
            for part in self._against(text, parts)
            for own in [Sentence.of(part.text)]
            for donor in self._nearest(part.text, pool)
            for after in splices(own, Sentence.of(donor), self.english)
        ]
        if len(parts) > 1 and is_short(text) and self.scorer.example.pair is None:
            whole = Span(parts[0].start, parts[-1].end, text[parts[0].start : parts[-1].end], "sentence")
            made += [(whole, row, row) for row in self._nearest(text, [*filter(is_short, self.donors)])]
        found: dict[str, tuple[float, _Splice]] = {}
        for part, donor, after in made:
            new = apply(text, [Change(part.start, part.end, after)])
            brought = {*plain_words(after)} - {*plain_words(part.text)}
            telling = sum(max(0.0, self.leanings.get(word, 0.0)) for word in sorted(brought))
            if new not in found and telling and (size := distance(original, new)) <= self.most:
                found[new] = (
                    size - TELLING_WEIGHT * telling,
                    _Splice(new, part.text, after, donor, size),
                )
        ordered = [splice for _, splice in sorted(found.values(), key=lambda each: each[0])]
        return [splice for splice in ordered if self._is_legal(original, splice.text)]

    def _is_legal(self, original: str, text: str) -> bool:
        is_bound = self.limits.unread or self.limits.settings.lock
        edits = changes(original, text) if is_bound else []
        return self.limits.kept_by(original, text) and all(self.limits.allows(original, e) for e in edits)

    def _against(self, text: str, parts: Sequence[Span]) -> Sequence[Span]:
        """The few sentences whose removal helps the target most."""
        if len(parts) <= SPLICED_SENTENCES:
            return parts
        parts = parts[: self.scorer.budget.left // 3]
        margins = self.scorer.margins([apply(text, [Change(part.start, part.end, "")]) for part in parts])
        return nlargest(SPLICED_SENTENCES, parts, key=dict(zip(parts, margins, strict=True)).__getitem__)

    def _nearest(self, text: str, pool: Sequence[str]) -> list[str]:
        found = process.extract(
            text, pool, scorer=fuzz.token_sort_ratio, processor=str.lower, limit=DONORS_TRIED
        )
        return [donor for donor, _, _ in found]
