"""From the cells of a delimited file or a sheet to a table: finds the header and checks each row."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from operator import itemgetter
from statistics import multimode

import pandas as pd

from flipmap.datasets.columns import is_header, is_text_name
from flipmap.datasets.limits import check_limit
from flipmap.datasets.options import ReadOptions
from flipmap.datasets.table import EMPTY_ROW, Table, column_names, strings
from flipmap.errors import DataError

Rows = dict[int, tuple[str, ...]]
"""The cells of each row, by the line on which it starts. Lists would keep the garbage collector busy."""

_HEADER_WITHIN = 50


def extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not blank."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def first_rows(rows: Rows) -> Rows:
    return dict(islice(((line, cells) for line, cells in rows.items() if extent(cells)), _HEADER_WITHIN))


def named_header(rows: Rows, options: ReadOptions) -> int | None:
    """The line that names the usual columns, or those that the user chose."""
    head = first_rows(rows)
    for line, cells in head.items():
        if extent(cells) > 1 and is_header(cells, options):
            return line
    for line, cells in head.items():
        if extent(cells) > 1:
            break
        if is_text_name(cells[0], options):
            return line
    return None


def find_header(rows: Rows, options: ReadOptions) -> int | None:
    """The named header, or else the first line that is not narrow like a title. None if all are blank."""
    if named := named_header(rows, options):
        return named
    head = first_rows(rows)
    usual = min(multimode(map(extent, head.values())), default=0)
    for line, cells in head.items():
        if extent(cells) >= usual or (extent(cells) > 1 and any(is_text_name(c, options) for c in cells)):
            return line
    return None


def grid_table(name: str, rows: Rows, start: int, unit: str = "Line") -> Table:
    """The table under the header on line `start`."""
    header = rows[start]
    check_limit("columns", extent(header), name)
    body, skipped = _body(rows, start)
    check_limit("rows", len(body), name)
    _refuse_long_rows(name, body, header, unit)
    width = extent(header)
    if width < len(header):
        width = max([width, *map(extent, body.values())])
    short_rows = {line: len(cells) for line, cells in body.items() if len(cells) < width}
    body |= {line: body[line] + ("",) * (width - count) for line, count in short_rows.items()}
    columns = {
        column: strings(map(itemgetter(position), body.values()))
        for position, column in enumerate(column_names(header[:width]))
        if header[position].strip() or any(cells[position].strip() for cells in body.values())
    }
    return Table(name, pd.DataFrame(columns).set_axis(list(body)), unit, +skipped, short_rows)


def _body(rows: Rows, start: int) -> tuple[Rows, Counter[str]]:
    """The rows of data, and a count of the others by reason."""
    header = rows[start]
    skipped: Counter[str] = Counter()
    body: Rows = {}
    for line, cells in rows.items():
        if not extent(cells):
            skipped[EMPTY_ROW] += 1
        elif line < start:
            skipped["above the header"] += 1
        elif line > start and cells == header and len(header) > 1:
            skipped["repeated header"] += 1
        elif line > start:
            body[line] = cells
    return body, skipped


def _refuse_long_rows(name: str, body: Rows, header: Sequence[str], unit: str) -> None:
    """Spare empty cells are harmless, unless an unquoted delimiter has pushed an empty last cell out."""
    width = len(header)
    long = {line: cells for line, cells in body.items() if len(cells) > width}
    if not long:
        return
    usual = max(width, min(multimode(map(len, body.values()))))
    endings = {"", *(cells[width - 1] for cells in body.values() if width <= len(cells) <= usual)}
    for line, cells in long.items():
        if extent(cells) > width or cells[width - 1] not in endings:
            raise DataError(
                f"{unit} {line} of {name} has {len(cells)} cells, but the header has {width}. "
                "Put quotes around a text that holds the delimiter, or name every column."
            )
