"""Data-constrained counterfactuals (Chan, Amini and El-Assady 2023): look-alikes that differ in label."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from flipmap.data.dataset import Dataset
from flipmap.generate.method import Method
from flipmap.maps.dynamics import Thresholds
from flipmap.records import Prediction, Request

_DOUBTFUL_CONFIDENCE = 0.2
_NEIGHBOR_COLUMNS = {
    "neighbor_row": "Int64",
    "neighbor_label": "str",
    "neighbor_text": "str",
    "neighbor_pair": "str",
    "similarity": "float64",
    "other_share": "float64",
    "neighbor_is_duplicate": "bool",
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


def other_label_neighbors(rows: Dataset, labels: Sequence[str], method: Method) -> pd.DataFrame:
    """For each row, what the `dataset` method finds when asked for every label but the row's gold one.

    `other_share` is the share of the nearest rows that have another label, and the `neighbor_` columns
    describe the nearest of them.
    """
    asks = {
        gold: (Prediction((gold,), (1.0,), gold), tuple(label for label in labels if label != gold))
        for gold in rows.frame["label"].unique()
    }
    requests = [
        Request(example, *asks[gold], "text", row)
        for row, gold, example in zip(
            rows.frame.index.tolist(), rows.frame["label"], rows.examples(), strict=True
        )
    ]
    records: list[tuple[object, ...]] = []
    for result in method.generate(requests):
        others = [row.label for row in result.candidates if row.label != result.request.original.label]
        if result.example is None:
            records.append((None, None, None, None, None, 0.0, False))
            continue
        found, share = result.example, len(others) / len(result.candidates)
        same = found == result.request.example
        records.append((result.source_row, others[0], found.text, found.pair, result.similarity, share, same))
    return pd.DataFrame(records, rows.frame.index, list(_NEIGHBOR_COLUMNS)).astype(_NEIGHBOR_COLUMNS)


def ranked(places: pd.DataFrame, neighbors: pd.DataFrame) -> pd.DataFrame:
    """The map's rows with their neighbours' columns, and `dcc`, `score`, `rank` and `looks_mislabelled`.

    A row looks mislabelled if no annotators vouch for it, no checkpoint gives it its label, and most of its
    neighbours have another.
    """
    table = places.join(neighbors)
    table["neighbor_is_duplicate"] = table["neighbor_is_duplicate"].eq(True)
    table["dcc"] = table["other_share"] > 0
    table["score"] = (table["other_share"] * (1 - table["confidence"])).where(table["dcc"])
    table["rank"] = table["score"].rank(method="first", ascending=False).astype("Int64")
    table["looks_mislabelled"] = (
        table["agreement"].isna()
        & (table["correctness"] == 0)
        & (table["confidence"] < _DOUBTFUL_CONFIDENCE)
        & (table["other_share"] > 0.5)
    )
    return table
