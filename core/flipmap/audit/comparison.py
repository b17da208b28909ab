"""The one comparison of two models on the same tests. It serves the gate, suites and a repair's proof."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import HIGH_FAILURE_RATE, Check
from flipmap.audit.checks.confusion import Confusion
from flipmap.audit.finding import Chart, Finding, bar
from flipmap.audit.gate import TOLERANCE, Gate
from flipmap.audit.result import Change, CheckResult, Comparison, Trend, named
from flipmap.audit.row_checks import RowCheck, telling_rows
from flipmap.audit.row_comparison import AGREEMENT, METRIC_ALPHA, RowComparison
from flipmap.audit.running import run_check
from flipmap.data.classes import listing
from flipmap.stats.estimates import share
from flipmap.stats.metrics import MetricChange
from flipmap.stats.paired import Paired, worse_beyond_chance
from flipmap.wording import counted, percent

Subject = tuple[str, str]
"""A check's name, and one of its subjects."""

# The chance of a false alarm that classes and slices share, and the same again for all other tests.
_FAMILY_ALPHA = 0.015
# For one comparison that needs no correction: a user's own test, or a finding that has ruled out chance.
_SINGLE_ALPHA = 0.05
# Two seeds of one recipe truly differ by a little, which enough tests would show.
_LEAST_RISE = 0.05
# A fall in accuracy shows in every class and slice. Only one that falls this much more is named beside it.
_BEYOND_OVERALL = 1.5
_SAME_CAUSE = 0.7
_MOST_FOR_A_CHECK = 3
_HIGH_RISE = 0.1


def aligned(old: AuditInput, new: AuditInput) -> tuple[AuditInput, AuditInput]:
    """Both with the labels of either, and with texts that carry the columns that either reads."""
    labels = tuple(dict.fromkeys([*new.labels, *old.labels]))
    columns = tuple(dict.fromkeys([*new.classifier.columns, *old.classifier.columns]))
    return old.sharing(labels, columns), new.sharing(labels, columns)


