"""How many labels are wrong, and which: a mixture of hard rows and of labels given at random.

Mistakes on hard rows grow rare as readers grow sure. Wrong labels do not: they are as frequent among the
plainest rows as anywhere. So the rate of disagreement levels off, and that level is the rate of wrong labels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flipmap.audit.audit_input import Positions
from flipmap.language import tokens
from flipmap.records import Example

Scores = NDArray[np.float64]

MODEL, WORDS = "the model", "word counts from the other rows"
_ROWS_PER_BLOCK = 2500


@dataclass(frozen=True, eq=False)
class Noise:
    """`evidence` is the likelihood ratio statistic against no wrong labels.

    `consensus` has the readers' joint probabilities, and `doubt` each row's chance of a wrong label.
    """

    rate: float
    evidence: float
    consensus: Scores
    doubt: Scores


def word_scores(examples: Sequence[Example], gold: Positions, classes: int) -> Scores:
    """Each row's score for each label, from a ridge regression on the words of the other rows.

    Leaving one row out has a closed form. Its cost is cubic, so rows are read in blocks: shuffle them first.
    """
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    def terms(example: Example) -> list[str]:
        return [
            f"{field} {token}" for field in example.fields for token in tokens(example.get(field).lower())
        ]

    counts = HashingVectorizer(analyzer=terms, alternate_sign=False, norm=None).transform(examples)
    features = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    targets = np.eye(classes)[gold]
    targets -= targets.mean(axis=0)
    for block in np.array_split(np.arange(len(gold)), -(-len(gold) // _ROWS_PER_BLOCK)):
        inverse = np.linalg.inv((features[block] @ features[block].T).toarray() + np.eye(len(block)))
        targets[block] -= inverse @ targets[block] / inverse.diagonal()[:, None]
    return targets


def fit_noise(readers: Mapping[str, Scores], gold: Positions) -> Noise:
    """Fit a weight for each reader's scores, a bias for each label, and the rate of random labels."""
    from scipy.optimize import minimize
    from scipy.special import softmax

    scores = np.array([reader - reader.mean(axis=1, keepdims=True) for reader in readers.values()])
    scores /= scores.std(axis=(1, 2), keepdims=True).clip(1e-9)
    count, rows, classes = scores.shape
    given = np.eye(classes)[gold]
    floors = [_least_weight(own) if name == WORDS else 0 for name, own in zip(readers, scores, strict=True)]

    def mixture(fitted: Scores) -> tuple[Scores, Scores, Scores]:
        consensus = softmax(np.tensordot(fitted[1 : count + 1], scores, 1) + fitted[count + 1 :], axis=1)
        own = consensus[np.arange(rows), gold]
        return consensus, own, ((1 - fitted[0]) * own + fitted[0] * (1 - own) / (classes - 1)).clip(1e-300)

    def loss(fitted: Scores) -> tuple[float, Scores]:
        consensus, own, likelihood = mixture(fitted)
        biases = fitted[count + 1 :]
        by_logit = ((fitted[0] * classes / (classes - 1) - 1) * own / likelihood)[:, None] * (
            given - consensus
        )
        by_rate = ((own - (1 - own) / (classes - 1)) / likelihood).sum()
        gradient = np.r_[by_rate, np.tensordot(scores, by_logit, 2), by_logit.sum(axis=0) + biases]
        return float(biases @ biases / 2 - np.log(likelihood).sum()), gradient

    def best(start: float, least: float, most: float) -> tuple[float, Scores]:
        bounds = [(least, most), *((floor, floor + 20) for floor in floors), *[(-10, 10)] * classes]
        found = minimize(
            loss,
            [start, *(floor + 1 for floor in floors), *[0] * classes],
            jac=True,
            bounds=bounds,
            method="L-BFGS-B",
        )
        return found.fun, found.x

    without, (with_noise, fitted) = best(1e-9, 1e-9, 2e-9)[0], best(0.05, 1e-4, 0.45)
    consensus, own, likelihood = mixture(fitted)
    return Noise(
        float(fitted[0]), 2 * (without - with_noise), consensus, 1 - (1 - fitted[0]) * own / likelihood
    )


def _least_weight(scores: Scores) -> float:
    """Where no row is near a boundary, as in texts made from templates, no dispute can be a hard row's."""
    margins = np.diff(np.sort(scores, axis=1)[:, -2:])
    least, usual = np.quantile(margins, [0.05, 0.5])
    return float(np.log(1000 * scores.shape[1]) / usual) if least > 0.4 * usual else 0.0
