"""What goes into each arm of a retraining experiment, and what comes out of it.

Training rows are tables of `text, pair, label, label_source`. An edit also has `source_text, source_pair`.
"""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.generate.metrics.summary import originals
from flipmap.models.classifier import Classifier
from flipmap.records import Progress
from flipmap.stats.estimates import mean, share
from flipmap.training.copies import keys

BASELINE = "no additions"
MORE_ORIGINALS = "more originals"
COLUMNS = ["text", "pair", "label", "label_source", "source_text", "source_pair"]

Hits = NDArray[np.bool_]
"""Whether each seed's model is right on each test row: shape (seeds, rows)."""


def training_sets(
    chosen: pd.DataFrame, spare: pd.DataFrame, arms: Mapping[str, pd.DataFrame], seed: int, draw: int | None
) -> dict[str, pd.DataFrame]:
    """Every arm's rows for one seed. With `draw`, it trains on that many originals, and on their edits alone.

    The control adds as many `spare` originals as the largest arm adds, or all that there are.
    """
    drawn = chosen if draw is None else chosen.sample(draw, random_state=seed).sort_index()
    left_out = chosen.drop(drawn.index)
    absent = set(keys(left_out)) - set(keys(drawn))
    added = {
        name: rows.loc[[key not in absent for key in keys(rows, "source_")]] for name, rows in arms.items()
    }
    spare = pd.concat([spare, left_out])
    control = spare.sample(min(len(spare), max(map(len, added.values()))), random_state=seed)
    everything = {BASELINE: drawn[:0], **({MORE_ORIGINALS: control} if len(control) else {}), **added}
    return {name: pd.concat([drawn, rows], ignore_index=True)[COLUMNS] for name, rows in everything.items()}


def is_right(classifier: Classifier, test: pd.DataFrame, progress: Progress) -> list[bool]:
    predictions = classifier.predict(originals(test), progress)
    return [prediction.label == label for prediction, label in zip(predictions, test["label"], strict=True)]


def compare_arms(hits: Mapping[str, Mapping[str, Hits]], reference: str | None = None) -> pd.DataFrame:
    """For each arm and test set: its accuracy, its gain on the baseline, and its share of `reference`'s gain.

    Intervals hold the variation between test rows and that between seeds; a gain is paired on both.
    """
    found = []
    for arm, tests in hits.items():
        for test, right in tests.items():
            baseline = hits[BASELINE][test].astype(float)
            accuracy, gain = share(right.mean(0)), mean((right - baseline).mean(0))
            by_seed, gain_margin = (
                _seed_margin(right),
                math.hypot(gain.high - gain.mean, _seed_margin(right - baseline)),
            )
            gap = (hits[reference][test] - baseline).mean() if reference else 0
            found.append(
                {
                    "arm": arm,
                    "test": test,
                    "accuracy": accuracy.mean,
                    "n": accuracy.n,
                    "low": max(accuracy.mean - math.hypot(accuracy.mean - accuracy.low, by_seed), 0),
                    "high": min(accuracy.mean + math.hypot(accuracy.high - accuracy.mean, by_seed), 1),
                    "seeds": len(right),
                    "seed_sd": right.mean(1).std(ddof=1) if len(right) > 1 else math.nan,
                    "gain": gain.mean,
                    "gain_low": gain.mean - gain_margin,
                    "gain_high": gain.mean + gain_margin,
                    "gap_closed": gain.mean / gap if gap > 0 else math.nan,
                }
            )
    return pd.DataFrame(found)


def _seed_margin(values: NDArray[np.bool_] | NDArray[np.float64]) -> float:
    over_seeds = mean(values.mean(1))
    return over_seeds.high - over_seeds.mean if over_seeds.n > 1 else 0.0
