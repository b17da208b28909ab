"""What the checks of unedited rows share: each row is a test, which fails where the model is wrong."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from flipmap.audit.audit_input import UNLABELLED, AuditInput, Mask, Positions
from flipmap.audit.check import Check
from flipmap.audit.finding import Case
from flipmap.errors import OPTION, worded
from flipmap.records import HANDED_OFF
from flipmap.stats.paired import Paired

Result = TypeVar("Result")

CASES = 8
_READ_AT_A_GLANCE = 200


class RowCheck(Check):
    """It names its tests by their rows' positions, since slices of a large file hold too many to list."""

    edits = False

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return ()

    def rows(self, audit: AuditInput, subject: str) -> Positions:
        return audit.labelled

    def errors(self, audit: AuditInput, subject: str) -> Any:
        """How far each row of the data fails, from 0 to 1."""
        return audit.mistaken

    def compare(self, subject: str, old: AuditInput, new: AuditInput) -> Paired:
        rows = self.rows(new, subject)
        before, after = (self.errors(side, subject)[rows].astype(float) for side in (old, new))
        if new.policy.named_label:  # A mistake then weighs what it costs in that metric.
            old_costs, new_costs = old.costs, old.cost_of(new.predicted)
            most = max(old_costs.max(), new_costs.max()) or 1
            before, after = before * old_costs[rows] / most, after * new_costs[rows] / most
        # A hand-off is neither right nor wrong, and a row that only one model has learnt is no fair test.
        before[(old.predicted[rows] == HANDED_OFF) | (old.trained_on[rows] != new.trained_on[rows])] = np.nan
        return Paired(before, after, new.sources[rows])

    def evidence(
        self, audit: AuditInput, subject: str, among: Mask | None = None
    ) -> tuple[tuple[int, ...], tuple[Case, ...]]:
        rows = self.rows(audit, subject)
        failed = rows[audit.mistaken[rows] if among is None else among]
        return audit.row_numbers(failed), telling_rows(audit, failed)


def once_per_audit(work: Callable[[AuditInput], Result]) -> Callable[[AuditInput], Result]:
    """Remember the result on the audit's input, so that it lives no longer than that does."""

    def remembered(audit: AuditInput) -> Result:
        if work not in audit.remembered:
            audit.remembered[work] = work(audit)
        result: Result = audit.remembered[work]
        return result

    return remembered


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


@once_per_audit
def _words(audit: AuditInput) -> list[set[str]]:
    return [words_of(example.joined) for example in audit.examples]


def holding(audit: AuditInput, words: set[str]) -> Mask:
    """The rows that hold any of these lower-case words."""
    return np.array([not words.isdisjoint(said) for said in _words(audit)])


def too_few_labels(audit: AuditInput, least: int) -> str | None:
    """Why a check that needs `least` labelled rows cannot run."""
    if not audit.has_labels:
        return worded(f"It needs gold labels. Name their column with {OPTION.label}.")
    count = len(audit.labelled)
    return f"It needs {least} labelled rows, and the data has {count}." if count < least else None


def sampled(positions: Positions, most: int, seed: int) -> Positions:
    """At most `most` of them, drawn at random and kept in order."""
    return np.sort(np.random.default_rng(seed).permutation(positions)[:most])


def case_of(audit: AuditInput, position: int, note: str = "") -> Case:
    """A row, whose right answer is its gold label."""
    gold = None if audit.gold[position] == UNLABELLED else audit.labels[audit.gold[position]]
    return Case(
        row=int(audit.dataset.frame.index[position]),
        example=audit.examples[position],
        label=gold,
        prediction=audit.name(audit.predicted[position]),
        probability=float(audit.confidence[position]),
        expected=gold,
        note=note,
    )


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
        return len(audit.examples[position].joined) // _READ_AT_A_GLANCE, -audit.confidence[position]

    distinct = {audit.examples[position]: position for position in positions}
    return sorted(distinct.values(), key=order)[:CASES]


def telling_rows(audit: AuditInput, positions: Iterable[int]) -> tuple[Case, ...]:
    return tuple(case_of(audit, position) for position in telling(audit, positions))
