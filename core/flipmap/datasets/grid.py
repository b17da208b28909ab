"""From the cells of a delimited file or a sheet to a table: finds the header and checks each row."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from operator import itemgetter
from statistics import multimode

import pandas as pd

from flipmap.datasets.columns import ReadOptions, column_key, is_header, is_text_name
from flipmap.datasets.limits import check_limit
from flipmap.datasets.table import EMPTY_ROW, Table, column_names, strings
from flipmap.errors import DataError

Rows = dict[int, list[str]]
"""The cells of each row, by the line on which it starts."""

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
    """The named header, or else the first line with more cells than a title. None if all are blank."""
    if named := named_header(rows, options):
        return named
    widths = {line: extent(cells) for line, cells in first_rows(rows).items()}
    usual = max(multimode(widths.values()), default=0)
    return next((line for line, width in widths.items() if width >= min(usual, 2)), None)


def grid_table(name: str, rows: Rows, start: int, unit: str = "Line") -> Table:
    """The table under the header on line `start`."""
    header = rows[start]
    named = extent(header)
    keys = [column_key(cell) for cell in header[:named]]
    last = header[named - 1].strip().casefold()
    width = min(len(header), max(named, *map(extent, rows.values()))) if len(header) > named else named
    check_limit("columns", width, name)
    skipped: Counter[str] = Counter()
    short_rows: dict[int, int] = {}
    kept: Rows = {}
    for line, cells in rows.items():
        if not (cells and cells[0].strip()) and not extent(cells):
            skipped[EMPTY_ROW] += 1
        elif line <= start:
            skipped["above the header"] += line < start
        elif len(cells) < width:
            short_rows[line] = len(cells)
            kept[line] = cells + [""] * (width - len(cells))
        elif len(cells) > width and extent(cells) > width:
            raise DataError(
                f"{unit} {line} of {name} has {extent(cells)} cells, but the header has {width}. "
                "Put quotes around a text that holds the delimiter, or name every column."
            )
        elif (
            cells[named - 1].strip().casefold() == last
            and named > 1
            and [column_key(cell) for cell in cells[:named]] == keys
        ):
            skipped["repeated header"] += 1
        else:
            kept[line] = cells
    check_limit("rows", len(kept), name)
    columns = {
        column: strings(map(itemgetter(position), kept.values()))
        for position, column in enumerate(column_names(header[:width]))
        if header[position].strip() or any(cells[position].strip() for cells in kept.values())
    }
    return Table(name, pd.DataFrame(columns).set_axis(list(kept)), unit, +skipped, short_rows)
