"""Where a model's predictions and the gold labels part ways."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from flipmap.maps.dynamics import REGIONS
from flipmap.wording import counted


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
    codes = down.get_indexer(pd.Index(gold)), across.get_indexer(pd.Index(predicted))
    cells = np.ravel_multi_index(codes, (len(names), len(names)))
    counts = np.bincount(cells, minlength=len(names) ** 2).reshape(len(names), -1)
    return Confusion(pd.DataFrame(counts, down, across))


def summary(table: pd.DataFrame) -> str:
    """Of a map's rows. Training can learn at once what the model gets wrong: those do not count as easy."""
    is_right, is_wrong = table["prediction"] == table["label"], mistakes(table)
    names = table["region"].mask(is_wrong & (table["region"] == "easy"), "wrong but soon learnt")
    sizes = {
        "easy": 0,
        "wrong but soon learnt": 0,
        "ambiguous": 0,
        "hard": 0,
    } | names.value_counts().to_dict()
    regions = ", ".join(f"{size:,} {name}" for name, size in sizes.items() if size or name in REGIONS)
    if table["prediction"].isna().all():
        return f"Rows: {regions}."
    is_right = is_right[table["prediction"].notna()]
    right = f"{is_right.sum():,} of {counted(len(is_right), 'row')} right ({is_right.mean():.1%})"
    if handed_off := len(table) - len(is_right):
        right += f", and hands off {handed_off:,}"
    return f"The model gets {right}. Rows: {regions}."


def mistakes(table: pd.DataFrame) -> pd.Series:
    return table["prediction"].notna() & (table["prediction"] != table["label"])
