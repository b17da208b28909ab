"""A table of examples, as every other part sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from flipmap.records import Example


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
    class_name: str | None = None
    """The one class that is read against the rest, which makes a multi-label model binary too."""

    def __len__(self) -> int:
        return len(self.frame)

    def examples(self) -> list[Example]:
        pairs = self.frame["pair"] if self.is_pair else [None] * len(self)
        return [Example(text, pair) for text, pair in zip(self.frame["text"], pairs, strict=True)]