def compare(
    checks: Sequence[Check],
    old: AuditInput,
    new: AuditInput,
    *,
    results: Sequence[CheckResult] | None = None,
    metrics: Sequence[MetricChange] | None = None,
    tolerance: float = TOLERANCE,
) -> Comparison:
    """Audits both models, unless the new one's `results` are given. `metrics` default to the rows'."""
    old, new = aligned(old, new)
    rows = RowComparison(old, new, tolerance)
    results = [run_check(check, new) for check in checks] if results is None else results
    shared = [check for check in checks if old.classifier.answers_new_texts or not check.edits]
    old_results = [run_check(check, old) for check in shared]
    now, then = (
        {(f.check, f.subject): f for r in side for f in r.findings} for side in (results, old_results)
    )

    ran = {result.name for result in (*results, *old_results) if not result.why_not}
    usable = [check for check in shared if new.classifier.answers_new_texts or not check.edits]
    # A class can be lost whichever checks were asked for.
    testers = {check.name: check for check in (Confusion(), *(c for c in usable if c.name in ran))}
    tests = {
        (name, subject): paired
        for name, check in testers.items()
        if not check.is_about_data
        for subject in dict.fromkeys([*(s for of, s in (*now, *then) if of == name), *check.subjects(new)])
        if len(paired := check.compare(subject, old, new))
    }

    metrics = rows.metrics() if metrics is None else metrics
    fallen = [metric for metric in metrics if metric.p_worse <= METRIC_ALPHA and metric.name != AGREEMENT]
    lost, maybe_lost = rows.lost_classes()
    newly_high = [
        subject
        for subject, finding in now.items()
        if finding.severity == "high"
        and subject not in then
        and subject[0] in testers
        and not testers[subject[0]].is_about_data
        and _baseline_is_free_of(tests.get(subject))
    ]
    worse = [
        *((Confusion.name, label) for label in lost),
        *(
            subject
            for subject, paired in tests.items()
            if testers[subject[0]].must_hold and _is_broken(paired)
        ),
        *newly_high,
    ]
    overall = max((metric.before.mean - metric.after.mean for metric in fallen), default=0)
    regressions = {
        subject: now.get(subject) or _regression(testers[subject[0]], subject[1], tests[subject], new)
        for subject in _with_significant(worse, tests, testers, overall, set(now))
        if subject in now or subject in tests
    }
    changes = {
        finding.id: _change(finding, then.get(subject), tests.get(subject), subject in regressions)
        for subject, finding in (now | regressions).items()
    }
    of_metrics = [_metric_regression(metric, rows) for metric in fallen]
    changes |= {f.id: Change(1 - m.before.mean, "worse") for f, m in zip(of_metrics, fallen, strict=True)}

    checked = {result.name for result in results if not result.why_not}
    fixed = [
        _as_fixed(finding, tests.get(subject))
        for subject, finding in then.items()
        if subject not in now
        and subject[0] in checked
        and (subject not in tests or tests[subject].outcome == "fixed")
    ]
    changes |= {finding.id: Change(then[finding.check, finding.subject].rate, "fixed") for finding in fixed}

    faults = [finding.title for finding in of_metrics]
    faults += [f"It never answers {listing(lost)}, which the baseline gets right."] * bool(lost)
    others = [
        finding
        for (name, subject), finding in regressions.items()
        if (name, subject) not in worse[: len(lost)]
    ]
    faults += [f"It is worse than the baseline in {named(others)}."] * bool(others)
    not_compared = [check.name for check in checks if check not in shared]
    gaps = rows.gaps() + [f"The baseline could not take the tests of {', '.join(not_compared)}."] * bool(
        not_compared
    )
    doubts = [_doubt(metric, tolerance) for metric in metrics if metric.most_lost > tolerance]
    doubts += [
        f"It gets no row of {listing(maybe_lost)} right, and the baseline does. Add rows of it."
    ] * bool(maybe_lost)
    doubts += [
        f"The check {r.name} could not audit the baseline. {r.why_not}" for r in old_results if r.broken
    ]
    if (old.trained_on | new.trained_on)[rows.rows].any():
        doubts.insert(
            0, f"A model was trained on {rows.trained_on:,} of these rows. Use rows that are new to both."
        )
    elif rows.trained_on:
        gaps.append(f"The scores leave out {counted(rows.trained_on, 'row')} that a model was trained on.")
    return Comparison(
        baseline=old.classifier.name,
        accuracy=share(~old.mistaken[old.labelled]),
        changes=changes,
        regressions=(*of_metrics, *regressions.values()),
        fixed=tuple(fixed),
        metrics=tuple(metrics),
        gate=Gate(
            faults=tuple(faults),
            doubts=tuple(doubts + gaps * bool(doubts)),
            bounds=tuple(map(_bound, metrics)),
            untested=tuple(gaps),
        ),
    )


def _is_broken(own_test: Paired) -> bool:
    """It held before and fails now, or it fails clearly more often."""
    is_new = own_test.rate_before.mean == 0 < own_test.rate_after.mean
    return is_new or own_test.p_worse <= _SINGLE_ALPHA or own_test.net_worse >= HIGH_FAILURE_RATE


def _baseline_is_free_of(paired: Paired | None) -> bool:
    """Whether a fault that the baseline's audit does not name is absent, and not just below its bar."""
    return (
        paired is None
        or paired.p_worse <= _SINGLE_ALPHA
        or paired.rate_before.mean <= paired.rate_after.mean / 2
    )


def _with_significant(
    worse: Sequence[Subject],
    tests: Mapping[Subject, Paired],
    testers: Mapping[str, Check],
    overall: float,
    found: set[Subject],
) -> list[Subject]:
    """`worse`, and the subjects that are worse beyond chance. Those with much the same rows count once."""
    kept = list(dict.fromkeys(worse))
    for of_rows in (True, False):
        family = {s: paired for s, paired in tests.items() if isinstance(testers[s[0]], RowCheck) == of_rows}
        least = max(_LEAST_RISE, _BEYOND_OVERALL * overall * of_rows)
        for subject in sorted(worse_beyond_chance(family, _FAMILY_ALPHA), key=lambda s: s not in found):
            paired, peers = tests[subject], [peer for peer in kept if peer[0] == subject[0] and peer in tests]
            broken = paired.sources[paired.broken]
            repeats = of_rows and any(
                np.isin(broken, tests[peer].sources[tests[peer].broken]).mean() > _SAME_CAUSE
                for peer in peers
            )
            is_news = subject in found or (len(peers) < _MOST_FOR_A_CHECK and not repeats)
            if paired.net_worse >= least and is_news and subject not in kept:
                kept.append(subject)
    return kept


