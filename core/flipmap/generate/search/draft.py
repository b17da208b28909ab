"""An edited text during the search, and how such texts are ranked."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from flipmap.generate.search.tuning import (
    AMPLE_MARGIN,
    BROKEN_AWKWARDNESS,
    CONVINCED_MARGIN,
    GARBLE_TOKENS,
    MARGIN_PER_NAT,
    NATURAL_AWKWARDNESS,
    TOKENS_PER_BROKEN_NAT,
    TOKENS_PER_MARGIN,
    TOKENS_PER_NAT,
)

# The margin that counts as a flip. A smaller one could come out otherwise when the text is scored alone.
FLIP = 1e-3


@dataclass(frozen=True, slots=True)
class Draft:
    """`margin` is the target's log-odds against its best rival. `score` sums each edit's `net_gain`.

    `awkwardness` is that of all its edits, and `worst` that of the worst.
    """

    text: str
    margin: float
    distance: int = 0
    awkwardness: float = 0.0
    worst: float = 0.0
    score: float = 0.0
    borrowed: bool = False

    def edited(self, text: str, margin: float, distance: int, costs: Sequence[float]) -> "Draft":
        """After further edits, each with its awkwardness."""
        total, worst = self.awkwardness + sum(costs), max([self.worst, *costs])
        return replace(self, text=text, margin=margin, distance=distance, awkwardness=total, worst=worst)

    @property
    def garbled(self) -> bool:
        return self.worst > BROKEN_AWKWARDNESS

    @property
    def cost(self) -> float:
        """The tokens edited, plus a penalty for reading badly."""
        penalty = TOKENS_PER_NAT * self.awkwardness
        return self.distance + penalty + min(TOKENS_PER_BROKEN_NAT * self._excess, GARBLE_TOKENS)

    @property
    def loss(self) -> float:
        """For choosing among flips of several sizes."""
        return self.cost - TOKENS_PER_MARGIN * min(self.margin, CONVINCED_MARGIN)

    @property
    def quality(self) -> float:
        """For choosing among flips of one size. A confident one more often changes the meaning too."""
        return min(self.margin, AMPLE_MARGIN) - MARGIN_PER_NAT * self.awkwardness - self._excess

    @property
    def reads_well(self) -> bool:
        return self.worst <= NATURAL_AWKWARDNESS

    @property
    def _excess(self) -> float:
        return max(0.0, self.worst - NATURAL_AWKWARDNESS)


def net_gain(gain: float, awkwardness: float) -> float:
    """A gain in margin, discounted for how badly the edit reads."""
    if gain <= 0:
        return gain - 0.01 * awkwardness
    return gain * math.exp(-awkwardness / BROKEN_AWKWARDNESS - max(0.0, awkwardness - BROKEN_AWKWARDNESS) / 3)


def ranked(drafts: Iterable[Draft], goal: float = FLIP) -> list[Draft]:
    """Those that reach the goal (sizes by loss, and one size by quality), then the rest by margin."""
    drafts = list(drafts)
    flips = sorted((d for d in drafts if d.margin >= goal), key=lambda d: d.loss)
    sizes = [(flip.distance, flip.garbled) for flip in flips]
    flips.sort(key=lambda d: (sizes.index((d.distance, d.garbled)), -d.quality))
    return flips + sorted((d for d in drafts if d.margin < goal), key=lambda d: -d.margin)
