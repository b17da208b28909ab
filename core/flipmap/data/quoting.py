"""From delimited lines to rows of cells. Libraries merge rows at stray quotes, which is checked here."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, pairwise
from statistics import fmean

from flipmap.data.cells import is_rows_export
from flipmap.data.grid import Rows, Values, extent
from flipmap.errors import DataError

_ESCAPED = re.compile(r'"[^"]*+(?:""[^"]*+)++"')


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    width: int = 0
    spaced: bool = False
    """Whether a space follows each delimiter, as in `text, label`."""


def split_rows(
    name: str, lines: list[str], start: int, dialect: Dialect, notes: list[str]
) -> tuple[Rows, bool]:
    """Rows by the rules of CSV if the file keeps to them, else a row for each line; and `Table.revised`."""
    rows, stray = _quoted_rows(lines, start, dialect)
    if dialect.width == 1 and (stray or any(len(cells) > 1 for cells in rows.values())):
        return {n: (_whole_line(line, dialect),) for n, line in enumerate(lines[start - 1 :], start)}, False
    if stray is None and dialect.delimiter == "\t":
        stray = _swallowing_line(rows, lines, dialect.width)
        if stray is None and _has_bare_quotes(rows, lines, dialect.width):
            return _line_rows(lines, start, dialect), False
    elif dialect.delimiter != "\t" and (spaced := _spaced_rows(rows, lines, start, dialect)):
        return spaced, True
    # Flipmap's own exports are quoted rightly, whatever their texts look like.
    is_plain_csv = dialect.delimiter != "\t" and not is_rows_export(rows.get(start, ()))
    inside = dict(_texts_like_rows(rows, dialect)) if is_plain_csv and not stray else {}
    if not (line := stray or min(inside, default=None)):
        return rows, False
    by_line = _line_rows(lines, start, dialect)
    is_even = all(len(cells) == dialect.width for cells in by_line.values() if extent(cells))
    if dialect.delimiter == "\t" or (is_even and (stray or any(inside.values()))):
        notes.append(f"Line {line} of {name} has an unbalanced quote, so each line was read as one row.")
        return by_line, not stray
    fault = "is not closed where its cell ends" if stray else "runs over lines that look like rows"
    raise DataError(
        f"Line {line} of {name} opens a quote that {fault}. Close it, and write a quote inside a quoted "
        'text twice (""). If the text really looks like rows, use JSON Lines.'
    )


def _spaced_rows(rows: Rows, lines: list[str], start: int, dialect: Dialect) -> Rows | None:
    """The rows of a file that has a space before its opening quotes, though not in its header."""
    opening = re.compile(rf'{re.escape(dialect.delimiter)} +"(?!")')
    if dialect.spaced or not any(map(opening.search, lines)):
        return None
    spaced, stray = _quoted_rows(lines, start, replace(dialect, spaced=True))
    differs = any(list(map(str.strip, c)) != list(map(str.strip, rows.get(n, ()))) for n, c in spaced.items())
    return spaced if differs and not stray else None


def _texts_like_rows(rows: Rows, dialect: Dialect) -> Iterator[tuple[int, bool]]:
    """Where two stray quotes of a CSV may have paired up, and whether that is sure.

    The lines between them then hold what rows hold in each other column. It is sure if they repeat a label.
    """
    width = dialect.width
    whole = [cells for cells in rows.values() if len(cells) == width]
    column = cache(lambda place: Values(cells[place] for cells in whole[1:] or whole))
    for line, after in pairwise([*rows, 0]):
        for at, cell in enumerate(rows[line][:width] if after != line + 1 else ()):
            inner = [part.split(dialect.delimiter) for part in re.split("[\r\n]", cell) if part.strip()]
            if len(inner) < 2 or len(inner[-1]) <= at or any(len(parts) < width for parts in inner[1:-1]):
                continue
            if len(inner[0]) < width - at:
                continue
            # A column before the text starts the later lines, and one after it ends the earlier ones.
            hidden = {place: [parts[place] for parts in inner[1:]] for place in range(at)}
            hidden |= {
                place: [parts[place - width] for parts in inner[:-1]] for place in range(at + 1, width)
            }
            found = [(value, column(place)) for place, values in hidden.items() for value in values if value]
            is_sure = any(_are_labels(values[:100], column(place)) for place, values in hidden.items())
            if is_sure or (found and all(values.admit(value) for value, values in found)):
                yield line, is_sure


def _are_labels(cells: list[str], known: Values) -> bool:
    """Whether half of the cells are the values of other rows, or one word again and again."""
    return fmean(cell in known.counts or (cell.isalpha() and cells.count(cell) > 1) for cell in cells) >= 0.5


def _quoted_rows(lines: list[str], start: int, dialect: Dialect) -> tuple[Rows, int | None]:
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


def _line_rows(lines: list[str], start: int, dialect: Dialect) -> Rows:
    literal = dialect.delimiter == "\t" and '"' not in lines[start - 1]
    rows: Rows = {}
    for number, line in enumerate(lines[start - 1 :], start):
        if literal and line.count("\t") < dialect.width:
            rows[number] = tuple(map(_unescaped, line.rstrip("\r\n").split("\t")))
        else:
            rows[number] = line_cells(line, dialect)
    return rows


def _unescaped(cell: str) -> str:
    """Quotes around doubled quotes are a writer's even where other quotes are text."""
    return cell[1:-1].replace('""', '"') if _ESCAPED.fullmatch(cell) else cell


def line_cells(line: str, dialect: Dialect) -> tuple[str, ...]:
    """One line by the rules of CSV, or split at every delimiter if it breaks them."""
    rows, stray = _quoted_rows([line], 1, dialect)
    return tuple(line.rstrip("\r\n").split(dialect.delimiter)) if stray else rows[1]


def _whole_line(line: str, dialect: Dialect) -> str:
    cells = line_cells(line, dialect)
    return cells[0] if len(cells) == 1 else line.rstrip("\r\n")
