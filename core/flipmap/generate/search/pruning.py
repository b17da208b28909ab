"""Undoing the edits that a flip does not need."""

from collections.abc import Sequence

from flipmap.generate.search.constraints import Limits
from flipmap.generate.search.draft import FLIP, Draft
from flipmap.generate.search.edits import is_short, passages
from flipmap.generate.search.fluency import Fluency
from flipmap.generate.search.scorer import Scorer
from flipmap.generate.search.tuning import PRUNE_GROUPS, PRUNE_READS
from flipmap.language import Change, apply, changes, distance, pieces


def prune(original: str, text: str, scorer: Scorer, fluency: Fluency, limits: Limits) -> Draft:
    """The text with as many edits undone as leave it a flip that reads naturally."""
    best = read_drafts(original, [text], scorer, fluency)[0]
    while len(edits := _small_edits(original, best.text)) > 1:
        undone = (apply(original, kept) for kept in _subsets(original, edits))
        margins = scorer.scored([t for t in undone if limits.kept_by(original, t)])
        flips = [t for t in margins if margins[t] >= FLIP and distance(original, t) < best.distance]
        flips = sorted(flips, key=lambda t: (distance(original, t), -margins[t]))[:PRUNE_READS]
        drafts = read_drafts(original, flips, scorer, fluency)
        smaller = min(drafts, key=lambda draft: draft.loss, default=best)
        if smaller.loss >= best.loss:
            break
        best = smaller
    return best


def _subsets(original: str, edits: list[Change]) -> list[list[Change]]:
    """Edits to keep: all but one (or one group); in a short text also each prefix, suffix and edit."""
    groups = PRUNE_GROUPS
    size = -(-len(edits) // groups)
    subsets = [edits[:i] + edits[i + size :] for i in range(0, len(edits), size)]
    if is_short(original):
        cuts = range(size, len(edits), size)
        subsets += [edits[:i] for i in cuts] + [edits[i:] for i in cuts] + [[edit] for edit in edits[:groups]]
    return subsets


def _small_edits(original: str, text: str) -> list[Change]:
    """The changes, word by word where a run of words replaces as many. An article stays with its word."""
    found = []
    for change in changes(original, text):
        old, new = pieces(original[change.start : change.end]), pieces(change.text)
        split = [
            Change(change.start + a.start, change.start + a.end, b.text)
            for a, b in zip(old, new, strict=False)
        ]
        has_article = any(piece.text.lower() in ("a", "an") for piece in old)
        found += [change] if has_article or apply(original, split) != apply(original, [change]) else split
    return found


def read_drafts(original: str, texts: Sequence[str], scorer: Scorer, fluency: Fluency) -> list[Draft]:
    """The texts as drafts, with the awkwardness of each edit among the others of its passage."""
    readings = [_each_edit(original, text) for text in texts]
    costs = iter(fluency.awkwardness([pair for pairs in readings for pair in pairs]))
    return [
        Draft(original, 0).edited(text, margin, distance(original, text), [next(costs) for _ in pairs])
        for text, margin, pairs in zip(texts, scorer.margins(texts), readings, strict=True)
    ]


def _each_edit(original: str, text: str) -> list[tuple[str, str]]:
    """Its passage without it, and with it."""
    edits = changes(original, text)
    found = []
    for passage in passages(original, is_short(original)):
        inside = [e for e in edits if e.start <= passage.end and e.end >= passage.start]
        if inside:
            start, end = min(passage.start, inside[0].start), max(passage.end, inside[-1].end)
            moved = [Change(e.start - start, e.end - start, e.text) for e in inside]
            old, new = original[start:end], apply(original[start:end], moved)
            found += [(apply(old, [*moved[:i], *moved[i + 1 :]]), new) for i in range(len(moved))]
    return found
