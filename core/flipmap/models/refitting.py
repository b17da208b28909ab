"""Fitting a copy of a scikit-learn estimator, or of a SetFit model's head, on other rows."""

import copy
import pickle
import uuid
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator

from flipmap.errors import ModelError
from flipmap.models.abilities import Derived, Refittable
from flipmap.models.classifier import Classifier
from flipmap.models.estimator import predictions_of
from flipmap.models.few_shot import SetFitClassifier
from flipmap.records import HANDED_OFF, Example, Predictions


def clone_predictions(original: Refittable, estimator: Any, features: Any) -> Predictions:
    """A clone's answers, in the order of the original's labels. It may have been fitted on only some."""
    found, classes = predictions_of(estimator, features), _classes(original)
    positions = np.array([*map(classes.index, estimator.classes_), HANDED_OFF])
    probabilities = np.zeros((len(found), len(classes)), np.float32)
    probabilities[:, positions[:-1]] = found.probabilities
    return Predictions(probabilities, positions[found.chosen])


def _classes(original: Refittable) -> list[Any]:
    """What the estimator calls each label. With one class against the rest, another stands for the rest."""
    classes = list(original.estimator.classes_)
    return classes if original.kept is None else [classes[original.kept == 0], classes[original.kept]]


def _thawed(estimator: Any) -> Any:
    """A clone in which no classifier is frozen, as one under a threshold often is: it would learn nothing."""
    if isinstance(estimator, FrozenEstimator):
        return _thawed(estimator.estimator)
    frozen = {
        name: _thawed(part)
        for name, part in estimator.get_params().items()
        if isinstance(part, FrozenEstimator) and is_classifier(part)
    }
    return clone(estimator).set_params(**frozen)


def fitted_clone(classifier: Classifier, features: Any, labels: Sequence[str], seed: int) -> Any:
    """A copy of the classifier's estimator, fitted from the start on its `features` of some examples."""
    original = classifier.ability(Refittable)
    try:
        classes = dict(zip(classifier.labels, _classes(original), strict=True))
        estimator = _thawed(original.estimator)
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


def refit(
    classifier: Classifier, examples: Sequence[Example], labels: Sequence[str], seed: int
) -> tuple[Classifier, Callable[[Path], None]]:
    """The new model, and a function that writes it into a folder. The user's own is left as it is."""
    original = classifier.ability(Refittable)
    estimator = fitted_clone(classifier, original.features(examples), labels, seed)

    def save(folder: Path) -> None:
        if isinstance(original, SetFitClassifier):
            whole = copy.copy(original.function)
            whole.model_head = estimator
            whole.save_pretrained(folder / "model")
            return
        encoder = getattr(original, "label_encoder", None)
        saved = estimator if encoder is None else {"model": estimator, "label_encoder": encoder}
        try:
            joblib.dump(saved, folder / "model.joblib")
        except pickle.PicklingError:  # It holds a lambda or a notebook's function, as MLflow saves them.
            (folder / "model.joblib").write_bytes(cloudpickle.dumps(saved))

    def classify(examples: Sequence[Example]) -> Predictions:
        return clone_predictions(original, estimator, original.features(examples))

    return Classifier(Derived(original, classifier.labels, uuid.uuid4().hex, classify), classifier.name), save
