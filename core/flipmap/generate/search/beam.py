"""Beam search over edits. It tries many words for one edit before it adds another."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from flipmap.generate.search.draft import FLIP, Draft, net_gain
from flipmap.generate.search.edits import Place, Proposal, is_short
from flipmap.generate.search.fluency import Fluency
from flipmap.generate.search.proposals import Proposer
from flipmap.generate.search.scorer import Scorer
from flipmap.generate.search.tuning import (
    AMPLE_MARGIN,
    BATCH_SIZE,
    BLACK_BOX_BATCHES,
    BRIEF_PLACES,
    CONFIDENT_MARGIN,
    FLUENCY_READS,
    LEAST_GAIN,
    MAX_STEPS,
    NEURAL_BATCHES,
    NEXT_EDIT_COST,
    PATIENCE,
    PAYOFF_WEIGHT,
    PLACES_TRIED,
    PRIOR_WEIGHT,
    REPEAT_DISCOUNT,
    SECOND_EDIT_SHARE,
    SECOND_PARENT_SHARE,
    STRICT_STALLS,
    WEAK_MARGIN,
    WHOLE_TEXT_SCORES,
)
from flipmap.language import apply, distance

Gains = dict[Proposal, float]


@dataclass
class Beam:
    """Looks for `wanted` texts whose margin reaches `goal`. Distances are from `original`.

    `known` are drafts that it need only beat. A brief search makes one edit, at the few most salient words.
    """

    scorer: Scorer
    proposer: Proposer
    fluency: Fluency
    original: str
    goal: float = FLIP
    wanted: int = 1
    known: Sequence[Draft] = ()
    is_brief: bool = False
    _drafts: dict[str, Draft] = field(default_factory=dict)
    _settled: bool = False

    def explore(self, start: str, steps: int = MAX_STEPS) -> list[Draft]:
        """The start, and every draft that was scored and read on the way."""
        root = Draft(start, self.scorer.margins([start])[0], distance(self.original, start))
        self._drafts = {draft.text: draft for draft in [*self.known, root]}
        beam, stalled = [root], 0
        short = is_short(self.original)
        unbeatable = sum(d.distance == 1 and d.margin >= self.goal and d.reads_well for d in self.known)
        for step in range(steps if root.margin < self.goal and unbeatable < self.wanted else 0):
            children: list[Draft] = []
            for parent in beam:
                if self.scorer.budget.left > 1 and not self._satisfied(children):
                    children += (
                        self._expand_short(parent, step, stalled)
                        if short
                        else self._expand_long(parent, stalled)
                    )
            onward = sorted((c for c in children if c.margin < self.goal), key=lambda c: -c.score)
            stalled = 0 if onward and onward[0].margin > beam[0].margin + LEAST_GAIN else stalled + 1
            close = [c for c in onward[1:2] if c.score >= SECOND_PARENT_SHARE * onward[0].score]
            beam = [*onward[:1], *(close if step == 0 and short else [])] or beam
            spent = stalled > PATIENCE or self.scorer.budget.left < 2
            if spent or self._settled or self._cannot_improve(beam[0].cost):
                break
        return list(self._drafts.values())

    def _expand_short(self, parent: Draft, step: int, stalled: int) -> list[Draft]:
        """The parent's best children. Edits are scored in batches, until a batch holds a good flip."""
        width = self._width(stalled)
        pending = self._propose(parent, step > 0, stalled)
        gains: Gains = {}
        flips: list[Draft] = []
        size, first, extra = NEURAL_BATCHES if self.scorer.classifier.has_gradients else BLACK_BOX_BATCHES
        for turn in range(extra + (first if step == 0 else 0)):
            best = max((flip.margin if flip.reads_well else FLIP for flip in flips), default=0)
            if turn >= first and not 0 < best < WEAK_MARGIN:
                break
            batch = self._try(parent, pending, gains, size * width)
            enough = {p: gain for p, gain in batch.items() if parent.margin + gain >= self.goal}
            flips += self._best_children(parent, enough)
            if self._satisfied(flips):
                return flips
        # If no second edit could beat these flips, the other first edits need no fluency score.
        self._settled = self.is_brief or self._cannot_improve(cost=1)
        if self._settled:
            return flips
        room = self.goal - parent.margin
        return flips + self._best_children(parent, {p: g for p, g in gains.items() if g < room})

    def _expand_long(self, parent: Draft, stalled: int) -> list[Draft]:
        """The parent's best children. A transformer scores edits on their passage first, to save time."""
        width = self._width(stalled)
        pending = self._propose(parent, stalled > 0, stalled)
        gains: Gains = {}
        for _ in range(2):
            self._try(parent, pending, gains, BATCH_SIZE * width * 3 // 4)
        priority = {p: net_gain(max(0.0, gain) / p.size, max(0.0, p.doubt)) for p, gain in gains.items()}
        if self.scorer.classifier.has_gradients:
            priority = {p: math.sqrt(max(0.0, g) / p.size) * p.place.weight for p, g in priority.items()}
        read = _spread(priority, FLUENCY_READS * width + 1)
        costs = dict(zip(read, self.fluency.of_proposals(read), strict=True))
        gains = {p: net_gain(priority[p], costs[p]) for p in read}
        edits = _spread(gains, WHOLE_TEXT_SCORES * width + self.wanted - 1)
        scored = self.scorer.scored([edit.text for edit in edits])
        made = [(self._child(parent, {edit: costs[edit]}), edit) for edit in edits if edit.text in scored]
        made.sort(key=lambda pair: -pair[0].score)
        children = [child for child, _ in made]
        if made and children[0].margin < self.goal:
            # The two best, if they stand apart, are also tried together: that saves a step.
            best, first = made[0]
            least = max(0.0, SECOND_EDIT_SHARE * (best.score - parent.score))
            for child, second in made[1:]:
                apart = second.place.passage != first.place.passage
                if apart and child.score - parent.score > least and self.scorer.budget.left:
                    children.append(self._child(parent, {edit: costs[edit] for edit in (first, second)}))
                    break
        return children

    def _width(self, stalled: int) -> int:
        # A black box is usually cheap, and its saliency says less, so it gets more tries.
        return (1 if self.scorer.classifier.has_gradients else 2) + stalled

    def _propose(self, parent: Draft, wide: bool, stalled: int) -> list[Proposal]:
        count = BRIEF_PLACES if self.is_brief else PLACES_TRIED * self._width(stalled)
        lenient = stalled >= STRICT_STALLS
        proposals = self.proposer.propose(parent.text, is_short(self.original), wide, count, lenient)
        return [p for p in proposals if p.text not in self._drafts]

    def _try(self, parent: Draft, pending: Sequence[Proposal], gains: Gains, size: int) -> Gains:
        """Score the next batch, and add the gains in margin to `gains`."""
        batch = _next_batch(pending, gains, min(size, max(4, self.scorer.budget.left // 4)))
        if self.scorer.classifier.has_gradients:
            texts = [text for p in batch for text in (p.place.passage.text, p.passage_after)]
        else:
            texts = [text for p in batch for text in (parent.text, p.text)]
        margins = self.scorer.margins(texts)
        scored = zip(batch, margins[::2], margins[1::2], strict=True)
        new = {p: after - before for p, before, after in scored if math.isfinite(before + after)}
        gains |= new
        return new

    def _best_children(self, parent: Draft, gains: Gains) -> list[Draft]:
        enough = self.goal + AMPLE_MARGIN - parent.margin
        priority = {
            p: net_gain(min(g, enough) / p.size, max(0.0, p.doubt)) + PRIOR_WEIGHT * p.prior
            for p, g in gains.items()
        }
        edits = _highest(priority, FLUENCY_READS + self.wanted - 1)
        return [
            self._child(parent, {e: a}) for e, a in zip(edits, self.fluency.of_proposals(edits), strict=True)
        ]

    def _child(self, parent: Draft, edits: Mapping[Proposal, float]) -> Draft:
        """The parent after edits, each given with its awkwardness."""
        text = apply(parent.text, [edit.change for edit in edits])
        margin, size = self.scorer.margins([text])[0], distance(self.original, text)
        gain = (margin - parent.margin) / max(1, size - parent.distance)
        score = parent.score + len(edits) * net_gain(gain, sum(edits.values()) / len(edits))
        child = replace(parent.edited(text, margin, size, [*edits.values()]), score=score)
        return self._drafts.setdefault(text, child)

    def _satisfied(self, children: Sequence[Draft]) -> bool:
        """Whether enough of the smallest children are confident flips that read well."""
        fewest = min((child.distance for child in children), default=0)
        sure = [c for c in children if c.margin >= max(self.goal, CONFIDENT_MARGIN) and c.distance == fewest]
        return sum(c.reads_well for c in sure) >= self.wanted

    def _cannot_improve(self, cost: float) -> bool:
        """Whether the flips found so far cost no more than a draft of this cost would after another edit."""
        costs = sorted(draft.cost for draft in self._drafts.values() if draft.margin >= self.goal)
        return len(costs) >= self.wanted and costs[self.wanted - 1] <= cost + NEXT_EDIT_COST


def _next_batch(pending: Sequence[Proposal], gains: Gains, size: int) -> list[Proposal]:
    """Untried edits with high priors, spread over the places, favouring those where edits have gained."""
    best: dict[Place, float] = {}
    for proposal, gain in gains.items():
        best[proposal.place] = max(best.get(proposal.place, 0.0), gain)
    top = max(best.values(), default=0.0) or 1.0
    rank: Counter[Place] = Counter()
    priority = {}
    for proposal in sorted((p for p in pending if p not in gains), key=lambda p: -p.prior):
        paid = best[proposal.place] / top if proposal.place in best else 0.5
        priority[proposal] = proposal.prior - rank[proposal.place] + PAYOFF_WEIGHT * paid
        rank[proposal.place] += 1
    return _highest(priority, size)


def _spread(priority: Mapping[Proposal, float], count: int) -> list[Proposal]:
    """The `count` edits of highest priority, where each further edit of one word counts for less."""
    seen: Counter[int] = Counter()
    discounted = {}
    for edit in _highest(priority):
        discounted[edit] = priority[edit] * REPEAT_DISCOUNT ** seen[edit.place.anchor.start]
        seen[edit.place.anchor.start] += 1
    return _highest(discounted, count)


def _highest(priority: Mapping[Proposal, float], count: int | None = None) -> list[Proposal]:
    return sorted(priority, key=priority.__getitem__, reverse=True)[:count]
