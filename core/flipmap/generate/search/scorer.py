"""Scoring texts with the classifier, within a row's budget of calls and time."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from flipmap.generate.corpus import Corpus
from flipmap.generate.nearness import Nearness
from flipmap.generate.search.tuning import (
    AMPLE_MARGIN,
    BAR_STEP,
    BARE_FLIP_MARGIN,
    CONVINCED_MARGIN,
    INT8_ERROR,
    NEARNESS_WEIGHT,
    PLAIN_FLIP_MARGIN,
    PLAIN_LEAD,
)
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import HANDED_OFF, Example, Field, Prediction, Predictions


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


class BarRaised(Exception):
    """The model has proved to ask more of the target than was thought, so earlier margins are too high."""


@dataclass
class Scorer:
    """Scores texts as the `edited` field of an example. With `nearness`, that grades the bare labels.

    With a `corpus`, a flip's margin is also held down to what the likeness to the target's rows bears out.
    Where the classifier is an int8 copy, `exact` is the model itself, which has the say on a narrow flip.

    A model with a threshold may not choose the target although it leads. The `bar` that the target must clear
    then rises, and a scorer that `interrupts` raises `BarRaised`.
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
    bar: float = 0.0
    interrupts: bool = False
    _known: dict[str, tuple[float, list[float]]] = field(default_factory=dict)

    @property
    def output(self) -> int:
        return self.classifier.labels.index(self.target)

    def with_rows(self, corpus: Corpus, rivals: Sequence[str]) -> "Scorer":
        """The same, with a `corpus`. It knows the answers so far."""
        scorer = replace(self, corpus=corpus, rivals=rivals, _known={})
        scorer._keep([*self._known], self._answers(self._known))
        return scorer

    def example_with(self, text: str) -> Example:
        return self.example.with_field(self.edited, text)

    def margins(self, texts: Sequence[str]) -> list[float]:
        """The target's log-odds against its best rival, less the bar. Minus infinity past the budget.

        It is above 0 where the model chooses the target, and nowhere else.
        """
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        if new := new[: self.budget.take(len(new))]:
            answers, bar = self.classifier.classify([self.example_with(text) for text in new]), self.bar
            if self.exact:
                leads = self._lead(np.log(answers.probabilities + 1e-12))
                narrow = np.flatnonzero((leads > 0) & (leads < INT8_ERROR))
                narrow = narrow[: self.budget.take(len(narrow))]
                exact = self.exact.classify([self.example_with(new[i]) for i in narrow])
                answers.probabilities[narrow], answers.chosen[narrow] = exact.probabilities, exact.chosen
            self._keep(new, answers)
            if self.interrupts and self.bar > bar:
                raise BarRaised
        return [self._known[text][0] if text in self._known else -math.inf for text in texts]

    def scored(self, texts: Sequence[str]) -> dict[str, float]:
        """The margin of each text that the budget reaches."""
        self.margins(texts)
        return {text: self._known[text][0] for text in texts if text in self._known}

    def remember(self, text: str, prediction: Prediction) -> None:
        """Spare the call for a text that this classifier has already scored."""
        labels = prediction.labels
        chosen = HANDED_OFF if prediction.label is None else labels.index(prediction.label)
        self._keep([text], Predictions.from_rows([[*prediction.probabilities, chosen]], len(labels)))

    def predictions(self, texts: Sequence[str]) -> dict[str, Prediction]:
        """The model's own, for texts that have a margin: as many as the budget allows."""
        answers = self._answers(texts)
        if self.exact:
            texts = texts[: self.budget.take(len(texts))]
            answers = self.exact.classify([self.example_with(text) for text in texts])
        return dict(zip(texts, answers.each(self.classifier.labels), strict=True))

    def _answers(self, texts: Iterable[str]) -> Predictions:
        return Predictions.from_rows((self._known[text][1] for text in texts), len(self.classifier.labels))

    def _keep(self, texts: Sequence[str], answers: Predictions) -> None:
        margins = self._lead(np.log(answers.probabilities.astype(np.float64) + 1e-12)) - self.bar
        is_flip = answers.chosen == self.output
        if (missed := margins[~is_flip].max(initial=0)) > 0:
            rise = float(missed) + BAR_STEP
            self.bar, margins = self.bar + rise, margins - rise
            self._keep([*self._known], self._answers(self._known))
        margins[is_flip & (margins <= 0)] = BARE_FLIP_MARGIN
        if self.nearness:
            # The label alone decides the sign: the lead in cosine is between -2 and 2.
            lead = NEARNESS_WEIGHT * (self._lead(self.nearness.cosines(texts)) - 2)
            margins = np.where(margins > 0, AMPLE_MARGIN, lead)
        if self.corpus and (flips := np.flatnonzero(margins > 0).tolist()):
            leads = self.corpus.leads([texts[i] for i in flips], self.target, self.rivals)
            shares = np.minimum(margins[flips] / PLAIN_FLIP_MARGIN, leads / PLAIN_LEAD)
            margins[flips] = np.maximum(
                CONVINCED_MARGIN * shares, np.minimum(margins[flips], BARE_FLIP_MARGIN)
            )
        self._known.update(zip(texts, zip(margins.tolist(), answers.rows(), strict=True), strict=True))

    def _lead(self, scores: Floats) -> Floats:
        return np.asarray(scores[:, self.output] - np.delete(scores, self.output, 1).max(1))
