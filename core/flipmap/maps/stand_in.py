"""Joining the user's model to a stand-in that was trained afresh: a refit, or a proxy's checkpoint.

A stand-in learns from the data alone, so its map would be the same for a model trained on shuffled labels.
"""

import numpy as np

from flipmap.maps.dynamics import Ints
from flipmap.models.classifier import Floats

_POWERS = 2 ** np.linspace(0, 8, 33)
_MOST_ROWS = 5000
_LEAST_ODDS = 1e-20


def averaged(stand_in: Floats, model: Floats, of_rows: Floats, gold: Ints) -> Floats:
    """(epochs, texts, labels) with (texts, labels). A text that the model gets wrong stays below 0.75.

    The model is sharpened as far as suits its probabilities `of_rows` of the map.
    """
    return (stand_in + sharpened(model, sharpness(of_rows, gold))) / np.float32(2)


def sharpness(probabilities: Floats, gold: Ints) -> float:
    """The power, from 1 up, that makes these probabilities fit the labels best (temperature scaling).

    A regularised model of many classes gives a right answer 0.2, and every row would come out hard.
    The fit is by the Brier score, which a few wrong labels cannot sway.
    """
    step = max(1, len(gold) // _MOST_ROWS)
    some, truth = probabilities[::step], gold[::step, None] == np.arange(probabilities.shape[1])
    return float(min(_POWERS, key=lambda power: np.square(sharpened(some, power) - truth).sum()))


def sharpened(probabilities: Floats, power: float) -> Floats:
    ratios = probabilities / probabilities.max(axis=1, keepdims=True)
    # A power that underflows takes ten times as long.
    raised = np.maximum(ratios, np.float32(_LEAST_ODDS ** (1 / power))) ** np.float32(power)
    return np.asarray(raised / raised.sum(axis=1, keepdims=True), np.float32)
