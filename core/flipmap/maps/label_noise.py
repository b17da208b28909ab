"""How many labels are wrong, and which: a mixture of hard rows and of labels given at random.

A confident prediction against the label may be the predictor's error. Such errors become rarer as confidence
rises, and wrong labels do not. So the rate of disagreement levels off, at the rate of wrong labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flipmap.language import tokens
from flipmap.records import Example

Scores = NDArray[np.float64]
"""Shape (rows, labels)."""

_ROWS_PER_BLOCK = 2500
_MOST_NOISE = 0.45
_WEIGHT_RANGE, _MOST_BIAS = 20, 10
# Scores are clear-cut if the 5% of rows with the smallest margins still have this share of the median one.
_CLEAR_CUT = 0.4
_CLEAR_CUT_ODDS = 1000


@dataclass(frozen=True, eq=False)
class Noise:
    rate: float
    evidence: float
    """The likelihood ratio statistic against no wrong labels."""
    consensus: Scores
    """The predictors' joint probabilities."""
    doubt: NDArray[np.float64]
    """Each row's chance of a wrong label."""


def word_scores(examples: Sequence[Example], gold: NDArray[np.intp], classes: int) -> Scores:
    """Each row's score for each label, from a ridge regression on the words of the other rows.

    Leaving one row out has a closed form. Its cost is cubic, so rows are read in blocks: shuffle them first.
    """
    from scipy.linalg import inv
    from sklearn.feature_extraction.text import TfidfVectorizer

    def terms(example: Example) -> list[str]:
        return [
            f"{field} {token}" for field in example.fields for token in tokens(example.get(field).lower())
        ]

    features = TfidfVectorizer(analyzer=terms, sublinear_tf=True, dtype=np.float32).fit_transform(examples)
    targets = np.eye(classes)[gold]
    targets -= targets.mean(axis=0)
    for block in np.array_split(np.arange(len(gold)), -(-len(gold) // _ROWS_PER_BLOCK)):
        kernel = (features[block] @ features[block].T).toarray() + np.eye(len(block), dtype=np.float32)
        inverse = inv(kernel)
        targets[block] -= inverse @ targets[block] / inverse.diagonal()[:, None]
    return targets


def fit_noise(predictors: Sequence[Scores], gold: NDArray[np.intp], word_counts: Scores) -> Noise:
    """Fit a weight for each predictor's scores, a bias for each label, and the rate of random labels."""
    from scipy.optimize import minimize
    from scipy.special import softmax

    scores = np.array([each - each.mean(axis=1, keepdims=True) for each in predictors])
    scores /= scores.std(axis=(1, 2), keepdims=True).clip(1e-9)
    count, rows, classes = scores.shape
    given = np.eye(classes)[gold]
    floors = [_least_weight(own) * (raw is word_counts) for raw, own in zip(predictors, scores, strict=True)]

    def mixture(fitted: Scores) -> tuple[Scores, Scores, Scores]:
        rate, weights, biases = np.split(fitted, [1, count + 1])
        consensus = softmax(np.tensordot(weights, scores, 1) + biases, axis=1)
        own = consensus[np.arange(rows), gold]
        return consensus, own, ((1 - rate) * own + rate * (1 - own) / (classes - 1)).clip(1e-300)

    def loss(fitted: Scores) -> tuple[float, Scores]:
        consensus, own, likelihood = mixture(fitted)
        rate, biases = fitted[0], fitted[count + 1 :]
        by_logit = ((rate * classes / (classes - 1) - 1) * own / likelihood)[:, None] * (given - consensus)
        by_rate = ((own - (1 - own) / (classes - 1)) / likelihood).sum()
        gradient = np.r_[by_rate, np.tensordot(scores, by_logit, 2), by_logit.sum(axis=0) + biases]
        return float(biases @ biases / 2 - np.log(likelihood).sum()), gradient

    def best(start: float, least: float, most: float) -> tuple[float, Scores]:
        weights = [(floor, floor + _WEIGHT_RANGE) for floor in floors]
        found = minimize(
            loss,
            np.r_[start, np.add(floors, 1), np.zeros(classes)],
            jac=True,
            bounds=[(least, most), *weights, *[(-_MOST_BIAS, _MOST_BIAS)] * classes],
        )
        return found.fun, found.x

    without_noise, _ = best(start=1e-9, least=1e-9, most=2e-9)
    with_noise, fitted = best(start=0.05, least=1e-4, most=_MOST_NOISE)
    consensus, own, likelihood = mixture(fitted)
    return Noise(
        rate=float(fitted[0]),
        evidence=2 * (without_noise - with_noise),
        consensus=consensus,
        doubt=1 - (1 - fitted[0]) * own / likelihood,
    )


def _least_weight(scores: Scores) -> float:
    """Where no row is near a boundary, as in texts made from templates, a disagreement is no hard row's."""
    margins = np.diff(np.sort(scores, axis=1)[:, -2:])
    least, usual = np.quantile(margins, [0.05, 0.5])
    return float(np.log(_CLEAR_CUT_ODDS * scores.shape[1]) / usual) if least > _CLEAR_CUT * usual else 0.0
