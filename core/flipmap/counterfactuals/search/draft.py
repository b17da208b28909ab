"""A text on the way to a flip, and what makes one better than another."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

# The margin that counts as a flip. A smaller one could come out otherwise when the text is scored alone.
FLIP = 1e-3
# Past this margin, more confidence makes a flip no better.
AMPLE = 4.5
# Awkwardness, in nats for each edited token: what still reads well, and what no longer does.
NATURAL = 4.5
BROKEN = 7.0
_TOKENS_PER_NAT = 0.12


@dataclass(frozen=True, slots=True)
class Draft:
    """`margin` is the target's log-odds against its best rival. `merit` adds up the `worth` of each edit."""

    text: str
    margin: float
    distance: int = 0
    awkwardness: float = 0.0
    merit: float = 0.0

    @property
    def effort(self) -> float:
        """What the edits cost, in tokens. Word salad costs several."""
        return self.distance + _TOKENS_PER_NAT * self.awkwardness + 0.3 * self._salad

    @property
    def loss(self) -> float:
        """For choosing among flips of several sizes."""
        return self.effort - 0.25 * min(self.margin, 3.0)

    @property
    def appeal(self) -> float:
        """For choosing among flips of one size. A confident one more often changes the meaning too."""
        return min(self.margin, AMPLE) - 0.22 * self.awkwardness - self._salad

    @property
    def reads_well(self) -> bool:
        return self.awkwardness <= NATURAL * self.distance

    @property
    def _salad(self) -> float:
        return max(0.0, self.awkwardness - BROKEN * self.distance)


def worth(gain: float, awkwardness: float) -> float:
    """A gain in margin, discounted for how badly the edit reads."""
    if gain <= 0:
        return gain - 0.01 * awkwardness
    return gain * math.exp(-awkwardness / BROKEN - max(0.0, awkwardness - BROKEN) / 3)


def ranked(drafts: Iterable[Draft], goal: float = FLIP) -> list[Draft]:
    """Those that reach the goal, and then the rest by margin. Loss orders the sizes, appeal each size."""
    drafts = list(drafts)
    flips = sorted((d for d in drafts if d.margin >= goal), key=lambda d: d.loss)
    sizes = [flip.distance for flip in flips]
    flips.sort(key=lambda d: (sizes.index(d.distance), -d.appeal))
    return flips + sorted((d for d in drafts if d.margin < goal), key=lambda d: -d.margin)
