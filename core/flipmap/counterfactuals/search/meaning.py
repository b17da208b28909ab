"""The aim `meaning`: going on until the text says the target label, not just until the classifier does.

A guide reads each word alone, then each sentence alone, then the whole, and whatever argues for another label
is turned. One well-placed word can sway a model on a whole review, but not on every part of it.
"""

import math
import re
from collections.abc import Iterator

from flipmap.counterfactuals.search.compass import ProbeCompass
from flipmap.counterfactuals.search.draft import BROKEN, FLIP, Draft, ranked
from flipmap.counterfactuals.search.editor import Editor
from flipmap.counterfactuals.search.edits import Limits, passages
from flipmap.counterfactuals.search.proposals import Proposal
from flipmap.counterfactuals.search.scorer import Scorer
from flipmap.text import Change, Span, apply, words

# Margins: log-odds of the target against its best rival.
_OPINIONATED = -4.0
_CONVINCED = 3.0
# A word is loaded if, read alone, it has this share of the margin of the text's most loaded word.
_LOADED = 0.78
_STEPS_IN_A_SENTENCE = 2
_ENDING = re.compile(r"(?<=...)(ly|(?<![sui])s)$")


def meant(editor: Editor, start: str) -> list[Draft]:
    classifier, original, text = editor.scorer, editor.request.text, start
    guide = classifier if editor.guide is classifier.classifier else editor.scorer_for(editor.guide)
    # The label of a pair lies between its texts, not in their parts.
    if editor.request.example.pair is None:
        for turn in (_turned_words, _turned_sentences):
            text = apply(text, list(turn(editor, guide, text)))
    drafts = editor.beam(guide, original, editor.limits, _CONVINCED).explore(text)
    text = ranked(drafts, _CONVINCED)[0].text
    drafts = editor.beam(classifier, original, editor.limits, FLIP).explore(text)
    return ranked(draft for draft in drafts if draft.text != original)


def _turned_words(editor: Editor, guide: Scorer, text: str) -> Iterator[Change]:
    """For each loaded word, one that is as loaded the other way and reads well there."""
    parts = _below(editor, guide, text, _CONVINCED)
    found = [w for w in words(text) if any(part.start <= w.start < part.end for part in parts)]
    alone = zip(found, guide.margins([word.text for word in found]), strict=True)
    margins = {word: margin for word, margin in alone if math.isfinite(margin)}
    strong = max(_CONVINCED, -_LOADED * min(margins.values(), default=0.0))
    loaded = [word for word, margin in margins.items() if margin <= -strong]
    edited_to = -2
    for options in editor.proposer(guide, editor.limits, ProbeCompass(guide)).replacements(text, loaded):
        leanings = guide.margins([option.change.text.split()[-1] for option in options])
        leaning = zip(options, leanings, strict=True)
        opposite = [option for option, margin in leaning if margin >= strong and _inflected_alike(option)][:3]
        costs = editor.fluency.awkwardness([(o.place.passage.text, o.passage_after) for o in opposite])
        fitting = {o: cost - 0.5 * o.prior for o, cost in zip(opposite, costs, strict=True) if cost <= BROKEN}
        # Each was read beside the old words, so two next to each other may not fit together.
        if fitting and (change := min(fitting, key=fitting.__getitem__).change).start > edited_to + 1:
            edited_to = change.end
            yield change


def _inflected_alike(option: Proposal) -> bool:
    """A loaded word is often of another part of speech, which the fluency model lets pass."""
    pair = option.place.anchor.text.lower(), option.change.text.lower()
    return len({match[1] if (match := _ENDING.search(word)) else None for word in pair}) == 1


def _turned_sentences(editor: Editor, guide: Scorer, text: str) -> Iterator[Change]:
    """What no single word says, such as a negation."""
    for part in _below(editor, guide, text, _OPINIONATED):
        beam = editor.beam(guide, part.text, Limits(editor.limits.locked), _CONVINCED)
        best = ranked(beam.explore(part.text, _STEPS_IN_A_SENTENCE), _CONVINCED)[0]
        if best.margin >= FLIP and best.distance <= 3 and best.reads_well:
            yield Change(part.start, part.end, best.text)


def _below(editor: Editor, guide: Scorer, text: str, limit: float) -> list[Span]:
    """The sentences that the classifier reads and whose margin, read alone, is below the limit."""
    parts = [part for part in passages(text, short=False) if part.end <= len(text) - editor.limits.unread]
    margins = guide.margins([part.text for part in parts])
    return [part for part, margin in zip(parts, margins, strict=True) if -math.inf < margin < limit]
