"""The aim `meaning`: going on until the text says the target label, not just until the classifier does."""

from flipmap.counterfactuals.search.draft import FLIP, Draft, ranked
from flipmap.counterfactuals.search.editor import Editor
from flipmap.counterfactuals.search.edits import Limits, passages
from flipmap.counterfactuals.search.scorer import Scorer
from flipmap.text import Change, Span, apply, sentences

# Margins: log-odds of the target against its best rival.
_OPINIONATED = -3.0
_CONVINCED = 3.0
_STEPS_IN_A_SENTENCE = 3


def meant(editor: Editor, start: str) -> list[Draft]:
    """Turn every sentence that argues for another label, then the whole, and end on a flip of the classifier."""
    classifier = editor.scorer
    guide = classifier if editor.guide is classifier.classifier else editor.scorer_for(editor.guide)
    text = start
    if editor.request.example.pair is None and len(sentences(text)) > 1:
        text = apply(text, [_turned(editor, guide, part) for part in _opposing(editor, guide, text)])
    original = editor.request.text
    text = _best(editor.beam(guide, original, editor.limits, _CONVINCED).explore(text), _CONVINCED).text
    drafts = editor.beam(classifier, original, editor.limits, FLIP).explore(text)
    return ranked([draft for draft in drafts if draft.text != original])


def _opposing(editor: Editor, guide: Scorer, text: str) -> list[Span]:
    parts = passages(text, short=False)
    parts = [part for part in parts if part.end <= len(text) - editor.limits.unread]
    margins = guide.margins([part.text for part in parts])
    return [part for part, margin in zip(parts, margins, strict=True) if margin < _OPINIONATED]


def _turned(editor: Editor, guide: Scorer, part: Span) -> Change:
    beam = editor.beam(guide, part.text, Limits(editor.limits.locked), _CONVINCED)
    return Change(part.start, part.end, _best(beam.explore(part.text, _STEPS_IN_A_SENTENCE), _CONVINCED).text)


def _best(drafts: list[Draft], goal: float) -> Draft:
    reached = [draft for draft in drafts if draft.margin >= goal]
    return min(reached, key=lambda d: d.loss) if reached else max(drafts, key=lambda d: d.merit)
