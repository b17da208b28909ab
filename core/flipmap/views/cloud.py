"""The rows that a map draws: all of them, or a sample over a density layer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

MOST_POINTS = 1500
_CELL = 0.02
_EXCERPT = 160
_COLUMNS = ["row", "text", "pair", "label", "prediction", "confidence", "variability", "region"]


@dataclass(frozen=True, eq=False)
class Cloud:
    """`density` counts all `total` rows in cells of the map, and is None if each has its point."""

    points: pd.DataFrame
    density: pd.DataFrame | None
    total: int

    @staticmethod
    def of(table: pd.DataFrame, most: int = MOST_POINTS) -> Cloud:
        """From a map's rows. Only crowded cells are thinned, DCCs last, so that no outlier is lost."""
        if len(table) <= most:
            return Cloud(as_points(table), None, len(table))
        cells = pd.DataFrame(
            {
                "x": (table["variability"].to_numpy() // (_CELL / 2)).astype(int),
                "y": (table["confidence"].to_numpy().clip(max=1 - _CELL / 2) // _CELL).astype(int),
                "order": np.random.default_rng(0).random(len(table)) - np.asarray(table.get("dcc", 0)),
            }
        )
        turns = cells.sort_values("order").groupby(["x", "y"]).cumcount()
        kept = np.sort(turns.sort_values(kind="stable").index[:most])
        counts = cells.value_counts(["x", "y"]).reset_index()
        density = pd.DataFrame({"variability": counts["x"] * _CELL / 2, "confidence": counts["y"] * _CELL})
        density = density.assign(
            right=density["variability"] + _CELL / 2, top=density["confidence"] + _CELL, rows=counts["count"]
        )
        return Cloud(as_points(table.iloc[kept]), density, len(table))

    @property
    def note(self) -> str | None:
        if self.density is None:
            return None
        return (
            f"The points are a sample of {len(self.points):,} of {self.total:,} rows, thinned where they "
            "crowd. The grey density layer counts all the rows."
        )


def as_points(rows: pd.DataFrame) -> pd.DataFrame:
    """What a point and its tooltip need, with long texts cut short."""
    points = rows[[name for name in _COLUMNS if name in rows and rows[name].notna().any()]]
    points = points.reset_index(drop=True)
    for name in points.columns.intersection(["text", "pair"]):
        texts = points[name].astype("str")
        points[name] = texts.where(texts.str.len() <= _EXCERPT, texts.str.slice(0, _EXCERPT) + "…")
    return points
