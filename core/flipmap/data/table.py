"""What every format is read into: named columns of strings."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from flipmap.data.limits import check_limit
from flipmap.errors import OPTION, DataError

Names = Sequence[str]
"""Of columns, splits or classes."""

Cells = tuple[str, ...]

Rows = dict[int, Cells]
"""The cells of each row, by the line on which it starts. Lists would keep the garbage collector busy."""

EMPTY_ROW = "empty row"

_JSON = json.JSONEncoder(ensure_ascii=False, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` holds strings, empty where a value is missing, indexed by the `unit` that messages name."""

    name: str
    frame: pd.DataFrame
    unit: str
    skipped: Counter[str] = field(default_factory=Counter)
    short_rows: Mapping[int, int] = field(default_factory=dict)
    """The number of cells on each line that has fewer than the header."""
    class_names: Mapping[str, Names] = field(default_factory=dict)
    """The names that the source itself gives to a column's integers."""
    has_header: bool = False
    """Whether a row was taken for the names of the columns."""
    hints: Mapping[str, Names] = field(default_factory=dict)
    """The columns that the format itself offers as "text", "label" or "votes"."""
    splits: Names = ()
    """The file's sheets or parts, the one that was read first. An empty name stands for all the rows."""
    revised: Names = ()
    """The columns that a release misread. Results are stored by row, and must not serve other texts."""

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def place(self, index: object) -> str:
        return f"{self.unit} {index} of {self.name}"

    def with_column(self, name: str, values: Iterable[Any]) -> Self:
        frame = self.frame.copy()
        frame[name] = strings(values)
        return replace(self, frame=frame)

    def without_empty_rows(self) -> Self:
        blank = self.frame
        for column in self.columns:
            blank = blank[blank[column].str.strip() == ""]
        skipped = self.skipped + Counter({EMPTY_ROW: len(blank)})
        return replace(self, frame=self.frame.drop(blank.index), skipped=skipped)


def frame_table(name: str, header: Collection[Any], values: pd.DataFrame, unit: str) -> Table:
    """The values as strings, under the header's names."""
    check_limit("columns", len(header), name)
    columns = (strings(column.tolist()) for _, column in values.items())
    frame = pd.DataFrame(dict(zip(_column_names(header), columns, strict=True)), values.index)
    table = Table(name, frame, unit).without_empty_rows()
    check_limit("rows", len(table.frame), name)
    return table


def no_rows(name: str) -> DataError:
    return DataError(f"{name} is empty: it has no rows. Add at least one.")


class SplitNeeded(DataError):
    """The source has several parts, and none of them was chosen."""

    kind = "split"

    def __init__(self, cause: str, splits: Iterable[str] = ()) -> None:
        self.splits = tuple(splits)
        super().__init__(f"{cause}. It has: {', '.join(self.splits[:30])}. Choose one with {OPTION.split}.")


def split_named(splits: Collection[str], wanted: str | None) -> str | None:
    """The sheet or part of this name, in any case."""
    alike = (split for split in splits if wanted and split.strip().casefold() == wanted.strip().casefold())
    return wanted if wanted in splits else next(alike, None)


def chosen_split(name: str, splits: Collection[str], wanted: str | None) -> str:
    if (found := split_named(splits, wanted)) is None:
        cause = f'no sheet or part "{wanted}"' if wanted else "several parts"
        raise SplitNeeded(f"{name} has {cause}", splits)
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


def strings(values: Iterable[Any]) -> Any:
    """The values as a column of cells, to put in a frame."""
    texts = list(map(cell_text, values))
    try:
        return pd.array(texts, dtype="str")
    except UnicodeEncodeError:
        # JSON can spell half of an emoji, which no database or tokenizer takes.
        return strings(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts)


def _column_names(header: Iterable[Any]) -> Names:
    """Distinct names. A repeat gains an underscore, so that it still competes for its role."""
    names: dict[str, None] = {}
    for position, cell in enumerate(strings(header), 1):
        name = cell.replace("\ufeff", "").strip() or f"column {position}"
        while name in names:
            name += "_"
        names[name] = None
    return list(names)
