"""Metrics of a classifier's answers, with their intervals, and the change in one between two models.

Labels are positions from 0. A row that is handed off is no error: it counts in `coverage` alone.
A gold label one past the last marks a row that fits no class, and should be handed off.

Bounds come from the Bayesian bootstrap with one more row, the worst that could have been missed
(Gaffke 2005). For a share this is the Clopper-Pearson bound, so a few rows that show no harm are no proof.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flipmap.records import HANDED_OFF
from flipmap.stats.estimates import Estimate

Ints = NDArray[np.intp]
Values = NDArray[np.float64]

TAIL = 0.025  # Beyond each end of a 95% interval.
_DRAWS = 2000
_CHEAP_WORK = 200_000  # With few classes, more draws cost next to nothing and sharpen a p-value.
_MORE_ROWS = (1.5, 2, 3, 5, 10, 30, 100)


@dataclass(frozen=True, eq=False)
class Counts:
    """Rows by label, each of shape (labels, samples). All but `rows` count answered rows only."""

    right: Values
    labelled: Values
    answered: Values
    rows: Values
    unknown: Values
    """The rows that fit no class, of shape (samples,). Of the others, only `answered` counts them."""

    @classmethod
    def of(cls, gold: Ints, answers: Ints, classes: int, weights: Any = None) -> "Counts":
        """`weights` has shape (rows, samples). Without it there is one sample, of every row once."""
        from scipy.sparse import csr_array

        is_answered = answers != HANDED_OFF
        counted = np.array([gold == answers, is_answered, is_answered, np.ones_like(is_answered)])
        field, row = np.nonzero(counted)
        place = field * (classes + 1) + np.where(field == 2, answers[row], gold[row])
        tally = csr_array((np.ones(len(row)), (place, row)), (4 * (classes + 1), len(gold)))
        totals = (tally @ (np.ones((len(gold), 1)) if weights is None else weights)).reshape(
            4, classes + 1, -1
        )
        right, labelled, answered, rows = totals[:, :-1]
        return cls(right=right, labelled=labelled, answered=answered, rows=rows, unknown=totals[3, -1])

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: counts + getattr(other, name) for name, counts in vars(self).items()})


Metric = Callable[[Counts], Values]
"""A value from 0 to 1 for each sample. Higher is better."""


def _ratio(top: Any, bottom: Any) -> Any:
    return top / np.where(bottom > 0, bottom, 1)


def accuracy(counts: Counts) -> Any:
    return _ratio(counts.right.sum(axis=0), counts.answered.sum(axis=0))


def coverage(counts: Counts) -> Any:
    """Of the rows that fit a class."""
    return _ratio(counts.labelled.sum(axis=0), counts.rows.sum(axis=0))


def unknown_caught(counts: Counts) -> Any:
    return 1 - _ratio((counts.answered - counts.labelled).sum(axis=0), counts.unknown)


def f1(counts: Counts) -> Any:
    return _ratio(2 * counts.right, counts.labelled + counts.answered)


def _mean_f1(counts: Counts, counted: Any) -> Any:
    return _ratio(f1(counts).sum(axis=0), counted.sum(axis=0))


def macro_f1(counts: Counts) -> Any:
    """Over the labels that are gold or answered somewhere, as in scikit-learn."""
    return _mean_f1(counts, counts.labelled + counts.answered > 0)


def macro_f1_of_gold_labels(counts: Counts) -> Any:
    """For comparing two models, which must be averaged over the same labels."""
    return _mean_f1(counts, counts.rows > 0)


OVERALL: dict[str, Metric] = {
    "accuracy": accuracy,
    "macro_f1": macro_f1,
    "coverage": coverage,
    "unknown_caught": unknown_caught,
}
OF_A_LABEL: dict[str, Metric] = {
    "f1": f1,
    "precision": lambda counts: _ratio(counts.right, counts.answered),
    "recall": lambda counts: _ratio(counts.right, counts.labelled),
    "average_precision": f1,  # It needs scores: see ranking.py. Where only answers count, F1 stands in.
}


def named(name: str, labels: Sequence[str]) -> Metric:
    """Such as `accuracy` or `f1:spam`."""
    kind, _, label = name.partition(":")
    return (lambda counts: OF_A_LABEL[kind](counts)[labels.index(label)]) if label else OVERALL[kind]


def title(name: str) -> str:
    """A metric's name, as it stands in a sentence."""
    kind, _, label = name.partition(":")
    said = (
        "share of unknown rows handed off"
        if kind == "unknown_caught"
        else kind.replace("_", " ").replace("f1", "F1")
    )
    return f'{said} of "{label}"' if label else said


