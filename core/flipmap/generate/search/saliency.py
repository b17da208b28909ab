"""Cheap estimates of which words a prediction rests on, and of which new words favour the target."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from more_itertools import chunked

from flipmap.generate.search.scorer import Scorer
from flipmap.generate.search.tuning import FILLS_PROBED, GRADIENT_WEIGHT, PROBE_WEIGHT
from flipmap.language import Change, Span, apply
from flipmap.models.abilities import Differentiable
from flipmap.models.attribution.gradients import by_word, differentiable


class GradientSaliency:
    """First-order estimates (HotFlip, Ebrahimi et al. 2018): one call ranks every word at every place."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._model = scorer.classifier.ability(Differentiable)

    def importance(self, text: str, found: Sequence[Span]) -> list[float]:
        """The saliency of each of the text's words. Never negative."""
        scorer = self._scorer
        scorer.budget.take(1)
        forward, embeddings, self._offsets = differentiable(
            scorer.classifier, scorer.example_with(text), scorer.output
        )
        with torch.enable_grad():
            self._gradient = torch.autograd.grad(forward(embeddings.requires_grad_()), embeddings)[0][0]
        lengths = self._gradient.norm(dim=-1).tolist()
        owned = [(scorer.edited, word) for word in found]
        # Per token, or every rare name would look important for being cut into many.
        counts = by_word([1.0] * len(lengths), self._offsets, owned)
        totals = by_word(lengths, self._offsets, owned)
        return [total / math.sqrt(max(count, 1)) for total, count in zip(totals, counts, strict=True)]

    def effects(self, place: Span, new_words: Sequence[str]) -> list[float]:
        """How much each new word favours the target, in nats, in the text last given to `importance`."""
        with self._scorer.classifier.lock:
            first = self._model.first_tokens(new_words)
        tokens = [
            i
            for i, (field, start, end) in enumerate(self._offsets)
            if field == self._scorer.edited and start < place.end and place.start < end
        ]
        embeddings = self._model.word_embeddings(torch.tensor(first, device=self._gradient.device))
        slopes = np.array((embeddings @ self._gradient[tokens].sum(0)).tolist())
        return list(GRADIENT_WEIGHT * (slopes - slopes.mean()) / (slopes.std() + 1e-9))


class OcclusionSaliency:
    """For a classifier without gradients: delete each word in turn, and score new words alone."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._occluded: dict[str, float] = {}
        self._alone: dict[str, float] = {}
        self._tried: Counter[str] = Counter()

    def importance(self, text: str, found: Sequence[Span]) -> list[float]:
        # Each spelling is occluded once for the whole search, and in groups where calls are short.
        new = list(dict.fromkeys(word.text for word in found if word.text not in self._occluded))
        size = math.ceil(len(new) / max(1, self._scorer.budget.left // 3)) or 1
        groups = list(chunked(new, size))
        variants = [apply(text, [Change(w.start, w.end, "") for w in found if w.text in g]) for g in groups]
        now, *without = self._scorer.margins([text, *variants])
        for group, margin in zip(groups, without, strict=True):
            self._occluded |= dict.fromkeys(group, margin - now if math.isfinite(margin) else 0.0)
        if not any(self._occluded.values()):
            # No deletion moved the classifier: take the words in turn, the longer ones first.
            return [len(word.text) / (1 + self._tried[word.text]) ** 3 for word in found]
        effects = np.array([self._occluded[word.text] for word in found]).clip(min=0)
        return list(effects + 0.1 * effects.max() + 1e-9)

    def effects(self, place: Span, new_words: Sequence[str]) -> list[float]:
        self._tried[place.text] += 1
        likeliest = new_words[: min(FILLS_PROBED, self._scorer.budget.left // 30)]
        self._alone |= self._scorer.scored(likeliest)
        known = np.array([*self._alone.values()] or [0.0])
        # One scale for all places, set by the strongest word seen so far.
        usual, scale = np.median(known), known.max() - np.median(known) + 1e-9
        return [PROBE_WEIGHT * (self._alone.get(word, usual) - usual) / scale for word in new_words]


Saliency = GradientSaliency | OcclusionSaliency
