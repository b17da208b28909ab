"""How many labels are wrong, and which: a mixture of hard rows and of labels given at random.

A confident prediction against the label may be the predictor's error. Such errors become rarer as confidence
rises, and wrong labels do not. So the rate of disagreement levels off, at the rate of wrong labels.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.floating]
"""Shape (rows, labels)."""

MODEL = "the model"
"""The name of the one predictor that has not learnt from these rows, and so can be sure and wrong."""

# The rate of random labels is fitted as its log odds: its start and its bounds, with no noise and with some.
_NO_NOISE, _SOME_NOISE = (-25, -25, -25), (-3, -10, -0.2)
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
    doubt: NDArray[np.floating]
    """Each row's chance of a wrong label."""


def fit_noise(predictors: Mapping[str, Scores], gold: NDArray[np.intp]) -> Noise:
    """Fit the rate of random labels, and a weight for each predictor's scores and for the labels' sizes."""
    from scipy.optimize import minimize
    from scipy.special import expit, softmax

    scores = np.array([*predictors.values()], np.float64)
    classes = scores.shape[2]
    sizes = np.log1p(np.bincount(gold, minlength=classes))
    floors = [(_least_weight(own) * (name != MODEL), None) for name, own in predictors.items()]

    def mixture(fitted: Scores) -> tuple[Scores, Scores, Scores]:
        """The consensus, and the chance of each row's label as a right one and as a random one."""
        rate, of_sizes, weights = expit(fitted[0]), fitted[1], fitted[2:]
        consensus = softmax(np.tensordot(weights, scores, 1) + of_sizes * sizes, axis=1)
        own = consensus[np.arange(len(gold)), gold]
        return consensus, (1 - rate) * own, rate * (1 - own) / (classes - 1)

    def loss(fitted: Scores) -> tuple[float, Scores]:
        """The negative log-likelihood and its gradient, which is slow to estimate with many labels."""
        consensus, right, wrong = mixture(fitted)
        rate, chance = expit(fitted[0]), right + wrong
        own = consensus[np.arange(len(gold)), gold]
        # By the log of the label's own probability, and then by each score before the softmax.
        pull = (right - rate * own / (classes - 1)) / chance
        by_score = pull[:, None] * (consensus - (gold[:, None] == np.arange(classes)))
        by_weight = np.tensordot(scores, by_score)
        return -np.log(chance).sum(), np.r_[(rate - wrong / chance).sum(), by_score.sum(0) @ sizes, by_weight]

    without_noise, with_noise = (
        minimize(
            loss,
            [start, 0, *(1 / scores.std(axis=2).mean(axis=1))],
            jac=True,
            bounds=[bounds, (None, None), *floors],
        )
        for start, *bounds in (_NO_NOISE, _SOME_NOISE)
    )
    consensus, right, wrong = mixture(with_noise.x)
    return Noise(
        rate=expit(with_noise.x[0]),
        evidence=2 * (without_noise.fun - with_noise.fun),
        consensus=consensus,
        doubt=wrong / (right + wrong),
    )


def _least_weight(scores: Scores) -> float:
    """Where no row is near a boundary, as in texts made from templates, a disagreement is no hard row's."""
    least, usual = np.quantile(np.diff(np.sort(scores)[:, -2:]), [0.05, 0.5])
    return float(np.log(_CLEAR_CUT_ODDS * scores.shape[1]) / usual) if least > _CLEAR_CUT * usual else 0.0
