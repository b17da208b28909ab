"""What the checks of unedited rows share: which rows count, and cases and bars made from them."""

import functools
import weakref
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.audit.check import AuditInput
from flipmap.audit.finding import Case, Point
from flipmap.errors import OPTION, worded
from flipmap.stats.estimates import proportion

Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]
Result = TypeVar("Result")

CASES = 8
_READ_AT_A_GLANCE = 200


def once_per_audit(work: Callable[[AuditInput], Result]) -> Callable[[AuditInput], Result]:
    """Remember the result for as long as the audit's input lives."""
    results: weakref.WeakKeyDictionary[AuditInput, Result] = weakref.WeakKeyDictionary()

    @functools.wraps(work)
    def remembered(audit: AuditInput) -> Result:
        if audit not in results:
            results[audit] = work(audit)
        return results[audit]

    return remembered


def labelled(audit: AuditInput) -> Positions:
    return np.flatnonzero(audit.gold >= 0)


def mistaken(audit: AuditInput) -> Mask:
    return np.asarray((audit.gold >= 0) & (audit.gold != audit.predicted))


def too_few_labels(audit: AuditInput, least: int) -> str | None:
    """Why a check that needs `least` labelled rows cannot run."""
    count = len(labelled(audit))
    if not count:
        return worded(f"It needs gold labels. Name their column with {OPTION.label}.")
    return f"It needs {least} labelled rows, and the data has {count}." if count < least else None


def errors_in(audit: AuditInput, positions: Positions) -> pd.Series:
    """1 for each of these rows that the model gets wrong and 0 for the others, by row number."""
    return pd.Series(mistaken(audit)[positions], audit.dataset.frame.index[positions], float)


def sampled(positions: Positions, most: int, seed: int) -> Positions:
    """At most `most` of them, drawn at random and kept in order."""
    return np.sort(np.random.default_rng(seed).permutation(positions)[:most])


def row_numbers(audit: AuditInput, positions: Positions) -> tuple[int, ...]:
    return tuple(audit.dataset.frame.index[positions].tolist())


def case_of(audit: AuditInput, position: int, note: str = "") -> Case:
    """A row, whose right answer is its gold label."""
    labels, answer = audit.classifier.labels, audit.predicted[position]
    gold = labels[audit.gold[position]] if audit.gold[position] >= 0 else None
    row, probability = int(audit.dataset.frame.index[position]), float(audit.probabilities[position, answer])
    return Case(row, audit.examples[position], gold, labels[answer], probability, expected=gold, note=note)


def side_by_side(audit: AuditInput, position: int, other: int, note: str) -> Case:
    second = case_of(audit, other)
    return replace(
        case_of(audit, position, note),
        other=second.example,
        other_prediction=second.prediction,
        other_probability=second.probability,
        other_row=second.row,
        expected=second.label,
    )


def telling(audit: AuditInput, positions: Iterable[int]) -> list[int]:
    """The rows to show: short ones first, and of those the ones that the model is surest of."""

    def order(position: int) -> tuple[int, float]:
        return len(audit.examples[position].joined) // _READ_AT_A_GLANCE, -audit.probabilities[position].max()

    distinct = {audit.examples[position]: position for position in positions}
    return sorted(distinct.values(), key=order)[:CASES]


def bar(name: str, hits: int, count: int, at_fault: bool = False, x: float | None = None) -> Point:
    rate = proportion(hits, count)
    return Point(name, rate.mean, rate.low, rate.high, rate.n, at_fault, x)


def percent(share: float) -> str:
    """Whole percents, except where they would round to none or to all."""
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"
