"""Whether one model is worse than another on the same cases, beyond chance."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

Name = TypeVar("Name", bound=Hashable)
ALPHA = 0.05


@dataclass(frozen=True, slots=True)
class Paired:
    """Of `n` cases, the new model passes `fixed` that the baseline fails, and fails `broken` that it passes.

    `p_worse` is the chance of such a loss if neither model were better, and `p_better` of such a gain.
    """

    n: int
    fixed: int
    broken: int
    p_worse: float
    p_better: float


def paired(
    baseline: Iterable[bool], new: Iterable[bool], sources: Iterable[Hashable] | None = None
) -> Paired:
    """McNemar's exact test, one-sided, of whether each model passes each case.

    Cases with the same source, such as five typos of one row, tend to fail together. They count as one piece
    of evidence: the test then flips the sign of each source's net change, and not of each case.
    """
    changes = [int(after) - int(before) for before, after in zip(baseline, new, strict=True)]
    net: Counter[Hashable] = Counter()
    for source, change in zip(range(len(changes)) if sources is None else sources, changes, strict=True):
        net[source] += change
    gained = sum(change for change in net.values() if change > 0)
    chances = _chances_of_gains(Counter(abs(change) for change in net.values() if change))
    worse, better = (min(float(tail.sum()), 1.0) for tail in (chances[: gained + 1], chances[gained:]))
    return Paired(len(changes), changes.count(1), changes.count(-1), worse, better)


def beyond_chance(p_values: Mapping[Name, float], alpha: float = ALPHA) -> set[Name]:
    """The tests that hold after Holm's correction: `alpha` is the chance of any false alarm."""
    found: set[Name] = set()
    for name in sorted(p_values, key=p_values.__getitem__):
        if p_values[name] > alpha / (len(p_values) - len(found)):
            break
        found.add(name)
    return found


def _chances_of_gains(sizes: Mapping[int, int]) -> np.ndarray:
    """The chance of each total gain from 0 up, if every change were as likely a gain as a loss."""
    from scipy.stats import binom

    chances = np.ones(1)
    for size, count in sizes.items():
        part = np.zeros(size * count + 1)
        part[::size] = binom.pmf(np.arange(count + 1), count, 0.5)
        chances = np.convolve(chances, part)
    return chances
