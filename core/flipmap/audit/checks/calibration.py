"""Whether the model is right as often as its probabilities say."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import AuditInput, Positions
from flipmap.audit.checks.whole_model import explained_already
from flipmap.audit.finding import Chart, Finding, Severity, bar
from flipmap.audit.row_checks import RowCheck, sampled, telling_rows, too_few_labels
from flipmap.stats.estimates import proportion
from flipmap.wording import percent

_FEWEST_ROWS = 50
_SURE = 0.9
_ALPHA = 0.005
_MOST_FITTED = 5000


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
        rows = audit.labelled
        sure = rows[audit.confidence[rows] >= _SURE]
        # Too much doubt on some rows can hide, in the mean, too little on the others.
        for part in (rows, sure):
            if len(part) and (finding := _finding(audit, part)):
                yield finding
                return

    def errors(self, audit: AuditInput, subject: str) -> Any:
        """Too sure: a wrong answer at 90% or more. Too unsure: the doubt that is left on a right one."""
        if subject == "overconfident":
            return audit.mistaken & (audit.confidence >= _SURE)
        return ~audit.mistaken * (1 - audit.confidence)


def _finding(audit: AuditInput, rows: Positions) -> Finding | None:
    from scipy.stats import binomtest

    claimed = min(float(audit.confidence[rows].mean(dtype=np.float64)), 1.0)
    failed = rows[audit.mistaken[rows]]
    errors = proportion(len(failed), len(rows))
    gap = errors.mean - (1 - claimed)
    if (
        not (severity := _severity(gap, 1 - claimed))
        or binomtest(len(failed), len(rows), 1 - claimed).pvalue > _ALPHA
    ):
        return None
    share = len(rows) / len(audit.labelled)
    which = f"{len(rows):,} rows" if share == 1 else f"its {len(rows):,} surest rows"
    title = (
        f"The model is too {'sure' if gap > 0 else 'unsure'}: on {which} it claims "
        f"{percent(claimed)} on average, "
        f"{'but is right on only' if gap > 0 else 'but is right on'} {percent(1 - errors.mean)}."
    )
    if gap > 0:
        risk, shown = "A high probability does not make an answer safe to accept unread.", failed
    else:
        risk = "A threshold on the probability would reject many right answers."
        right = np.setdiff1d(rows, failed)
        doubted = right[np.argsort(audit.confidence[right])]
        shown = doubted[: max(len(doubted) // 4, 1)]
    return Finding(
        check="calibration",
        subject="overconfident" if gap > 0 else "underconfident",
        severity=severity,
        title=title,
        advice=f"{risk} {_remedy(audit)}",
        tested=len(rows),
        failed=len(failed),
        harm=abs(gap) * share / 4,  # It changes no answer, so it ranks below faults that do.
        rows=audit.row_numbers(failed),
        cases=telling_rows(audit, shown),
        chart=_reliability(audit),
    )


def _severity(gap: float, promised_errors: float) -> Severity | None:
    """Too much doubt wastes work, and too little lets mistakes through, so that counts for more."""
    if gap >= 0.2:
        return "high"
    if gap >= 0.07 or gap >= max(0.03, 2 * promised_errors) or gap <= -0.2:
        return "medium"
    return "low" if gap >= 0.03 or gap <= -0.07 else None


def _remedy(audit: AuditInput) -> str:
    """The temperature that fits these rows best (Guo et al. 2017)."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    rows = sampled(audit.labelled, _MOST_FITTED, audit.seed)
    if not audit.mistaken[rows].any():
        return "It makes no mistake here, so calibrate it on harder rows that it was not trained on."
    logits = np.log(audit.probabilities[rows].astype(np.float64).clip(1e-40))

    def loss(log_temperature: float) -> float:
        scaled = log_softmax(logits / np.exp(log_temperature), axis=1)
        return -float(scaled[np.arange(len(rows)), audit.gold[rows]].mean())

    temperature = np.exp(minimize_scalar(loss, bounds=(-5, 5), method="bounded").x)
    return (
        f"Divide the logits by {float(f'{temperature:.2g}'):g}, the temperature that fits these rows best, "
        "before you set a threshold. That changes no answer."
    )


def _reliability(audit: AuditInput) -> Chart:
    rows = audit.labelled
    table = pd.DataFrame({"claimed": audit.confidence[rows], "right": ~audit.mistaken[rows]})
    bins = np.ceil(table["claimed"].rank(pct=True) * np.clip(len(rows) // 50, 3, 10))
    points = []
    for _, part in table.groupby(bins):
        claimed, right = float(part["claimed"].mean()), proportion(part["right"].sum(), len(part))
        name = f"{part['claimed'].min():.3f} to {part['claimed'].max():.3f}"
        points.append(
            bar(name, part["right"].sum(), len(part), not right.low <= claimed <= right.high, claimed)
        )
    return Chart("reliability", "Rows right, by the model's probability", tuple(points))
