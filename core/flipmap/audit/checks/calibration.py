"""Whether the model is right as often as its probabilities say."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import AuditInput, Mask, Positions
from flipmap.audit.checks.advice import THRESHOLD
from flipmap.audit.checks.whole_model import explained_already
from flipmap.audit.finding import Chart, Finding, Severity, bar
from flipmap.audit.row_checks import RowCheck, once_per_audit, telling_rows, too_few_labels
from flipmap.models.classifier import Floats
from flipmap.wording import percent

_FEWEST_ROWS = 50
_SURE = 0.9
_ALPHA = 0.005


@once_per_audit
def _top(audit: AuditInput) -> tuple[Floats, Mask]:
    """Each row's highest probability, and whether that label is wrong. A threshold changes neither."""
    return audit.probabilities.max(axis=1), audit.probabilities.argmax(axis=1) != audit.gold


class Calibration(RowCheck):
    name = "calibration"
    asks = "Can the probabilities be believed?"

    def why_not(self, audit: AuditInput) -> str | None:
        if not audit.has_probabilities:
            return "It needs probabilities, and the model gives bare labels."
        if audit.classifier.from_margins:
            return "It needs probabilities, and the model gives scores that only rank the labels."
        if reason := too_few_labels(audit, _FEWEST_ROWS):
            return reason
        if not np.ptp(audit.gold[audit.labelled]):
            return "Every row has the same label, and even true probabilities do not hold within one label."
        return explained_already(audit)

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        rows, (confidence, _) = audit.labelled, _top(audit)
        # Too much doubt on some rows can hide, in the mean, too little on the others.
        if finding := _finding(audit, rows) or _finding(audit, rows[confidence[rows] >= _SURE]):
            yield finding

    def errors(self, audit: AuditInput, subject: str) -> Any:
        """Too sure: a wrong answer at 90% or more. Too unsure: the doubt that is left on a right one."""
        confidence, wrong = _top(audit)
        return wrong & (confidence >= _SURE) if subject == "overconfident" else ~wrong * (1 - confidence)


def _finding(audit: AuditInput, rows: Positions) -> Finding | None:
    from scipy.stats import binomtest

    if not len(rows):
        return None
    confidence, wrong = _top(audit)
    promised, failed = max(1 - float(confidence[rows].mean(dtype=np.float64)), 0), rows[wrong[rows]]
    gap = len(failed) / len(rows) - promised
    severity = _severity(gap, promised, is_relied_on=bool(audit.policy.min_confidence))
    if not severity or binomtest(len(failed), len(rows), promised).pvalue > _ALPHA:
        return None
    which = f"{len(rows):,} rows" if len(rows) == len(audit.labelled) else f"its {len(rows):,} surest rows"
    doubted = rows[~wrong[rows] & (confidence[rows] <= np.quantile(confidence[rows], 0.5))]
    return Finding(
        check="calibration",
        subject="overconfident" if gap > 0 else "underconfident",
        severity=severity,
        title=f"The model is too {'sure' if gap > 0 else 'unsure'}: it is wrong on "
        f"{percent(len(failed) / len(rows))} of {which}, where it promises {percent(promised)}.",
        advice="Do not read a probability as the chance that an answer is right. "
        f"`{THRESHOLD} --min-precision 0.95` finds the `--min-confidence` at which 95% of the answers are.",
        tested=len(rows),
        failed=len(failed),
        harm=0.0,  # It changes no answer.
        rows=audit.row_numbers(failed),
        cases=telling_rows(audit, failed if gap > 0 else doubted),
        chart=_reliability(audit),
    )


def _severity(gap: float, promised_errors: float, is_relied_on: bool) -> Severity | None:
    """Too much doubt wastes work, and too little lets mistakes through, so that counts for more."""
    if gap >= 0.2 and is_relied_on:
        return "high"
    if gap >= 0.07 or gap >= max(0.03, 2 * promised_errors) or gap <= -0.2:
        return "medium"
    return "low" if gap >= 0.03 or (gap <= -0.07 and is_relied_on) else None


def _reliability(audit: AuditInput) -> Chart:
    confidence, wrong = _top(audit)
    table = pd.DataFrame({"claimed": confidence, "right": ~wrong}).iloc[audit.labelled]
    bins = np.ceil(table["claimed"].rank(pct=True) * np.clip(len(table) // 50, 3, 10))
    points = []
    for _, part in table.groupby(bins):
        claimed = part["claimed"]
        point = bar(f"{claimed.min():.3f} to {claimed.max():.3f}", part["right"].sum(), len(part))
        x = float(claimed.mean())
        points.append(replace(point, x=x, at_fault=not point.low <= x <= point.high))
    return Chart("reliability", "Rows right, by the model's probability", tuple(points))
