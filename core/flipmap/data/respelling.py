"""Other rows of one task, such as its training rows, with the first data's spelling of the labels."""

import functools
from dataclasses import replace

import pandas as pd

from flipmap.data.classes import by_key, label_key, listing
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, DataError


@functools.lru_cache(4)
def spelt_like(rows: Dataset, like: Dataset, option: str) -> Dataset:
    """`option` is the one that named the rows. A repeated call gives the same object, fit to be a key."""
    advice = f"Give {getattr(OPTION, option)} rows of the same task."
    if rows.is_pair != like.is_pair:
        raise DataError(f"Of {like.name} and {rows.name}, only one has pairs. {advice}", option=option)
    spelt = by_key(like.labels)
    names = {label: spelt.get(label_key(label), label) for label in rows.labels}
    if like.labels and rows.labels and set(names.values()).isdisjoint(like.labels):
        raise DataError(
            f"{rows.name} ({listing(rows.labels)}) shares no label with {like.name} "
            f"({listing(like.labels)}). {advice} `flipmap add {OPTION.label_names}` can name their labels."
        )
    if tuple(names.values()) == rows.labels:
        return rows
    labels = pd.Series([names.get(label) for label in rows.frame["label"]], rows.frame.index, object)
    return replace(rows, frame=rows.frame.assign(label=labels), labels=tuple(names.values()))
