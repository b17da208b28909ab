"""Dotted paths into cells that hold lists or objects, such as `data.text` and `answers.0`."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from flipmap.data.table import Table, cell_text

_ROWS_SHOWN = 20
_OPENING = re.compile(r"""\s*(?:\[\s*)*(?:\{\s*["'}]|(?<=\[)\s*["'\d\]-])""")


def parsed(cell: str) -> Any:
    """The list or object that a cell holds, as JSON or Python writes it. Any other cell is itself."""
    if _OPENING.match(cell):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                return parse(cell.strip())
    return cell


def at(value: Any, path: str) -> Any:
    """What lies at a dotted path, or None. In a list, a number picks an item and a name goes into each."""
    if not path:
        return value
    step, _, rest = path.partition(".")
    if isinstance(value, dict):
        return value[path] if path in value else at(value.get(step), rest)
    if isinstance(value, list) and step.isdecimal():
        return at(value[int(step)], rest) if int(step) < len(value) else None
    if isinstance(value, list):
        return [found for item in value if (found := at(item, path)) is not None] or None
    return None


def with_paths(table: Table, wanted: Iterable[str | None]) -> Table:
    """The table with a column for each path that leads to something."""
    for path, column in product(filter(None, wanted), table.columns):
        if path not in table.frame and path.startswith(f"{column}."):
            cells = [cell_text(at(parsed(cell), path[len(column) + 1 :])) for cell in table.frame[column]]
            table = table.with_column(path, cells) if any(cells) else table
    return table


def paths(table: Table) -> list[str]:
    """The columns and then the nested fields of the first rows, for the user to choose from."""
    head = table.frame.head(_ROWS_SHOWN)
    found = (
        path for column in table.columns for cell in head[column] for path in _leaves(parsed(cell), column)
    )
    return list(dict.fromkeys([*table.columns, *found]))


def _leaves(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict) and path.count(".") < 5:
        for key, inner in value.items():
            yield from _leaves(inner, f"{path}.{key}")
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from _leaves(value[0], path)
    else:
        yield path
