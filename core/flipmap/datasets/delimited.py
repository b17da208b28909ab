"""CSV and TSV. Libraries that guess a dialect merge rows at stray quotes, so the choices are made here."""

import csv
import re
from dataclasses import dataclass
from itertools import islice, pairwise

from flipmap.datasets.cells import is_export, unguard
from flipmap.datasets.files import File, text_stream
from flipmap.datasets.grid import Rows, extent, find_header, first_rows, grid_table, named_header
from flipmap.datasets.limits import LIMITS, check_limit
from flipmap.datasets.options import ReadOptions
from flipmap.datasets.table import Table
from flipmap.errors import DataError

_SAMPLE_LINES = 100
_ESCAPED = re.compile(r'"[^"]*+(?:""[^"]*+)++"')


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    width: int = 0
    spaced: bool = False
    """Whether a space follows each delimiter, as in `text, label`."""


def read_delimited(file: File, options: ReadOptions, notes: list[str]) -> Table:
    lines = list(text_stream(file, notes))
    if lines and "\0" in lines[0]:
        raise DataError(f"{file.name} is not a text file. Save it as CSV, JSON Lines, Parquet or xlsx.")
    csv.field_size_limit(LIMITS["bytes"])
    dialect, start, header = _layout(file, lines, options)
    if len(lines) > LIMITS["rows"] and b'"' not in file.data:
        # Without quotes each line is a row, so there is no need to split millions of them to refuse.
        check_limit("rows", sum(not line.isspace() for line in lines[start:]), file.name)
    exported = is_export(header) and dialect.delimiter != "\t"
    if not exported and all(line.endswith("\r\n") for line in lines[:-1]):
        # Line ends inside the texts were converted with the rest.
        lines = [line.replace("\r\n", "\n") for line in lines]
    above = {number: _cells(line, dialect) for number, line in enumerate(lines[: start - 1], 1)}
    rows = _rows(file.name, lines, start, dialect, notes)
    table = grid_table(file.name, above | rows, start)
    if exported:
        for column in table.frame.columns:
            guarded = table.frame[column].str.startswith("'")
            table.frame.loc[guarded, column] = table.frame.loc[guarded, column].map(unguard)
        table.frame.columns = table.frame.columns.map(unguard)
    return table


def _layout(file: File, lines: list[str], options: ReadOptions) -> tuple[_Dialect, int, tuple[str, ...]]:
    """The dialect, the header's line and its cells."""
    sample = dict(islice(((n, line) for n, line in enumerate(lines, 1) if line.strip()), _SAMPLE_LINES))
    # Split before it is known to be sound, a line of millions of delimiters would take minutes.
    sample = {number: line[: LIMITS["characters"]] for number, line in sample.items()}
    delimiters = "\t,;|" if file.extension in (".tsv", ".tab") else ",\t;|"
    grids = {d: {n: _cells(line, _Dialect(d)) for n, line in sample.items()} for d in delimiters}

    def fit(delimiter: str) -> tuple[bool, bool, bool, int]:
        rows = grids[delimiter]
        start = find_header(rows, options)
        if start is None:
            return False, False, False, 0
        split = extent(rows[start]) > 1
        named = named_header(rows, options) is not None
        agreeing = sum(len(cells) == len(rows[start]) for cells in first_rows(rows).values())
        return named and split, named, split, agreeing if split else 0

    delimiter = max(delimiters, key=fit)
    start = find_header(grids[delimiter], options)
    if start is None:
        raise DataError(f"{file.name} is empty. It needs a header and at least one row.")
    header = grids[delimiter][start]
    check_limit("columns", extent(header), file.name)
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    return _Dialect(delimiter, len(header), spaced), start, header


