"""Keeping only the rows that help on a validation part, and as few of them as will do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from flipmap.audit.check import AuditInput
from flipmap.audit.failures import Failures
from flipmap.audit.finding import Finding
from flipmap.generate.metrics.summary import originals
from flipmap.repair.proof import failures, mistakes
from flipmap.repair.rows import ROUNDS, Sources, rows_for

Trial = Callable[[pd.DataFrame], AuditInput]
"""Trains with these added rows, and gives the new model on the validation part."""

# Lenient, since the validation part is small and the proof comes afterwards.
_HELPS_ALPHA, _HURTS_ALPHA = 0.2, 0.1
_LEAST_GAIN = 0.1
_TOLERATED_LOSS = 0.015
_ENOUGH_LEFT = 0.05


@dataclass(frozen=True)
class Choice:
    """The rounds of rows that were kept for a finding. With none, `why_not` says why."""

    rounds: int
    why_not: str = ""


def by_refitting(added: Mapping[Finding, pd.DataFrame], trial: Trial) -> dict[Finding, Choice]:
    """For a model that is quick to train: one finding at a time, each on top of those that were kept."""
    kept, choices = [next(iter(added.values()))[:0]], {}
    start = present = trial(kept[0])
    for finding, rows in added.items():
        best, best_rows, best_model, left = None, rows[:0], present, 1.0
        for rounds in sorted({min(2**n, rows["round"].nunique()) for n in range(ROUNDS.bit_length())}):
            some = rows[rows["round"] < rounds]
            model = trial(pd.concat([*kept, some]))
            tests = _tests(finding, present, model)
            choice = Choice(0, why) if (why := _objection(tests, mistakes(start, model))) else Choice(rounds)
            if choice.rounds and tests.after.mean() < left * (1 - _LEAST_GAIN):
                best, best_rows, best_model, left = choice, some, model, tests.after.mean()
            best = best or choice
            if best.rounds and left <= _ENOUGH_LEFT * tests.before.mean():
                break
        choices[finding], present = best or Choice(0, "No row could be made for it."), best_model
        kept.append(best_rows)
    return choices


def by_fine_tuning(
    added: Mapping[Finding, pd.DataFrame], trial: Trial, start: AuditInput
) -> dict[Finding, Choice]:
    """For a model that is slow to train: all findings at once. Those of one check stand or fall together."""
    model = trial(pd.concat(added.values()))
    lost, choices = mistakes(start, model), dict[Finding, Choice]()
    for check in dict.fromkeys(finding.check for finding in added):
        own = [finding for finding in added if finding.check == check]
        tests = [_tests(finding, start, model) for finding in own]
        pooled = Failures(
            *(
                pd.concat(side, ignore_index=True)
                for side in zip(*((t.before, t.after) for t in tests), strict=True)
            )
        )
        why = _objection(pooled, lost)
        choices |= dict.fromkeys(own, Choice(0, why) if why else Choice(ROUNDS))
    return choices


def _tests(finding: Finding, before: AuditInput, after: AuditInput) -> Failures:
    if finding.check != "opposites":
        return failures(finding, before, after)
    # The check tries single clauses. What these rows teach shows on whole texts that are turned round.
    rows = before.dataset.frame.assign(label_source="dataset", source_row=None)
    turned = rows_for(finding, Sources(rows, before.classifier, rows))
    wrong = (
        pd.Series(
            [side.classifier.labels[i] for i in side.predict(originals(turned)).argmax(axis=1)], dtype=object
        )
        != turned["label"]
        for side in (before, after)
    )
    return Failures.of(*wrong)


def _objection(tests: Failures, wrong: Failures) -> str:
    if wrong.rise.mean > _TOLERATED_LOSS and wrong.p_worse <= _HURTS_ALPHA:
        return f"Its rows cost {wrong.rise.mean * 100:.1f} points of accuracy on the validation part."
    if not tests.before.any():
        return "No test of it failed on the validation part, once the rows for worse findings were in."
    if tests.p_better > _HELPS_ALPHA or tests.after.mean() > tests.before.mean() * (1 - _LEAST_GAIN):
        is_lower = tests.after.mean() < tests.before.mean()
        how = "helped too little to tell from chance" if is_lower else "did not help"
        return (
            f"Its rows {how} on the validation part: {tests.before.mean():.0%} of {len(tests):,} tests "
            f"failed without them, and {tests.after.mean():.0%} with them."
        )
    return ""
