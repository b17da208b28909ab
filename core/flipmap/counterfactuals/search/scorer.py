"""Scoring texts with the classifier, within a row's budget of calls and time."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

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
    """Scores texts as the `edited` field of an example."""

    classifier: Classifier
    example: Example
    edited: Field
    target: str
    budget: Budget
    _known: dict[str, tuple[float, Floats]] = field(default_factory=dict)

    @property
    def output(self) -> int:
        return self.classifier.labels.index(self.target)

    @property
    def other_text(self) -> str:
        """The field that stays, or nothing for a single text."""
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
        logs = np.log(probabilities.astype(np.float64) + 1e-12)
        margins = logs[:, self.output] - np.delete(logs, self.output, 1).max(1)
        self._known.update(zip(texts, zip(margins.tolist(), probabilities, strict=True), strict=True))
