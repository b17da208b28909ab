"""A column that says which split each row belongs to."""

import re
from dataclasses import replace
from functools import partial

import pandas as pd

from flipmap.data.classes import listing
from flipmap.data.columns import is_named
from flipmap.data.notes import note
from flipmap.data.options import ReadOptions
from flipmap.data.table import Table, chosen_split
from flipmap.errors import OPTION, DataError

SPLIT = re.compile(
    r"(?i)(train|test|dev|val|eval|hold.?out)(ing|id|idation|elopment|uation)?([_.-]\w*|\d*| set)"
)
_NAMES = "split|partition|fold|subset|set"
_ROWS_JUDGED = 200


def with_split(table: Table, options: ReadOptions) -> Table:
    """The rows of the chosen split, or else all of them."""
    column = max(table.columns, key=partial(_likeness, table), default="")
    values = (
        table.frame[column].str.strip().str.casefold()
        if column and any(_likeness(table, column))
        else pd.Series()
    )
    splits = list(filter(None, values.unique()))
    if options.split:
        if not splits and not table.splits:
            raise DataError(
                f"{table.name} has no sheets or parts, and no column that names them. "
                f"Leave {OPTION.split} out."
            )
        chosen = chosen_split(table.name, [*table.splits, *splits], options.split)
        return replace(table, frame=table.frame[values == chosen])
    if len(splits) > 1 and any(map(SPLIT.fullmatch, splits)):
        note(
            f'All of {table.name} was read, though "{column}" splits it into {listing(splits)}. '
            f"Choose one with {OPTION.split}."
        )
        return replace(table, splits=[*(table.splits or [""]), *splits])
    return table


def _likeness(table: Table, column: str) -> tuple[bool, bool]:
    """The column is known by its values, and failing that by its name."""
    cells = table.frame[column].head(_ROWS_JUDGED).str.strip()
    return cells.str.fullmatch(SPLIT).mean() > 0.5, is_named(column, _NAMES)
