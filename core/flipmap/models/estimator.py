"""A scikit-learn estimator as a classifier."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from flipmap.data.dataset import Dataset, examples_in
from flipmap.errors import ModelError, logger
from flipmap.models.answers import Answer, AnswerReader, as_rows
from flipmap.models.columns import TableInput, text_names
from flipmap.models.function import FunctionModel
from flipmap.models.kinds import Context
from flipmap.records import Example, Predictions


class EstimatorModel(FunctionModel):
    """It answers with its `predict`. Its scores are those of `predict_proba`, else of `decision_function`.

    One that takes a DataFrame can answer once `for_data` has told it where its columns are.
    """

    columns: tuple[str, ...] = ()
    layout = ""
    is_fingerprinted = False
    label_encoder: Any = None
    """What was saved with the estimator to name its numbered classes."""
    _joins_pairs: bool | None = None
    _takes_table = False
    _input: TableInput | None = None
    _refusal = ""

    @property
    def estimator(self) -> Any:
        return self.function

    @property
    def from_margins(self) -> bool:
        return _score_method(self.estimator) == "decision_function"

    def for_data(self, dataset: Dataset) -> "EstimatorModel":
        """The model that reads this data's rows. Texts under other names go where they went before."""
        if not self._takes_table or (
            self._input and set(self._input.names).isdisjoint(text_names(dataset)[0])
        ):
            return self
        model = copy.copy(self)
        # A file does not say whether the pipeline was fitted on dates or on their strings, so it is tried.
        for with_dates in (True, False):
            model._input = table = TableInput(self.estimator, dataset, self.name, with_dates)
            model.columns, model.layout = table.columns, table.layout
            if not (self._refusal or table.has_dates):
                return model
            if not (error := model._failure(examples_in(dataset.frame.head(3), table.columns))):
                return model
            cause = error.template
        raise ModelError(f"{self._refusal} Given a DataFrame instead, {cause}", option="model")

    def features(self, examples: Sequence[Example]) -> Any:
        if not self._takes_table:
            return [e.joined if e.pair is None or self._joins(e) else (e.text, e.pair) for e in examples]
        if self._input:
            return self._input.table(examples)
        if self._refusal:
            raise ModelError(self._refusal, option="model")
        no_data = Dataset("a text without data", "", pd.DataFrame(), (), examples[0].pair is not None)
        return TableInput(self.estimator, no_data, self.name, with_dates=False).table(examples)

    def _probe(self) -> tuple[list[Any], list[Example]]:
        """No fixed text makes a row of a table, so there its classes show the form of its answers."""
        if not hasattr(self.estimator, "feature_names_in_"):
            try:
                return super()._probe()
            except ModelError as error:  # A step of the user's own may pick columns, and name none.
                if hasattr(self.estimator, "n_features_in_") or not hasattr(self.estimator, "classes_"):
                    raise
                self._refusal = error.template
        self._takes_table = True
        count = len(getattr(self.estimator, "classes_", ()))
        scores = [1 / count] * count if count and _score_method(self.estimator) else None
        is_multi_label = count and (self._names() is None or _is_multi_label(self.estimator))
        return [Answer(scores, [0] * count if is_multi_label else None)], [Example("")]

    def _joins(self, example: Example) -> bool:
        """A vectorizer takes one string, and so gets a pair as one."""
        if self._joins_pairs is None:
            try:
                answers_of(self.estimator, [(example.text, example.pair)])
                self._joins_pairs = False
            except (AttributeError, TypeError, ValueError):
                answers_of(self.estimator, [example.joined])  # Else the fault is not the pair's.
                self._joins_pairs = True
                logger.warning(f"{self.name} reads each pair as one text.")
        return self._joins_pairs

    def _names(self) -> Any:
        classes = getattr(self.estimator, "classes_", None)
        return None if classes is None or np.ndim(classes[0]) else classes

    def _ask(self, examples: Sequence[Example]) -> Any:
        return answers_of(self.estimator, self.features(examples))


def answers_of(estimator: Any, features: Any) -> list[Any]:
    from sklearn.pipeline import Pipeline

    if type(estimator) is Pipeline:  # So that the texts are vectorized once for both questions.
        for _, step in estimator.steps[:-1]:
            features = features if step in (None, "passthrough") else step.transform(features)
        return answers_of(estimator.steps[-1][1], features)
    if not hasattr(estimator, "predict"):
        return list(map(Answer, _scores(estimator, features)))
    labels = as_rows(estimator.predict(features))
    if _score_method(estimator) is None:  # What it gives may have any of a function's forms.
        return labels
    return list(map(Answer, _scores(estimator, features), labels))


def predictions_of(estimator: Any, features: Any) -> Predictions:
    """Of a fitted estimator, in the order of its `classes_`."""
    rows = answers_of(estimator, features)
    return AnswerReader("The estimator", rows[:1], estimator.classes_, Context()).predictions(rows)[0]


def _scores(estimator: Any, features: Any) -> list[Any]:
    from scipy.special import expit, softmax

    method = str(_score_method(estimator))
    scores = getattr(estimator, method)(features)
    if method == "decision_function":
        scores = np.asarray(scores)
        scores = expit(scores) if scores.ndim == 1 or _is_multi_label(estimator) else softmax(scores, axis=1)
    elif isinstance(scores, list) and np.ndim(scores[0]) == 2:  # A table for each of several labels.
        scores = np.stack([table[:, -1] for table in scores], axis=1)
    return as_rows(scores)


def _score_method(estimator: Any) -> str | None:
    if hasattr(estimator, "predict_proba"):
        return "predict_proba"
    last = _last_step(estimator)
    scores_pairs = getattr(last, "decision_function_shape", "") == "ovo" and len(last.classes_) > 2
    return "decision_function" if hasattr(estimator, "decision_function") and not scores_pairs else None


def is_binary(estimator: Any) -> bool:
    classes = estimator.classes_
    return len(classes) == 2 and not (np.ndim(classes[0]) or _is_multi_label(estimator))


def _is_multi_label(estimator: Any) -> bool:
    return bool(getattr(_last_step(estimator), "multilabel_", False))


def _last_step(estimator: Any) -> Any:
    estimator = getattr(estimator, "best_estimator_", estimator)
    return _last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator
