"""Excel workbooks."""

import re
import warnings
from dataclasses import replace
from typing import Any

from flipmap.data.columns import column_key, is_header, names_text
from flipmap.data.files import File, reading_as, zip_archive
from flipmap.data.grid import grid_table
from flipmap.data.headers import LONE_NAME, NAMES, extent, find_header, first_rows
from flipmap.data.limits import check_limit
from flipmap.data.notes import note
from flipmap.data.options import ReadOptions
from flipmap.data.table import Cells, Rows, Table, cell_text, no_rows, split_named
from flipmap.errors import OPTION

_MERGED = re.compile(r"""mergeCell\s+ref=["']([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)""")


def read_workbook(file: File, options: ReadOptions) -> Table:
    """The sheet that `split` names, or else the first visible one that looks like data."""
    # openpyxl warns of styles and extensions that it does not know.
    with reading_as("xlsx", file.name), zip_archive(file), warnings.catch_warnings(action="ignore"):
        book = _book(file, computed=False)
        sheets = {
            each.title: _results(file, each) for each in book.worksheets if each.sheet_state == "visible"
        }
    headers = {title: find_header(rows, options) for title, rows in sheets.items() if first_rows(rows)}
    if not headers:
        raise no_rows(file.name)
    named = [title for title in headers if headers[title].sign in (LONE_NAME, NAMES)]
    filled = {title: [line for line, cells in sheets[title].items() if cells] for title in headers}

    def likeness(title: str) -> tuple[bool, ...]:
        cells, line, _ = headers[title]
        is_key = any(_describes(sheets[title], headers[t].cells) for t in headers if t != title)
        is_prose = len(cells) == 1 and not is_header(cells, options)
        is_lesser = any(len(headers[t].cells) > 1 and len(filled[t]) > len(filled[title]) for t in named)
        is_notes = is_key or (is_prose and is_lesser)
        return max(filled[title]) > line, not is_notes, title in named, names_text(cells, options)

    chosen = split_named(headers, options.split)
    title = chosen or max(headers, key=likeness)
    others = [other for other in headers if other != title]
    if others and not chosen:
        note(
            f'Only the sheet "{title}" of {file.name} was read, and not: {", ".join(others)}. '
            f"Choose another with {OPTION.split}."
        )
    start = 0 if options.no_header else headers[title].line
    rows, merged = _unmerged(book[title], sheets[title], start)
    table = grid_table(file.name, rows, start, "Row")
    revised = [*table.revised, *(rows[start][column].strip() for column in merged if start)]
    was_first = title == next(iter(named or headers))
    return replace(table, splits=[title, *others], revised=revised if was_first else table.columns)


def _describes(rows: Rows, header: Cells) -> bool:
    """Whether a sheet lists most of another's columns, one to a row."""
    names = set(map(column_key, header)) - {""}
    found = (names.intersection(map(column_key, cells)) for cells in first_rows(rows).values())
    return len({min(alone) for alone in found if len(alone) == 1}) > max(1, len(names) / 2)


def _unmerged(sheet: Any, rows: Rows, start: int) -> tuple[Rows, set[int]]:
    """Rows of one width, a merged cell's value in each row that it spans; and the columns so filled."""
    from openpyxl.utils import range_boundaries

    width = max(map(len, rows.values()))
    rows = {number: cells + ("",) * (width - len(cells)) for number, cells in rows.items()}
    filled = set()
    # openpyxl lists merged cells only if it holds the whole workbook in memory.
    areas: Any = map(range_boundaries, _MERGED.findall(sheet._get_source().read().decode(errors="ignore")))
    for column, first, _, last in areas:
        for number in range(first + 1, min(last, len(rows)) + 1):
            if first > start and column <= width and extent(cells := rows[number]):
                rows[number] = (*cells[: column - 1], rows[first][column - 1], *cells[column:])
                filled.add(column - 1)
    return rows, filled


def _book(file: File, *, computed: bool) -> Any:
    import openpyxl

    return openpyxl.load_workbook(file.open(), read_only=True, data_only=computed)


def _results(file: File, sheet: Any) -> Rows:
    """A formula gives way to its saved result. If the sheet saved none, what begins with "=" stays."""
    rows = _rows(file.name, sheet)
    if not any(cell.startswith("=") for cells in rows.values() for cell in cells):
        return rows
    results = _rows(file.name, _book(file, computed=True)[sheet.title])
    pairs = (pair for n in rows for pair in zip(results[n], rows[n], strict=False))
    return results if any(result not in ("", cell) for result, cell in pairs) else rows


def _rows(name: str, sheet: Any) -> Rows:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some writers state a wrong size, which would cut rows off.
    rows = {}
    for number, values in enumerate(sheet.values, 1):
        check_limit("rows", number, name)
        cells = [unescape(cell_text(getattr(value, "text", value))) for value in values]
        rows[number] = tuple(cells[: extent(cells)])
        check_limit("columns", len(rows[number]), name)
    return rows
