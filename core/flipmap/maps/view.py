"""A map with its regions and DCCs under one choice of thresholds and neighbours. Nothing here waits."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from flipmap.catalog.tables import containing
from flipmap.errors import UsageError, check_choice
from flipmap.maps.data_map import DataMap
from flipmap.maps.dynamics import Thresholds
from flipmap.maps.neighborhood import Neighborhood
from flipmap.maps.summary import mistakes, summary
from flipmap.stats.confusion import Confusion, confusion
from flipmap.training.vectors import LookAlike
from flipmap.wording import counted

MARKS = ("dcc", "looks_mislabelled", "conflict", "corrected", "mistake")
_RANGED = ("agreement", "confidence", "variability")


@dataclass(frozen=True)
class RowFilter:
    """Every part that is set must hold. `agreement`, `confidence` and `variability` are inclusive ranges.

    `marks` are any of `MARKS`; `text` is searched for in both texts, whatever its case.
    """

    labels: tuple[str, ...] = ()
    predictions: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    text: str = ""
    agreement: tuple[float, float] | None = None
    confidence: tuple[float, float] | None = None
    variability: tuple[float, float] | None = None
    rows: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class MapView:
    """`table` has a line for each row on the map, and is indexed by row. It is shared: never change it."""

    map: DataMap
    thresholds: Thresholds
    neighborhood: Neighborhood
    table: pd.DataFrame
    look_alike: LookAlike = "model"
    """Whose vectors found the neighbours. It is `text` wherever the model has none."""

    @functools.cached_property
    def dccs(self) -> pd.DataFrame:
        """The best first."""
        return self.table[self.table["dcc"]].sort_values("rank")

    @functools.cached_property
    def summary(self) -> str:
        """The unchanged model's accuracy, and the size of each region."""
        return summary(self.table)

    @functools.cached_property
    def confusion(self) -> Confusion | None:
        """Of the user's unchanged model. None where there is no such model, or it has no head."""
        labels = self.map.record.model_labels
        return confusion(self.table["label"], self.table["prediction"], labels) if labels else None

    @functools.cached_property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the DCCs must know."""
        unvoted, doubtful = self.table["agreement"].isna().sum(), self.table["looks_mislabelled"].sum()
        copies = int((self.table["conflict"] | self.table["neighbor_is_duplicate"]).sum())
        whose = "The data has" if unvoted == len(self.table) else counted(unvoted, "row has", "rows have")
        marked = f" {counted(int(doubtful), 'row is', 'rows are')} marked as looking mislabelled."
        notes = [
            (
                unvoted,
                f"{whose} no annotators' votes, so the agreement filter could not be applied and a DCC may "
                f"just have a wrong label.{marked if doubtful else ''}",
            ),
            (copies, f"{counted(copies, 'row has', 'rows have')} an exact duplicate with another label."),
        ]
        return (*(note for count, note in notes if count), *self.map.notes)

    def rows(self, wanted: RowFilter) -> pd.DataFrame:
        return _filtered(self, wanted)

    def row(self, row: int) -> pd.Series:
        if row not in self.table.index:
            raise UsageError(
                f"Row {row} is not on this map: it has no label, or is not among the chosen rows."
            )
        return self.table.loc[[row]].iloc[0]

    def epochs(self, row: int) -> pd.DataFrame:
        """`epoch`, `label`, `probability`: each checkpoint's probability of each label for a row."""
        position = self.table.index.get_loc(self.row(row)["row"])
        probabilities, labels = self.map.dynamics.probabilities[:, position], self.map.record.labels
        return pd.DataFrame(
            {
                "epoch": np.repeat(
                    self.map.record.recorded_epochs or np.arange(len(probabilities)) + 1, len(labels)
                ),
                "label": labels * len(probabilities),
                "probability": probabilities.ravel().astype(float),
            }
        )


@functools.lru_cache(8)
def _filtered(view: MapView, wanted: RowFilter) -> pd.DataFrame:
    table = view.table
    for mark in wanted.marks:
        check_choice("mark", mark, MARKS)
    choices = {
        "label": wanted.labels,
        "prediction": wanted.predictions,
        "region": wanted.regions,
        "row": wanted.rows,
    }
    masks = [table[column].isin(values) for column, values in choices.items() if values]
    masks += [table[column].between(*ends) for column in _RANGED if (ends := getattr(wanted, column))]
    masks += [mistakes(table) if mark == "mistake" else table[mark] for mark in wanted.marks]
    return containing(table[np.logical_and.reduce(masks)] if masks else table, wanted.text)
