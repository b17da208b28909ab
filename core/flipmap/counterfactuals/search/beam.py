"""Exploring edits: a small beam that tries more words for a draft before it adds another edit."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from flipmap.counterfactuals.search.draft import AMPLE, FLIP, Draft, worth
from flipmap.counterfactuals.search.edits import is_short
from flipmap.counterfactuals.search.fluency import Fluency
from flipmap.counterfactuals.search.proposals import Place, Proposal, Proposer
from flipmap.counterfactuals.search.scorer import Scorer
from flipmap.text import apply, distance

_MAX_STEPS = 40
_PATIENCE = 3
# For one step from one draft: words to edit, and edits in a batch, read for fluency, scored on a long text.
_PLACES = 6
_BATCH = 12
_READ = 5
_WHOLE = 3
# Margins: one that ends the search at once, and one below which a first edit gets two more batches.
_CONFIDENT = 3.3
_WEAK = 2.0

Gains = dict[Proposal, float]


@dataclass
class Beam:
    """Looks for `wanted` texts whose margin reaches `goal`. Distances are from `original`.

    A draft whose margin reaches `dead_end` gets no further edit.
    """

    scorer: Scorer
    proposer: Proposer
    fluency: Fluency
    original: str
    goal: float = FLIP
    wanted: int = 1
    dead_end: float = math.inf
    _drafts: dict[str, Draft] = field(default_factory=dict)
    _settled: bool = False

    def explore(self, start: str, steps: int = _MAX_STEPS) -> list[Draft]:
        """The start, and every draft that was scored and read on the way."""
        root = Draft(start, self.scorer.margins([start])[0], distance(self.original, start))
        self._drafts, self._settled = {start: root}, False
        beam, stalled = [root], 0
        expand = self._expand_short if is_short(self.original) else self._expand_long
        for step in range(steps if root.margin < self.goal else 0):
            children: list[Draft] = []
            for parent in beam:
                if self.scorer.budget.left > 1 and not self._satisfied(children):
                    children += expand(parent, step, stalled)
            onward = sorted((c for c in children if c.margin < self._ceiling), key=lambda c: -c.merit)
            stalled = 0 if onward and onward[0].margin > beam[0].margin + 0.02 else stalled + 1
            beam = onward[: 2 if step == 0 and is_short(self.original) else 1] or beam
            spent = stalled > _PATIENCE or self.scorer.budget.left < 2
            if spent or self._settled or self._cannot_improve(beam[0].effort):
                break
        return list(self._drafts.values())

    @property
    def _ceiling(self) -> float:
        """Drafts below this margin are edited further."""
        return min(self.goal, self.dead_end)

    def _expand_short(self, parent: Draft, step: int, stalled: int) -> list[Draft]:
        """Batch after batch, until one holds a good flip."""
        effort = self._effort(stalled)
        pending = self._propose(parent, spans=step > 0, effort=effort)
        gains: Gains = {}
        flips: list[Draft] = []
        for turn in range(5 if step == 0 else 2):
            if turn >= 3 and not 0 < max((flip.margin for flip in flips), default=0) < _WEAK:
                break
            batch = self._try(parent, pending, gains, _BATCH * effort)
            flips += self._best_children(parent, {p: g for p, g in batch.items() if self._reaches(parent, g)})
            if self._satisfied(flips):
                return flips
        # No other edit could be gone on from, so none is read.
        self._settled = self._cannot_improve(effort=1)
        if self._settled:
            return flips
        room = self._ceiling - parent.margin
        return flips + self._best_children(parent, {p: g for p, g in gains.items() if g < room})

    def _expand_long(self, parent: Draft, step: int, stalled: int) -> list[Draft]:
        """A transformer's time grows with the text, so it tries edits on their passage, the best on all."""
        effort = self._effort(stalled)
        pending = self._propose(parent, spans=stalled > 0, effort=effort)
        gains: Gains = {}
        for _ in range(2):
            self._try(parent, pending, gains, _BATCH * effort * 3 // 4)
        promise = {p: max(0.0, gain) / p.size for p, gain in gains.items()}
        if self.scorer.classifier.is_neural:
            promise = {p: math.sqrt(gain / p.size) * p.place.weight for p, gain in promise.items()}
        read = _spread(promise, _READ * effort + 1)
        costs = dict(zip(read, self._awkwardness(read), strict=True))
        edits = _spread({p: worth(promise[p], costs[p]) for p in read}, _WHOLE * effort + self.wanted - 1)
        made = [(self._child(parent, [edit], costs[edit]), edit) for edit in self._scored(parent, edits)]
        made.sort(key=lambda pair: -pair[0].merit)
        children = [child for child, _ in made]
        if made and children[0].margin < self.goal:
            # The two best, if they stand apart, are also tried together: that saves a step.
            (best, first), gained = made[0], children[0].merit - parent.merit
            for child, second in made[1:]:
                apart = second.place.passage != first.place.passage
                if apart and child.merit - parent.merit > max(0.0, 0.4 * gained) and self.scorer.budget.left:
                    cost = best.awkwardness + child.awkwardness - 2 * parent.awkwardness
                    children.append(self._child(parent, [first, second], cost))
                    break
        return children

    def _effort(self, stalled: int) -> int:
        # A black box is usually cheap, and its compass knows less, so it gets more tries.
        return (1 if self.scorer.classifier.is_neural else 2) + stalled

    def _propose(self, parent: Draft, spans: bool, effort: int) -> list[Proposal]:
        proposals = self.proposer.propose(parent.text, is_short(self.original), spans, _PLACES * effort)
        return [p for p in proposals if apply(parent.text, [p.change]) not in self._drafts]

    def _try(self, parent: Draft, pending: Sequence[Proposal], gains: Gains, size: int) -> Gains:
        """Score the next batch, and add the gains in margin to `gains`."""
        batch = _most_promising(pending, gains, min(size, max(4, self.scorer.budget.left // 4)))
        if self.scorer.classifier.is_neural:
            texts = [text for p in batch for text in (p.place.passage.text, p.passage_after)]
        else:
            texts = [text for p in batch for text in (parent.text, apply(parent.text, [p.change]))]
        margins = self.scorer.margins(texts)
        scored = zip(batch, margins[::2], margins[1::2], strict=True)
        new = {p: after - before for p, before, after in scored if math.isfinite(before + after)}
        gains |= new
        return new

    def _reaches(self, parent: Draft, gain: float) -> bool:
        return parent.margin + gain >= self.goal

    def _best_children(self, parent: Draft, gains: Gains) -> list[Draft]:
        enough = self.goal + AMPLE - parent.margin
        promise = {p: min(gain, enough) / p.size + 0.1 * p.prior for p, gain in gains.items()}
        edits = sorted(promise, key=lambda p: -promise[p])[: _READ + self.wanted - 1]
        return [
            self._child(parent, [e], cost) for e, cost in zip(edits, self._awkwardness(edits), strict=True)
        ]

    def _awkwardness(self, edits: Sequence[Proposal]) -> list[float]:
        return self.fluency.awkwardness([(edit.place.passage.text, edit.passage_after) for edit in edits])

    def _scored(self, parent: Draft, edits: Sequence[Proposal]) -> list[Proposal]:
        """Those that the budget allows to be scored on the whole text, in one batch."""
        margins = self.scorer.margins([apply(parent.text, [edit.change]) for edit in edits])
        return [edit for edit, margin in zip(edits, margins, strict=True) if math.isfinite(margin)]

    def _child(self, parent: Draft, edits: Sequence[Proposal], awkwardness: float) -> Draft:
        text = apply(parent.text, [edit.change for edit in edits])
        margin, size = self.scorer.margins([text])[0], distance(self.original, text)
        gain = (margin - parent.margin) / max(1, size - parent.distance)
        merit = parent.merit + len(edits) * worth(gain, awkwardness / len(edits))
        return self._drafts.setdefault(
            text, Draft(text, margin, size, parent.awkwardness + awkwardness, merit)
        )

    def _satisfied(self, children: Sequence[Draft]) -> bool:
        """Whether enough of the smallest children are confident flips that read well."""
        fewest = min((child.distance for child in children), default=0)
        sure = [c for c in children if c.margin >= max(self.goal, _CONFIDENT) and c.distance == fewest]
        return sum(c.reads_well for c in sure) >= self.wanted

    def _cannot_improve(self, effort: float) -> bool:
        """Whether it is no use to go on from a draft of this effort, since another edit costs a token."""
        efforts = sorted(draft.effort for draft in self._drafts.values() if draft.margin >= self.goal)
        return len(efforts) >= self.wanted and efforts[self.wanted - 1] <= effort + 1.3


def _most_promising(pending: Sequence[Proposal], gains: Gains, size: int) -> list[Proposal]:
    """Untried edits, spread over the places, and drawn to the places that have paid off."""
    best: dict[Place, float] = {}
    for proposal, gain in gains.items():
        best[proposal.place] = max(best.get(proposal.place, 0.0), gain)
    top = max(best.values(), default=0.0) or 1.0
    rank: Counter[Place] = Counter()
    promise = {}
    for proposal in sorted((p for p in pending if p not in gains), key=lambda p: -p.prior):
        paid = best[proposal.place] / top if proposal.place in best else 0.5
        promise[proposal] = proposal.prior - rank[proposal.place] + 4 * paid
        rank[proposal.place] += 1
    return sorted(promise, key=lambda p: -promise[p])[:size]


def _spread(promise: Mapping[Proposal, float], count: int) -> list[Proposal]:
    """The best, where a word's second edit counts for less than its first."""
    seen: Counter[int] = Counter()
    discounted = {}
    for proposal in sorted(promise, key=lambda p: -promise[p]):
        discounted[proposal] = promise[proposal] * 0.7 ** seen[proposal.place.anchor.start]
        seen[proposal.place.anchor.start] += 1
    return sorted(discounted, key=lambda p: -discounted[p])[:count]
