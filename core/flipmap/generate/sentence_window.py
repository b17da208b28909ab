"""The window `sentence` with validation: the LLM edits one sentence at a time, until the whole text flips."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice

import numpy as np

from flipmap.generate.drafts import Talk
from flipmap.generate.search.draft import FLIP, Draft, net_gain
from flipmap.generate.search.editor import Editor
from flipmap.generate.search.pruning import read_drafts
from flipmap.generate.search.saliency import GradientSaliency, OcclusionSaliency
from flipmap.generate.search.scorer import Scorer
from flipmap.generate.search.tuning import CONVINCED_MARGIN
from flipmap.generate.turns import MOST_TURNS, Turn, turns
from flipmap.language import Change, Span, apply, distance, words
from flipmap.models.classifier import Floats

_SHORTLIST = 3  # Of a sentence's samples, those that are tried in the whole text.
_LEAST_SHARE = 0.25  # Of the best sample's merit, for another to be kept beside it.
_LEANING_NATS = 3.0  # What a word gains with the LLM for each standard deviation toward the target.
_LEANING_CALLS = 0.1  # The share of the remaining budget that one list of words may take.

Edits = list[Change]


@dataclass
class SentenceWindow:
    """Edits are kept as changes to the original, so that all else stays as it is."""

    editor: Editor
    talk: Talk
    _kept: Edits = field(default_factory=list)

    def drafts(self) -> list[Draft]:
        """The text once it flips or the turns run out, after the same with its needless edits undone."""
        editor, original = self.editor, self.talk.request.text
        whole, order = Span(0, len(original), original, "sentence"), self._turns()
        if editor.settings.aim == "meaning":
            guide = editor.scorer_for(editor.guide)
            against = (turn for turn in order if self._margin(guide, turn.sentence) < CONVINCED_MARGIN)
            for turn in islice(against, MOST_TURNS):
                self._take(turn, guide, turn.sentence, CONVINCED_MARGIN)
        for turn in islice(cycle(order), MOST_TURNS):
            if self._flips(whole):
                break
            self._take(turn, editor.scorer, whole, FLIP)
        if not self._kept:
            return []
        text = apply(original, self._kept)
        pruned = [editor.pruned(text)] if editor.settings.aim == "smallest" and self._flips(whole) else []
        if pruned and editor.is_misled_by(pruned[0]):
            editor.use_float32()
            pruned = [editor.pruned(text)]
        return [*pruned, *read_drafts(original, [text], editor.scorer, editor.fluency)]

    def _turns(self) -> list[Turn]:
        editor, text = self.editor, self.talk.request.text
        read = text[: len(text) - editor.limits.unread]
        found = words(read)
        saliency = GradientSaliency if editor.classifier.has_gradients else OcclusionSaliency
        weights = dict(zip(found, saliency(editor.scorer).importance(text, found), strict=True))
        # A word or a sentence may weigh much because it speaks for the target.
        salient = sorted(found, key=lambda word: -weights[word])
        leanings = _leanings(editor.scorer, [word.text for word in salient])
        places = {
            w.start: weights[w] * math.exp(-lean / 2) for w, lean in zip(salient, leanings, strict=True)
        }
        if found and self.talk.request.field == "pair":  # A detail added at its end often changes the label.
            places[found[-1].end] = max(places.values())
        order = turns(read, places)[: 3 * MOST_TURNS]
        margins = editor.scorer.scored([turn.sentence.text for turn in order])
        return sorted(order, key=lambda turn: margins.get(turn.sentence.text, 0) > CONVINCED_MARGIN)

    def _flips(self, whole: Span) -> bool:
        editor = self.editor
        if editor.is_misled_by(Draft(_within(whole, self._kept), self._margin(editor.scorer, whole))):
            editor.use_float32()
        return self._margin(editor.scorer, whole) >= FLIP

    def _take(self, turn: Turn, scorer: Scorer, scope: Span, goal: float) -> None:
        """Keep the turn's samples that bring `scope`, the sentence or the whole text, nearest to the goal."""
        if scorer.budget.left < 2:
            return
        original, sentence = self.talk.request.text, turn.sentence
        asked = self.talk.ask_about(turn, lambda new: _LEANING_NATS * _leanings(scorer, new))
        legal = [[edit for edit in sample if self._is_legal(original, edit)] for sample in asked]
        samples = [edits for edits in legal if distance(sentence.text, _within(sentence, edits))]
        if scorer.classifier.has_gradients and scope.text != sentence.text:  # A sentence costs it far less.
            samples = [edits for _, edits in self._ranked(samples, sentence, scorer, sentence)[:_SHORTLIST]]
        ranked = self._ranked(samples, sentence, scorer, scope, goal)
        for merit, edits in ranked:
            now = self._margin(scorer, scope)
            if now >= goal or merit < _LEAST_SHARE * ranked[0][0]:
                break
            if self._margin(scorer, scope, edits) > now:
                self._kept = _merged(self._kept, edits)

    def _is_legal(self, original: str, edit: Change) -> bool:
        return self.editor.legal_part(apply(original, [edit])) == apply(original, [edit])

    def _ranked(
        self, samples: list[Edits], sentence: Span, scorer: Scorer, scope: Span, goal: float = math.inf
    ) -> list[tuple[float, Edits]]:
        """Those that gain margin, with their merit: the gain for each token, less for reading badly.

        Those that reach the goal come first, and going far past it is no merit.
        """
        now, found = self._margin(scorer, scope), []
        margins = scorer.margins([_within(scope, _merged(self._kept, edits)) for edits in samples])
        rewrites = [_within(sentence, edits) for edits in samples]
        costs = self.editor.fluency.awkwardness([(sentence.text, rewrite) for rewrite in rewrites])
        for margin, rewrite, cost, edits in zip(margins, rewrites, costs, samples, strict=True):
            gain = (min(margin, goal + 1) - now) / distance(sentence.text, rewrite)
            if gain > 0:
                found.append((margin >= goal, net_gain(gain, cost), edits))
        return [(merit, edits) for _, merit, edits in sorted(found, reverse=True)]

    def _margin(self, scorer: Scorer, scope: Span, new: Sequence[Change] = ()) -> float:
        return scorer.margins([_within(scope, _merged(self._kept, new))])[0]


def _leanings(scorer: Scorer, texts: Sequence[str]) -> Floats:
    """How far each word alone favours the target, in standard deviations. 0 past the first few."""
    margins = scorer.scored(texts[: int(_LEANING_CALLS * scorer.budget.left)])
    known = np.array([*margins.values()] or [0.0])
    gaps = np.array([margins.get(text, known.mean()) for text in texts]) - known.mean()
    return np.asarray(gaps / (known.std() + 1e-9))


def _merged(kept: Edits, new: Sequence[Change]) -> Edits:
    """The new edits replace those that they touch: neither was written with the other in view."""
    return [*(old for old in kept if all(old.end + 1 < e.start or e.end + 1 < old.start for e in new)), *new]


def _within(scope: Span, edits: Edits) -> str:
    inside = (edit for edit in edits if scope.start <= edit.start and edit.end <= scope.end)
    return apply(scope.text, [Change(e.start - scope.start, e.end - scope.start, e.text) for e in inside])
