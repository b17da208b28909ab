"""The aim `meaning`: editing until a person would give the target label, and not only the classifier.

A second model, the guide, scores each word, then each sentence, then the whole, and whatever favours another
label is edited. One well-placed word can sway a model on a whole review, but not on every part of it.
"""

import heapq
from collections.abc import Iterator
from functools import partial

from flipmap.changes.opposites.antonyms import antonyms
from flipmap.generate.helpers import rows_guide
from flipmap.generate.search.draft import FLIP, Draft, ranked
from flipmap.generate.search.editor import Editor
from flipmap.generate.search.edits import passages
from flipmap.generate.search.pruning import read_drafts
from flipmap.generate.search.result import largest_edit
from flipmap.generate.search.saliency import OcclusionSaliency
from flipmap.generate.search.scorer import Scorer
from flipmap.generate.search.tuning import (
    BROKEN_AWKWARDNESS,
    CONVINCED_MARGIN,
    MAX_STEPS,
    OPINIONATED_MARGIN,
    POLAR_SHARE,
    RIVAL_LABELS,
    SENTENCE_STEPS,
    SENTENCE_TOKENS,
    SMALL_BORROWING,
    STEPS_AFTER_BORROWING,
)
from flipmap.language import Change, Span, apply, distance, words
from flipmap.language.grammar import lemmas
from flipmap.records import Example

_WHOLE_ROWS = 8


def change_meaning(editor: Editor, start: str) -> list[Draft]:
    classifier, original, text = editor.scorer, editor.request.text, start
    request = editor.request
    if rows_guide(editor.settings, editor.classifier.labels, request.example.pair is not None):
        has_rows = editor.corpus.rows.get(request.target) and not _reversed(editor, original)
        if has_rows and (drafts := _like_the_rows(editor, start)):
            return drafts
    guide = classifier if editor.guide is editor.classifier else editor.scorer_for(editor.guide)
    # The label of a pair lies between its texts, not in their parts.
    if request.example.pair is None:
        text = (text == original and _reversed(editor, text)) or text
        for turn in (_turned_words, _turned_sentences):
            text = apply(text, list(turn(editor, guide, text)))
    drafts = editor.beam(guide, CONVINCED_MARGIN).explore(text)
    text = ranked(drafts, CONVINCED_MARGIN)[0].text
    drafts = editor.beam(classifier, FLIP).explore(text)
    texts = [draft.text for draft in ranked(drafts) if draft.text != original]
    drafts = read_drafts(original, texts[: editor.settings.alternatives], classifier, editor.fluency)
    if not any(draft.margin >= FLIP for draft in drafts):
        drafts += editor.borrowed(classifier, FLIP)
    return ranked(drafts)


def _like_the_rows(editor: Editor, start: str) -> list[Draft]:
    """For intents and topics: a text that the classifier and the labelled rows agree on. Borrowing leads.

    Only where no edit will do is it one of those rows.
    """
    request, goal = editor.request, CONVINCED_MARGIN
    rivals = [label for label in request.original.ranking if label != request.target][:RIVAL_LABELS]
    scorer = editor.scorer = editor.scorer.with_rows(editor.corpus, rivals)
    # Now, since the search may use up the budget.
    rows = scorer.scored(heapq.nsmallest(_WHOLE_ROWS, editor.donors, partial(distance, request.text)))
    most = largest_edit(request.text)
    drafts = editor.borrowed(scorer, goal, most)
    best = ranked(drafts, goal)[:1]
    if not best or best[0].margin < goal or best[0].cost > SMALL_BORROWING or start != request.text:
        beam = editor.beam(scorer, goal, editor.settings.alternatives)
        beam.known = drafts
        steps = STEPS_AFTER_BORROWING if best and best[0].margin >= goal else min(most, MAX_STEPS)
        drafts = beam.explore(start, steps)
    edits = ranked((draft for draft in drafts if 0 < draft.distance <= most), goal)
    if edits and edits[0].margin >= goal:
        return edits
    whole = [Draft(row, rows[row], distance(request.text, row), borrowed=True) for row in rows]
    return [*ranked((draft for draft in whole if draft.margin >= goal), goal), *edits]


def _reversed(editor: Editor, text: str) -> str | None:
    """With every listed word of praise or blame turned, where the labels are of sentiment."""
    request = editor.request
    turned = editor.inputs.opposite(Example(text), request.original)
    return editor.legal_part(turned[0].text) if turned and turned[1] == request.target else None


def _turned_words(editor: Editor, guide: Scorer, text: str) -> Iterator[Change]:
    """Replace each word that is strongly against the target by one as strongly for it that reads well."""
    parts = _below(editor, guide, text, CONVINCED_MARGIN)
    found = [w for w in words(text) if any(part.start <= w.start < part.end for part in parts)]
    margins = guide.scored([word.text for word in found])
    strong = max(CONVINCED_MARGIN, -POLAR_SHARE * min(margins.values(), default=0.0))
    # A guide has opinions of "pumpkins" too, but such a word is what the text is about.
    polar = [word for word in found if margins.get(word.text, 0.0) <= -strong and not _is_thing(word.text)]
    edited_to = -2
    for options in editor.proposer(editor.limits, OcclusionSaliency(guide)).replacements(text, polar):
        leanings = guide.margins([option.change.text.split()[-1] for option in options])
        leaning = zip(options, leanings, strict=True)
        opposite = [option for option, margin in leaning if margin >= strong][:3]
        costs = editor.fluency.of_proposals(opposite)
        fitting = {
            o: c - o.prior / 2 for o, c in zip(opposite, costs, strict=True) if c <= BROKEN_AWKWARDNESS
        }
        # Each was read beside the old words, so two next to each other may not fit together.
        if fitting and (change := min(fitting, key=fitting.__getitem__).change).start > edited_to + 1:
            edited_to = change.end
            yield change


def _is_thing(word: str) -> bool:
    return bool(tags := lemmas(word).keys()) and tags <= {"NN", "NNS"} and not antonyms(word)


def _turned_sentences(editor: Editor, guide: Scorer, text: str) -> Iterator[Change]:
    """Edit the sentences that are still against the target, such as by a negation."""
    for part in _below(editor, guide, text, OPINIONATED_MARGIN):
        beam = editor.beam(guide, CONVINCED_MARGIN, part=part.text)
        best = ranked(beam.explore(part.text, SENTENCE_STEPS), CONVINCED_MARGIN)[0]
        if best.margin >= FLIP and best.distance <= SENTENCE_TOKENS and best.reads_well:
            yield Change(part.start, part.end, best.text)


def _below(editor: Editor, guide: Scorer, text: str, limit: float) -> list[Span]:
    """The sentences that the classifier reads and whose margin, read alone, is below the limit."""
    parts = [part for part in passages(text, short=False) if part.end <= len(text) - editor.limits.unread]
    margins = guide.scored([part.text for part in parts])
    return [part for part in parts if margins.get(part.text, limit) < limit]
