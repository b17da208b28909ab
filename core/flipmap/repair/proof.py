"""Before and after, on rows and changes that took no part in a repair."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.audit.comparison import compare
from flipmap.audit.finding import Finding
from flipmap.audit.gate import Gate
from flipmap.repair.problem import mistakes, without_cues
from flipmap.repair.selection import TOLERATED_LOSS
from flipmap.stats.paired import Outcome, Paired

ACCURACY = "accuracy"
# On a small test, any retraining loses or gains a row or two.
_CHANCE_ROWS = 2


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
    """`lines` starts with accuracy. `gate` is None where no model was trained."""

    lines: Sequence[Line]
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

    wrong = mistakes(old, new or old)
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
    is_slow: bool,
) -> Proof:
    """The new model takes the gate of `audit --baseline`, with all the `checks`.

    A model that `is_slow` takes no edits but those of the checks that it mends, and the user's own tests.
    It is kept if it passes. Where the gate cannot tell, it is kept unless it looks less accurate.
    """
    mended = {finding.check for finding in findings}
    skipped = [c.name for c in checks if is_slow and c.edits and not c.must_hold and c.name not in mended]
    comparison = compare([check for check in checks if check.name not in skipped], old, new)
    listed = {finding for finding, change in comparison.changes.items() if change.change != "fixed"}
    lines = [
        replace(line, outcome="better") if line.outcome == "fixed" and line.finding in listed else line
        for line in measure(findings, old, new)
    ]
    gate = replace(comparison.gate, doubts=(*comparison.gate.doubts, *filter(None, [doubt])))
    loss = -lines[0].change
    # With a metric of the user's, accuracy may be traded for it.
    lead = comparison.metrics[0] if new.policy.metric else None
    is_loss = loss > TOLERATED_LOSS and round(loss * lines[0].tested) > _CHANCE_ROWS
    looks_worse = (lead.fall > TOLERATED_LOSS if lead else is_loss) or any(
        metric.fall > new.policy.tolerance for metric in comparison.metrics
    )
    notes = [f"To save time, the gate left out {', '.join(skipped)}. Run them before you ship."] * bool(
        skipped
    )
    if loss > 0 and (stripped := without_cues(old, findings)) is not old:
        wrong = mistakes(stripped, without_cues(new, findings))
        notes.append(
            "The test rows hold the shortcut too, which flatters the old model. With it taken out of them, "
            f"accuracy goes from {1 - wrong.rate_before.mean:.1%} to {1 - wrong.rate_after.mean:.1%}. "
            "If new rows will not hold it, test on such rows."
        )
    return Proof(lines, gate, is_kept=gate.passed or not (gate.faults or looks_worse), notes=notes)
