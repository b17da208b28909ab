"""An audit's result: the model's scores, what each check found, and the verdict."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pandas as pd

from flipmap.audit.checks import USUAL
from flipmap.audit.finding import Finding, merged
from flipmap.audit.gate import FailOn, Gate
from flipmap.catalog.scorecard import Scorecard
from flipmap.stats.estimates import Estimate
from flipmap.stats.metrics import MetricChange, title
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
class Comparison:
    """`regressions` are worse than the baseline. `fixed` are its findings that are gone."""

    baseline: str
    accuracy: Estimate
    changes: Mapping[str, FindingChange]
    regressions: tuple[Finding, ...]
    fixed: tuple[Finding, ...]
    metrics: tuple[MetricChange, ...] = ()
    gate: Gate = _NO_BOUND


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
    handed_off: int = 0
    truncated: int = 0
    trained_on: int = 0
    """The rows that the model is known to have been trained on."""
    scorecard: Scorecard = field(default_factory=Scorecard)
    decision: Mapping[str, Any] = field(default_factory=dict)
    """The settings of the policy that it was judged by."""

    @property
    def finished(self) -> bool:
        return not self.pending

    @property
    def notes(self) -> list[str]:
        return [note for result in self.checks for note in result.notes]

    @property
    def is_whole(self) -> bool:
        """Whether every check was asked for."""
        return {*self.pending, *(result.name for result in self.checks)} >= USUAL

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
        """One for each cause, the worst first. A regression stands alone, and cannot be dismissed."""
        worse = {finding.id for finding in self.regressions}
        return merged(
            replace(found, cause="") if found.id in worse else found
            for found in self._ranked
            if found.id in worse or found.ids.isdisjoint(self.dismissals)
        )

    @property
    def regressions_first(self) -> list[Finding]:
        return sorted(self.findings, key=lambda finding: finding.id not in {f.id for f in self.regressions})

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
        faults = (f"It has {counted(len(failing), 'fault')}: {named(failing)}.",) * bool(failing)
        if fail_on != "regression":
            bound = f"No finding is {fail_on} or worse, on {counted(self.rows, 'row')}."
            gate = Gate(
                faults=(*faults, *self.scorecard.missed_floors), doubts=self._too_little(), bounds=(bound,)
            )
        elif self.comparison:
            gate = replace(self.comparison.gate, faults=self.comparison.gate.faults or faults)
        else:
            gate = Gate(doubts=("There is no baseline to compare with.",))
        not_run = sorted(
            {*USUAL, *(r.name for r in self.checks)} - {r.name for r in self.checks if not r.why_not}
        )
        untested = (f"Checks that did not run: {', '.join(not_run)}.",) * bool(not_run)
        return replace(gate, doubts=(*gate.doubts, *doubts), untested=(*gate.untested, *untested))

    def _too_little(self) -> tuple[str, ...]:
        if all(result.why_not or result.is_about_data for result in self.checks):
            return ("No check of the model ran, so nothing is known of its faults.",)
        if self.different_texts is not None and self.different_texts < FEWEST_TEXTS:
            texts = counted(self.different_texts, "different text")
            return (f"The data has {texts}: too few to rule out a fault. About {FEWEST_TEXTS} would do.",)
        return ()

    @property
    def verdict(self) -> str:
        """How accurate the model is and what stands in its way. With a baseline, the gate's verdict first."""
        floors = () if self.comparison else self.scorecard.missed_floors
        faults = "" if self.regressions else " ".join([*floors, self._faults_sentence()])
        return (
            f"{self.gate()} {faults}".strip() if self.comparison else f"{self._accuracy_sentence()} {faults}"
        )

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
        name, lead = next(iter(self.scorecard.scores.items()), ("accuracy", self.accuracy))
        said = f"The model is right on {self.accuracy.mean:.0%} of {counted(self.accuracy.n, 'labelled row')}"
        if name != "accuracy":
            said = (
                f"The model's {title(name)} is {lead.mean:.0%}, on {counted(self.accuracy.n, 'labelled row')}"
            )
        if self.handed_off:
            said += f" that it answers, and hands off {self.handed_off:,}"
        if self.trained_on:
            return f"{said}, but was trained on {self.trained_on:,} of the rows, which flatters it."
        if self.commonest_share == 1:
            return f"{said}, which all have the same label."
        # A model that is judged by a rare class, or answers it early, gives up accuracy on purpose.
        if (
            self.accuracy.low <= self.commonest_share
            and name == "accuracy"
            and "threshold" not in self.decision
        ):
            how = "worse" if self.accuracy.high < self.commonest_share else "not clearly better"
            return f"{said}: {how} than always giving the commonest label ({self.commonest_share:.0%})."
        return f"{said}."

    def _faults_sentence(self) -> str:
        high, medium = ([f for f in self.findings if f.severity == level] for level in ("high", "medium"))
        end = f"; {counted(len(self.skipped), 'check')} could not run" * bool(self.skipped)
        end += "." if self.is_whole else "; not all checks were asked for."
        if self.truncated:
            share = percent(self.truncated / self.rows)
            end += f" It reads only the start of {share} of the rows, which are longer than its limit."
        if not self.finished:
            return f"The audit is unfinished, with {counted(len(self.findings), 'finding')} so far."
        if high:
            return f"It has {counted(len(high), 'serious fault')} to fix or accept: {named(high)}{end}"
        if medium:
            return f"It shows no serious fault, but {len(medium)} worth fixing: {named(medium)}{end}"
        if too_little := self._too_little():
            return f"{too_little[0].removesuffix('.')}{end}"
        return f"It shows no fault of note on these {counted(self.rows, 'row')}{end}"


def named(findings: Sequence[Finding], most: int = 3) -> str:
    """Such as `identity (Iraq, Latisha), typos (typo)`."""
    subjects: dict[str, list[str]] = {}
    for finding in findings:
        subjects.setdefault(finding.check, []).append(finding.subject)
    return ", ".join(
        f"{check} ({', '.join(own[:most])}{' and more' * (len(own) > most)})"
        for check, own in subjects.items()
    )
