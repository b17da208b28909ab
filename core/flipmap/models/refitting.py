"""Fitting a copy of a scikit-learn estimator, or of a SetFit model's head, on other rows."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator

from flipmap.errors import ModelError
from flipmap.models.abilities import Refittable
from flipmap.models.classifier import Classifier
from flipmap.models.estimator import predictions_of
from flipmap.records import HANDED_OFF, Predictions


def clone_predictions(original: Refittable, estimator: Any, features: Any) -> Predictions:
    """A clone's answers, in the order of the original's labels. It may have been fitted on only some."""
    found, classes = predictions_of(estimator, features), own_classes(original)
    positions = np.array([*map(classes.index, estimator.classes_), HANDED_OFF])
    probabilities = np.zeros((len(found), len(classes)), np.float32)
    probabilities[:, positions[:-1]] = found.probabilities
    return Predictions(probabilities, positions[found.chosen])


def own_classes(original: Refittable) -> list[Any]:
    """What the estimator calls each label. With one class against the rest, another stands for the rest."""
    classes = list(original.estimator.classes_)
    return classes if original.kept is None else [classes[original.kept == 0], classes[original.kept]]


def _inner(part: Any) -> Any:
    """What a frozen classifier or a finished search holds, or None.

    A frozen one, as under a threshold, would learn nothing. A search would be run again for each refit.
    """
    is_frozen = isinstance(part, FrozenEstimator) and is_classifier(part)
    return part.estimator if is_frozen else getattr(part, "best_estimator_", None)


def unfitted(estimator: Any) -> Any:
    """A clone that learns everything anew, with the settings that any search in it chose."""
    if (inner := _inner(estimator)) is not None:
        return unfitted(inner)
    parts = {
        name: unfitted(part) for name, part in estimator.get_params().items() if _inner(part) is not None
    }
    return clone(estimator).set_params(**parts)


def fitted_clone(
    classifier: Classifier,
    features: Any,
    labels: Sequence[str],
    seed: int,
    changes: Sequence[Callable[[Any], object]] = (),
) -> Any:
    """A copy of the classifier's estimator, fitted from the start on its `features` of some examples.

    Each of the `changes` alters the copy before that.
    """
    original = classifier.ability(Refittable)
    try:
        classes = dict(zip(classifier.labels, own_classes(original), strict=True))
        estimator = unfitted(original.estimator)
        for change in changes:
            change(estimator)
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
            "Name it as a python: function, and train it yourself on the rows that you then get.",
            option="model",
        ) from error
    return estimator
