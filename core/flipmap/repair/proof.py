"""Before and after, on rows and changes that took no part in a repair."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.audit.comparison import gated
from flipmap.audit.finding import Finding
from flipmap.audit.gate import Gate
from flipmap.audit.result import Audit
from flipmap.repair.problem import without_cues
from flipmap.stats.metrics import title
from flipmap.stats.paired import Outcome, Paired

ACCURACY = "accuracy"
# On a small test, any retraining loses or gains a row or two.
_CHANCE_ROWS = 2.5


@dataclass(frozen=True)
class Line:
    """Accuracy, or a finding's share of failed tests. With no new model, only `before` is known.

    `low` to `high` is the 95% interval of `after`, and `change_low` to `change_high` that of the change.
    """

    finding: str
    check: str
    subject: str
    before: float
    after: float = math.nan
    low: float = math.nan
    high: float = math.nan
    outcome: Outcome | None = None
    tested: int = 0
    change: float = math.nan
    change_low: float = math.nan
    change_high: float = math.nan


@dataclass(frozen=True)
class Proof:
    """`lines` starts with accuracy. `audit` is the new model's, and None with `gate` where there is none."""

    lines: Sequence[Line]
    audit: Audit | None = None
    gate: Gate | None = None
    is_kept: bool = False
    notes: Sequence[str] = ()


def measure(findings: Mapping[Finding, Check], old: AuditInput, new: AuditInput | None) -> list[Line]:
    """The tests use the names, sentences and typos that no training row has."""

    def line(finding: str, check: str, subject: str, tests: Paired, outcome: Outcome) -> Line:
        known = Line(finding, check, subject, before=tests.rate_before.mean, tested=len(tests))
        if new is None:
            return known
        after, change = tests.rate_after, tests.rise
        return replace(
            known,
            after=after.mean,
            low=after.low,
            high=after.high,
            outcome=outcome,
            change=change.mean,
            change_low=change.low,
            change_high=change.high,
        )

    wrong = _mistakes(old, new or old)
    right = Paired(before=1 - wrong.before, after=1 - wrong.after, sources=wrong.sources)
    lines = [
        line(ACCURACY, ACCURACY, "all rows", right, "better" if wrong.outcome == "fixed" else wrong.outcome)
    ]
    for finding, check in findings.items():
        tests = check.using("test").compare(finding.subject, old, new or old)
        lines.append(line(finding.id, finding.check, finding.subject, tests, tests.outcome))
    return lines


def prove(
    findings: Mapping[Finding, Check],
    checks: Sequence[Check],
    old: AuditInput,
    new: AuditInput,
    *,
    doubt: str,
    tolerated: float,
) -> Proof:
    """The new model takes the gate of `audit --baseline`, with all the `checks`.

    It is kept unless it fails, or its metric is lower by more than is `tolerated` and by more than two rows.
    """
    audit = gated(checks, old, new)
    comparison = audit.comparison
    assert comparison is not None
    listed = {finding for finding, change in comparison.changes.items() if change.change != "fixed"}
    lines = [
        replace(line, outcome="better") if line.outcome == "fixed" and line.finding in listed else line
        for line in measure(findings, old, new)
    ]
    losses = [
        f"Its {title(metric.name)} is {metric.fall * 100:.1f} points lower on the test rows."
        for metric in comparison.metrics
        if metric.fall
        > max(
            tolerated if metric is comparison.metrics[0] else new.policy.tolerance,
            _CHANCE_ROWS / len(new.dataset),
        )
    ]
    gate = replace(comparison.gate, doubts=(*losses, *comparison.gate.doubts, *filter(None, [doubt])))
    notes = []
    if losses and (stripped := without_cues(old, findings)).examples != old.examples:
        wrong = _mistakes(*(replace(stripped, predictions=s.predict(stripped.examples)) for s in (old, new)))
        notes.append(
            "The test rows hold the shortcut too, which flatters the old model. With it taken out of them, "
            f"accuracy goes from {1 - wrong.rate_before.mean:.1%} to {1 - wrong.rate_after.mean:.1%}. "
            "If new rows will not hold it, test on such rows."
        )
    audit = replace(audit, comparison=replace(comparison, gate=gate))
    return Proof(lines, audit, gate, is_kept=not (gate.faults or losses), notes=notes)


def _mistakes(old: AuditInput, new: AuditInput) -> Paired:
    before, after = (side.mistaken.astype(float) for side in (old, new))
    rows = np.intersect1d(old.labelled, new.labelled)
    return Paired(before=before[rows], after=after[rows], sources=new.sources[rows])
