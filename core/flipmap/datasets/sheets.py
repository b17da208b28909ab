"""Excel workbooks."""

import io
import warnings
import zipfile
from contextlib import closing
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from flipmap.datasets.files import File
from flipmap.datasets.grid import Rows, extent, find_header, grid_table, named_header
from flipmap.datasets.limits import check_limit
from flipmap.datasets.options import ReadOptions
from flipmap.datasets.table import Table, cell_text
from flipmap.errors import DataError


def read_workbook(file: File, options: ReadOptions, notes: list[str]) -> Table:
    """The first visible sheet with a header that names a text column, or else the first with any rows."""
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_limit("bytes", size, f"{file.name}, unpacked,")
        sheets = _sheets(file, computed=False)
        if any(cell.startswith("=") for rows in sheets.values() for cells in rows.values() for cell in cells):
            _fill_results(sheets, _sheets(file, computed=True))
    except DataError:
        raise
    except Exception as error:  # openpyxl lets the errors of zipfile, zlib and its XML parser through.
        raise DataError(
            f"{file.name} is not a readable xlsx workbook ({error}). Save it as xlsx or CSV, or unzip it."
        ) from None
    headers = {title: line for title, rows in sheets.items() if (line := find_header(rows, options))}
    if not headers:
        raise DataError(f"{file.name} is empty. It needs a header and at least one row.")
    title = max(headers, key=lambda title: named_header(sheets[title], options) is not None)
    if len(headers) > 1:
        others = ", ".join(other for other in headers if other != title)
        notes.append(f'Only the sheet "{title}" of {file.name} was read, and not: {others}.')
    rows = sheets[title]
    # A sheet's cells cannot slip into the wrong column, so no row is too short or too long.
    rows[headers[title]] += ("",) * (max(map(len, rows.values())) - len(rows[headers[title]]))
    return replace(grid_table(file.name, rows, headers[title], "Row"), short_rows={})


def _sheets(file: File, *, computed: bool) -> dict[str, Rows]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # About styles and extensions that it does not know.
        book = openpyxl.load_workbook(io.BytesIO(file.data), read_only=True, data_only=computed)
        with closing(book):
            return {s.title: _rows(file.name, s) for s in book.worksheets if s.sheet_state == "visible"}


def _rows(name: str, sheet: Any) -> Rows:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some writers state a wrong size, which would cut rows off.
    rows: Rows = {}
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        check_limit("rows", number, name)
        cells = ["" if value is None else unescape(cell_text(value)) for value in values]
        rows[number] = tuple(cells[: extent(cells)])
        check_limit("columns", len(rows[number]), name)
    return rows


def _fill_results(sheets: dict[str, Rows], computed: dict[str, Rows]) -> None:
    """A formula gives way to its saved result. Without one it is a text that begins with "=", and stays."""
    for title, rows in computed.items():
        for number, results in rows.items():
            both = zip_longest(results, sheets[title][number], fillvalue="")
            sheets[title][number] = tuple(result or cell for result, cell in both)
