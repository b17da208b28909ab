"""The one comparison of two models on the same tests. It serves the gate, suites and a repair's proof."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.audit.checks.confusion import ConfusionCheck
from flipmap.audit.finding import Chart, Finding, bar
from flipmap.audit.gate import Gate
from flipmap.audit.regressions import BEYOND_OVERALL, Subject, SubjectTests
from flipmap.audit.result import Audit, CheckResult, Comparison, FindingChange, Trend, named
from flipmap.audit.row_checks import RowCheck, telling_rows
from flipmap.audit.row_comparison import AGREEMENT, METRIC_ALPHA, UNKNOWN_CAUGHT, RowComparison, moves
from flipmap.audit.running import run_check
from flipmap.data.classes import listing
from flipmap.records import HANDED_OFF
from flipmap.stats.estimates import Estimate
from flipmap.stats.metrics import Counts, MetricChange, title
from flipmap.wording import percent

# Two seeds of one recipe truly differ by up to this, which thousands of rows would show.
_LEAST_FALL = 0.01
_HIGH_RISE, _OVER_CHANCE = 0.1, 0.1
_ADVICE = "Read the cases that the baseline passed, and look for what changed in the data or the training."


def aligned(old: AuditInput, new: AuditInput) -> tuple[AuditInput, AuditInput]:
    """Both with the labels of either, and with texts that carry the columns that either reads."""
    labels = tuple(dict.fromkeys([*new.labels, *old.labels]))
    columns = tuple(dict.fromkeys([*new.classifier.columns, *old.classifier.columns]))
    return old.sharing(labels, columns), new.sharing(labels, columns)


def unchecked(checks: Iterable[Check], old: AuditInput, new: AuditInput) -> Audit:
    """What the new model's answers show on the rows that neither model is known to have been trained on."""
    compared = RowComparison(old, new)
    card, gold = compared.scorecard(), new.gold[np.intersect1d(compared.rows, new.labelled)]
    return Audit(
        id="",
        data=new.dataset.name,
        model=new.classifier.name,
        rows=len(new.dataset),
        accuracy=card.scores.get("accuracy", Estimate()),
        macro_f1=card.scores.get("macro_f1", Estimate()),
        commonest_share=np.bincount(gold, minlength=1).max() / max(len(gold), 1),
        different_texts=None if all(check.must_hold for check in checks) else len(set(new.sources)),
        scorecard=card,
        decision=new.policy.decision,
        trained_on=compared.trained_on,
        scores_training_rows=bool(compared.doubts()),
    )


def gated(checks: Sequence[Check], old: AuditInput, new: AuditInput) -> Audit:
    """The new model's audit with its comparison, made in one go."""
    audit = _audited(checks, *aligned(old, new))
    return replace(audit, comparison=compare(checks, old, new, audit=audit))


def _audited(checks: Sequence[Check], old: AuditInput, new: AuditInput) -> Audit:
    return replace(unchecked(checks, old, new), checks=tuple(run_check(check, new) for check in checks))


def compare(
    checks: Sequence[Check],
    old: AuditInput,
    new: AuditInput,
    *,
    audit: Audit | None = None,
    metrics: Sequence[MetricChange] | None = None,
) -> Comparison:
    """Audits both models, unless the new one's `audit` is given. `metrics` default to the rows'.

    The gate cannot pass unless both models can take the checks that the audit requires.
    """
    old, new = aligned(old, new)
    rows, tolerance = RowComparison(old, new), new.policy.tolerance
    metrics, audit = metrics or rows.metrics(), audit or _audited(checks, old, new)
    can_edit = old.classifier.answers_new_texts and new.classifier.answers_new_texts
    shared = [check for check in checks if can_edit or not check.edits]
    # A baseline that barely reads its input is steady under any edit, and perfect in its favourite class.
    if is_outclassed := _guesses(old) and not _guesses(new):
        shared = [check for check in shared if check.must_hold]
    not_compared = ", ".join(check.name for check in checks if check not in shared)
    old_results = [run_check(check, old) for check in shared]
    tests = _tested(shared, old, new, old_results, audit.checks)

    fallen = _fallen(metrics, least=min(_LEAST_FALL, tolerance))
    lost, maybe_lost = rows.lost_classes()
    lost_subjects = [(ConfusionCheck.name, label) for label in lost]
    fall = max((metric.fall for metric in fallen), default=0)
    lower = tests.worse(lost_subjects, fall=fall, gain=max(-metrics[0].fall, 0))
    may_trade_classes = is_outclassed or new.policy.named_label
    worse = {
        subject: tests.new_findings.get(subject) or _regression(tests, subject, new)
        for subject in lower
        if (subject in tests.new_findings or subject in tests.paired)
        and not (may_trade_classes and subject[0] == ConfusionCheck.name and subject not in lost_subjects)
    }
    of_metrics = {_metric_regression(metric, rows): metric for metric in fallen}
    fixed = _fixed(tests, ran={result.name for result in audit.checks if not result.why_not})
    changes = {f.id: _change(f, tests, s, s in lower) for s, f in {**tests.new_findings, **worse}.items()}
    changes |= {f.id: FindingChange(1 - metric.before.mean, "worse") for f, metric in of_metrics.items()}
    changes |= {f.id: FindingChange(tests.old_findings[f.check, f.subject].rate, "fixed") for f in fixed}

    faults = [*(finding.title for finding in of_metrics), *audit.scorecard.missed_floors]
    if lost:
        faults.append(f"It never answers {listing(lost)}, unlike the baseline.")
    if others := [finding for subject, finding in worse.items() if subject not in lost_subjects]:
        faults.append(f"It is worse than the baseline in {named(others)}.")
    gaps = rows.gaps()
    if not_compared:
        why = (
            "the baseline is hardly better than guessing"
            if is_outclassed
            else "saved predictions take no edits"
        )
        gaps.append(f"Not compared, since {why}: {not_compared}.")
    doubts = [
        *rows.doubts(),
        *(
            _doubt(metric, tolerance)
            for metric in metrics
            if metric.most_lost > tolerance and metric.name != UNKNOWN_CAUGHT
        ),
    ]
    if not can_edit and (
        unmet := [c.name for c in checks if c.edits and (c.must_hold or c.name in audit.required)]
    ):
        doubts.append(f"Saved predictions cannot take the tests of {', '.join(unmet)}.")
    if maybe_lost:
        doubts.append(f"It gets no row of {listing(maybe_lost)} right, and may have lost it. Add such rows.")
    doubts += [
        f"The check {r.name} could not audit the baseline. {r.why_not}" for r in old_results if r.broken
    ]
    return Comparison(
        baseline=old.classifier.name,
        changes=changes,
        regressions=(*of_metrics, *worse.values()),
        fixed=fixed,
        metrics=tuple(metrics),
        moves=moves(old, new),
        tolerance=tolerance,
        gate=Gate(
            faults=tuple(faults),
            doubts=tuple(doubts and doubts + gaps),
            bounds=tuple(map(_bound, metrics)),
            untested=tuple(gaps),
        ),
    )


