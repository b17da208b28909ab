"""What every format is read into: named columns of strings."""

import json
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from flipmap.data.limits import check_limit
from flipmap.errors import OPTION, DataError

EMPTY_ROW = "empty row"

_JSON = json.JSONEncoder(ensure_ascii=False, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` holds strings, empty where a value is missing, indexed by the `unit` that messages name."""

    name: str
    frame: pd.DataFrame
    unit: str = "Line"
    skipped: Mapping[str, int] = field(default_factory=dict)
    short_rows: Mapping[int, int] = field(default_factory=dict)
    """The number of cells on each line that has fewer than the header."""
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The names that the source itself gives to a column's integers."""
    has_header: bool = False
    """Whether a row was taken for the names of the columns."""
    hints: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The columns that the format itself offers as "text", "label" or "votes"."""
    splits: Sequence[str] = ()
    """The file's sheets or parts, the one that was read first. An empty name stands for all the rows."""
    revised: Collection[str] = ()
    """The columns that a release misread. Results are stored by row, and must not serve other texts."""

    def place(self, index: Hashable) -> str:
        return f"{self.unit} {index} of {self.name}"


class SplitNeeded(DataError):
    """The source has several parts, and none of them was chosen."""

    kind = "split"

    def __init__(self, cause: str, splits: Iterable[str] = ()) -> None:
        self.splits = tuple(splits)
        super().__init__(f"{cause}: {', '.join(self.splits[:30])}. Choose one with {OPTION.split}.")


def split_named(splits: Collection[str], wanted: str | None) -> str | None:
    """The sheet or part of this name, in any case."""
    alike = (split for split in splits if wanted and split.strip().casefold() == wanted.strip().casefold())
    return wanted if wanted in splits else next(alike, None)


def chosen_split(name: str, splits: Collection[str], wanted: str) -> str:
    if (found := split_named(splits, wanted)) is None:
        raise SplitNeeded(f'{name} has no sheet or part "{wanted}". It has', splits)
    return found


def cell_text(value: Any) -> str:
    """A value as a file would write it. Lists and objects become JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | dict | np.ndarray):
        return _JSON.encode(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if value is None or pd.isna(value):
        return ""
    # One missing value turns a column of integers into floats.
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def strings(values: Iterable[Any]) -> pd.Series:
    texts = [value if type(value) is str else cell_text(value) for value in values]
    try:
        return pd.Series(texts, dtype="str")
    except UnicodeEncodeError:
        # JSON can spell half of an emoji, which no database or tokenizer takes.
        whole = [text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts]
        return pd.Series(whole, dtype="str")


def column_names(header: Iterable[Any]) -> list[str]:
    """Distinct names. A repeat gains an underscore, so that it still competes for its role."""
    names: dict[str, None] = {}
    for position, cell in enumerate(strings(header), 1):
        name = cell.replace("\ufeff", "").strip() or f"column {position}"
        while name in names:
            name += "_"
        names[name] = None
    return list(names)


def without_empty_rows(name: str, frame: pd.DataFrame) -> tuple[pd.DataFrame, Counter[str]]:
    check_limit("rows", len(frame), name)
    empty = frame
    for column in frame:
        empty = empty[empty[column].str.strip() == ""]
    return frame.drop(empty.index) if len(empty) else frame, Counter({EMPTY_ROW: len(empty)})
