"""Before and after, on rows and changes that took no part in a repair."""

import pkgutil
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from flipmap.audit.check import AuditInput, Illustrated, Repeatable
from flipmap.audit.checks import CHECKS, shortcut_edits
from flipmap.audit.checks.row_evidence import errors_in, labelled
from flipmap.audit.failures import Failures
from flipmap.audit.finding import Finding
from flipmap.data.dataset import Dataset
from flipmap.stats.estimates import Estimate, mean, share
from flipmap.wording import counted

ACCURACY = "accuracy"
_ALPHA = 0.025  # For each side, as in a 95% interval.
# A finding is fixed when this share of its failures is left, or so few that no audit would report them.
_FIXED_SHARE, _FIXED_RATE = 0.2, 0.02
_SPLIT_WORD_LISTS = ("identity", "formatting", "typos", "rewording")
_COLUMNS = "finding check subject before after low high outcome tested change change_low change_high"


def tester(finding: Finding) -> Repeatable:
    """The finding's check, with the names, sentences and typos that no training row has."""
    check = pkgutil.resolve_name(f"flipmap.audit.checks.{CHECKS[finding.check].home}")
    made: Repeatable = check(part="test") if finding.check in _SPLIT_WORD_LISTS else check()
    return made


def failures(finding: Finding, before: AuditInput, after: AuditInput) -> Failures:
    return Failures.of(*(tester(finding).failures(side, finding.subject) for side in (before, after)))


def mistakes(before: AuditInput, after: AuditInput) -> Failures:
    return Failures.of(*(errors_in(side, labelled(side)) for side in (before, after)))


def without_shortcuts(findings: Iterable[Finding], dataset: Dataset) -> Dataset | None:
    """The rows with the shortcuts' phrases taken out, or None if they hold none.

    Where a phrase gives the label away, a model loses accuracy by unlearning it, and is the better for it.
    """
    examples = stripped = dataset.examples()
    for subject in (finding.subject for finding in findings if finding.check == "shortcut"):
        stripped = [shortcut_edits.removed(subject, example) for example in stripped]
    if stripped == examples:
        return None
    texts = {field: [example.get(field) for example in stripped] for field in examples[0].fields}
    return replace(dataset, frame=dataset.frame.assign(**texts))


def proof(findings: Sequence[Finding], before: AuditInput, after: AuditInput | None) -> pd.DataFrame:
    """A row for accuracy, and one for each finding's share of failed tests.

    `low` to `high` is the 95% interval of `after`, and `change_low` to `change_high` that of the paired
    change. With no model `after`, only `before` is known.
    """
    wrong = mistakes(before, after or before)
    lines = [
        (
            ACCURACY,
            ACCURACY,
            "all rows",
            *_figures(Failures(1 - wrong.before, 1 - wrong.after), _outcome(wrong, False)),
        )
    ]
    for finding in findings:
        tests = failures(finding, before, after or before)
        lines.append((finding.id, finding.check, finding.subject, *_figures(tests, _outcome(tests, True))))
    table = pd.DataFrame(lines, columns=_COLUMNS.split())
    if after is None:
        table = table[["finding", "check", "subject", "before", "tested"]].reindex(columns=table.columns)
    return table


def _figures(tests: Failures, outcome: str) -> tuple[object, ...]:
    after, change = _rate(tests.after), tests.rise
    return (
        *(_rate(tests.before).mean, after.mean, after.low, after.high, outcome),
        *(len(tests), change.mean, change.low, change.high),
    )


def _rate(values: pd.Series) -> Estimate:
    return share(values) if values.isin((0, 1)).all() else mean(values).clipped(0, 1)


def _outcome(tests: Failures, can_be_fixed: bool) -> str:
    if tests.p_worse <= _ALPHA:
        return "worse"
    if tests.p_better > _ALPHA:
        return "same"
    is_gone = tests.after.mean() <= max(_FIXED_SHARE * tests.before.mean(), _FIXED_RATE)
    return "fixed" if can_be_fixed and is_gone else "better"


def on_test_rows(finding: Finding, before: AuditInput) -> Finding:
    """The finding with cases that no repair trained on, for a suite."""
    check = tester(finding)
    tests = check.failures(before, finding.subject)
    failed = tests.index[tests > 0]
    return replace(
        finding, cases=check.cases(before, finding.subject, failed) if isinstance(check, Illustrated) else ()
    )


def verdict(table: pd.DataFrame) -> str:
    """Two sentences: what was mended, and what became of the accuracy."""
    accuracy, found = table.iloc[0], table.iloc[1:]
    if found.empty:
        return "The audit found nothing that training rows can mend. No model was trained."
    if found["outcome"].isna().all():
        written = counted(found["rows_added"].sum(), "row was", "rows were")
        return f"{written} written. Nothing is proved until you train the model."
    if not found["rows_added"].any():
        return "This did not help: no finding's rows passed validation. No model was saved, so keep your own."
    counts = found["outcome"].value_counts()
    names = {"fixed": "fixed", "better": "better", "same": "unchanged within chance", "worse": "worse"}
    outcomes = ", ".join(f"{counts[outcome]} {name}" for outcome, name in names.items() if outcome in counts)
    moved = {"same": "which is within chance", "better": "a real gain", "worse": "a real loss"}[
        accuracy["outcome"]
    ]
    return (
        f"Findings, on rows and changes that took no part in the repair: {outcomes}. "
        f"Accuracy went from {accuracy['before']:.1%} to {accuracy['after']:.1%}, {moved}."
    )
