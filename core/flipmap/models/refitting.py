"""Fitting a copy of a scikit-learn estimator, or of a SetFit model's head, on other rows."""

import copy
import uuid
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from flipmap.errors import ModelError
from flipmap.models.abilities import Floats, Refittable
from flipmap.models.answers import Answers
from flipmap.models.classifier import Classifier
from flipmap.models.estimator import answers_of
from flipmap.models.kinds import Context
from flipmap.records import Example


class _Refitted:
    def __init__(
        self, original: Refittable, estimator: Any, labels: Sequence[str], some: Sequence[Example]
    ) -> None:
        self._features, self._estimator = original.features, estimator
        self.labels, self.identity = tuple(labels), uuid.uuid4().hex
        self._answers = Answers("The refitted model", self._ask(some), estimator.classes_, Context())
        self.bare_labels = self._answers.bare

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        return self._answers.table(self._ask(examples))[0]

    def _ask(self, examples: Sequence[Example]) -> list[Any]:
        return list(answers_of(self._estimator, self._features(examples)).tolist())


def fitted_clone(classifier: Classifier, features: Any, labels: Sequence[str], seed: int) -> Any:
    """A copy of the classifier's estimator, fitted from the start on its `features` of some examples."""
    original = classifier.ability(Refittable)
    try:
        classes = dict(zip(classifier.labels, original.estimator.classes_, strict=True))
        estimator = clone(original.estimator)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), classifier.lock:
            estimator.set_params(**dict.fromkeys(unseeded, seed))
            estimator.fit(features, np.array([classes[label] for label in labels]))
    except Exception as error:
        raise ModelError(
            f"{classifier.name} cannot be cloned and fitted again ({type(error).__name__}: {error}). "
            "Name it as "
            "a python: function, and train it yourself on the rows that you then get.",
            option="model",
        ) from error
    return estimator


def refit(
    classifier: Classifier, examples: Sequence[Example], labels: Sequence[str], seed: int
) -> tuple[Classifier, Callable[[Path], None]]:
    """The new model, and a function that writes it into a folder. The user's own is left as it is."""
    original = classifier.ability(Refittable)
    if lacking := [label for label in classifier.labels if label not in set(labels)]:
        raise ModelError(
            f'No training row has the label "{lacking[0]}", so a refitted {classifier.name} could never '
            "give it. "
            "Use all the rows that it was trained on."
        )
    estimator = fitted_clone(classifier, original.features(examples), labels, seed)

    def save(folder: Path) -> None:
        whole = getattr(original, "function", original.estimator)
        if whole is original.estimator:
            joblib.dump(estimator, folder / "model.joblib")
            return
        whole = copy.copy(whole)
        whole.model_head = estimator
        whole.save_pretrained(folder / "model")

    return Classifier(_Refitted(original, estimator, classifier.labels, examples[:4]), classifier.name), save
