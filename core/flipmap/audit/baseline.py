"""Comparing a model with an earlier one, by paired tests on the same rows and the same edits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from flipmap.audit import scores
from flipmap.audit.check import AuditInput, Check, Illustrated, Repeatable
from flipmap.audit.checks.row_evidence import bar, case_of, errors_in, labelled, percent, telling
from flipmap.audit.checks.whole_model import confusion_matrix
from flipmap.audit.failures import Failures
from flipmap.audit.finding import Case, Chart, Finding
from flipmap.audit.result import Change, CheckResult, Comparison, Trend
from flipmap.audit.running import run_check
from flipmap.stats.estimates import proportion
from flipmap.stats.paired import beyond_chance

Subject = tuple[str, str]
"""A check's name, and one of its subjects."""

_ACCURACY: Subject = ("accuracy", "all rows")
# Together, the chance that a model which is no worse fails the gate. Accuracy is one test, and the rest many.
_ACCURACY_ALPHA, _OTHERS_ALPHA = 0.01, 0.02
# Two seeds of one recipe truly differ by a little, which enough tests would show.
_LEAST_RISE = 0.05
_MOST_FOR_A_CHECK = 3


def compare(
    checks: Mapping[str, Check], results: Sequence[CheckResult], new: AuditInput, old: AuditInput
) -> Comparison:
    """`results` are those of the `new` model. The `old` one is audited here."""
    old_results = [run_check(name, check, old) for name, check in checks.items()]
    now, then = (
        {(f.check, f.subject): f for result in side for f in result.findings}
        for side in (results, old_results)
    )
    tests = {_ACCURACY: Failures.of(errors_in(old, labelled(old)), errors_in(new, labelled(new)))}
    ran = {result.name for result in (*results, *old_results) if not result.why_not}
    for name, check in checks.items():
        if name in ran and isinstance(check, Repeatable):
            found = [subject for of, subject in (*now, *then) if of == name]
            for subject in dict.fromkeys([*found, *check.subjects(new)]):
                tests[name, subject] = Failures.of(check.failures(old, subject), check.failures(new, subject))
    tests = {subject: paired for subject, paired in tests.items() if len(paired)}
    worse = _regressions(tests, set(now))
    regressions = {
        subject: now.get(subject) or _finding(subject, checks.get(subject[0]), tests[subject], new)
        for subject in worse
    }
    changes = {
        finding.id: _change(finding, then.get(subject), tests.get(subject), subject in worse)
        for subject, finding in (now | regressions).items()
    }
    checked = {result.name for result in results if not result.why_not}
    fixed = [
        _as_now(finding, tests.get(subject))
        for subject, finding in then.items()
        if subject not in now
        and subject[0] in checked
        and (subject not in tests or _is_better(tests[subject]))
    ]
    changes |= {finding.id: Change(then[finding.check, finding.subject].rate, "fixed") for finding in fixed}
    accuracy = scores.accuracy(confusion_matrix(old))
    return Comparison(
        old.classifier.name, accuracy, len(tests), changes, tuple(regressions.values()), tuple(fixed)
    )


def _regressions(tests: Mapping[Subject, Failures], found: set[Subject]) -> list[Subject]:
    """The surest first. Subjects that fail on much the same tests have one cause, and count once."""
    p_values = {subject: paired.p_worse for subject, paired in tests.items()}
    kept = [_ACCURACY] if p_values.pop(_ACCURACY, 1) <= _ACCURACY_ALPHA else []
    overall = tests[_ACCURACY].rise.mean if kept else 0
    for subject in sorted(
        beyond_chance(p_values, _OTHERS_ALPHA), key=lambda s: (s not in found, p_values[s], s)
    ):
        # A fall in accuracy shows in every class and slice. Only one that falls far more adds anything.
        least = max(_LEAST_RISE, 1.5 * overall * _is_of_rows(subject))
        peers = [other for other in kept if other[0] == subject[0]]
        broken = tests[subject].broken
        repeats = subject not in found and any(
            broken.isin(tests[peer].broken).mean() > 0.7 for peer in peers if _is_of_rows(subject)
        )
        if tests[subject].rise.mean >= least and len(peers) < _MOST_FOR_A_CHECK and not repeats:
            kept.append(subject)
    return kept


def _is_of_rows(subject: Subject) -> bool:
    """Whether its tests are unedited rows, which fail where the model is wrong."""
    return subject == _ACCURACY or subject[0] in ("confusion", "slice")


def _is_better(paired: Failures) -> bool:
    return paired.p_better <= 0.05


def _change(finding: Finding, earlier: Finding | None, paired: Failures | None, is_worse: bool) -> Change:
    rate = earlier.rate if earlier else None
    # The paired tests give the baseline's rate only if they measure what the finding does.
    if paired is not None and rate is None and finding.low <= paired.after.mean() <= finding.high:
        rate = float(paired.before.mean())
    trend: Trend = "same"
    if is_worse or (paired is None and (earlier is None or finding.low > earlier.high)):
        trend = "new" if earlier is None else "worse"
    elif _is_better(paired) if paired is not None else earlier and finding.high < earlier.low:
        trend = "better"
    return Change(rate, trend)


def _as_now(finding: Finding, paired: Failures | None) -> Finding:
    """A finding of the baseline that is gone, with the new model's figures where it took the same tests."""
    title = f"No longer found. With the baseline: {finding.title}"
    gone = replace(finding, title=title, advice="", rows=(), cases=(), chart=None)
    failed, tested = (0, finding.tested) if paired is None else (round(paired.after.sum()), len(paired))
    rate = proportion(failed, tested)
    return replace(gone, tested=tested, failed=failed, low=rate.low, high=rate.high)


def _finding(subject: Subject, tester: Check | None, paired: Failures, new: AuditInput) -> Finding:
    """A regression that the new model's own audit does not report."""
    check, name = subject
    failed, before = round(paired.after.sum()), round(paired.before.sum())
    rate = proportion(failed, len(paired))
    if _is_of_rows(subject):
        which = {"accuracy": "rows", "confusion": f'"{name}" rows'}.get(check, f"rows with {name}")
        title = f"The model is wrong on {percent(rate.mean)} of the {len(paired):,} {which}"
    else:
        title = f'The model fails {percent(rate.mean)} of {len(paired):,} {check} tests of "{name}"'
    index = new.dataset.frame.index
    positions = index.get_indexer(paired.broken)
    positions = positions[positions >= 0]
    bars = bar("Baseline", before, len(paired)), bar("This model", failed, len(paired), at_fault=True)
    return Finding(
        *(check, name, "high" if paired.rise.low >= 0.1 else "medium"),
        f"{title}, against {percent(before / len(paired))} for the baseline.",
        "Read the cases that the baseline passed, and look for what changed in the data or the training.",
        tested=len(paired),
        failed=failed,
        low=rate.low,
        high=rate.high,
        harm=paired.rise.mean * (len(paired) / len(index) if _is_of_rows(subject) else 1),
        rows=tuple(index[positions].tolist()),
        cases=_cases(subject, tester, paired.broken, new),
        chart=Chart("bars", "Rows wrong" if _is_of_rows(subject) else "Tests failed", bars),
    )


def _cases(subject: Subject, check: Check | None, broken: pd.Index, new: AuditInput) -> tuple[Case, ...]:
    if isinstance(check, Illustrated):
        return check.cases(new, subject[1], broken)
    positions = new.dataset.frame.index.get_indexer(broken if _is_of_rows(subject) else broken[:0])
    return tuple(case_of(new, position, "The baseline is right.") for position in telling(new, positions))
