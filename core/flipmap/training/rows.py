"""A row to train on, with where it came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from flipmap.data.dataset import examples_in
from flipmap.models.fingerprint import fingerprint
from flipmap.records import Example

COLUMNS = ["text", "pair", "label", "label_source", "source_row", "finding", "source_text", "source_pair"]


@dataclass(frozen=True, slots=True)
class Row:
    """An edit has the `source` that it was made from, and in a repair the `finding` that it is to mend."""

    example: Example
    label: str
    label_source: str = "dataset"
    source_row: int | None = None
    finding: str | None = None
    source: Example | None = None

    @property
    def id(self) -> str:
        """It names the row by its content, so that a user's pruning holds for a later call."""
        return fingerprint([self.example.text, self.example.pair, self.label])[:12]


def rows_in(frame: pd.DataFrame, columns: Sequence[str] = ()) -> list[Row]:
    """The labelled rows of a table. `columns` are those that the model reads beside the texts."""
    frame = frame[frame["label"].notna()]
    origins = frame.reindex(columns=["label_source", "source_text", "source_pair"]).astype(object).fillna("")
    return [
        Row(
            example=example,
            label=label,
            label_source=label_source or "dataset",
            source_row=number,
            source=Example(text, pair or None) if text else None,
        )
        for example, label, (number, label_source, text, pair) in zip(
            examples_in(frame, columns), frame["label"], origins.itertuples(), strict=True
        )
    ]


def rows_table(rows: Iterable[Row]) -> pd.DataFrame:
    """`COLUMNS`, and any others that the model reads."""
    lines = [
        {
            **dict(row.example.columns),
            "text": row.example.text,
            "pair": row.example.pair,
            "label": row.label,
            "label_source": row.label_source,
            "source_row": row.source_row,
            "finding": row.finding,
            "source_text": row.source and row.source.text,
            "source_pair": row.source and row.source.pair,
        }
        for row in rows
    ]
    table = pd.DataFrame(lines, dtype=object)
    return table.reindex(columns=[*COLUMNS, *table.columns.difference(COLUMNS)])
