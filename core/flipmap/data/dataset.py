"""A table of examples, as every other part sees it."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from flipmap.data.table import Names, cell_text
from flipmap.errors import DataError
from flipmap.records import Example

LabelCounts = Mapping[str | None, int]
"""The rows of each label, and under None those that have none."""

OWN_NAMES = ("row", "text", "pair", "label", "votes")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows in file order.

    `frame` is indexed by `row`, the position in the whole file, which a sample keeps. Its columns are `text`,
    `pair` (None for single texts), `label` (a name, or None where unlabelled), `votes` (a list of annotators'
    labels, or None), and then the file's other columns, as strings. `version` hashes the content and the
    reading options; a sample keeps that too.
    """

    name: str
    version: str
    frame: pd.DataFrame
    labels: tuple[str, ...]
    is_pair: bool
    label_names: tuple[str, ...] = ()
    """Names in the order of a model's outputs, where the user or the file gave one."""
    file_labels: Mapping[str, str] = field(default_factory=dict)
    """How the file writes each label, so that advice about label names can use the file's words."""
    label_column: str = ""
    """What the file calls the column that became `label`."""
    label_file: str = ""
    """The path of the file that the labels came from, if they have one of their own."""
    class_name: str | None = None
    """The one class that is read against the rest, which makes a multi-label model binary too."""
    text_columns: tuple[str, ...] = ()
    """What the file calls the column that became `text`, or the columns that were joined into it."""
    pair_column: str = ""
    cell_labels: Mapping[str, str | None] = field(default_factory=dict)
    """The label that each cell of the label column is read as."""
    minus_one_rows: Sequence[int] = ()
    """The rows that the file labels -1, where that was read as unlabelled. A model may have it as a class."""
    owner: str = ""
    """What a person's tests, dismissals, corrections and marks are kept under.

    It is a name's id, a file's path or a known dataset's name. Data that has none of them has its version.
    """
    uncorrected: Sequence[tuple[int, str | None]] = ()
    """The rows whose label a person has corrected, each with the file's own label."""
    corrections_key: str = ""
    """Which corrections the labels hold."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "owner", self.owner or self.version)

    def __len__(self) -> int:
        return len(self.frame)

    def label_counts(self) -> LabelCounts:
        return dict.fromkeys(self.labels, 0) | Counter(self.frame["label"])

    def other_column(self, name: str) -> str | None:
        """What the frame calls one of the file's other columns, if it has that one."""
        name = f"file_{name}" if name.casefold() in OWN_NAMES else name
        return name if name in self.frame else None

    def other_names(self) -> list[str]:
        """What the file calls its other columns."""
        plain = {name: name.removeprefix("file_") for name in self.frame.columns if name not in OWN_NAMES}
        return [short if short.casefold() in OWN_NAMES else name for name, short in plain.items()]

    def examples(self, columns: Names = ()) -> list[Example]:
        """Examples that a classifier is to answer need its `columns`."""
        if lacking := [name for name in columns if name not in self.frame]:
            raise DataError(f'{self.name} has no column "{lacking[0]}", which the model reads. Add it.')
        return list(_examples(self, tuple(columns)))


@functools.lru_cache(4)
def _examples(dataset: Dataset, columns: Names) -> list[Example]:
    return examples_in(dataset.frame, columns)


def examples_in(rows: pd.DataFrame, columns: Names = ()) -> list[Example]:
    """Of any table with `text` and `pair`. A made-up row has no cells in `columns`, and carries none."""
    cells = {name: rows[name].map(cell_text, na_action="ignore").tolist() for name in columns if name in rows}
    return [
        Example(
            text,
            pair if isinstance(pair, str) else None,
            tuple((name, each[at]) for name, each in cells.items() if isinstance(each[at], str)),
        )
        for at, (text, pair) in enumerate(rows[["text", "pair"]].to_numpy().tolist())
    ]