def _tested(
    checks: Sequence[Check],
    old: AuditInput,
    new: AuditInput,
    old_results: Sequence[CheckResult],
    new_results: Sequence[CheckResult],
) -> SubjectTests:
    """Put each check's subjects, and those of either model's findings, to both models."""
    then, now = (
        {(f.check, f.subject): f for r in side for f in r.findings} for side in (old_results, new_results)
    )
    ran = {result.name for result in (*old_results, *new_results) if not result.why_not}
    # A class can be lost whichever checks were asked for.
    comparable = {
        c.name: c for c in (ConfusionCheck(), *(c for c in checks if c.name in ran)) if not c.is_about_data
    }
    paired = {
        (name, subject): results
        for name, check in comparable.items()
        for subject in dict.fromkeys([*(s for of, s in (*now, *then) if of == name), *check.subjects(new)])
        if len(results := check.compare(subject, old, new))
    }
    return SubjectTests(checks=comparable, old_findings=then, new_findings=now, paired=paired)


def _guesses(audit: AuditInput) -> bool:
    """Whether it is hardly better than chance both by its mean recall and by its accuracy."""
    counts = Counts.of(audit.gold[audit.labelled], audit.predicted[audit.labelled], len(audit.labels))
    right, rows = counts.right[counts.labelled > 0], counts.labelled[counts.labelled > 0]
    return (
        len(rows) > 1 and max((right / rows).mean(), right.sum() / rows.sum()) < 1 / len(rows) + _OVER_CHANCE
    )


def _fallen(metrics: Sequence[MetricChange], least: float) -> list[MetricChange]:
    """Those that fell beyond chance. Macro F1 is named beside accuracy only if it fell clearly further."""
    worse = [
        metric
        for metric in metrics
        if metric.p_worse <= METRIC_ALPHA and metric.fall >= least and metric.name != AGREEMENT
    ]
    return [
        metric
        for metric in worse
        if metric is worse[0] or metric.name != "macro_f1" or metric.fall >= BEYOND_OVERALL * worse[0].fall
    ]


def _fixed(tests: SubjectTests, ran: Collection[str]) -> tuple[Finding, ...]:
    """The baseline's findings that are gone, with the new model's figures where it took the same tests."""
    fixed = []
    for subject, finding in tests.old_findings.items():
        paired = tests.paired.get(subject)
        if (
            subject not in tests.new_findings
            and finding.check in ran
            and (not paired or paired.outcome == "fixed")
        ):
            gone = replace(finding, title=f"No longer found. With the baseline: {finding.title}", advice="")
            gone = replace(gone, failed=0, rows=(), cases=(), chart=None)
            if paired:
                gone = replace(gone, tested=len(paired), failed=round(paired.rate_after.mean * len(paired)))
            fixed.append(gone)
    return tuple(fixed)


def _change(finding: Finding, tests: SubjectTests, subject: Subject, is_worse: bool) -> FindingChange:
    earlier, paired = tests.old_findings.get(subject), tests.paired.get(subject)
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
    return FindingChange(rate, trend)


def _regression(tests: SubjectTests, of: Subject, new: AuditInput) -> Finding:
    """One that the new model's own audit does not report."""
    check, subject, paired = tests.checks[of[0]], of[1], tests.paired[of]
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
    right = np.where(new.is_unknown, HANDED_OFF, new.gold)
    broken = rows[(old.predicted == right)[rows] & (new.predicted != right)[rows]]
    fall, count = metric.fall, metric.after.n
    return Finding(
        check=metric.name.partition(":")[0],
        subject=metric.name.partition(":")[2] or "all rows",
        severity="high" if fall >= new.policy.tolerance else "medium",
        title=f"Its {title(metric.name)} fell from {metric.before.mean:.1%} to {metric.after.mean:.1%}, "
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
    return f"Its {title(metric.name)} is {figures}: {side.format(abs(metric.most_lost) * 100)}."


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
