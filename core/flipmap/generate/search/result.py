"""The record of a search: its best drafts, verified by the classifier itself."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from flipmap.generate.method import UNREAD_TAIL, candidate, verified
from flipmap.generate.search.draft import FLIP, Draft
from flipmap.generate.search.editor import Editor
from flipmap.generate.search.kinds import kinds_of
from flipmap.generate.search.tuning import NEAR_MISSES
from flipmap.language import Change, changes, tokens
from flipmap.records import Candidate, Counterfactual, Usage

_MOST_DRAFTS = 200
_LOOK_ALIKE_SHARE = 0.7


def recorded(editor: Editor, drafts: Sequence[Draft]) -> Counterfactual:
    """The first draft as the result. Its candidates are the distinct flips, and near misses."""
    request, settings, spent = editor.request, editor.settings, None
    if editor.budget.left < 2:
        spent = "the budget ran out" if editor.budget.calls < 2 else "the time ran out"
    # The classifier's own calls are added by `answer`.
    usage = Usage(model_calls=0 if editor.guide is editor.classifier else editor.guide.calls)
    drafts = [*islice((draft for draft in drafts if _is_legal(editor, draft)), _MOST_DRAFTS)]
    if not drafts:
        has_no_donor = settings.kinds == ("borrow",) and not editor.donors
        none = "no row of the target label to borrow from" if has_no_donor else "no edit was found"
        return Counterfactual(request, settings.method, status=spent or none, usage=usage)
    results = _verified(
        editor, _distinct(request.text, [d for d in drafts if d.margin >= FLIP]) or drafts[:1]
    )
    flips = [candidate(request, r.text or "", r.prediction) for r in results if r.prediction]
    misses = [draft.text for draft in drafts[1:] if -math.inf < draft.margin < 0][:NEAR_MISSES]
    notes = []
    if not results[0].flipped:
        notes.append(f"No flip was found{f' before {spent}' if spent else ''}. This text came closest.")
    if request.text[len(request.text) - editor.limits.unread :].strip():
        notes.append(UNREAD_TAIL)
    return replace(
        results[0],
        source_row=_source_row(editor, results[0]),
        candidates=(*flips, *candidates(editor, misses)),
        notes=tuple(notes),
        usage=usage,
    )


def largest_edit(text: str) -> int:
    """In tokens. A text that differs by more is a look-alike, and no edit. One token is always an edit."""
    return max(1, math.ceil(_LOOK_ALIKE_SHARE * len(tokens(text))) - 1)


def _source_row(editor: Editor, result: Counterfactual) -> int | None:
    """The row of the data that a look-alike was taken from whole."""
    data, request = editor.inputs.data, editor.request
    if data is None or data.is_pair or (result.distance or 0) <= largest_edit(request.text):
        return None
    rows = data.frame.index[data.frame["text"].str.contains(str(result.text).strip(), regex=False)]
    return int(rows[0]) if len(rows) else None


def candidates(editor: Editor, texts: Sequence[str]) -> list[Candidate]:
    """The records of texts that have been scored."""
    return [candidate(editor.request, *each) for each in editor.scorer.predictions(texts).items()]


def _verified(editor: Editor, drafts: Sequence[Draft]) -> list[Counterfactual]:
    """As many as were asked for. One that flipped only the int8 copy gives way to the next."""
    results: list[Counterfactual] = []
    for draft in drafts:
        result = verified(editor.request, editor.settings.method, draft.text, editor.classifier)
        if result.flipped or draft is drafts[-1] or not editor.budget.take(1):
            results.append(replace(result, kinds=_kinds(editor, draft), garbled=draft.garbled))
        if len(results) == editor.settings.alternatives:
            break
    return results


def _kinds(editor: Editor, draft: Draft) -> tuple[str, ...]:
    return ("borrow",) if draft.borrowed else kinds_of(editor.request.text, draft.text)


def _is_legal(editor: Editor, draft: Draft) -> bool:
    wanted = editor.settings.kinds
    is_wanted = not wanted or {*_kinds(editor, draft)} <= {*wanted}
    return is_wanted and editor.limits.kept_by(editor.request.text, draft.text)


def _distinct(original: str, flips: Sequence[Draft]) -> list[Draft]:
    """The flips, less any that only adds edits to an earlier one. Only the first may be garbled."""
    kept: dict[Draft, set[Change]] = {}
    for flip in flips:
        edits = set(changes(original, flip.text))
        if not any(flip.garbled or earlier <= edits for earlier in kept.values()):
            kept[flip] = edits
    return list(kept)
