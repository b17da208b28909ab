"""The arms of a retraining experiment: what each one trains on, and how it does against the baseline."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.stats.estimates import mean
from flipmap.stats.paired import Paired
from flipmap.training.copies import key_of
from flipmap.training.rows import Row

BASELINE = "no additions"
MORE_ORIGINALS = "more originals"

Hits = NDArray[np.float64]
"""1 where a seed's model is right on a test row, and else 0: shape (seeds, rows)."""


def training_sets(
    chosen: Sequence[Row],
    spare: Sequence[Row],
    arms: Mapping[str, Sequence[Row]],
    seed: int,
    draw: int | None,
) -> dict[str, list[Row]]:
    """Every arm's rows for one seed. With `draw`, it trains on that many originals, and on their edits alone.

    The control adds as many `spare` originals as the largest arm adds, or all that there are.
    """
    rng = Random(seed)
    places = set(rng.sample(range(len(chosen)), draw or len(chosen)))
    drawn = [row for at, row in enumerate(chosen) if at in places]
    left_out = [row for at, row in enumerate(chosen) if at not in places]
    absent = {key_of(row.example) for row in left_out} - {key_of(row.example) for row in drawn}
    added = {name: [row for row in rows if key_of(row.source) not in absent] for name, rows in arms.items()}
    spare = [*spare, *left_out]
    if control := rng.sample(spare, min(len(spare), max(map(len, added.values())))):
        added = {MORE_ORIGINALS: control} | added
    return {BASELINE: drawn} | {name: drawn + rows for name, rows in added.items()}


@dataclass(frozen=True)
class Score:
    """An arm on one test set. Its intervals hold the variation between test rows and that between seeds."""

    accuracy: float
    n: int
    low: float
    high: float
    seeds: int
    seed_sd: float
    gain: float
    gain_low: float
    gain_high: float
    gap_closed: float


def score(hits: Mapping[str, Hits], arm: str, test: Sequence[Row], reference: str | None) -> Score:
    """`hits` has every arm's. `gap_closed` is the gain on the baseline as a share of that of `reference`."""
    right, baseline = hits[arm], hits[BASELINE]
    sources = pd.factorize(pd.Series([key_of(row.source or row.example) for row in test]))[0]
    paired = Paired(before=1 - baseline.mean(0), after=1 - right.mean(0), sources=sources)
    wrong, accuracy, gain = paired.rate_after, right.mean(), (right - baseline).mean()
    gain_margin = math.hypot((paired.rise.high - paired.rise.low) / 2, _seed_margin(right - baseline))
    gap = (hits[reference] - baseline).mean() if reference else 0
    return Score(
        accuracy=accuracy,
        n=len(test),
        low=max(accuracy - math.hypot(wrong.high - wrong.mean, _seed_margin(right)), 0),
        high=min(accuracy + math.hypot(wrong.mean - wrong.low, _seed_margin(right)), 1),
        seeds=len(right),
        seed_sd=pd.Series(right.mean(1)).std(),
        gain=gain,
        gain_low=gain - gain_margin,
        gain_high=gain + gain_margin,
        gap_closed=gain / gap if gap > 0 else math.nan,
    )


def _seed_margin(values: Hits) -> float:
    over_seeds = mean(values.mean(1))
    return over_seeds.high - over_seeds.mean if over_seeds.n > 1 else 0.0
