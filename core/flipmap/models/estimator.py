"""A scikit-learn estimator that takes texts, and `sklearn:FILE`."""

import logging
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flipmap.errors import ModelError
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier
from flipmap.models.fingerprint import file_digest
from flipmap.models.function import FunctionModel
from flipmap.models.kinds import Context
from flipmap.records import Example


class EstimatorModel(FunctionModel):
    """Its `predict_proba`, else the softmax of its `decision_function`, else the labels from `predict`."""

    _joins_pairs: bool | None = None

    @property
    def estimator(self) -> Any:
        return self.function

    @property
    def from_margins(self) -> bool:
        return _method(self.estimator) == "decision_function"

    def features(self, examples: Sequence[Example]) -> Any:
        columns = list(getattr(self.estimator, "feature_names_in_", ()))
        if columns:
            import pandas as pd

            return pd.DataFrame([[e.get(field) for field in e.fields] for e in examples], columns=columns)
        return [e.joined if e.pair is None or self._joins(e) else (e.text, e.pair) for e in examples]

    def _joins(self, example: Example) -> bool:
        """A vectorizer takes one string, and so gets a pair as one."""
        if self._joins_pairs is None:
            try:
                self.estimator.predict([(example.text, example.pair)])
                self._joins_pairs = False
            except (AttributeError, TypeError, ValueError):
                self._joins_pairs = True
                logging.getLogger("flipmap").warning(f"{self.name} reads each pair as one text.")
        return self._joins_pairs

    def _title(self) -> str:
        """A file is the same model wherever it lies."""
        return "sklearn" if self.name.startswith("sklearn:") else self.name

    def _names(self) -> Sequence[Any] | None:
        classes = getattr(self.estimator, "classes_", None)
        return None if classes is None or np.ndim(classes[0]) else list(classes)

    def _ask(self, examples: Sequence[Example]) -> Any:
        return answers_of(self.estimator, self.features(examples))


def answers_of(estimator: Any, features: Any) -> Any:
    from scipy.special import expit, softmax

    method = _method(estimator)
    answers = getattr(estimator, method)(features)
    if method == "decision_function":
        is_multi_label = getattr(_last_step(estimator), "multilabel_", False)
        return expit(answers) if answers.ndim == 1 or is_multi_label else softmax(answers, axis=1)
    if isinstance(answers, list) and np.ndim(answers[0]) == 2:  # A table for each of several labels.
        return np.stack([table[:, -1] for table in answers], axis=1)
    return answers


def _method(estimator: Any) -> str:
    last = _last_step(estimator)
    # With a threshold of its own, or scores for pairs of classes, the highest value is not its answer.
    has_threshold = type(last).__name__ in ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
    if not has_threshold and hasattr(estimator, "predict_proba"):
        return "predict_proba"
    votes = hasattr(last, "break_ties") and not last.break_ties and len(last.classes_) > 2
    return (
        "predict"
        if has_threshold or votes or not hasattr(estimator, "decision_function")
        else "decision_function"
    )


def _last_step(estimator: Any) -> Any:
    if hasattr(estimator, "best_estimator_"):
        return _last_step(estimator.best_estimator_)
    return _last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def load(name: str, context: Context) -> Classifier:
    from flipmap.models.objects import named

    file = Path(name.removeprefix("sklearn:")).expanduser()
    if not (version := file_digest(file)):
        raise ModelError(
            f"There is no file {file} to read. Save the model with joblib.dump().", option="model"
        )
    return named(cached(("sklearn", version), lambda: _unpickled(file)), name, version, context)


def _unpickled(file: Path) -> Any:
    import joblib

    if str(Path.cwd()) not in sys.path:  # A pipeline's own steps live in the user's modules.
        sys.path.append(str(Path.cwd()))
    try:
        with warnings.catch_warnings(record=True) as raised:
            estimator = joblib.load(file)
    except (Exception, SystemExit) as error:
        raise ModelError(
            f"{file} cannot be opened ({type(error).__name__}: {error}). It must come from joblib or "
            "pickle, and any function or class of yours in it must be in a module that can be imported here.",
            option="model",
        ) from error
    if other := next(
        (v for w in raised if (v := getattr(w.message, "original_sklearn_version", None))), None
    ):
        logging.getLogger("flipmap").warning(
            f"{file} was saved by scikit-learn {other}, and may answer differently with this version."
        )
    if not hasattr(estimator, "predict") and not hasattr(estimator, "predict_proba"):
        raise ModelError(
            f"{file} holds a {type(estimator).__name__}, not a classifier. Save the vectorizer and the "
            "classifier as one: joblib.dump(make_pipeline(vectorizer, classifier), FILE).",
            option="model",
        )
    return estimator