def costs(metric: Metric, observed: Counts, gold: Ints, answers: Ints) -> Values:
    """For each answer, how much the metric would rise if one more such answer were right instead."""
    cells, cell_of = np.unique([gold, answers], axis=1, return_inverse=True)
    classes, each = len(observed.right), np.eye(cells.shape[1])
    right, given = (Counts.of(cells[0], said, classes, each) for said in (cells[0], cells[1]))
    return np.asarray((metric(observed + right) - metric(observed + given)).clip(0)[cell_of.ravel()])


def estimate(metric: Metric, gold: Ints, answers: Ints, classes: int) -> Estimate:
    """The metric with its 95% interval."""
    if not len(gold):
        return Estimate()
    cells, sizes = np.unique([gold, answers], axis=1, return_counts=True)
    rng, labels, sizes = np.random.default_rng(0), np.unique(gold), sizes[:, None]
    observed = Counts.of(cells[0], cells[1], classes, sizes)
    drawn = Counts.of(cells[0], cells[1], classes, rng.gamma(sizes, size=(len(sizes), _DRAWS)))
    value = float(metric(observed)[0])
    bias = metric(drawn).mean() - value  # Resamples of rare labels score low.

    def end(extra_gold: Ints, extra_answers: Ints, worst: Callable[[Any], Any], quantile: float) -> float:
        each = Counts.of(extra_gold, extra_answers, classes, np.eye(len(extra_gold)))
        at = [worst(metric(observed + each))]
        extra = Counts.of(extra_gold[at], extra_answers[at], classes, rng.exponential(size=(1, _DRAWS)))
        return float(np.clip(np.quantile(metric(drawn + extra), quantile) - bias, 0, 1))

    labels, right, wrong = _possible_rows(labels, classes)
    low = end(labels, wrong, np.argmin, TAIL)
    high = end(labels, right, np.argmax, 1 - TAIL)
    return Estimate(value, len(gold), min(low, value), max(high, value))


def _possible_rows(labels: Ints, classes: int) -> tuple[Ints, Ints, Ints]:
    """Two rows of each gold label, with their right answers, and as mistakes another label and a hand-off."""
    known = labels[labels < classes]
    wrong = np.resize(np.roll(known, 1), len(labels)) if len(known) > 1 else (labels + 1) % classes
    right = np.where(labels < classes, labels, HANDED_OFF)
    return np.tile(labels, 2), np.tile(right, 2), np.r_[wrong, np.full(len(labels), HANDED_OFF)]


@dataclass(frozen=True)
class MetricChange:
    """A metric of two models on the same rows. `most_lost` is the end of the fall's 95% interval.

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
        (gold, old, new), cell_sizes = np.unique(distinct[:3], axis=1, return_counts=True)
        rng, sizes, differ = np.random.default_rng(0), cell_sizes[:, None] * factor, old != new

        def counts(labels: Ints, answers: Ints, weights: Any) -> Counts:
            return Counts.of(labels, answers, self.classes, weights)

        # A permutation test: where the two answers differ, they change places by the toss of a coin.
        rows = np.round(sizes).astype(np.intp)
        before, after = counts(gold, old, rows), counts(gold, new, rows)
        tosses = max(_DRAWS, _CHEAP_WORK // (differ.sum() + 4 * self.classes))
        swapped = rng.binomial(rows[differ], 0.5, (differ.sum(), tosses))
        both = np.tile(gold[differ], 2), np.r_[new[differ], old[differ]]
        to_new, to_old = counts(*both, np.r_[swapped, -swapped]), counts(*both, np.r_[-swapped, swapped])
        by_chance = metric(before + to_new) - metric(after + to_old)
        p_worse = float(np.mean(by_chance >= metric(before) - metric(after) - 1e-12))

        # The bound. Its extra row is the one whose loss would lower the metric most.
        labels, right, mistakes = _possible_rows(
            np.union1d(self.old_labels, gold[gold == self.classes]), self.classes
        )
        each = np.eye(len(labels))
        falls = metric(before + counts(labels, right, each)) - metric(after + counts(labels, mistakes, each))
        worst = falls.argmax()
        evidence = sizes * len(np.unique(self.sources)) / distinct.shape[1]
        weights = rng.gamma(np.r_[evidence, [[1]]], size=(len(sizes) + 1, _DRAWS))
        gold, old, new = np.r_[gold, labels[worst]], np.r_[old, right[worst]], np.r_[new, mistakes[worst]]
        drawn = metric(counts(gold, old, weights)) - metric(counts(gold, new, weights))
        return p_worse, float(np.quantile(drawn, 1 - TAIL))
