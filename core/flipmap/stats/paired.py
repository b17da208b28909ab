"""Whether one model fails more often than another on the same tests, beyond chance."""

import functools
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.stats.estimates import Estimate, mean, share

Name = TypeVar("Name", bound=Hashable)
Outcome = Literal["fixed", "better", "same", "worse", "untested"]

_ALPHA = 0.025  # For each side, as in a 95% interval.
_FEWEST_SOURCES = 10
# A fault is fixed when this share of its failures is left, or so few that no audit would report them.
_FIXED_SHARE, _FIXED_RATE = 0.2, 0.02


@dataclass(frozen=True, eq=False)
class Paired:
    """How far each test failed, from 0 to 1, with the model `before` and the model `after`.

    Tests with the same source, such as five typos of one row, tend to fail together. They are one piece of
    evidence. A test that is NaN for either model is left out.
    """

    before: NDArray[np.float64]
    after: NDArray[np.float64]
    sources: NDArray[np.intp]

    @functools.cached_property
    def _by_source(self) -> pd.DataFrame:
        tests = pd.DataFrame({"before": self.before, "after": self.after}, self.sources, dtype=float).dropna()
        net = (tests["after"] - tests["before"]).groupby(level=0).sum().clip(-1, 1).round(6)
        return tests.groupby(level=0).mean().assign(net=net)

    def __len__(self) -> int:
        """The number of sources."""
        return len(self._by_source)

    @property
    def rate_before(self) -> Estimate:
        return share(self._by_source["before"])

    @property
    def rate_after(self) -> Estimate:
        return share(self._by_source["after"])

    @property
    def rise(self) -> Estimate:
        """In the share of the tests that fail, with its 95% interval."""
        return mean(self._by_source["after"] - self._by_source["before"]).clipped(-1, 1)

    @property
    def net_worse(self) -> float:
        """The share of the sources that got worse, less the share that got better."""
        return float(self._by_source["net"].mean())

    @property
    def broken(self) -> NDArray[np.bool_]:
        return self.after > self.before

    @property
    def least_p(self) -> float:
        """The smallest p-value that so many changed sources could give."""
        return 0.5 ** int(np.count_nonzero(self._by_source["net"]))

    @functools.cached_property
    def p_worse(self) -> float:
        """One-sided: McNemar's exact test where tests pass or fail, and else Wilcoxon's signed-rank test."""
        from scipy.stats import binom, wilcoxon

        changed = self._by_source["net"][self._by_source["net"] != 0]
        if changed.abs().nunique() <= 1:
            return float(binom.sf((changed > 0).sum() - 1, len(changed), 0.5))
        return float(wilcoxon(changed, alternative="greater").pvalue)

    @property
    def p_better(self) -> float:
        return Paired(self.after, self.before, self.sources).p_worse

    @property
    def outcome(self) -> Outcome:
        """Too few tests to show a change are `untested`, never `same`."""
        if self.p_worse <= _ALPHA:
            return "worse"
        if self.p_better > _ALPHA:
            return "same" if len(self) >= _FEWEST_SOURCES else "untested"
        is_gone = self.rate_after.mean <= max(_FIXED_SHARE * self.rate_before.mean, _FIXED_RATE)
        return "fixed" if is_gone else "better"


def worse_beyond_chance(tests: Mapping[Name, Paired], alpha: float) -> list[Name]:
    """Those that got worse, the surest first. `alpha` is the chance of any false alarm.

    This is Holm's method with Tarone's count (Hommel and Krummenauer 1998): a comparison in which too few
    answers changed to raise an alarm takes no share of `alpha`. So 76 untouched classes cannot hide a 77th.
    """
    left = sorted(tests, key=lambda name: tests[name].p_worse)
    least, found = {name: paired.least_p for name, paired in tests.items()}, []
    while left:
        attainable = np.sort([least[name] for name in left])
        shares = np.arange(1, len(left) + 1)
        share_count = shares[np.searchsorted(attainable, alpha / shares, "right") <= shares][0]
        if tests[left[0]].p_worse > alpha / share_count:
            break
        found.append(left.pop(0))
    return found
