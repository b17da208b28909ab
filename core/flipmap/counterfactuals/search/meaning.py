"""The aim `meaning`: editing until a person would give the target label, and not only the classifier.

A second model, the guide, scores each word, then each sentence, then the whole, and whatever favours another
label is edited. One well-placed word can sway a model on a whole review, but not on every part of it.
"""

import math
import re
from collections.abc import Iterator

from flipmap.counterfactuals.search.constraints import Limits
from flipmap.counterfactuals.search.draft import FLIP, Draft, ranked
from flipmap.counterfactuals.search.editor import Editor
from flipmap.counterfactuals.search.edits import Proposal, passages
from flipmap.counterfactuals.search.saliency import OcclusionSaliency
from flipmap.counterfactuals.search.scorer import Scorer
from flipmap.counterfactuals.search.tuning import TUNING
from flipmap.text import Change, Span, apply, words

_ENDING = re.compile(r"(?<=...)(ly|(?<![sui])s)$")


def change_meaning(editor: Editor, start: str) -> list[Draft]:
    classifier, original, text = editor.scorer, editor.request.text, start
    guide = classifier if editor.guide is classifier.classifier else editor.scorer_for(editor.guide)
    # The label of a pair lies between its texts, not in their parts.
    if editor.request.example.pair is None:
        for turn in (_turned_words, _turned_sentences):
            text = apply(text, list(turn(editor, guide, text)))
    drafts = editor.beam(guide, original, editor.limits, TUNING.convinced).explore(text)
    text = ranked(drafts, TUNING.convinced)[0].text
    drafts = editor.beam(classifier, original, editor.limits, FLIP).explore(text)
    return ranked(draft for draft in drafts if draft.text != original)


def _turned_words(editor: Editor, guide: Scorer, text: str) -> Iterator[Change]:
    """Replace each word that is strongly against the target by one as strongly for it that reads well."""
    parts = _below(editor, guide, text, TUNING.convinced)
    found = [w for w in words(text) if any(part.start <= w.start < part.end for part in parts)]
    alone = zip(found, guide.margins([word.text for word in found]), strict=True)
    margins = {word: margin for word, margin in alone if math.isfinite(margin)}
    strong = max(TUNING.convinced, -TUNING.polar_share * min(margins.values(), default=0.0))
    polar = [word for word, margin in margins.items() if margin <= -strong]
    edited_to = -2
    for options in editor.proposer(guide, editor.limits, OcclusionSaliency(guide)).replacements(text, polar):
        leanings = guide.margins([option.change.text.split()[-1] for option in options])
        leaning = zip(options, leanings, strict=True)
        opposite = [option for option, margin in leaning if margin >= strong and _inflected_alike(option)][:3]
        costs = editor.fluency.awkwardness([(o.place.passage.text, o.passage_after) for o in opposite])
        fitting = {o: c - o.prior / 2 for o, c in zip(opposite, costs, strict=True) if c <= TUNING.broken}
        # Each was read beside the old words, so two next to each other may not fit together.
        if fitting and (change := min(fitting, key=fitting.__getitem__).change).start > edited_to + 1:
            edited_to = change.end
            yield change


def _inflected_alike(option: Proposal) -> bool:
    """Whether both words end alike. The fluency model alone lets another part of speech pass."""
    pair = option.place.anchor.text.lower(), option.change.text.lower()
    return len({match[1] if (match := _ENDING.search(word)) else None for word in pair}) == 1


def _turned_sentences(editor: Editor, guide: Scorer, text: str) -> Iterator[Change]:
    """Edit the sentences that are still against the target, such as by a negation."""
    for part in _below(editor, guide, text, TUNING.opinionated):
        beam = editor.beam(guide, part.text, Limits(editor.settings), TUNING.convinced)
        best = ranked(beam.explore(part.text, TUNING.sentence_steps), TUNING.convinced)[0]
        if best.margin >= FLIP and best.distance <= TUNING.sentence_tokens and best.reads_well:
            yield Change(part.start, part.end, best.text)


def _below(editor: Editor, guide: Scorer, text: str, limit: float) -> list[Span]:
    """The sentences that the classifier reads and whose margin, read alone, is below the limit."""
    parts = [part for part in passages(text, short=False) if part.end <= len(text) - editor.limits.unread]
    margins = guide.margins([part.text for part in parts])
    return [part for part, margin in zip(parts, margins, strict=True) if -math.inf < margin < limit]
