"""An audit as plain text, for a terminal or a CI log."""

from flipmap.audit.finding import Case
from flipmap.audit.result import Audit
from flipmap.catalog.scorecard import Scorecard
from flipmap.language import apply, changes
from flipmap.language.diff import Change
from flipmap.records import Example
from flipmap.views.summary import TEMPLATES, Summary, heading, with_interval

_SHOWN_CHARACTERS = 160
_MOST_EDITS, _LONGEST_EDIT = 3, 40


def audit_text(audit: Audit) -> str:
    return (
        TEMPLATES.get_template("summary.txt")
        .render(summary=Summary(audit), marked=_marked, excerpt=_excerpt)
        .rstrip()
    )


def scorecard_text(card: Scorecard) -> str:
    scores = "   ".join(f"{heading(name)} {with_interval(value)}" for name, value in card.scores.items())
    return f"{scores}\n{TEMPLATES.get_template('classes.txt').render(card=card)}".rstrip()


def _marked(case: Case) -> str | None:
    """The text with its edit in brackets. None where there is no edit, or too much of one to read so."""
    if case.other is None or case.other_row is not None:
        return None
    before = _joined(case.example)
    edits = changes(before, _joined(case.other))
    if not 0 < len(edits) <= _MOST_EDITS or any(edit.end - edit.start > _LONGEST_EDIT for edit in edits):
        return None
    marked = apply(
        before, [Change(e.start, e.end, _bracketed(before[e.start : e.end], e.text)) for e in edits]
    )
    return _excerpt(Example(marked), edits[0].start)


def _bracketed(old: str, new: str) -> str:
    return f"[{old} -> {new}]" if old and new else f"[+{new}]" if new else f"[-{old}]"


def _joined(example: Example) -> str:
    return example.text if example.pair is None else f"{example.text} / {example.pair}"


def _excerpt(example: Example, around: int = 0) -> str:
    text = _joined(example)
    start = max(0, min(around - _SHOWN_CHARACTERS // 3, len(text) - _SHOWN_CHARACTERS))
    end = start + _SHOWN_CHARACTERS
    return "..." * (start > 0) + text[start:end] + "..." * (end < len(text))
