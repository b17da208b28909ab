"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from flipmap.data.columns import column_key, is_header, is_text_name
from flipmap.data.files import File
from flipmap.data.grid import (
    Rows,
    extent,
    find_header,
    first_rows,
    grid_table,
    named_header,
    numbered_table,
)
from flipmap.data.limits import check_limit
from flipmap.data.options import ReadOptions
from flipmap.data.table import Table, cell_text, split_named
from flipmap.errors import OPTION, DataError

_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)""")


@dataclass(frozen=True)
class _Sheet:
    rows: Rows
    merged: list[tuple[int, int, int]]
    """The column of each merged cell, from 0, and its first and last row."""


def read_workbook(file: File, options: ReadOptions, notes: list[str]) -> Table:
    """The sheet that `split` names, or else the first visible one that looks like data."""
    sheets = _opened(file)
    headers = {title: line for title, sheet in sheets.items() if (line := find_header(sheet.rows, options))}
    if not headers:
        raise DataError(f"{file.name} is empty. It needs a header and at least one row.")
    names = {title: sheets[title].rows[line] for title, line in headers.items()}
    named = [title for title in headers if named_header(sheets[title].rows, options)]

    sizes = {title: sum(map(bool, sheets[title].rows.values())) for title in headers}

    def likeness(title: str) -> tuple[bool, ...]:
        is_key = any(_describes(sheets[title].rows, names[t]) for t in headers if t != title)
        is_prose = len(names[title]) == 1 and not is_header(names[title], options)
        is_notes = is_key or (is_prose and any(len(names[t]) > 1 and sizes[t] > sizes[title] for t in named))
        has_rows = any(cells for line, cells in sheets[title].rows.items() if line > headers[title])
        return has_rows, not is_notes, title in named, any(is_text_name(c, options) for c in names[title])

    title = split_named(headers, options.split) or max(headers, key=likeness)
    others = [other for other in headers if other != title]
    if others and not split_named(headers, options.split):
        notes.append(
            f'Only the sheet "{title}" of {file.name} was read, and not: {", ".join(others)}. '
            f"Choose another with {OPTION.split}."
        )
    start = 0 if options.no_header else headers[title]
    rows, filled = _unmerged(sheets[title], start)
    table = grid_table(file.name, rows, start, "Row") if start else numbered_table(file.name, rows, "Row")
    revised = [*table.revised, *(rows[start][column].strip() for column in filled if start)]
    was_first = title == next(iter(named or headers))
    return replace(
        table, splits=[title, *others], revised=revised if was_first else list(table.frame.columns)
    )


def _describes(rows: Rows, header: tuple[str, ...]) -> bool:
    """Whether a sheet lists most of another's columns, one to a row."""
    names = set(map(column_key, header)) - {""}
    found = (names.intersection(map(column_key, cells)) for cells in first_rows(rows).values())
    return len({min(alone) for alone in found if len(alone) == 1}) > max(1, len(names) / 2)


def _unmerged(sheet: _Sheet, start: int) -> tuple[Rows, set[int]]:
    """Rows of one width, a merged cell's value in each row that it spans; and the columns so filled."""
    width = max(map(len, sheet.rows.values()))
    rows = {number: cells + ("",) * (width - len(cells)) for number, cells in sheet.rows.items()}
    filled = set()
    for column, first, last in sheet.merged:
        for number in range(first + 1, min(last, len(rows)) + 1):
            if first > start and column < width and extent(cells := rows[number]):
                rows[number] = (*cells[:column], rows[first][column], *cells[column + 1 :])
                filled.add(column)
    return rows, filled


def _opened(file: File) -> dict[str, _Sheet]:
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_limit("bytes", size, f"{file.name}, unpacked,")
        sheets = _sheets(file, computed=False)
        if any(cell.startswith("=") for s in sheets.values() for cells in s.rows.values() for cell in cells):
            for title, computed in _sheets(file, computed=True).items():
                _fill_results(sheets[title].rows, computed.rows)
    except DataError:
        raise
    except Exception as error:  # openpyxl lets the errors of zipfile, zlib and its XML parser through.
        raise DataError(
            f"{file.name} is not a readable xlsx workbook ({error}). Save it as xlsx or CSV, or unzip it."
        ) from None
    return sheets


def _sheets(file: File, *, computed: bool) -> dict[str, _Sheet]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # About styles and extensions that it does not know.
        book = openpyxl.load_workbook(io.BytesIO(file.data), read_only=True, data_only=computed)
        with closing(book):
            visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            return {sheet.title: _Sheet(_rows(file.name, sheet), _merged(sheet)) for sheet in visible}


def _merged(sheet: Any) -> list[tuple[int, int, int]]:
    from openpyxl.utils import column_index_from_string

    # openpyxl lists merged cells only if it holds the whole workbook in memory.
    with sheet._get_source() as xml:
        found = _MERGED.findall(xml.read())
    return [
        (column_index_from_string(column.decode()) - 1, int(first), int(last))
        for column, first, last in found
    ]


def _rows(name: str, sheet: Any) -> Rows:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some writers state a wrong size, which would cut rows off.
    rows: Rows = {}
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        check_limit("rows", number, name)
        cells = [
            "" if value is None else unescape(cell_text(getattr(value, "text", value))) for value in values
        ]
        rows[number] = tuple(cells[: extent(cells)])
        check_limit("columns", len(rows[number]), name)
    return rows


def _fill_results(rows: Rows, results: Rows) -> None:
    """A formula gives way to its saved result. If the sheet saved none, what begins with "=" stays."""
    pairs = (pair for n, cells in rows.items() for pair in zip(results[n], cells, strict=False))
    if any(result not in ("", cell) for result, cell in pairs):
        rows.update(results)
