"""From the cells of a delimited file or a sheet to a table, with each row checked."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from statistics import multimode

import pandas as pd

from flipmap.data.columns import is_header, names_text
from flipmap.data.headers import extent, first_rows, repeated_headers
from flipmap.data.limits import check_limit
from flipmap.data.table import EMPTY_ROW, Cells, Rows, Table, frame_table
from flipmap.errors import OPTION, DataError

_ROWS_JUDGED = 1000


def listed_table(name: str, names: Cells, rows: Iterable[Cells], unit: str) -> Table:
    """For a format that has names of its own for its columns."""
    return _table(name, dict(enumerate([names, *rows])), 0, unit)


def grid_table(name: str, rows: Rows, start: int, unit: str) -> Table:
    """The table under the header on line `start`. If that is 0, its columns are called 1, 2, 3 and so on."""
    if start:
        return _table(name, rows, start, unit)
    head = first_rows(rows)
    line, first = min(head.items(), default=(0, ()))
    if is_header(first) and all(len(cell.split()) < 4 for cell in first):
        raise DataError(f"{unit} {line} of {name} is a header. Leave {OPTION.no_header} out.")
    width = max(multimode(map(len, head.values())), default=1)
    table = _table(name, {0: tuple(map(str, range(1, width + 1)))} | rows, 0, unit)
    top = table.frame.head(_ROWS_JUDGED)
    texts = [column for column in table.columns if top[column].str.match(r"\s*[^\s{\[]\S*\s+\S").mean() > 0.5]
    words = [column for column in table.columns if not top[column].str.isdigit().all()]
    # Beside one text, the one other column is the label, unless it numbers the rows.
    labels = [
        column for column in table.columns if column in words or len(top) < 3 or not top[column].is_unique
    ]
    hints = {"text": texts or words, "label": labels if len(table.columns) == 2 else []}
    return replace(table, hints=hints)


def _table(name: str, rows: Rows, start: int, unit: str) -> Table:
    names = rows[start]
    filled = {line: cells for line, cells in rows.items() if extent(cells)}
    above = [cells for line, cells in filled.items() if line < start]
    body = {line: cells for line, cells in filled.items() if line > start}
    again = list(repeated_headers(name, names, body, unit)) if start and len(names) > 1 else []
    repeated = list(map(body.pop, again))
    _refuse_long_rows(name, body, len(names), unit)
    width = max(map(extent, [names, *body.values()]))
    check_limit("columns", width, name)
    padded = [(cells + ("",) * width)[:width] for cells in body.values()]
    values = pd.DataFrame(padded, index=list(body), columns=range(width), dtype=object)
    table = frame_table(name, names[:width], values, unit)
    columns = [
        column
        for column, cell in zip(table.columns, names, strict=False)
        if cell.strip() or table.frame[column].str.strip().any()
    ]
    skipped = {
        "above the header": len(above),
        EMPTY_ROW: len(rows) - len(filled),
        "repeated header": len(again),
    }
    # A repeated header in another spelling was once a row, and a title like a column's name the header.
    has_such_title = names_text(cells[0] for cells in above if extent(cells) == 1)
    is_revised = set(repeated) - {names} or (has_such_title and not (width > 1 and is_header(names)))
    return replace(
        table,
        frame=table.frame[columns],
        skipped=+Counter(skipped),
        short_rows={line: len(cells) for line, cells in body.items() if len(cells) < width},
        has_header=start > 0,
        revised=columns if is_revised else (),
    )


def _refuse_long_rows(name: str, body: Rows, width: int, unit: str) -> None:
    """Spare empty cells are harmless, unless an unquoted delimiter has pushed an empty last cell out."""
    usual = max(width, min(multimode(map(len, body.values())), default=0))
    endings = {"", *(cells[width - 1] for cells in body.values() if width <= len(cells) <= usual)}
    for line, cells in body.items():
        if len(cells) > width and (extent(cells) > width or cells[width - 1] not in endings):
            raise DataError(
                f"{unit} {line} of {name} has {len(cells)} cells, but the header has {width}. "
                "Put quotes around a text that holds the delimiter, or name every column."
            )
