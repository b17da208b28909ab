"""The checkpoints of a model that has no epochs: copies of it, each fitted on half of the rows.

Each pair of refits splits the rows between them. So an easy row is right whether or not it was trained on,
an ambiguous one only when it was, and a hard one never.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from flipmap.errors import ModelError
from flipmap.maps.dynamics import Ints
from flipmap.maps.stand_in import sharpened, sharpness
from flipmap.models.abilities import Refittable
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.kinds import reads_data
from flipmap.records import Example


class CannotRefit(ModelError):
    """The model cannot be cloned, or cannot learn from half of these rows."""


def can_refit(classifier: Classifier) -> bool:
    return classifier.can(Refittable) or reads_data(classifier.name)


def training_half(gold: Ints, seed: int, number: int) -> Ints:
    """The positions that a refit learns from: every other row of each label, and a label's only row."""
    order = np.random.default_rng([seed, number // 2]).permutation(len(gold))
    order = order[np.argsort(gold[order], kind="stable")]
    is_alone = np.bincount(gold)[gold[order]] == 1
    return np.sort(order[is_alone | (np.arange(len(gold)) % 2 == number % 2)])


@dataclass(frozen=True, eq=False)
class Refit:
    """`of_rows` has its probabilities (rows, labels) for all the map's rows."""

    of_rows: Floats
    probabilities: Callable[[Sequence[Example]], Floats]


class Refitter:
    """`gold` has each example's position in the classifier's labels. A refit depends on these alone."""

    def __init__(self, classifier: Classifier, examples: Sequence[Example], gold: Ints, seed: int) -> None:
        self._classifier, self._examples, self._gold, self._seed = classifier, examples, gold, seed
        self._features = self._features_of(examples)  # Once, since SetFit's take an encoder's pass.

    def refit(self, number: int) -> Refit:
        half = training_half(self._gold, self._seed, number)
        present = np.unique(self._gold[half])
        fit = self._fit_estimator if self._classifier.can(Refittable) else self._fit_linear

        def of_every_label(features: Any) -> Floats:
            answers = answer(features)
            table = np.zeros((len(answers), len(self._classifier.labels)), np.float32)
            table[:, present] = answers
            return table

        try:
            answer = fit(half)
            of_rows = of_every_label(self._features)
        except (ModelError, ValueError) as error:
            why = error.__cause__ or error
            raise CannotRefit(f"{self._classifier.name} cannot be refitted on these rows ({why}).") from error
        unseen = np.setdiff1d(np.arange(len(self._gold)), half)
        power = sharpness(of_rows[unseen], self._gold[unseen])
        return Refit(
            sharpened(of_rows, power),
            lambda examples: sharpened(of_every_label(self._features_of(examples)), power),
        )

    def _features_of(self, examples: Sequence[Example]) -> Any:
        if not self._classifier.can(Refittable):
            return examples
        with self._classifier.lock:
            return self._classifier.ability(Refittable).features(examples)

    def _fit_estimator(self, half: Ints) -> Callable[[Any], Floats]:
        from flipmap.models.refitting import clone_predictions, fitted_clone

        labels = [self._classifier.labels[label] for label in self._gold[half]]
        estimator = fitted_clone(self._classifier, _some(self._features, half), labels, self._seed)
        original, present = self._classifier.ability(Refittable), np.unique(self._gold[half])
        return lambda features: clone_predictions(original, estimator, features).probabilities[:, present]

    def _fit_linear(self, half: Ints) -> Callable[[Any], Floats]:
        from flipmap.models.linear import LinearModel

        # Its outputs are sorted by name, and these names sort as the positions do.
        labels = [f"{label:09}" for label in self._gold[half]]
        return LinearModel([self._examples[position] for position in half], labels).probabilities


def _some(features: Any, positions: Ints) -> Any:
    if isinstance(features, list):
        return [features[position] for position in positions]
    return features.iloc[positions] if isinstance(features, pd.DataFrame) else features[positions]
