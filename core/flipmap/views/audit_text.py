"""An audit as plain text, for a terminal or a CI log."""

import textwrap
from collections.abc import Iterator, Mapping

import pandas as pd

from flipmap.audit.finding import Case, Finding
from flipmap.audit.result import Audit
from flipmap.catalog.commands import command
from flipmap.catalog.scorecard import Scorecard
from flipmap.language import apply, changes
from flipmap.language.diff import Change
from flipmap.records import Example
from flipmap.stats.estimates import Estimate
from flipmap.stats.metrics import title
from flipmap.wording import counted

_WIDTH = 100
_IN_FULL = 10
_CASES, _CLASSES = 2, 6
_SHOWN_CHARACTERS = 160


def audit_text(audit: Audit) -> str:
    return "\n".join(_lines(audit))


def scores(audit: Audit) -> dict[str, Estimate]:
    """The metrics with their 95% intervals. With a baseline, they are those that the gate compared."""
    own = audit.scorecard.scores or {"accuracy": audit.accuracy, "macro_f1": audit.macro_f1}
    compared = audit.comparison.metrics if audit.comparison and audit.accuracy.n else ()
    named = _titled({**own, **{metric.name: metric.after for metric in compared}})
    if audit.comparison and not compared:
        named["Baseline's accuracy"] = audit.comparison.accuracy
    named |= {f"Baseline's {title(metric.name)}": metric.before for metric in compared}
    return {name: value for name, value in named.items() if value.n}


def _titled(by_metric: Mapping[str, Estimate]) -> dict[str, Estimate]:
    return {title(name)[0].upper() + title(name)[1:]: value for name, value in by_metric.items()}


def class_table(card: Scorecard) -> pd.DataFrame:
    """Precision and recall for each class, with their 95% intervals. The lowest recall comes first."""
    lines = [
        (each.label, each.rows, _interval(each.precision), _interval(each.recall))
        for each in sorted(card.classes, key=lambda each: each.recall.mean if each.recall.n else 2)
    ]
    return pd.DataFrame(lines, columns=["Class", "Rows", "Precision", "Recall"])


def scorecard_text(card: Scorecard) -> str:
    return "\n".join(
        [
            "   ".join(f"{name} {_interval(v)}" for name, v in _titled(card.scores).items()),
            *_class_lines(card),
        ]
    )


def _class_lines(card: Scorecard) -> Iterator[str]:
    for label, rows, precision, recall in class_table(card).head(_CLASSES).to_numpy():
        yield f"  {label} ({counted(rows, 'row')}): precision {precision}, recall {recall}"
    if len(card.classes) > _CLASSES:
        yield f"  and {len(card.classes) - _CLASSES:,} more classes, whose recall is no lower"


def _interval(value: Estimate) -> str:
    return f"{value.mean:.1%} ({value.low:.1%} to {value.high:.1%})" if value.n else "unknown"


def decision_text(audit: Audit) -> str:
    """The settings that decide the answers, as flags."""
    flags = {name: audit.decision.get(name) for name in ("metric", "threshold", "min_confidence", "unknown")}
    return command(**flags).removeprefix("flipmap").strip()


def score_texts(audit: Audit) -> dict[str, str]:
    return {name: _interval(v) for name, v in scores(audit).items()}


def rows_text(audit: Audit) -> str:
    learnt = f", of which the model was trained on {audit.trained_on:,}" * bool(audit.trained_on)
    return f"{counted(audit.rows, 'row')}{learnt}"


def evidence(audit: Audit, finding: Finding) -> str:
    """Its count and interval, and how it compares with the baseline."""
    said = f"{finding.failed:,} of {finding.tested:,}, 95% interval {finding.low:.0%} to {finding.high:.0%}"
    if (change := audit.changes.get(finding.id)) is None:
        return said
    before = "" if change.baseline_rate is None else f" (it has {change.baseline_rate:.0%})"
    return f"{said}; against the baseline: {change.change}{before}"


def _lines(audit: Audit) -> Iterator[str]:
    yield f"Audit of {audit.model} on {audit.data} ({rows_text(audit)}) {decision_text(audit)}".strip()
    if named := score_texts(audit):
        for is_baselines in (False, True):
            own = [
                f"{name} {text}"
                for name, text in named.items()
                if name.startswith("Baseline") == is_baselines
            ]
            yield from ["   ".join(own)] * bool(own)
    yield from _class_lines(audit.scorecard)
    yield ""
    yield _wrapped(audit.verdict)
    worse = {finding.id for finding in audit.regressions}
    for number, finding in enumerate(audit.regressions_first, 1):
        yield ""
        level = "REGRESSION" if finding.id in worse else finding.severity.upper()
        yield _wrapped(f"{number}. {level}  {finding.title}", later="   ")
        yield f"   [{finding.id}] {evidence(audit, finding)}"
        if finding.id in worse or (finding.severity != "low" and number <= _IN_FULL):
            yield from (_wrapped(_case(case), "   - ", "     ") for case in finding.cases[:_CASES])
            yield _wrapped(f"Next: {finding.advice}", "   ", "   ")
    yield ""
    yield from (_wrapped(f"Fixed since the baseline: {f.check} ({f.subject})") for f in audit.fixed)
    yield from (_wrapped(f"Dismissed: {f.check} ({f.subject}): {reason}") for f, reason in audit.dismissed)
    if audit.passed:
        yield _wrapped(f"Passed: {', '.join(result.name for result in audit.passed)}.")
    reasons: dict[str | None, list[str]] = {}
    for result in audit.skipped:
        reasons.setdefault(result.why_not, []).append(result.name)
    yield from (_wrapped(f"Not run: {', '.join(names)}. {why}", later="  ") for why, names in reasons.items())
    yield from (_wrapped(f"Note: {note}", later="  ") for note in audit.notes)


def _case(case: Case) -> str:
    start = "" if case.row is None else f"Row {case.row}: "
    first = f"predicted {case.prediction}" + f", labelled {case.label}" * (
        case.label not in (None, case.prediction)
    )
    note = f" {case.note}" if case.note else ""
    if case.other is None:
        return f'{start}"{_excerpt(_joined(case.example))}": {first}.{note}'
    before, after = _joined(case.example), _joined(case.other)
    edits = changes(before, after)
    if case.other_row is not None or len(edits) > 3 or any(edit.end - edit.start > 40 for edit in edits):
        second = "" if case.other_prediction is None else f": predicted {case.other_prediction}"
        other = "" if case.other_row is None else f"row {case.other_row}: "
        return f'{start}"{_excerpt(before)}": {first}; {other}"{_excerpt(after)}"{second}.{note}'
    marked = apply(before, [Change(e.start, e.end, _marked(before[e.start : e.end], e.text)) for e in edits])
    shown = _excerpt(marked, edits[0].start if edits else 0)
    return f'{start}"{shown}": {case.prediction} -> {case.other_prediction}.{note}'


def _marked(old: str, new: str) -> str:
    return f"[{old} -> {new}]" if old and new else f"[+{new}]" if new else f"[-{old}]"


def _joined(example: Example) -> str:
    return example.text if example.pair is None else f"{example.text} / {example.pair}"


def _excerpt(text: str, around: int = 0) -> str:
    start = max(0, min(around - _SHOWN_CHARACTERS // 3, len(text) - _SHOWN_CHARACTERS))
    end = start + _SHOWN_CHARACTERS
    return "..." * (start > 0) + text[start:end] + "..." * (end < len(text))


def _wrapped(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=first, subsequent_indent=later)
