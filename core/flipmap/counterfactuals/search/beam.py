"""Exploring edits: a small beam that tries more words for a draft before it adds another edit."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from flipmap.counterfactuals.search import proposals as P
from flipmap.counterfactuals.search.fluency import Reader, awkwardness
from flipmap.counterfactuals.search.proposals import Place, Proposal, Proposer
from flipmap.counterfactuals.search.scorer import Scorer
from flipmap.text import apply, distance

BATCH = 12
ROUNDS = 3
WIDTH = 2
LONG_PLACES = 8
WHOLE = 6
READ = 5
NATURAL = 4.5
BROKEN = 9.0
CONFIDENT = 1.5
TAU = 8.0
REPEAT = 1.0
SUCCESS = 3.0
_MAX_STEPS = 40
# A flip this close could come out otherwise when it is scored alone.
FLIP = 1e-3


@dataclass(frozen=True, slots=True)
class Draft:
    """A text on the way. `merit` adds up each edit's gain in margin, less for long or awkward edits."""

    text: str
    margin: float
    distance: int = 0
    awkwardness: float = 0.0
    merit: float = 0.0

    @property
    def loss(self) -> float:
        """What a flip costs, in tokens. Confidence is worth less than one, and word salad several."""
        clumsy = 0.12 * self.awkwardness + 0.3 * max(0.0, self.awkwardness - NATURAL * 1.5 * self.distance)
        return self.distance + clumsy - 0.25 * min(self.margin, 3.0)


