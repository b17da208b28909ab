"""Where a model's predictions and the gold labels part ways."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from flipmap.stats.metrics import Ints


@dataclass(frozen=True, eq=False)
class Confusion:
    """`matrix` counts rows, with gold labels down and predictions across."""

    matrix: pd.DataFrame

    @property
    def accuracy(self) -> float:
        counts = self.matrix.to_numpy()
        return float(counts.trace() / counts.sum())

    @property
    def macro_f1(self) -> float:
        """The mean over the labels that some row has or is given, as scikit-learn takes it."""
        return float(self.classes["f1"].mean())

    @property
    def classes(self) -> pd.DataFrame:
        """`label, rows, precision, recall, f1`. A share of no rows is missing, not zero."""
        right = pd.Series(np.diag(self.matrix), self.matrix.index)
        rows, predicted = self.matrix.sum(axis=1), self.matrix.sum(axis=0)
        table = {
            "rows": rows,
            "precision": right / predicted,
            "recall": right / rows,
            "f1": 2 * right / (rows + predicted),
        }
        return pd.DataFrame(table).rename_axis("label").reset_index()

    @property
    def pairs(self) -> pd.DataFrame:
        """`label, prediction, rows, share` (of that label's rows), the most frequent mistake first."""
        cells = self.matrix.melt(value_name="rows", ignore_index=False).reset_index()
        cells["share"] = cells["rows"] / cells["label"].map(self.matrix.sum(axis=1))
        mistakes = cells[(cells["label"] != cells["prediction"]) & (cells["rows"] > 0)]
        return mistakes.sort_values("rows", ascending=False, kind="stable", ignore_index=True)


def confusion(gold: pd.Series, predicted: pd.Series, labels: Sequence[str]) -> Confusion:
    """Of the rows that the model answered."""
    gold, predicted = gold[predicted.notna()], predicted.dropna()
    names = list(dict.fromkeys([*labels, *gold.unique(), *predicted.unique()]))
    down, across = pd.Index(names, name="label"), pd.Index(names, name="prediction")
    counts = confusion_counts(
        down.get_indexer(pd.Index(gold)), across.get_indexer(pd.Index(predicted)), len(names)
    )
    return Confusion(pd.DataFrame(counts, down, across))


def confusion_counts(gold: Ints, answers: Ints, classes: int) -> Ints:
    """Labels are positions from 0. Gold labels go down, and answers across."""
    return np.bincount(gold * classes + answers, minlength=classes**2).reshape(classes, classes)
