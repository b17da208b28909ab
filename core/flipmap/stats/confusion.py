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
    def cells(self) -> pd.DataFrame:
        """`label, prediction, rows, share` (of that label's rows), for each cell that has rows."""
        cells = self.matrix.melt(value_name="rows", ignore_index=False).reset_index()
        return cells.assign(share=cells["rows"] / cells["label"].map(self.matrix.sum(axis=1))).query(
            "rows > 0"
        )

    @property
    def pairs(self) -> pd.DataFrame:
        """The `cells` of the mistakes, the most frequent first."""
        mistakes = self.cells.query("label != prediction")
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