@dataclass(frozen=True)
class Beam:
    """Looks for `wanted` texts whose margin passes `goal`. Distances are from `original`."""

    scorer: Scorer
    proposer: Proposer
    reader: Reader
    original: str
    goal: float = FLIP
    wanted: int = 1

    def explore(self, start: str, steps: int = _MAX_STEPS) -> list[Draft]:
        """Every draft that was read for fluency, and the start."""
        root = Draft(start, self.scorer.margins([start])[0], distance(self.original, start))
        drafts, beam = {start: root}, [root]
        stalled = 0
        for step in range(steps if root.margin < self.goal else 0):
            children: list[Draft] = []
            for parent in beam:
                if self.scorer.budget.left > 1 and not self._satisfied(children):
                    children += self._expand(parent, step, stalled, drafts)
            best = max(draft.margin for draft in beam)
            onward = sorted((c for c in children if c.margin < self.goal), key=lambda c: -c.merit)
            stalled = stalled + 1 if not onward or onward[0].margin < best + 0.02 else 0
            beam = onward[: WIDTH if self._is_short(root.text) else 1] or beam
            losses = sorted(draft.loss for draft in drafts.values() if draft.margin >= self.goal)
            # Another edit costs a token, so stop unless the flips in hand read badly enough to be beaten.
            beatable = beam[0].distance + 1 + 0.12 * beam[0].awkwardness
            if (len(losses) >= self.wanted and losses[self.wanted - 1] <= beatable) or stalled > 3:
                break
            if self.scorer.budget.left < 2:
                break
        return list(drafts.values())

    def _is_short(self, text: str) -> bool:
        return len(P.passages(text)) == 1

    def _expand(self, parent: Draft, step: int, stalled: int, drafts: dict[str, Draft]) -> list[Draft]:
        short = self._is_short(parent.text)
        # A black box is usually cheap, and its compass knows less, so it gets more tries.
        effort = (1 + stalled) * (1 if self.scorer.classifier.is_neural else 3)
        places = (P.PLACES if short else LONG_PLACES) * min(effort, 2 + stalled)
        pending = self.proposer.propose(parent.text, spans=step > 0 and (short or stalled > 0), places=places)
        pending = [p for p in pending if apply(parent.text, [p.change]) not in drafts]
        gains: dict[Proposal, float] = {}
        children: list[Draft] = []
        for _ in range(ROUNDS if step == 0 and short else ROUNDS - 1):
            batch = _next_batch(pending, gains, min(BATCH * effort, max(4, self.scorer.budget.left // 4)))
            gains |= zip(batch, self._passage_gains(batch), strict=True)
            if short:
                flips = [p for p in batch if parent.margin + gains[p] >= self.goal]
                children += self._children(parent, flips, drafts)
                if self._satisfied(children):
                    return children
        if short:
            return children + self._children(
                parent, [p for p in gains if parent.margin + gains[p] < self.goal], drafts
            )
        return self._children(parent, self._shortlist(gains, WHOLE * effort), drafts)

    def _passage_gains(self, batch: Sequence[Proposal]) -> list[float]:
        """The gain on the edit's passage alone, which in a long text is far cheaper than the true gain."""
        margins = self.scorer.margins([t for p in batch for t in (p.place.passage.text, p.passage_after)])
        pairs = zip(margins[::2], margins[1::2], strict=True)
        return [after - before if math.isfinite(before + after) else -math.inf for before, after in pairs]

    def _shortlist(self, gains: dict[Proposal, float], count: int) -> list[Proposal]:
        """The edits to score on the whole text: the best of several words before the second best of one."""
        seen: Counter[int] = Counter()
        worth = {}
        for proposal in sorted(gains, key=lambda p: -gains[p]):
            anchor = proposal.place.anchor.start
            worth[proposal] = (
                math.sqrt(max(0.0, gains[proposal])) * proposal.place.weight * 0.7 ** seen[anchor]
            )
            seen[anchor] += 1
        return sorted(worth, key=lambda p: -worth[p])[:count]

    def _children(self, parent: Draft, edits: Sequence[Proposal], drafts: dict[str, Draft]) -> list[Draft]:
        """The best few of the edits as drafts, scored whole and read for fluency."""
        texts = [apply(parent.text, [edit.change]) for edit in edits]
        scored = []
        for edit, text, margin in zip(edits, texts, self.scorer.margins(texts), strict=True):
            if math.isfinite(margin) and text not in drafts:
                size = distance(self.original, text)
                gain = (min(margin, self.goal + 3) - parent.margin) / max(1, size - parent.distance)
                scored.append((gain, edit, Draft(text, margin, size)))
        scored.sort(key=lambda s: (s[2].margin < self.goal, -s[0] * math.exp(s[1].prior / 30)))
        scored = scored[: READ + self.wanted - 1]
        readings = [
            (self._in_context(e.place.passage.text), self._in_context(e.passage_after)) for _, e, _ in scored
        ]
        children = []
        for (gain, _, draft), cost in zip(scored, awkwardness(self.reader, readings), strict=True):
            merit = parent.merit + gain * (math.exp(-cost / TAU) if gain > 0 else 1) * (
                0.2 if cost > BROKEN else 1
            )
            drafts[draft.text] = Draft(
                draft.text, draft.margin, draft.distance, parent.awkwardness + cost, merit
            )
            children.append(drafts[draft.text])
        return children

    def _in_context(self, passage: str) -> str:
        """The second text of a pair is read after the end of the first."""
        return f"{self.scorer.other_text[-200:]} {passage}" if self.scorer.edited == "pair" else passage

    def _satisfied(self, children: Sequence[Draft]) -> bool:
        fewest = min((child.distance for child in children), default=0)
        good = [
            c
            for c in children
            if c.margin >= max(self.goal, CONFIDENT)
            and c.awkwardness <= NATURAL * fewest
            and c.distance == fewest
        ]
        return len(good) >= self.wanted


def _next_batch(pending: Sequence[Proposal], gains: dict[Proposal, float], size: int) -> list[Proposal]:
    """The most promising untried edits: spread over the places, and drawn to those that have paid off."""
    best: dict[Place, float] = {}
    for proposal, gain in gains.items():
        best[proposal.place] = max(best.get(proposal.place, 0.0), gain)
    top = max(best.values(), default=0.0) or 1.0
    rank: Counter[Place] = Counter()
    promise = {}
    for proposal in sorted((p for p in pending if p not in gains), key=lambda p: -p.prior):
        paid = best[proposal.place] / top if proposal.place in best else 0.5
        promise[proposal] = proposal.prior - REPEAT * rank[proposal.place] + SUCCESS * paid
        rank[proposal.place] += 1
    return sorted(promise, key=lambda p: -promise[p])[:size]
