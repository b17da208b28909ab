"""The checkpoints of a model that has no epochs: copies of it, each fitted on half of the rows.

Each pair of refits splits the rows between them. So an easy row is right whether or not it was trained on,
an ambiguous one only when it was, and a hard one never.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from flipmap.errors import ModelError
from flipmap.maps.dynamics import Ints
from flipmap.maps.stand_in import sharpened, sharpness
from flipmap.models.abilities import Refittable
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Example

Refit = Callable[[Sequence[Example] | None], Floats]
"""From examples, or None for all the map's rows, to probabilities of shape (examples, labels)."""


class CannotRefit(ModelError):
    """The model cannot be cloned, or cannot learn from half of these rows."""


def training_half(gold: Ints, seed: int, number: int) -> Ints:
    """The positions that a refit learns from: every other row of each label, and a label's only row."""
    order = np.random.default_rng([seed, number // 2]).permutation(len(gold))
    order = order[np.argsort(gold[order], kind="stable")]
    is_alone = np.bincount(gold)[gold[order]] == 1
    return np.sort(order[is_alone | (np.arange(len(gold)) % 2 == number % 2)])


class Refitter:
    """`gold` has each example's position in the classifier's labels. A refit depends on these alone."""

    def __init__(self, classifier: Classifier, examples: Sequence[Example], gold: Ints, seed: int) -> None:
        self._classifier, self._gold, self._seed = classifier, gold, seed
        self._original = classifier.ability(Refittable)
        self._features = self._features_of(examples)  # Once, since SetFit's take an encoder's pass.

    def refit(self, number: int) -> Refit:
        from sklearn.utils import _safe_indexing  # Despite its name, it is in the public reference.

        from flipmap.models.refitting import clone_predictions, fitted_clone

        def answers(features: Any) -> Floats:
            return clone_predictions(self._original, estimator, features).probabilities

        half = training_half(self._gold, self._seed, number)
        labels = [self._classifier.labels[label] for label in self._gold[half]]
        try:
            estimator = fitted_clone(
                self._classifier, _safe_indexing(self._features, half), labels, self._seed
            )
            of_rows = answers(self._features)
        except (ModelError, ValueError) as error:
            why = error.__cause__ or error
            raise CannotRefit(f"{self._classifier.name} cannot be refitted on these rows ({why}).") from error
        unseen = np.setdiff1d(np.arange(len(self._gold)), half)
        power = sharpness(of_rows[unseen], self._gold[unseen])
        return lambda examples: sharpened(
            of_rows if examples is None else answers(self._features_of(examples)), power
        )

    def _features_of(self, examples: Sequence[Example]) -> Any:
        with self._classifier.lock:
            return self._original.features(examples)
