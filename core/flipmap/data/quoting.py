"""From delimited lines to rows of cells. Libraries merge rows at stray quotes, which is checked here."""

import csv
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from flipmap.data.cells import is_rows_export
from flipmap.data.headers import Values, extent
from flipmap.data.notes import note
from flipmap.data.table import Cells, Names, Rows
from flipmap.errors import DataError

Lines = dict[int, str]
"""Lines with their ends, by number."""

_ESCAPED = re.compile(r'"[^"]*+(?:""[^"]*+)++"')


class Dialect(NamedTuple):
    delimiter: str
    width: int = 0
    spaced: bool = False
    """Whether a space follows each delimiter, as in `text, label`."""


def split_rows(name: str, lines: Lines, dialect: Dialect) -> tuple[Rows, bool]:
    """Rows by the rules of CSV if the file keeps to them, else a row for each line; and `Table.revised`."""
    delimiter, width, _ = dialect
    rows, stray = _quoted_rows(lines, dialect)
    if width == 1 and (stray or max(map(len, rows.values())) > 1):
        whole = line_rows(lines, dialect).items()
        return {n: cells if len(cells) == 1 else (lines[n].rstrip("\r\n"),) for n, cells in whole}, False
    if delimiter == "\t":
        if stray := stray or _swallowing_line(rows, lines, width):
            _note_stray(name, stray)
        return _tsv_rows(lines, dialect) if stray or _has_bare_quotes(rows, lines, width) else rows, False
    if spaced := _spaced_rows(rows, lines, dialect):
        return spaced, True
    # Flipmap's own exports are quoted rightly, whatever their texts look like.
    inside = {} if stray or is_rows_export(rows[min(rows)]) else dict(_texts_like_rows(rows, dialect))
    if not (line := stray or min(inside, default=None)):
        return rows, False
    rows = line_rows(lines, dialect)
    if set(map(len, filter(extent, rows.values()))) <= {width} and (stray or any(inside.values())):
        _note_stray(name, line)
        return rows, not stray
    fault = "is not closed where its cell ends" if stray else "runs over lines that look like rows"
    raise DataError(
        f"Line {line} of {name} opens a quote that {fault}. Close it, and write a quote inside a quoted "
        'text twice (""). If the text really looks like rows, use JSON Lines.'
    )


def line_rows(lines: Lines, dialect: Dialect) -> Rows:
    """Each line by the rules of CSV, or split at every delimiter if it breaks them."""
    rows: Rows = {}
    for number, line in lines.items():
        rows |= _quoted_rows({number: line}, dialect)[0] or {number: _split(line, dialect.delimiter)}
    return rows


def _split(line: str, delimiter: str) -> Cells:
    return tuple(line.rstrip("\r\n").split(delimiter))


def _note_stray(name: str, line: int) -> None:
    note(f"Line {line} of {name} has an unbalanced quote, so each line was read as one row.")


def _quoted_rows(lines: Lines, dialect: Dialect) -> tuple[Rows, int | None]:
    """The rows, and the line on which the first row with broken quoting starts."""
    reader = csv.reader(
        lines.values(), delimiter=dialect.delimiter, skipinitialspace=dialect.spaced, strict=True
    )
    rows = {}
    number = start = min(lines)
    try:
        for cells in reader:
            rows[number] = tuple(cells)
            number = start + reader.line_num
    except csv.Error:
        return rows, number
    return rows, None


def _spaced_rows(rows: Rows, lines: Lines, dialect: Dialect) -> Rows | None:
    """The rows of a file that has a space before its opening quotes, though not in its header."""
    opening = re.compile(f'[{dialect.delimiter}] +"(?!")')
    if not any(map(opening.search, lines.values())):
        return None
    spaced, stray = _quoted_rows(lines, dialect._replace(spaced=True))
    differs = any(list(map(str.strip, c)) != list(map(str.strip, rows.get(n, ()))) for n, c in spaced.items())
    return spaced if differs and not stray else None


def _texts_like_rows(rows: Rows, dialect: Dialect) -> Iterator[tuple[int, bool]]:
    """Where two stray quotes of a CSV may have paired up, and whether that is sure.

    The lines between them then hold what rows hold in each other column. It is sure if they repeat a label.
    """
    delimiter, width, _ = dialect
    whole = [cells for cells in rows.values() if len(cells) == width]
    column = cache(lambda place: Values(cells[place] for cells in whole[1:] or whole))
    for line, cells in rows.items():
        for at, cell in enumerate(() if line + 1 in rows else cells[:width]):
            inner = [part.split(delimiter) for part in re.split("[\r\n]", cell) if part.strip()]
            if len(inner) < 2:
                continue
            if min(at + len(inner[0]), *map(len, inner[1:-1]), len(inner[-1]) + width - at - 1) < width:
                continue
            # A column before the text starts the later lines, and one after it ends the earlier ones.
            hidden = {
                column(place): [
                    parts[place] if place < at else parts[place - width]
                    for parts in (inner[1:] if place < at else inner[:-1])
                ]
                for place in range(width)
                if place != at
            }
            fits = {known.admit(value) for known, values in hidden.items() for value in values if value}
            is_sure = any(_are_labels(values[:100], known) for known, values in hidden.items())
            if is_sure or fits == {True}:
                yield line, is_sure


def _are_labels(cells: Names, known: Values) -> bool:
    """Whether half of the cells are the values of other rows, or one word again and again."""
    return fmean(cell in known.counts or (cell.isalpha() and cells.count(cell) > 1) for cell in cells) >= 0.5


def _swallowing_line(rows: Rows, lines: Lines, width: int) -> int | None:
    """Where two stray quotes of a TSV pair up: what lies between them has the tabs of whole rows."""
    is_whole = {n: line.count("\t") + 1 == width for n, line in lines.items() if line.strip()}
    spans = [range(first, end) for first, end in pairwise([*rows, max(lines) + 1]) if end - first > 1]
    if not spans:
        return next((n for n in rows if len(rows[n]) < width and is_whole.get(n)), None)
    return (
        spans[0][0]
        if all(fmean(is_whole[n] for n in span if n in is_whole) > 0.5 for span in spans)
        else None
    )


def _has_bare_quotes(rows: Rows, lines: Lines, width: int) -> bool:
    """Whether a TSV's writer did not quote: one that does never leaves a quote in an unquoted cell."""
    quoting = [line.split("\t") for line in lines.values() if '"' in line]
    if len(rows) < len(lines) or any(len(cells) > width for cells in quoting):
        return False
    return any('"' in cell and cell.lstrip()[0] != '"' for cells in quoting for cell in cells)


def _tsv_rows(lines: Lines, dialect: Dialect) -> Rows:
    """Quotes are text, unless the header has some, or they enclose a spare tab or doubled quotes."""
    rows = line_rows(lines, dialect)
    if '"' not in lines[min(lines)]:
        for number, line in lines.items():
            if len(cells := _split(line, "\t")) <= dialect.width:
                rows[number] = tuple(
                    c[1:-1].replace('""', '"') if _ESCAPED.fullmatch(c) else c for c in cells
                )
    return rows
