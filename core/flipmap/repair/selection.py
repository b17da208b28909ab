"""Keeping only the new rows that help on the validation part, and as few of them as will do."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.finding import Finding
from flipmap.audit.trials import Test, run_tests
from flipmap.repair.problem import Problem, mistakes, without_cues
from flipmap.stats.paired import Paired
from flipmap.training.retraining import Base
from flipmap.training.rows import Row, rows_in

Rounds = Mapping[Finding, Sequence[Sequence[Row]]]
Choice = tuple[dict[Finding, list[Row]], dict[Finding, str]]
"""The rows that are kept, and the reason for each finding that keeps none."""

TOLERATED_LOSS = 0.015
# Lenient, since the validation part is small and the proof comes afterwards.
_HELPS_ALPHA, _HURTS_ALPHA = 0.2, 0.1
_LEAST_GAIN = 0.1
_ENOUGH_LEFT = 0.05


@dataclass(eq=False)
class Selection:
    """`edits` writes a finding's new rows from any rows."""

    problem: Problem
    base: Base
    originals: Sequence[Row]
    edits: Callable[[Finding, Sequence[Row]], Sequence[Row]]

    def choose(self, rounds: Rounds) -> Choice:
        return self._by_fine_tuning(rounds) if self.base.is_fine_tuned else self._by_refitting(rounds)

    def _by_refitting(self, offered: Rounds) -> Choice:
        """For a model that is quick to train: one finding at a time, each on top of those that were kept."""
        kept: dict[Finding, list[Row]] = {}
        reasons = {}
        start = best = self._trial()
        for finding, rounds in offered.items():
            present, earlier, left = best, list(kept.values()), 1.0
            for count in sorted({min(2**n, len(rounds)) for n in range(len(rounds).bit_length() + 1)}):
                rows = list(chain(*rounds[:count]))
                model = self._trial(*earlier, rows)
                tests = self._tests(finding, present, model)
                if why := _objection(tests, mistakes(start, model)):
                    reasons[finding] = why
                elif tests.rate_after.mean < left * (1 - _LEAST_GAIN):
                    kept[finding], best, left = rows, model, tests.rate_after.mean
                if left <= _ENOUGH_LEFT * tests.rate_before.mean:
                    break
        return kept, {finding: why for finding, why in reasons.items() if finding not in kept}

    def _by_fine_tuning(self, offered: Rounds) -> Choice:
        """For a model that is slow to train: all findings at once. A check's stand or fall together."""
        rows = {finding: list(chain(*rounds)) for finding, rounds in offered.items()}
        model = self._trial(*rows.values())
        reasons: dict[Finding, str] = {}
        for check in {finding.check for finding in rows}:
            own = [finding for finding in rows if finding.check == check]
            tests = [self._tests(finding, self._start, model) for finding in own]
            pooled = Paired(
                before=np.concatenate([each.before for each in tests]),
                after=np.concatenate([each.after for each in tests]),
                sources=np.concatenate([each.sources * len(tests) + n for n, each in enumerate(tests)]),
            )
            if why := _objection(pooled, mistakes(self._start, model)):
                reasons |= dict.fromkeys(own, why)
        return {finding: each for finding, each in rows.items() if finding not in reasons}, reasons

    @functools.cached_property
    def _start(self) -> AuditInput:
        return without_cues(self.problem.validation, self.problem.findings)

    def _trial(self, *added: Sequence[Row]) -> AuditInput:
        return self.problem.tried(self.base, [*self.originals, *distinct(*added)], self._start)

    def _tests(self, finding: Finding, old: AuditInput, new: AuditInput) -> Paired:
        check = self.problem.findings[finding]
        if not check.reverses_labels:
            return check.using("test").compare(finding.subject, old, new)
        # The check tries single clauses. What its rows teach shows on whole texts that are turned round.
        turned = self.edits(finding, rows_in(old.dataset.frame, old.columns))
        tests = [Test(row.example, label=row.label) for row in turned]
        before, after = (np.array([t.failed for t in run_tests(side, tests)], float) for side in (old, new))
        return Paired(before=before, after=after, sources=np.arange(len(tests)))


def distinct(*parts: Sequence[Row]) -> list[Row]:
    """A row that two findings or two rounds wrote is trained on once."""
    first: dict[object, Row] = {}
    for row in chain(*parts):
        first.setdefault((row.example, row.label, row.source), row)
    return list(first.values())


def _objection(tests: Paired, wrong: Paired) -> str:
    before, after = tests.rate_before.mean, tests.rate_after.mean
    if wrong.rise.mean > TOLERATED_LOSS and wrong.p_worse <= _HURTS_ALPHA:
        return f"Its rows cost {wrong.rise.mean * 100:.1f} points of accuracy on the validation part."
    if not before > 0:
        return "No test of it failed on the validation part, once the rows for worse findings were in."
    if tests.p_better > _HELPS_ALPHA or after > before * (1 - _LEAST_GAIN):
        how = "helped too little to tell from chance" if after < before else "did not help"
        return (
            f"Its rows {how} on the validation part: {before:.0%} of {len(tests):,} tests "
            f"failed without them, and {after:.0%} with them."
        )
    return ""
