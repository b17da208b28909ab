"""Which line of a delimited file or a sheet is the header, and which later lines are headers again."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import islice, takewhile
from statistics import multimode
from typing import NamedTuple

from flipmap.data.columns import LABELS, TEXTS, column_key, is_header, names_text, names_text_and_label
from flipmap.data.options import ReadOptions
from flipmap.data.table import Cells, Names, Rows
from flipmap.errors import DataError

# What shows a line to be the header, from the weakest sign: its width, a text column's name alone on it,
# such a name above it as a title, or the names of its columns.
WIDTH, LONE_NAME, TITLE, NAMES = range(4)

_HEADER_WITHIN = 50
_OFTEN_NEW = 0.05
_NAME = re.compile(r"[^\W\d]\w*(?:[ .-]\w+){0,3}")
_USUAL_NAME = re.compile("|".join(TEXTS + LABELS))
_AROUND = ' "\ufeff'  # After a joined file's BOM, quotes are taken for text.


class Header(NamedTuple):
    """A table without one has it on line 0."""

    cells: Cells
    line: int = 0
    sign: int = WIDTH


class Values:
    """What a column holds, to judge whether a cell belongs in it."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.counts = Counter(filter(None, cells))
        # The values that were seen once tell how often a new one comes (Good and Turing).
        once = [cell for cell, count in self.counts.items() if count == 1]
        self.shapes = set(map(_shape, once)) if len(once) >= _OFTEN_NEW * self.counts.total() else set()

    def admit(self, cell: str) -> bool:
        return cell in self.counts or _shape(cell) in self.shapes


def _shape(cell: str) -> object:
    """In prose a space follows a comma, and several words follow that."""
    return cell.startswith(" "), cell.isdigit(), len(cell.split()) > 2


def extent(cells: Names) -> int:
    """The number of cells up to the last that is not blank."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def first_rows(rows: Rows) -> Rows:
    return dict(islice(((line, cells) for line, cells in rows.items() if extent(cells)), _HEADER_WITHIN))


def find_header(rows: Rows, options: ReadOptions) -> Header:
    """The line that names the usual or the chosen columns, or else the first that is no title."""
    head = first_rows(rows)
    lines = list(map(Header, head.values(), head))
    for cells, line, _ in lines:
        if extent(cells) > 1 and is_header(cells, options) and not _is_amid_rows(head, line):
            return Header(cells, line, NAMES)
    narrow = list(takewhile(lambda each: extent(each.cells) == 1, lines))
    if names := [each for each in narrow if names_text(each.cells, options)]:
        is_title = len(names) > 1 and column_key(names[0].cells[0]).endswith("s")  # "Reviews" above "Review"
        wide = list(head.values())[len(narrow) :]
        if wide and _is_table(wide, names[is_title].cells, options):
            return lines[len(narrow)]._replace(sign=TITLE)
        return names[is_title]._replace(sign=LONE_NAME)
    usual = min(multimode(map(extent, head.values())), default=0)
    for each in lines:
        if extent(each.cells) >= (min(2, usual) if names_text(each.cells, options) else usual):
            return each
    return Header(())


def _is_amid_rows(head: Rows, line: int) -> bool:
    """Between rows that share a value, such as a label, usual names are a row of data too."""
    around = zip(*_columns_around(head, line), strict=False)
    is_amid = any(set(above).intersection(filter(None, below)) for above, below in around)
    return is_amid and not {"text", "label"}.issubset(_keys(head[line]))


def _is_table(lines: list[Cells], title: Cells, options: ReadOptions) -> bool:
    """Whether the lines below a lone name have a header of their own, as wide as most of its rows."""
    header, *below = lines
    if sum(1 < extent(cells) <= extent(header) for cells in below) * 3 <= len(below) * 2:
        return False
    # Texts have commas too, so other names must look like names, below one that may well be a title.
    are_names = all(map(_NAME.fullmatch, filter(None, header)))
    return names_text(header, options) or (are_names and not is_header(title, options))


def repeated_headers(name: str, header: Cells, body: Rows, unit: str) -> Iterator[int]:
    """The lines that have the header again, as in joined files. Any other header is refused."""
    lowered = {cell.strip(_AROUND).lower() for cell in header}
    is_other_header = cache(partial(_is_other_header, header, body))
    for line, cells in body.items():
        last = cells[extent(cells) - 1].strip(_AROUND).lower()
        if not (last in lowered or _USUAL_NAME.fullmatch(last)):
            continue
        if _keys(cells) == _keys(header):
            yield line
        elif is_other_header(cells):
            raise DataError(
                f"{unit} {line} of {name} is a second header with other columns, or in another order. "
                "Give the joined files the same columns, or read each alone."
            )


def _is_other_header(header: Cells, body: Rows, cells: Cells) -> bool:
    """Usual names may be data too, as in the row `topic,text`. The rows around them then decide."""
    keys, known = set(_keys(cells)), set(_keys(header))
    if len(keys & known) > max(1, len(known) / 2):
        return True
    if not (all(map(_USUAL_NAME.fullmatch, keys - known)) and names_text_and_label(keys)):
        return False
    above, below = _columns_around(body, next(line for line in body if body[line] == cells))
    if len(cells) != len(header) or (above and below and _longest(above) != _longest(below)):
        return True
    # The names of a header stand over their columns, and are new to a column of labels.
    text = _longest(columns := above or below)
    fits = (place == text or Values(column).admit(cells[place]) for place, column in enumerate(columns))
    return names_text([cells[text]]) and not all(fits)


def _columns_around(rows: Rows, line: int) -> Iterator[list[Cells]]:
    """The columns above a line and then those below it, of the other rows that are as wide."""
    alike = [n for n, cells in rows.items() if len(cells) == len(rows[line]) and cells != rows[line]]
    for is_above in (True, False):
        yield list(zip(*(rows[n] for n in alike if (n < line) == is_above), strict=True))


def _longest(columns: list[Cells]) -> int:
    """The place of the column with the most words, or else the most letters."""
    sizes = [(len(text.split()), len(text)) for text in map(" ".join, columns)]
    return sizes.index(max(sizes)) if sizes else 0


def _keys(cells: Cells) -> Names:
    return [column_key(cell.strip(_AROUND)) for cell in cells[: extent(cells)]]
