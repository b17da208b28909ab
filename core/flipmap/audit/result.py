"""An audit's result: the model's accuracy, what each check found, and the verdict."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from flipmap.audit.checks import CHECKS
from flipmap.audit.finding import Finding
from flipmap.stats.estimates import Estimate
from flipmap.wording import counted

Trend = Literal["new", "worse", "same", "better", "fixed"]
_COLUMNS = "id check severity subject title tested failed rate rate_low rate_high advice"


@dataclass(frozen=True)
class CheckResult:
    """`why_not` says why a check did not run. A `broken` one met an error, and is tried again next time."""

    name: str
    asks: str
    why_not: str | None = None
    findings: tuple[Finding, ...] = ()
    broken: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Change:
    """A finding beside the baseline model. `baseline_rate` is None where that cannot be tested alike."""

    baseline_rate: float | None
    change: Trend


@dataclass(frozen=True)
class Comparison:
    """`regressions` are worse than the baseline beyond chance. `fixed` are its findings that are gone."""

    baseline: str
    accuracy: Estimate
    tests: int
    changes: Mapping[str, Change]
    regressions: tuple[Finding, ...]
    fixed: tuple[Finding, ...]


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

    @property
    def finished(self) -> bool:
        return not self.pending

    @property
    def notes(self) -> list[str]:
        return [note for result in self.checks for note in result.notes]

    @property
    def is_whole(self) -> bool:
        """Whether every check was asked for."""
        return set(CHECKS) <= {*self.pending, *(result.name for result in self.checks)}

    @property
    def baseline(self) -> str | None:
        return self.comparison.baseline if self.comparison else None

    @property
    def changes(self) -> Mapping[str, Change]:
        return self.comparison.changes if self.comparison else {}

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
        """The worst first. A dismissed one is left out, unless it has got worse than the baseline."""
        worse = {finding.id for finding in self.regressions}
        return [found for found in self._ranked if found.id in worse or found.id not in self.dismissals]

    @property
    def dismissed(self) -> list[tuple[Finding, str]]:
        """Each with the user's reason."""
        shown = {finding.id for finding in self.findings}
        return [(found, self.dismissals[found.id]) for found in self._ranked if found.id not in shown]

    @property
    def passed(self) -> list[CheckResult]:
        found = {finding.check for finding in self._ranked}
        return [result for result in self.checks if not result.why_not and result.name not in found]

    @property
    def skipped(self) -> list[CheckResult]:
        return [result for result in self.checks if result.why_not]

    @property
    def verdict(self) -> str:
        """Two sentences: how accurate the model is, and whether anything stands in the way of shipping it."""
        return f"{self._accuracy_sentence()} {self._faults_sentence()}"

    def table(self) -> pd.DataFrame:
        """A row for each finding. With a baseline, its findings that are gone come last."""
        listed = [*self.findings, *self.fixed]
        lines = [
            (
                f.id,
                f.check,
                f.severity,
                f.subject,
                f.title,
                f.tested,
                f.failed,
                f.rate,
                f.low,
                f.high,
                f.advice,
            )
            for f in listed
        ]
        table = pd.DataFrame(lines, columns=_COLUMNS.split())
        if self.comparison:
            changes = [self.changes[finding.id] for finding in listed]
            table["baseline_rate"] = pd.Series([change.baseline_rate for change in changes], dtype=float)
            table["change"] = pd.Series([change.change for change in changes], dtype="str")
        return table

    def _accuracy_sentence(self) -> str:
        if math.isnan(self.accuracy.mean):
            return "The data has no labels, so the model's accuracy is unknown."
        said = f"The model is right on {self.accuracy.mean:.0%} of {counted(self.accuracy.n, 'labelled row')}"
        if self.comparison:
            return f"{said}, and the baseline on {self.comparison.accuracy.mean:.0%}."
        if self.commonest_share == 1:
            return f"{said}, which all have the same label."
        if self.accuracy.low <= self.commonest_share:
            how = "worse" if self.accuracy.high < self.commonest_share else "not clearly better"
            return f"{said}: {how} than always giving the commonest label ({self.commonest_share:.0%})."
        return f"{said}."

    def _faults_sentence(self) -> str:
        high, medium = ([f for f in self.findings if f.severity == level] for level in ("high", "medium"))
        unchecked = f"; {counted(len(self.skipped), 'check')} could not run"
        chosen = "" if self.is_whole else "; not all checks were asked for"
        end = f"{unchecked if self.skipped else ''}{chosen}."
        if not self.finished:
            return f"The audit is unfinished, with {counted(len(self.findings), 'finding')} so far."
        if self.regressions:
            return f"It is not safe to ship: it is worse than the baseline in {_named(self.regressions)}{end}"
        start = "Nothing is worse than the baseline beyond chance, and it" if self.comparison else "It"
        if high:
            faults = counted(len(high), "serious fault")
            return f"{start} has {faults} to fix or accept before shipping: {_named(high)}{end}"
        if medium:
            return f"{start} shows no serious fault, but {len(medium)} worth fixing: {_named(medium)}{end}"
        if len(self.skipped) == len(self.checks):
            return "No check could run, so nothing is known of its faults."
        return f"{start} shows no fault of note on these {counted(self.rows, 'row')}{end}"


def _named(findings: Sequence[Finding], most: int = 3) -> str:
    """Such as `identity (Iraq, Latisha), typos (typo)`."""
    subjects: dict[str, list[str]] = {}
    for finding in findings:
        subjects.setdefault(finding.check, []).append(finding.subject)
    return ", ".join(
        f"{check} ({', '.join(own[:most])}{' and more' * (len(own) > most)})"
        for check, own in subjects.items()
    )
