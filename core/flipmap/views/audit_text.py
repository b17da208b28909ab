"""An audit as plain text, for a terminal or a CI log."""

from flipmap.audit.finding import Case
from flipmap.audit.result import Audit
from flipmap.catalog.scorecard import Scorecard
from flipmap.language import apply, changes
from flipmap.language.diff import Change
from flipmap.records import Example
from flipmap.views.summary import TEMPLATES, Summary, heading, with_interval

_SHOWN_CHARACTERS = 160


def audit_text(audit: Audit) -> str:
    return TEMPLATES.get_template("summary.txt").render(summary=Summary(audit), case_text=_case).rstrip()


def scorecard_text(card: Scorecard) -> str:
    scores = "   ".join(f"{heading(name)} {with_interval(value)}" for name, value in card.scores.items())
    return f"{scores}\n{TEMPLATES.get_template('classes.txt').render(card=card)}".rstrip()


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
