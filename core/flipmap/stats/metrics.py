"""Metrics of a classifier's answers, with their intervals, and the change in one between two models.

Labels are positions from 0. A row that is handed off is no error: it counts in `coverage` alone.

Bounds come from the Bayesian bootstrap with one more row, the worst that could have been missed
(Gaffke 2005). For a share this is the Clopper-Pearson bound, so a few rows that show no harm are no proof.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flipmap.records import HANDED_OFF
from flipmap.stats.estimates import Estimate

Ints = NDArray[np.intp]
Values = NDArray[np.float64]

CONFIDENCE = 0.95
_DRAWS = 4000
_MORE_ROWS = (1.25, 1.5, 2, 3, 5, 10, 20, 50, 100)


@dataclass(frozen=True, eq=False)
class Counts:
    """Rows by label, each of shape (samples, labels). All but `rows` count answered rows only."""

    right: Values
    labelled: Values
    answered: Values
    rows: Values

    @classmethod
    def of(cls, gold: Ints, answers: Ints, classes: int, weights: Any = None) -> "Counts":
        """`weights` has shape (samples, rows). Without it there is one sample, of every row once."""
        from scipy.sparse import csr_array

        weights, is_answered = np.ones((1, len(gold))) if weights is None else weights, answers != HANDED_OFF

        def total(labels: Ints, counted: Any) -> Any:
            rows = np.arange(len(gold))[counted]
            return weights @ csr_array((np.ones(len(rows)), (rows, labels[rows])), (len(gold), classes))

        return cls(
            right=total(gold, gold == answers),
            labelled=total(gold, is_answered),
            answered=total(answers, is_answered),
            rows=total(gold, slice(None)),
        )

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: counts + getattr(other, name) for name, counts in vars(self).items()})


Metric = Callable[[Counts], Values]
"""A value from 0 to 1 for each sample. Higher is better."""


def _ratio(top: Any, bottom: Any) -> Any:
    return top / np.where(bottom > 0, bottom, 1)


def accuracy(counts: Counts) -> Any:
    return _ratio(counts.right.sum(axis=1), counts.answered.sum(axis=1))


def coverage(counts: Counts) -> Any:
    return _ratio(counts.answered.sum(axis=1), counts.rows.sum(axis=1))


def _mean_f1(counts: Counts, counted: Any) -> Any:
    return _ratio(
        _ratio(2 * counts.right, counts.labelled + counts.answered).sum(axis=1), counted.sum(axis=1)
    )


def macro_f1(counts: Counts) -> Any:
    """Over the labels that are gold or answered somewhere, as in scikit-learn."""
    return _mean_f1(counts, counts.labelled + counts.answered > 0)


def macro_f1_of_gold_labels(counts: Counts) -> Any:
    """For comparing two models, which must be averaged over the same labels."""
    return _mean_f1(counts, counts.rows > 0)


def estimate(metric: Metric, gold: Ints, answers: Ints, classes: int) -> Estimate:
    """The metric with its 95% interval."""
    if not len(gold):
        return Estimate()
    cells, sizes = np.unique([gold, answers], axis=1, return_counts=True)
    rng, labels = np.random.default_rng(0), np.unique(gold)
    observed = Counts.of(cells[0], cells[1], classes, sizes[None])
    drawn = Counts.of(cells[0], cells[1], classes, rng.gamma(sizes, size=(_DRAWS, len(sizes))))
    value = float(metric(observed)[0])
    bias = metric(drawn).mean() - value  # Resamples of rare labels score low.

    def end(extra_gold: Ints, extra_answers: Ints, worst: Callable[[Any], Any], quantile: float) -> float:
        each = Counts.of(extra_gold, extra_answers, classes, np.eye(len(extra_gold)))
        at = [worst(metric(observed + each))]
        extra = Counts.of(extra_gold[at], extra_answers[at], classes, rng.exponential(size=(_DRAWS, 1)))
        return float(np.clip(np.quantile(metric(drawn + extra), quantile) - bias, 0, 1))

    low = end(*_possible_mistakes(labels, classes), np.argmin, (1 - CONFIDENCE) / 2)
    high = end(labels, labels, np.argmax, (1 + CONFIDENCE) / 2)
    return Estimate(value, len(gold), min(low, value), max(high, value))


def _possible_mistakes(labels: Ints, classes: int) -> tuple[Ints, Ints]:
    """Gold labels and answers: a row of each label that is answered wrongly, and one that is handed off."""
    wrong = np.roll(labels, 1) if len(labels) > 1 else (labels + 1) % classes
    return np.tile(labels, 2), np.r_[wrong, np.full(len(labels), HANDED_OFF)]


@dataclass(frozen=True)
class MetricChange:
    """A metric of two models on the same rows. At 95% confidence it fell by no more than `most_lost`.

    `p_worse` is the chance of so large a fall if neither model were better. Where neither settles the
    question, `rows_needed` says about how many rows would, and is None if no number is in sight.
    """

    name: str
    before: Estimate
    after: Estimate
    p_worse: float
    most_lost: float
    rows_needed: int | None = None

    @property
    def fall(self) -> float:
        return self.before.mean - self.after.mean


@dataclass(frozen=True, eq=False)
class PairedAnswers:
    """Two models' answers on the same rows. Rows with the same source are one piece of evidence.

    `old_labels` are those that the old model can answer, and so those that the new one could have lost.
    """

    gold: Ints
    old: Ints
    new: Ints
    sources: Ints
    classes: int
    old_labels: Ints

    def change(self, name: str, metric: Metric, tolerance: float, alpha: float) -> MetricChange:
        """The question is settled by a fall within `tolerance`, or by one at p <= `alpha`."""
        before, after = (estimate(metric, self.gold, side, self.classes) for side in (self.old, self.new))
        p_worse, most_lost = self._test(metric, 1)
        # Copies are no evidence, but a fall that the file shows with them is still a fall.
        most_lost, rows_needed = max(most_lost, before.mean - after.mean), None
        for factor in _MORE_ROWS if most_lost > tolerance and p_worse > alpha else ():
            p_then, lost_then = self._test(metric, factor)
            if p_then <= alpha or max(lost_then, before.mean - after.mean) <= tolerance:
                rows_needed = int(float(f"{len(np.unique(self.sources)) * factor:.2g}"))
                break
        return MetricChange(name, before, after, p_worse, most_lost, rows_needed)

    def _test(self, metric: Metric, factor: float) -> tuple[float, float]:
        """The p-value of a fall and its upper bound, were there `factor` times as many rows like these."""
        distinct = np.unique([self.gold, self.old, self.new, self.sources], axis=1)
        (gold, old, new), sizes = np.unique(distinct[:3], axis=1, return_counts=True)
        rng, shape = np.random.default_rng(0), (_DRAWS, len(sizes))

        def counts(answers: Ints, weights: Any, labels: Ints = gold) -> Counts:
            return Counts.of(labels, answers, self.classes, weights)

        # A permutation test: each row's two answers change places by the toss of a coin.
        rows = np.round(sizes * factor).astype(np.intp)[None]
        swapped = rng.binomial(rows * (old != new), 0.5, shape)
        by_chance = metric(counts(old, rows - swapped) + counts(new, swapped)) - metric(
            counts(new, rows - swapped) + counts(old, swapped)
        )
        fall = metric(counts(old, rows)) - metric(counts(new, rows))
        p_worse = float(np.mean(by_chance >= fall - 1e-12))

        evidence = sizes[None] * factor * len(np.unique(self.sources)) / sizes.sum()
        labels, mistakes = _possible_mistakes(self.old_labels, self.classes)

        def falls(weights: Any, extra: Any) -> Any:
            with_right, with_mistake = (counts(answers, extra, labels) for answers in (labels, mistakes))
            return metric(counts(old, weights) + with_right) - metric(counts(new, weights) + with_mistake)

        each = np.eye(len(labels))
        worst = each[falls(evidence, each).argmax()]
        drawn = falls(rng.gamma(evidence, size=shape), rng.exponential(size=(_DRAWS, 1)) * worst)
        return p_worse, float(np.quantile(drawn, CONFIDENCE))