def _rows(name: str, lines: list[str], start: int, dialect: _Dialect, notes: list[str]) -> Rows:
    """Rows by the rules of CSV if the file keeps to them; otherwise a row for each line."""
    rows, stray = _quoted_rows(lines, start, dialect)
    if dialect.width == 1 and (stray or any(len(cells) > 1 for cells in rows.values())):
        return {n: (_whole_line(line, dialect),) for n, line in enumerate(lines[start - 1 :], start)}
    if stray is None and dialect.delimiter == "\t":
        stray = _swallowing_line(rows, lines, dialect.width)
        if stray is None and _has_bare_quotes(rows, lines, dialect.width):
            return _line_rows(lines, start, dialect)
    if stray is None:
        return rows
    rows = _line_rows(lines, start, dialect)
    ragged = (cells for cells in rows.values() if extent(cells) and len(cells) != dialect.width)
    if dialect.delimiter != "\t" and any(ragged):
        raise DataError(
            f"Line {stray} of {name} opens a quote that is not closed where its cell ends. "
            'Close it, and write a quote inside a quoted text twice ("").'
        )
    notes.append(f"Line {stray} of {name} has an unbalanced quote, so each line was read as one row.")
    return rows


def _quoted_rows(lines: list[str], start: int, dialect: _Dialect) -> tuple[Rows, int | None]:
    """The rows, and the line on which the first row with broken quoting starts."""
    body = islice(lines, start - 1, None)
    reader = csv.reader(body, delimiter=dialect.delimiter, skipinitialspace=dialect.spaced, strict=True)
    rows: Rows = {}
    number = start
    try:
        for cells in reader:
            rows[number] = tuple(cells)
            number = start + reader.line_num
    except csv.Error:
        return rows, number
    return rows, None


def _swallowing_line(rows: Rows, lines: list[str], width: int) -> int | None:
    """Where two stray quotes of a TSV pair up: what lies between them has the tabs of whole rows."""
    spans = [(first, end) for first, end in pairwise([*rows, len(lines) + 1]) if end - first > 1]
    for first, end in spans:
        whole = [line.count("\t") == width - 1 for line in lines[first - 1 : end - 1] if line.strip()]
        if sum(whole) * 2 <= len(whole):
            return None
    if spans:
        return spans[0][0]
    joined = (n for n, cells in rows.items() if len(cells) < width == lines[n - 1].count("\t") + 1)
    return next(joined, None)


def _has_bare_quotes(rows: Rows, lines: list[str], width: int) -> bool:
    """Whether a TSV's writer did not quote: one that does never leaves a quote in an unquoted cell."""
    quoting = [line.split("\t") for line in lines[min(rows) - 1 :] if '"' in line]
    if len(rows) + min(rows) <= len(lines) or any(len(cells) > width for cells in quoting):
        return False
    return any('"' in cell and cell.lstrip()[0] != '"' for cells in quoting for cell in cells)


def _line_rows(lines: list[str], start: int, dialect: _Dialect) -> Rows:
    literal = dialect.delimiter == "\t" and '"' not in lines[start - 1]
    rows: Rows = {}
    for number, line in enumerate(lines[start - 1 :], start):
        if literal and line.count("\t") < dialect.width:
            rows[number] = tuple(map(_unescaped, line.rstrip("\r\n").split("\t")))
        else:
            rows[number] = _cells(line, dialect)
    return rows


def _unescaped(cell: str) -> str:
    """Quotes around doubled quotes are a writer's even where other quotes are text."""
    return cell[1:-1].replace('""', '"') if _ESCAPED.fullmatch(cell) else cell


def _cells(line: str, dialect: _Dialect) -> tuple[str, ...]:
    """One line by the rules of CSV, or split at every delimiter if it breaks them."""
    rows, stray = _quoted_rows([line], 1, dialect)
    return tuple(line.rstrip("\r\n").split(dialect.delimiter)) if stray else rows[1]


def _whole_line(line: str, dialect: _Dialect) -> str:
    cells = _cells(line, dialect)
    return cells[0] if len(cells) == 1 else line.rstrip("\r\n")
