"""CSV, TSV and fastText files: their delimiter and their header."""

import csv
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from flipmap.data.annotation_tools import FASTTEXT_LABEL, fasttext_row
from flipmap.data.cells import is_export, unguard
from flipmap.data.files import File, line_count, text_stream
from flipmap.data.grid import grid_table, listed_table
from flipmap.data.headers import Header, extent, find_header, first_rows
from flipmap.data.limits import LIMITS, check_limit
from flipmap.data.options import ReadOptions
from flipmap.data.quoting import Dialect, line_rows, split_rows
from flipmap.data.table import Rows, Table, no_rows
from flipmap.errors import DataError

Grids = dict[str, Rows]
"""The first lines, split at each delimiter in turn."""

_SAMPLE_LINES = 100
_FENCE = re.compile(r"\s*(```+|~~~+)\w*\s*")  # Around a table that was copied from Markdown.


def read_delimited(file: File, options: ReadOptions) -> Table:
    name, stream = file.name, text_stream(file, options.encoding)
    filled = ((n, line) for n, line in enumerate(stream, 1) if line.strip() and not _FENCE.fullmatch(line))
    # Split before it is known to be sound, a line of millions of delimiters would take minutes.
    sample = {number: line[: LIMITS["characters"]] for number, line in islice(filled, _SAMPLE_LINES)}
    stream.seek(0)
    if not sample:
        raise no_rows(name)
    first = min(sample)
    if "\0" in sample[first]:
        raise DataError(f"{name} is not a text file. Save it as CSV, JSON Lines, Parquet or xlsx.")
    if FASTTEXT_LABEL.search(sample[first]) and not str(options.text).isdecimal():
        return listed_table(name, ("text", "label"), map(fasttext_row, stream), "Line")
    csv.field_size_limit(LIMITS["bytes"])
    delimiters = "\t,;|" if file.extension in (".tsv", ".tab") else ",\t;|"
    grids = {delimiter: line_rows(sample, Dialect(delimiter)) for delimiter in delimiters}
    dialect, header = (_headerless if options.no_header else _headed)(grids, options)
    check_limit("columns", extent(header.cells), name)
    if not dialect.width:
        raise no_rows(name)
    if line_count(file) > LIMITS["rows"]:  # Counted without keeping them, as they would take gigabytes.
        count = sum(1 for _ in filter(extent, csv.reader(stream, delimiter=dialect.delimiter)))
        check_limit("rows", count - header.line, name)
        stream.seek(0)
    lines = list(stream)
    is_guarded = is_export(header.cells) and dialect.delimiter != "\t"
    if not is_guarded and all(line.endswith("\r\n") for line in lines[:-1]):
        # Line ends inside the texts were converted with the rest.
        lines = [line.replace("\r\n", "\n") for line in lines]
    body = dict(enumerate(lines, 1))
    above = {number: body.pop(number) for number in range(1, header.line or first)}
    rows, is_revised = split_rows(name, body, dialect)
    rows = line_rows(above, dialect) | rows
    if any(map(_FENCE.fullmatch, above.values())):
        fences = [number for number in rows if _FENCE.fullmatch(lines[number - 1])]
        rows |= dict.fromkeys(fences, ())
        is_revised |= max(fences) > header.line
    if is_guarded:
        rows = {number: tuple(map(unguard, cells)) for number, cells in rows.items()}
    table = grid_table(name, rows, header.line, "Line")
    return replace(table, revised=table.columns) if is_revised else table


def _headed(grids: Grids, options: ReadOptions) -> tuple[Dialect, Header]:
    """The delimiter that shows the header best, or else gives the most lines its width."""

    def fit(delimiter: str) -> tuple[int, int]:
        cells, _, sign = find_header(grids[delimiter], options)
        widths = list(map(len, first_rows(grids[delimiter]).values()))
        return sign, widths.count(len(cells)) if extent(cells) > 1 else 0

    delimiter = max(grids, key=fit)
    header = find_header(grids[delimiter], options)
    spaced = {cell[:1] for cell in header.cells[1:]} == {" "}
    return Dialect(delimiter, len(header.cells), spaced), header


def _headerless(grids: Grids, options: ReadOptions) -> tuple[Dialect, Header]:
    """The delimiter that splits most lines alike. If none splits half of them, each line is one text."""
    splits = Counter(
        (d, len(cells)) for d, rows in grids.items() for cells in rows.values() if len(cells) > 1
    )
    # Prose has commas too, so any other delimiter wins a tie.
    delimiter, width = max(splits, key=lambda split: (splits[split], split[0] != ","), default=(",", 1))
    rows = [cells for cells in grids[delimiter].values() if len(cells) == width]
    spaced = delimiter != "\t" and all(cell.startswith(" ") for cells in rows for cell in cells[1:])
    has_labels = options.label or any(len(set(cells)) * 2 <= len(rows) for cells in zip(*rows, strict=True))
    is_prose = len(rows) * 2 <= len(grids[","]) or (spaced and not has_labels)
    return Dialect(",", 1) if is_prose else Dialect(delimiter, width, spaced), Header(())
