"""An audit's result: the model's scores, what each check found, and the verdict."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pandas as pd

from flipmap.audit.checks import USUAL
from flipmap.audit.finding import Finding, merged
from flipmap.audit.gate import FailOn, Gate
from flipmap.catalog.policy import TOLERANCE
from flipmap.catalog.scorecard import Scorecard
from flipmap.stats.estimates import Estimate
from flipmap.stats.metrics import MetricChange
from flipmap.wording import counted, percent

Trend = Literal["new", "worse", "same", "better", "fixed", "untested"]

FEWEST_TEXTS = 50
"""With fewer different texts than this, a check that finds nothing has shown nothing."""

_NO_BOUND = Gate(doubts=("This comparison has no bound on the loss. Run the audit again.",))
_COLUMNS = {
    **{name: name for name in ("id", "check", "severity", "subject", "title", "tested", "failed", "rate")},
    "rate_low": "low",
    "rate_high": "high",
    "advice": "advice",
}


@dataclass(frozen=True)
class CheckResult:
    """`why_not` says why a check did not run. A `broken` one met an error, and is tried again next time."""

    name: str
    asks: str
    why_not: str | None = None
    findings: tuple[Finding, ...] = ()
    broken: bool = False
    notes: tuple[str, ...] = ()
    is_about_data: bool = False


@dataclass(frozen=True)
class FindingChange:
    """A finding beside the baseline model. `baseline_rate` is None where that cannot be tested alike."""

    baseline_rate: float | None
    change: Trend


@dataclass(frozen=True)
class Move:
    """How the answers of one class or group differ from the baseline's. `by` is `class` or a column."""

    by: str
    value: str
    broken: int = 0
    fixed: int = 0
    changed: int = 0


@dataclass(frozen=True)
class Comparison:
    """`regressions` are worse than the baseline. `fixed` are its findings that are gone."""

    baseline: str
    changes: Mapping[str, FindingChange]
    regressions: tuple[Finding, ...]
    fixed: tuple[Finding, ...]
    metrics: tuple[MetricChange, ...] = ()
    gate: Gate = _NO_BOUND
    moves: tuple[Move, ...] = ()
    tolerance: float = TOLERANCE


