"""From the cells of a delimited file or a sheet to a table: finds the header and checks each row."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import dropwhile, islice, takewhile
from operator import itemgetter
from statistics import multimode

import pandas as pd

from flipmap.data.columns import LABELS, TEXTS, column_key, is_header, is_text_name, names_text_and_label
from flipmap.data.limits import check_limit
from flipmap.data.options import ReadOptions
from flipmap.data.table import EMPTY_ROW, Table, column_names, strings
from flipmap.errors import OPTION, DataError

Rows = dict[int, tuple[str, ...]]
"""The cells of each row, by the line on which it starts. Lists would keep the garbage collector busy."""

_HEADER_WITHIN = 50
_OFTEN_NEW = 0.05
_USUAL_NAMES = set[str]().union(*TEXTS, *LABELS)
_NAME = re.compile(r"[^\W\d]\w*(?:[ .-]\w+){0,3}")
_REPEATED = "repeated header"
_AROUND = ' "\ufeff'  # After a joined file's BOM, quotes are taken for text.


class Values:
    """What a column holds, to judge whether a cell belongs in it."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.counts = Counter(filter(None, cells))
        # The values that were seen once tell how often a new one comes (Good and Turing).
        once = [cell for cell, count in self.counts.items() if count == 1]
        self.shapes = set(map(_shape, once)) if len(once) >= _OFTEN_NEW * self.counts.total() else set()

    def admit(self, cell: str) -> bool:
        return cell in self.counts or _shape(cell) in self.shapes


def _shape(cell: str) -> tuple[bool, bool, bool]:
    """In prose a space follows a comma, and several words follow that."""
    return cell.startswith(" "), cell.isdigit(), len(cell.split()) > 2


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
            # Amid rows that share a value, such as a label, it is a row of data too.
            around = zip(*_columns_around(head, line), strict=False)
            is_amid_rows = any(set(above).intersection(filter(None, below)) for above, below in around)
            if not is_amid_rows or {"text", "label"} <= set(_keys(cells)):
                return line
    return None if table_start(rows, options) else lone_name(rows, options)


def lone_name(rows: Rows, options: ReadOptions) -> int | None:
    """A text column's name alone on a line, above any wider line: the header of one column, or a title."""
    narrow = takewhile(lambda row: extent(row[1]) == 1, first_rows(rows).items())
    names = [line for line, cells in narrow if is_text_name(cells[0], options)]
    is_title = len(names) > 1 and column_key(rows[names[0]][0]).endswith("s")  # "Reviews" above "Review"
    return next(iter(names[is_title:]), None)


def table_start(rows: Rows, options: ReadOptions) -> int | None:
    """The first line of several cells, if it can be a header: it is as wide as the rows below it."""
    wide = list(dropwhile(lambda row: extent(row[1]) == 1, first_rows(rows).items()))
    if len(wide) < 2:
        return None
    (line, header), *below = wide
    if sum(1 < extent(cells) <= extent(header) for _, cells in below) * 3 <= len(below) * 2:
        return None
    if any(is_text_name(cell, options) for cell in header):
        return line
    # Texts have commas too, so other names must look like names, below one that may well be a title.
    title = lone_name(rows, options)
    is_doubtful = title and not is_header(rows[title], options)
    return line if is_doubtful and all(map(_NAME.fullmatch, filter(None, header))) else None


def find_header(rows: Rows, options: ReadOptions) -> int | None:
    """The named header, or else the first line that is not narrow like a title. None if all are blank."""
    if named := named_header(rows, options):
        return named
    if lone_name(rows, options):
        return table_start(rows, options)
    head = first_rows(rows)
    usual = min(multimode(map(extent, head.values())), default=0)
    for line, cells in head.items():
        if extent(cells) >= usual or (extent(cells) > 1 and any(is_text_name(c, options) for c in cells)):
            return line
    return None


def numbered_table(name: str, rows: Rows, unit: str = "Line") -> Table:
    """The table of rows without a header. Its columns are called 1, 2, 3 and so on."""
    head = first_rows(rows)
    first_row = head[min(head)] if head else ()
    if is_header(first_row, ReadOptions()) and all(len(cell.split()) < 4 for cell in first_row):
        raise DataError(f"{unit} {min(head)} of {name} is a header. Leave {OPTION.no_header} out.")
    width = max(multimode(map(len, head.values())), default=1)
    table = grid_table(name, {0: tuple(map(str, range(1, width + 1)))} | rows, 0, unit)
    first = table.frame.head(1000)
    texts = [str(column) for column in first if first[column].str.match(r"\s*[^\s{\[]\S*\s+\S").mean() > 0.5]
    # Beside one text, the one other column is the label, unless it numbers the rows.
    is_id = [c for c in first if first[c].is_unique and first[c].str.isdigit().all() and len(first) > 2]
    labels = [str(column) for column in first if column not in is_id] if first.shape[1] == 2 else []
    words = [str(column) for column in first if not first[column].str.isdigit().all()]
    return replace(table, has_header=False, hints={"text": texts or words, "label": labels})


