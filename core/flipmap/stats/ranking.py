"""Average precision, which judges how the scores rank the rows, with the Bayesian bootstrap's intervals."""

from typing import Any

import numpy as np

from flipmap.stats.estimates import Estimate
from flipmap.stats.metrics import TAIL, MetricChange

_DRAWS = 400


def _drawn(is_label: Any, scores: Any, extra: float = 0) -> Any:
    """The value itself, and then its draws. They are paired with those of any other scores of these rows.

    With `extra`, one more row of the label has that score.
    """
    is_label, scores = np.r_[is_label, True], np.r_[scores, extra]
    order = np.argsort(-scores, kind="stable")
    ends = np.r_[np.flatnonzero(np.diff(scores[order])), len(order) - 1]  # Ties rank together.
    rng, values = np.random.default_rng(0), []
    for draw in range(_DRAWS + 1):
        weights = rng.exponential(size=len(order)) if draw else np.ones(len(order))
        weights[-1] *= bool(extra and draw)
        hits, rows = (np.cumsum(counted[order])[ends] for counted in (weights * is_label, weights))
        values.append(np.diff(hits, prepend=0) @ (hits / rows.clip(1e-12)) / hits[-1])
    return np.array(values)


def estimate(is_label: Any, scores: Any) -> Estimate:
    if not is_label.any():
        return Estimate()
    value, *draws = _drawn(is_label, scores)
    low, high = np.quantile(draws, [TAIL, 1 - TAIL])
    return Estimate(value, len(scores), min(low, value), max(high, value))


def change(name: str, is_label: Any, old: Any, new: Any) -> MetricChange:
    """The bound allows for one more row, which the old model ranks first and the new one last."""
    falls = (_drawn(is_label, old) - _drawn(is_label, new))[1:]
    worst_falls = (_drawn(is_label, old, extra=2) - _drawn(is_label, new, extra=-1))[1:]
    return MetricChange(
        name=name,
        before=estimate(is_label, old),
        after=estimate(is_label, new),
        p_worse=float(np.mean(~(falls > 0))),
        most_lost=float(np.nan_to_num(np.quantile(worst_falls, 1 - TAIL), nan=1)),
    )
