"""From a row's probabilities over the checkpoints to its place and region on the map."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.errors import UsageError, check_range
from flipmap.models.classifier import Floats

Ints = NDArray[np.int64]

REGIONS = ("easy", "ambiguous", "hard")
# A row that never falls below this is easy under any thresholds. The margin absorbs float32 rounding.
_CERTAIN = 0.95 - 1e-6


@dataclass(frozen=True, slots=True)
class Thresholds:
    """Where the regions end. They are values, not ranks, so a well-learnt dataset has few hard rows.

    A row is ambiguous if its variability is at least `variability`. Otherwise it is hard if its confidence
    is below `hard`, easy if it is at least `easy`, and ambiguous in between. A DCC needs `agreement`.
    """

    hard: float = 0.5
    easy: float = 0.75
    variability: float = 0.2
    agreement: float = 0.75

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            check_range(f"The {name} threshold", value, 0, 1)
        if self.hard > self.easy:
            raise UsageError(
                f"The hard threshold ({self.hard}) is above the easy one ({self.easy}). Lower the first or "
                "raise the second."
            )


def coordinates(probabilities: Floats, gold: Ints) -> pd.DataFrame:
    """Confidence, variability, correctness and the lowest probability of the gold label, for each row.

    `probabilities` has the shape (epochs, rows, labels), and `gold` gives each row's position in the labels.
    """
    rows = np.arange(len(gold))
    of_gold = probabilities[:, rows, gold].astype(np.float64)
    return pd.DataFrame(
        {
            "confidence": of_gold.mean(axis=0),
            "variability": of_gold.std(axis=0),
            "correctness": (probabilities.argmax(axis=2) == gold).mean(axis=0),
            "lowest": of_gold.min(axis=0),
        }
    )


def regions(places: pd.DataFrame, thresholds: Thresholds) -> pd.Series:
    """The region of each row of `coordinates`."""
    steady = places["variability"] < thresholds.variability
    easy = (places["lowest"] >= _CERTAIN) | (steady & (places["confidence"] >= thresholds.easy))
    hard = steady & (places["confidence"] < thresholds.hard)
    names = pd.array(REGIONS, dtype="str").take(np.select([easy, hard], [0, 2], 1))
    return pd.Series(names, places.index)


@dataclass(frozen=True, slots=True)
class Location:
    """One example's place on a map, and the probability of its label at each checkpoint."""

    confidence: float
    variability: float
    correctness: float
    region: str
    probabilities: tuple[float, ...]

    def under(self, thresholds: Thresholds) -> "Location":
        """The same place, in the region that other thresholds give it."""
        return replace(self, region=locate(np.array(self.probabilities)[:, None], 0, thresholds).region)

    @property
    def hint(self) -> str | None:
        if self.region != "easy":
            return None
        return (
            f"Too easy: the checkpoints give this label {self.confidence:.0%} on average, so the example "
            "teaches little. Keep the words that mislead the model and change what decides the label."
        )


def locate(probabilities: Floats, gold: int, thresholds: Thresholds) -> Location:
    """The place of one example, from probabilities of shape (epochs, labels)."""
    place = coordinates(probabilities[:, None], np.array([gold]))
    confidence, variability, correctness, _ = place.iloc[0].tolist()
    region = str(regions(place, thresholds).iloc[0])
    return Location(confidence, variability, correctness, region, tuple(probabilities[:, gold].tolist()))