def _change(finding: Finding, earlier: Finding | None, paired: Paired | None, is_worse: bool) -> Change:
    rate = earlier.rate if earlier else None
    # The paired tests give the baseline's rate only if they measure what the finding does.
    if paired is not None and rate is None and finding.low <= paired.rate_after.mean <= finding.high:
        rate = paired.rate_before.mean
    trend: Trend
    if is_worse:
        trend = "worse" if earlier else "new"
    elif paired is None or paired.outcome == "untested":
        trend = "untested"
    else:
        trend = "better" if paired.outcome in ("better", "fixed") else "same"
    return Change(rate, trend)


def _as_fixed(finding: Finding, paired: Paired | None) -> Finding:
    """A finding of the baseline that is gone, with the new model's figures where it took the same tests."""
    return replace(
        finding,
        title=f"No longer found. With the baseline: {finding.title}",
        advice="",
        tested=finding.tested if paired is None else len(paired),
        failed=0 if paired is None else round(paired.rate_after.mean * len(paired)),
        rows=(),
        cases=(),
        chart=None,
    )


_ADVICE = "Read the cases that the baseline passed, and look for what changed in the data or the training."


def _regression(check: Check, subject: str, paired: Paired, new: AuditInput) -> Finding:
    """One that the new model's own audit does not report."""
    before, after, count = paired.rate_before.mean, paired.rate_after.mean, len(paired)
    rows, cases = check.evidence(new, subject, paired.broken)
    failed = int(np.ceil(round(after * count, 6)))
    bars = bar("Baseline", round(before * count), count), bar("This model", failed, count, at_fault=True)
    return Finding(
        check=check.name,
        subject=subject,
        severity="high" if paired.rise.low >= _HIGH_RISE else "medium",
        title=f"The model fails {percent(after)} of {count:,} {check.describe(subject)}, "
        f"against {percent(before)} for the baseline.",
        advice=_ADVICE,
        tested=count,
        failed=failed,
        harm=paired.rise.mean * (count / len(new.dataset) if isinstance(check, RowCheck) else 1),
        rows=rows,
        cases=cases,
        chart=Chart("bars", "Tests failed", bars),
    )


def _metric_regression(metric: MetricChange, compared: RowComparison) -> Finding:
    old, new, rows = compared.old, compared.new, compared.rows
    broken = rows[(old.predicted == old.gold)[rows] & (new.predicted != new.gold)[rows]]
    fall, count = metric.before.mean - metric.after.mean, metric.after.n
    return Finding(
        check=metric.name.lower().replace(" ", "_"),
        subject="all rows",
        severity="high" if fall >= compared.tolerance else "medium",
        title=f"Its {metric.name} fell from {metric.before.mean:.1%} to {metric.after.mean:.1%}, "
        "beyond chance.",
        advice=_ADVICE,
        tested=count,
        failed=round((1 - metric.after.mean) * count),
        harm=fall,
        rows=new.row_numbers(broken),
        cases=telling_rows(new, broken),
    )


def _bound(metric: MetricChange) -> str:
    if metric.name == AGREEMENT:
        differ = 1 - metric.after.mean
        return f"The models differ on {differ:.1%} of the rows: at most {metric.most_lost:.1%} of new ones."
    side = "at most {:.1f} points lower" if metric.most_lost > 0 else "at least {:.1f} points higher"
    figures = f"{metric.after.mean:.1%} against {metric.before.mean:.1%}"
    return f"Its {metric.name} is {figures}: {side.format(abs(metric.most_lost) * 100)}."


def _doubt(metric: MetricChange, tolerance: float) -> str:
    if metric.rows_needed:
        cure = f"About {metric.rows_needed:,} different rows would do."
    else:
        cure = (
            "Label some hundreds of rows to tell."
            if metric.name == AGREEMENT
            else "Add rows of its rarest classes."
        )
    return f"{_bound(metric).removesuffix('.')}, and the tolerance is {tolerance * 100:g} points. {cure}"