@dataclass(frozen=True)
class Audit:
    """What is wrong with a model on some data. It grows as its checks finish.

    Without labels, `accuracy` and `macro_f1` have an `n` of 0. `commonest_share` is the accuracy of always
    giving the commonest label. `pending` is the work that is still to come.
    """

    id: str
    data: str
    model: str
    rows: int
    accuracy: Estimate
    macro_f1: Estimate
    commonest_share: float
    checks: tuple[CheckResult, ...] = ()
    pending: tuple[str, ...] = ()
    comparison: Comparison | None = None
    model_calls: int = 0
    dismissals: Mapping[str, str] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    """The checks that were asked for by name."""
    different_texts: int | None = None
    """None where their number is no limit, as for tests that a person wrote."""
    truncated: int = 0
    trained_on: int = 0
    """The rows that the model or its baseline is known to have been trained on."""
    scores_training_rows: bool = True
    """Whether the scores count those rows, for want of others."""
    scorecard: Scorecard = field(default_factory=Scorecard)
    decision: Mapping[str, Any] = field(default_factory=dict)
    """The settings of the policy that it was judged by."""
    call: Mapping[str, Any] = field(default_factory=dict)
    """The keywords that run it again."""
    stale: str | None = None
    """Why it is out of date."""

    @property
    def finished(self) -> bool:
        return not self.pending

    @property
    def notes(self) -> list[str]:
        return [note for result in self.checks for note in result.notes]

    @property
    def not_asked(self) -> list[str]:
        """The usual checks that were left out."""
        return sorted(USUAL.difference(self.pending, (result.name for result in self.checks)))

    @property
    def baseline(self) -> str | None:
        return self.comparison.baseline if self.comparison else None

    @property
    def changes(self) -> Mapping[str, FindingChange]:
        if not self.comparison:
            return {}
        own = self.comparison.changes
        return {**own, **{found.id: own[found.members[0].id] for found in self.findings if found.members}}

    @property
    def regressions(self) -> tuple[Finding, ...]:
        return self.comparison.regressions if self.comparison else ()

    @property
    def fixed(self) -> tuple[Finding, ...]:
        return self.comparison.fixed if self.comparison else ()

    @functools.cached_property
    def _ranked(self) -> list[Finding]:
        own = [finding for result in self.checks for finding in result.findings]
        by_id = {finding.id: finding for finding in (*self.regressions, *own)}
        return sorted(by_id.values(), key=lambda finding: finding.rank)

    @property
    def findings(self) -> list[Finding]:
        """One for each cause, the worst first. A regression leads, stands alone, and cannot be dismissed."""
        worse = {finding.id for finding in self.regressions}
        shown = merged(
            replace(found, cause="") if found.id in worse else found
            for found in self._ranked
            if found.id in worse or found.ids.isdisjoint(self.dismissals)
        )
        return sorted(shown, key=lambda finding: finding.id not in worse)

    @property
    def dismissed(self) -> list[tuple[Finding, str]]:
        """Each with the user's reason."""
        worse = {finding.id for finding in self.regressions}
        hidden = merged(
            replace(found, cause="") if found.id in self.dismissals else replace(found, key=found.cause)
            for found in self._ranked
            if found.id not in worse and not found.ids.isdisjoint(self.dismissals)
        )
        return [(found, self.dismissals[found.id]) for found in hidden]

    @property
    def passed(self) -> list[CheckResult]:
        found = {finding.check for finding in self._ranked}
        return [result for result in self.checks if not result.why_not and result.name not in found]

    @property
    def skipped(self) -> list[CheckResult]:
        return [result for result in self.checks if result.why_not]

    def failing(self, fail_on: FailOn) -> Sequence[Finding]:
        if fail_on == "regression":
            return self.regressions
        return [finding for finding in self.findings if finding.severity in ("high", fail_on)]

    def gate(self, fail_on: FailOn = "regression") -> Gate:
        """Whether it may ship: with no regression from the baseline, or with no finding this severe."""
        doubts = ["The audit is unfinished."] * (not self.finished)
        doubts += [
            f"The check {result.name} could not run. {result.why_not}"
            for result in self.skipped
            if result.broken or result.name in self.required
        ]
        failing = self.failing(fail_on)
        kind = "serious fault" if fail_on == "high" else "fault"
        faults = (f"It has {counted(len(failing), kind)}: {named(failing)}.",) * bool(failing)
        if fail_on != "regression":
            bound = f"No finding is {fail_on} or worse, on {counted(self.rows, 'row')}."
            bound += " Accuracy is unknown." * (not self.accuracy.n)
            gate = Gate(
                faults=(*faults, *self.scorecard.missed_floors), doubts=self._too_little(), bounds=(bound,)
            )
        elif self.comparison:
            gate = replace(self.comparison.gate, faults=self.comparison.gate.faults or faults)
        else:
            gate = Gate(doubts=("There is no baseline to compare with.",))
        not_run = sorted([*self.not_asked, *(result.name for result in self.skipped)])
        untested = (f"Checks that did not run: {', '.join(not_run)}.",) * bool(not_run)
        return replace(gate, doubts=(*gate.doubts, *doubts), untested=(*gate.untested, *untested))

    def _too_little(self) -> tuple[str, ...]:
        # Checks that are named for a log with no labels are there to watch the log.
        is_watch = self.required and not self.accuracy.n
        if self.finished and not is_watch and all(each.why_not or each.is_about_data for each in self.checks):
            return ("No check of the model ran, so nothing is known of its faults.",)
        if self.different_texts is not None and self.different_texts < FEWEST_TEXTS:
            texts = counted(self.different_texts, "different text")
            return (f"The data has {texts}: too few to rule out a fault. About {FEWEST_TEXTS} would do.",)
        if self.trained_on and self.scores_training_rows and "floors" in self.decision:
            return ("Rows that the model was trained on cannot show that it reaches a floor. Use new rows.",)
        return ()

    @property
    def verdict(self) -> str:
        """Whether the model may ship, and why."""
        return " ".join([f"{self.headline}.", *self.reasons])

    @property
    def _own_gate(self) -> Gate:
        return self.gate("regression" if self.comparison else "high")

    @property
    def headline(self) -> str:
        """The verdict in a few words. Only a comparison can call a model safe to ship."""
        if self.stale:
            return "Out of date"
        if self.comparison or not self._own_gate.passed:
            return self._own_gate.verdict
        return "No serious fault" if self.accuracy.n else "Accuracy is unknown"

    @property
    def reasons(self) -> list[str]:
        """Sentences: what decided the verdict, and then what a reader must not overlook."""
        gate = self._own_gate
        if self.stale:
            return [self.stale, f"Until then, its verdict was: {replace(self, stale=None).headline}."]
        said = list(gate.faults or gate.doubts or (gate.bounds if self.comparison else ()))
        high, medium = self.failing("high"), self.failing("medium")
        if self.comparison and high and not gate.faults:
            said.append(f"It still has {counted(len(high), 'serious fault')}: {named(high)}.")
        elif medium and not gate.faults and not high:
            said.append(
                f"{counted(len(medium), 'finding is', 'findings are')} worth fixing: {named(medium)}."
            )
        if not self.comparison:
            said.append(self._accuracy_sentence())
        if dismissed := [finding.severity for finding, _ in self.dismissed]:
            count = counted(len(dismissed), "finding was", "findings were")
            said.append(f"{count} dismissed ({dismissed.count('high')} serious).")
        if self.skipped:
            said.append(f"{counted(len(self.skipped), 'check')} could not run.")
        if self.not_asked:
            said.append("Not all checks were asked for.")
        if self.truncated:
            share = percent(self.truncated / self.rows)
            said.append(f"It reads only the start of {share} of the rows, which are longer than its limit.")
        return said

    def table(self) -> pd.DataFrame:
        """A row for each finding. With a baseline, its findings that are gone come last."""
        listed = [*self.findings, *self.fixed]
        lines = [[getattr(finding, name) for name in _COLUMNS.values()] for finding in listed]
        table = pd.DataFrame(lines, columns=list(_COLUMNS))
        if self.comparison:
            changes = [self.changes[finding.id] for finding in listed]
            table["baseline_rate"] = pd.Series([change.baseline_rate for change in changes], dtype=float)
            table["change"] = pd.Series([change.change for change in changes], dtype="str")
        return table

    def _accuracy_sentence(self) -> str:
        if not self.accuracy.n:
            return "No row has both a label and an answer, so the model's accuracy is unknown."
        said = f"The model is right on {self.accuracy.mean:.0%} of {counted(self.accuracy.n, 'labelled row')}"
        if "coverage" in self.scorecard.scores:
            said += " that it answers"
        if self.trained_on and self.scores_training_rows:
            return f"{said}, but was trained on {self.trained_on:,} of the rows, which flatters it."
        if self.commonest_share == 1:
            return f"{said}, which all have the same label."
        # A model that is judged by a rare class, or answers it early, gives up accuracy on purpose.
        is_by_accuracy = next(iter(self.scorecard.scores), "accuracy") == "accuracy"
        if self.accuracy.low <= self.commonest_share and is_by_accuracy and "threshold" not in self.decision:
            how = "worse" if self.accuracy.high < self.commonest_share else "not clearly better"
            return f"{said}: {how} than always giving the commonest label ({self.commonest_share:.0%})."
        return f"{said}."


def named(findings: Sequence[Finding], most: int = 3) -> str:
    """Such as `identity (Iraq, Latisha), typos (typo)`."""
    subjects: dict[str, list[str]] = {}
    for finding in findings:
        subjects.setdefault(finding.check, []).append(finding.subject)
    return ", ".join(
        f"{check} ({', '.join(own[:most])}{' and more' * (len(own) > most)})"
        for check, own in subjects.items()
    )
