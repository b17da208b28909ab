"""Accuracy and macro F1 with their 95% intervals."""

import numpy as np
from numpy.typing import NDArray

from flipmap.stats.estimates import Estimate, proportion

_RESAMPLES = 500


def accuracy(counts: NDArray[np.intp]) -> Estimate:
    """`counts` is a confusion matrix."""
    return proportion(counts.trace(), counts.sum())


def macro_f1(counts: NDArray[np.intp]) -> Estimate:
    """Over the labels that are gold or predicted somewhere, with a bootstrap's interval."""
    if not (total := int(counts.sum())):
        return Estimate()
    gold, predicted = np.nonzero(counts)

    def score(cells: NDArray[np.int64]) -> float:
        right, rows, answers = (
            np.bincount(codes, weights, len(counts))
            for codes, weights in ((gold, cells * (gold == predicted)), (gold, cells), (predicted, cells))
        )
        seen = rows + answers > 0
        return float(np.mean(2 * right[seen] / (rows + answers)[seen]))

    cells = counts[gold, predicted]
    resampled = np.random.default_rng(0).multinomial(total, cells / total, _RESAMPLES)
    value, scores = score(cells), np.array([score(each) for each in resampled])
    # Centred on the value, since resamples of rare labels score low.
    low, high = np.clip(value + np.quantile(scores - scores.mean(), [0.025, 0.975]), 0, 1).tolist()
    if value in (0, 1):  # Every resample agrees, and the accuracy's interval is the honest one.
        return accuracy(counts)
    return Estimate(value, total, low, high)
