"""Scoring texts with the classifier, within a row's budget of calls and time."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from flipmap.counterfactuals.nearness import Nearness
from flipmap.counterfactuals.search.tuning import TUNING
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Example, Field, Prediction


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
    """Scores texts as the `edited` field of an example. With `nearness`, that grades the bare labels."""

    classifier: Classifier
    example: Example
    edited: Field
    target: str
    budget: Budget
    nearness: Nearness | None = None
    _vectors: dict[str, Floats] = field(default_factory=dict)
    _known: dict[str, tuple[float, Floats]] = field(default_factory=dict)

    @property
    def output(self) -> int:
        return self.classifier.labels.index(self.target)

    @property
    def wording(self) -> str:
        """A text whose phrases are worth copying in: a pair's other text, or rows of the target class."""
        if self.nearness:
            return self.nearness.wording(self.target, self.example.text, TUNING.target_rows)
        return self.example.get("pair" if self.edited == "text" else "text")

    def example_with(self, text: str) -> Example:
        return self.example.with_field(self.edited, text)

    def margins(self, texts: Sequence[str]) -> list[float]:
        """The target's log-odds against its best rival: above 0 is a flip. Minus infinity past the budget."""
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        if new := new[: self.budget.take(len(new))]:
            self._keep(new, self.classifier.probabilities([self.example_with(text) for text in new]))
        return [self._known[text][0] if text in self._known else -math.inf for text in texts]

    def remember(self, text: str, prediction: Prediction) -> None:
        """Spare the call for a text that this classifier has already scored."""
        self._keep([text], np.array([prediction.probabilities], np.float32))

    def prediction(self, text: str) -> Prediction:
        """Of a text that has a margin."""
        return Prediction(self.classifier.labels, tuple(self._known[text][1].tolist()))

    def _keep(self, texts: Sequence[str], probabilities: Floats) -> None:
        margins = self._lead(np.log(probabilities.astype(np.float64) + 1e-12))
        if self.nearness:
            # The label alone decides the sign: the lead in cosine is between -2 and 2.
            lead = TUNING.nearness_weight * (self._lead(self.nearness.cosines(texts, self._vectors)) - 2)
            margins = np.where(margins > 0, TUNING.ample, lead)
        self._known.update(zip(texts, zip(margins.tolist(), probabilities, strict=True), strict=True))

    def _lead(self, scores: Floats) -> Floats:
        return np.asarray(scores[:, self.output] - np.delete(scores, self.output, 1).max(1))
