"""Data-constrained counterfactuals (Chan, Amini and El-Assady 2023): look-alikes that differ in label."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from flipmap.data.dataset import Dataset
from flipmap.maps.dynamics import Thresholds
from flipmap.maps.neighbors import NOBODY, Neighbors

_NEIGHBOR_COLUMNS = {
    "neighbor_row": "Int64",
    "neighbor_label": "str",
    "neighbor_text": "str",
    "neighbor_pair": "str",
    "similarity": "float64",
}


def agreement(dataset: Dataset) -> pd.Series:
    """The share of each row's votes that went to its label. One vote alone shows nothing, and gives NaN."""
    shares = [
        list(votes).count(label) / len(votes) if votes is not None and len(votes) > 1 else np.nan
        for votes, label in zip(dataset.frame["votes"], dataset.frame["label"], strict=True)
    ]
    return pd.Series(shares, dataset.frame.index, dtype="float64")


def conflicts(dataset: Dataset) -> pd.Series:
    """Whether each row has an exact duplicate with another label."""
    frame = dataset.frame
    labels = frame.groupby(["text", "pair"], dropna=False, sort=False)["label"].transform("nunique")
    return (labels > 1) & frame["label"].notna()


def eligible(places: pd.DataFrame, thresholds: Thresholds) -> pd.Series:
    """The rows whose neighbours decide: hard or ambiguous, and not disputed by their annotators."""
    return (places["region"] != "easy") & ~(places["agreement"] < thresholds.agreement)


def other_label_neighbors(frame: pd.DataFrame, pool: Dataset, nearest: Neighbors) -> pd.DataFrame:
    """For each row, how its `nearest` rows of the pool differ from it in label.

    `other_share` is the share of them that have another label, and the `neighbor_` columns describe the
    nearest of those.
    """
    is_real = nearest.positions != NOBODY
    labels = pool.frame["label"].to_numpy()[nearest.positions]
    is_other = is_real & (labels != frame[["label"]].to_numpy())
    first = np.arange(len(frame)), is_other.argmax(axis=1)
    found = pool.frame.iloc[nearest.positions[first]].reset_index().set_axis(frame.index)
    table = found.add_prefix("neighbor_").assign(similarity=nearest.similarities[first].clip(max=1))
    table = table.loc[is_other.any(axis=1), list(_NEIGHBOR_COLUMNS)].astype(_NEIGHBOR_COLUMNS)
    is_copy = (found[["text", "pair"]].fillna("") == frame[["text", "pair"]].fillna("")).all(axis=1)
    whole: pd.DataFrame = table.reindex(frame.index)
    return whole.assign(
        other_share=is_other.sum(axis=1) / is_real.sum(axis=1).clip(min=1),
        neighbor_is_duplicate=is_copy & is_other.any(axis=1),
    )


def ranked(places: pd.DataFrame, neighbors: pd.DataFrame, mislabelled: Sequence[int]) -> pd.DataFrame:
    """The map's rows with their neighbours' columns, and `dcc`, `score`, `rank` and `looks_mislabelled`."""
    table = places.join(neighbors)
    table["neighbor_is_duplicate"] = table["neighbor_is_duplicate"].eq(True)
    table["dcc"] = table["other_share"] > 0
    table["score"] = (table["other_share"] * (1 - table["confidence"])).where(table["dcc"])
    table["rank"] = table["score"].rank(method="first", ascending=False).astype("Int64")
    table["looks_mislabelled"] = table.index.isin(mislabelled)
    return table
