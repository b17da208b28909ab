"""Scoring texts with the classifier, within a row's budget of calls and time."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from flipmap.generate.corpus import Corpus
from flipmap.generate.nearness import Nearness
from flipmap.generate.search.tuning import TUNING
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Example, Field, Prediction, Predictions


@dataclass
class Budget:
    calls: int
    deadline: float = math.inf

    @property
    def left(self) -> int:
        return self.calls if time.monotonic() < self.deadline else 0

    def take(self, wanted: int) -> int:
        """As many of the wanted calls as are left."""
        granted = min(wanted, self.left)
        self.calls -= granted
        return granted


@dataclass
class Scorer:
    """Scores texts as the `edited` field of an example. With `nearness`, that grades the bare labels.

    With a `corpus`, a flip's margin is also held down to what the likeness to the target's rows bears out.
    Where the classifier is an int8 copy, `exact` is the model itself, which has the say on a narrow flip.
    """

    classifier: Classifier
    example: Example
    edited: Field
    target: str
    budget: Budget
    nearness: Nearness | None = None
    exact: Classifier | None = None
    corpus: Corpus | None = None
    rivals: Sequence[str] = ()
    _vectors: dict[str, Floats] = field(default_factory=dict)
    _known: dict[str, tuple[float, Floats]] = field(default_factory=dict)

    @property
    def output(self) -> int:
        return self.classifier.labels.index(self.target)

    def with_rows(self, corpus: Corpus, rivals: Sequence[str]) -> "Scorer":
        """The same, with a `corpus`. It knows the answers so far."""
        scorer = replace(self, corpus=corpus, rivals=rivals, _known={})
        scorer._keep([*self._known], np.array([answer for _, answer in self._known.values()]))
        return scorer

    def example_with(self, text: str) -> Example:
        return self.example.with_field(self.edited, text)

    def margins(self, texts: Sequence[str]) -> list[float]:
        """The target's log-odds against its best rival: above 0 is a flip. Minus infinity past the budget."""
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        if new := new[: self.budget.take(len(new))]:
            probabilities = self.classifier.probabilities([self.example_with(text) for text in new])
            if self.exact:
                leads = self._lead(np.log(probabilities + 1e-12))
                narrow = np.flatnonzero((leads > 0) & (leads < TUNING.int8_error))
                narrow = narrow[: self.budget.take(len(narrow))]
                probabilities[narrow] = self.exact.probabilities([self.example_with(new[i]) for i in narrow])
            self._keep(new, probabilities)
        return [self._known[text][0] if text in self._known else -math.inf for text in texts]

    def remember(self, text: str, prediction: Prediction) -> None:
        """Spare the call for a text that this classifier has already scored."""
        self._keep([text], np.array([prediction.probabilities], np.float32))

    def predictions(self, texts: Sequence[str]) -> dict[str, Prediction]:
        """The model's own, for texts that have a margin: as many as the budget allows."""
        rows = [self._known[text][1] for text in texts]
        if self.exact:
            texts = texts[: self.budget.take(len(texts))]
            rows = [*self.exact.probabilities([self.example_with(text) for text in texts])]
        labels = self.classifier.labels
        return dict(
            zip(texts, Predictions.highest(np.reshape(rows, (-1, len(labels)))).each(labels), strict=True)
        )

    def _keep(self, texts: Sequence[str], probabilities: Floats) -> None:
        margins = self._lead(np.log(probabilities.astype(np.float64) + 1e-12))
        if self.nearness:
            # The label alone decides the sign: the lead in cosine is between -2 and 2.
            lead = TUNING.nearness_weight * (self._lead(self.nearness.cosines(texts, self._vectors)) - 2)
            margins = np.where(margins > 0, TUNING.ample, lead)
        if self.corpus and (flips := np.flatnonzero(margins > 0).tolist()):
            leads = self.corpus.leads([texts[i] for i in flips], self.target, self.rivals)
            shares = np.minimum(margins[flips] / TUNING.plain_flip, leads / TUNING.plain_lead)
            margins[flips] = np.maximum(TUNING.convinced * shares, np.minimum(margins[flips], 0.1))
        self._known.update(zip(texts, zip(margins.tolist(), probabilities, strict=True), strict=True))

    def _lead(self, scores: Floats) -> Floats:
        return np.asarray(scores[:, self.output] - np.delete(scores, self.output, 1).max(1))