def grid_table(name: str, rows: Rows, start: int, unit: str = "Line") -> Table:
    """The table under the header on line `start`."""
    header = rows[start]
    check_limit("columns", extent(header), name)
    body, skipped = _body(name, rows, start, unit)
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
    frame = pd.DataFrame(columns).set_axis(list(body)) if columns else pd.DataFrame()
    left_out = [rows[line] for line in rows.keys() - body.keys() if line != start and extent(rows[line])]
    # A repeated header in another spelling was once a row, and a title like a column's name the header.
    titles = [cells[0] for line, cells in first_rows(rows).items() if line < start and extent(cells) == 1]
    was_found = width > 1 and is_header(header, ReadOptions())
    is_revised = skipped[_REPEATED] > left_out.count(header) or (
        not was_found and any(is_text_name(title, ReadOptions()) for title in titles)
    )
    revised = list(columns) if is_revised else []
    return Table(name, frame, unit, +skipped, short_rows, has_header=True, revised=revised)


def _body(name: str, rows: Rows, start: int, unit: str) -> tuple[Rows, Counter[str]]:
    """The rows of data, and a count of the others by reason."""
    header = _keys(rows[start])
    lowered = {cell.strip(_AROUND).lower() for cell in rows[start]} | _USUAL_NAMES
    is_other_header = cache(partial(_is_other_header, rows, start))
    skipped: Counter[str] = Counter()
    body: Rows = {}
    for line, cells in rows.items():
        if not (width := extent(cells)):
            skipped[EMPTY_ROW] += 1
        elif line < start:
            skipped["above the header"] += 1
        elif line == start:
            continue
        elif not start or len(rows[start]) < 2 or cells[width - 1].strip(_AROUND).lower() not in lowered:
            body[line] = cells
        elif _keys(cells) == header:
            skipped[_REPEATED] += 1
        elif is_other_header(cells):
            raise DataError(
                f"{unit} {line} of {name} is a second header with other columns, or in another order. "
                "Give the joined files the same columns, or read each alone."
            )
        else:
            body[line] = cells
    return body, skipped


def _is_other_header(rows: Rows, start: int, cells: tuple[str, ...]) -> bool:
    """Usual names may be data too, as in the row `topic,text`. The rows around them then decide."""
    keys, header = _keys(cells), set(_keys(rows[start]))
    if len(header.intersection(keys)) > max(1, len(header) / 2):
        return True
    if not ((header | _USUAL_NAMES).issuperset(keys) and names_text_and_label(keys)):
        return False
    body = {line: row for line, row in rows.items() if line > start}
    above, below = _columns_around(body, next(line for line, row in body.items() if row == cells))
    if len(cells) != len(rows[start]) or (above and below and _longest(above) != _longest(below)):
        return True
    # The names of a header stand over their columns, and are new to a column of labels.
    text = _longest(columns := above or below)
    labels = (
        (cell, Values(column))
        for place, (cell, column) in enumerate(zip(cells, columns, strict=False))
        if place != text
    )
    return is_text_name(cells[text], ReadOptions()) and not all(values.admit(cell) for cell, values in labels)


def _columns_around(rows: Rows, line: int) -> tuple[list[tuple[str, ...]], list[tuple[str, ...]]]:
    """The columns above a line and below it, of the other rows that are as wide."""
    alike = {n: cells for n, cells in rows.items() if len(cells) == len(rows[line]) and cells != rows[line]}
    above, below = (
        list(zip(*(cells for n, cells in alike.items() if (n < line) == is_above), strict=True))
        for is_above in (True, False)
    )
    return above, below


def _longest(columns: list[tuple[str, ...]]) -> int:
    """The place of the column with the most words, or else the most letters."""
    sizes = [(len(" ".join(cells).split()), len("".join(cells))) for cells in columns]
    return max(range(len(sizes)), key=sizes.__getitem__, default=0)


def _keys(cells: Sequence[str]) -> list[str]:
    return [column_key(cell.strip(_AROUND)) for cell in cells[: extent(cells)]]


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
