"""Means with their count and their 95% interval."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, slots=True)
class Estimate:
    """NaN stands for a mean of no values, and for the interval of a single one."""

    mean: float = math.nan
    n: int = 0
    low: float = math.nan
    high: float = math.nan

    def clipped(self, least: float, most: float) -> "Estimate":
        """With its interval inside the values that are possible."""
        low, high = np.clip([self.low, self.high], least, most).tolist()
        return replace(self, low=low, high=high)

    def columns(self, name: str) -> dict[str, object]:
        return {name: self.mean, f"{name}_n": self.n, f"{name}_low": self.low, f"{name}_high": self.high}

    def plain(self, name: str) -> dict[str, object]:
        """`NAME`, `NAME_n` and `NAME_ci`, as strict JSON can hold them."""
        return {
            name: None if math.isnan(self.mean) else self.mean,
            f"{name}_n": self.n,
            f"{name}_ci": None if math.isnan(self.low) else [self.low, self.high],
        }


def mean(values: Iterable[object]) -> Estimate:
    """The mean of the values that are not missing, with Student's interval."""
    from scipy.special import stdtrit

    known = _numbers(values)
    known = known[np.isfinite(known)]
    if len(known) < 2:
        return Estimate(float(known[0]), 1) if len(known) else Estimate()
    centre = float(known.mean())
    margin = float(stdtrit(len(known) - 1, 0.975) * known.std(ddof=1) / math.sqrt(len(known)))
    return Estimate(centre, len(known), centre - margin, centre + margin)


def share(flags: Iterable[object]) -> Estimate:
    """The share of true flags, with Wilson's interval, which keeps a width at 0 and at 1.

    A flag may be a fraction, such as the share of the seeds that got a row right.
    """
    known = _numbers(flags)
    known = known[np.isfinite(known)]
    return proportion(known.sum(), len(known))


def proportion(hits: float, n: int) -> Estimate:
    """`hits` of `n`, with Wilson's interval."""
    if not n:
        return Estimate()
    # scipy's takes whole hits only.
    centre, margin = hits + _Z**2 / 2, _Z * math.sqrt(hits * (n - hits) / n + _Z**2 / 4)
    low, high = (float(end / (n + _Z**2)) for end in (centre - margin, centre + margin))
    return Estimate(float(hits / n), int(n), low if hits else 0.0, high if hits < n else 1.0)


def ratio(numerators: Iterable[object], denominators: Iterable[object]) -> Estimate:
    """One mean over another on the same rows, with the delta method's interval."""
    top, bottom = _numbers(numerators), _numbers(denominators)
    both = np.isfinite(top) & np.isfinite(bottom)
    if not both.any():
        return Estimate()
    top, bottom = top[both], bottom[both]
    value = top.mean() / bottom.mean()
    return mean(value + (top - value * bottom) / bottom.mean())


def average(parts: Sequence[Estimate]) -> Estimate:
    """The unweighted mean of estimates, taken as independent. Parts with no values are left out."""
    known = [part for part in parts if part.n]
    if not known:
        return Estimate()
    centre = sum(part.mean for part in known) / len(known)
    below = math.hypot(*(part.mean - part.low for part in known)) / len(known)
    above = math.hypot(*(part.high - part.mean for part in known)) / len(known)
    return Estimate(centre, sum(part.n for part in known), centre - below, centre + above)


def _numbers(values: Iterable[object]) -> NDArray[np.float64]:
    return np.array([math.nan if pd.isna(value) else value for value in values], np.float64)
