"""Choosing again from which score on a label is answered.

A cut-off is a shift of the label's log odds. Where it can, the saved model makes that shift itself, so the
user's own threshold, or the lack of one, stays right.
"""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

from flipmap.errors import OPTION
from flipmap.models.abilities import Refittable
from flipmap.models.refitting import own_classes
from flipmap.records import Predictions
from flipmap.repair.problem import Cutoff, NoRemedy, Problem, Recipe, positive_label
from flipmap.stats import metrics

# Fine steps near the present cut-off, and wide ones for scores that crowd near 0 and 1.
_SHIFTS = np.sinh(np.linspace(-3, 3, 121))
# The best single step is partly luck, so each counts with its neighbours.
_NEIGHBOURS = 7
# A missed floor outweighs any gain, and of equal cut-offs the present one is best.
_FLOOR_WEIGHT, _TIE = 100, 1e-6
# The classifiers whose scores are a softmax with a constant for each label, and where they keep it.
_CONSTANTS = {
    LogisticRegression: "intercept_",
    LinearSVC: "intercept_",
    RidgeClassifier: "intercept_",
    MultinomialNB: "class_log_prior_",
    BernoulliNB: "class_log_prior_",
}


def changes(problem: Problem, recipe: Recipe = ()) -> Iterator[Cutoff]:
    rows, label = problem.validation, positive_label(problem.validation)
    policy, model = rows.policy, rows.classifier
    if not model.gives_probabilities:
        raise NoRemedy("The model gives no scores.")
    if label is None:
        raise NoRemedy(f"It needs a label to answer sooner or later. Name one with {OPTION.metric} f1:LABEL.")
    if str(policy.metric).startswith(("precision", "recall")) and not policy.floors:
        raise NoRemedy("Without a floor, the best cut-off for this metric answers always or hardly ever.")
    name, is_refitted = rows.labels[label], problem.base and not problem.is_fine_tuned
    is_wrapped = is_refitted and len(rows.labels) == 2 and not policy.threshold
    is_built_in = is_wrapped or (is_refitted and type(_head(problem.estimator)) in _CONSTANTS)
    if not is_built_in:
        policy = replace(policy, threshold={name: 0.5, **policy.threshold})

    def decide(shift: Any, own: Predictions) -> Predictions:
        odds = own.probabilities.astype(float)
        odds[:, label] *= np.exp(shift)
        shifted = Predictions.highest((odds / odds.sum(axis=1, keepdims=True)).astype(np.float32))
        return replace(own, chosen=policy.decide(shifted, rows.labels).chosen)

    answers, half = problem.answers(recipe), rows.sources % 2
    # The rows of each half count once in one sample, and all rows in the third.
    samples = np.stack([half, 1 - half, np.ones_like(half)], axis=1)

    def merit(shift: float) -> Any:
        counts = metrics.Counts.of(rows.gold, decide(shift, answers).chosen, len(rows.labels), samples)
        missed = (
            np.maximum(least - metrics.named(of, rows.labels)(counts), 0)
            for of, least in policy.floors.items()
        )
        return (
            metrics.named(str(policy.metric), rows.labels)(counts)
            - _FLOOR_WEIGHT * sum(missed)
            - _TIE * abs(shift)
        )

    best = _SHIFTS[uniform_filter1d(list(map(merit, _SHIFTS)), _NEIGHBOURS, axis=0).argmax(axis=0)]
    shift = float(best[-1])

    def build_in(fitted: Any) -> Any:
        own_class = own_classes(model.ability(Refittable))[label]
        return (_wrapped if is_wrapped else _shifted)(fitted, own_class, shift)

    flag = {} if is_built_in else {name: round(float(expit(logit(policy.threshold[name]) - shift)), 6)}
    yield Cutoff(
        "threshold",
        shift,
        decide=functools.partial(decide, shift),
        validated=decide(best[half], answers),
        build_in=build_in,
        flag=flag,
    )


def _head(fitted: Any) -> Any:
    """The classifier that makes the scores, inside any pipeline, search or threshold."""
    if isinstance(fitted, Pipeline):
        return _head(fitted[-1])
    inner = getattr(fitted, "estimator_" if hasattr(fitted, "response_method") else "best_estimator_", None)
    return fitted if inner is None else _head(inner)


def _wrapped(fitted: Any, own_class: Any, shift: float) -> Any:
    """A binary model keeps its scores, under scikit-learn's own threshold."""
    inner = fitted.estimator_ if hasattr(fitted, "response_method") else fitted
    least = float(expit(-shift)) if hasattr(inner, "predict_proba") else -shift
    wrapped = FixedThresholdClassifier(inner, threshold=least, pos_label=own_class)
    wrapped.estimator_ = inner
    return wrapped


def _shifted(fitted: Any, own_class: Any, shift: float) -> Any:
    head = _head(fitted)
    constants, shifts = getattr(head, _CONSTANTS[type(head)]), shift * (head.classes_ == own_class)
    # A binary linear model has one constant, for its second class.
    setattr(
        head,
        _CONSTANTS[type(head)],
        constants + (np.diff(shifts) if np.size(constants) == 1 == len(shifts) - 1 else shifts),
    )
    return fitted
