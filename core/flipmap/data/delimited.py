"""CSV, TSV and fastText files: their delimiter and their header."""

import csv
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from flipmap.data.annotation_tools import FASTTEXT_LABEL, fasttext_row
from flipmap.data.cells import is_export, unguard
from flipmap.data.files import File, line_count, text_stream
from flipmap.data.grid import (
    Rows,
    extent,
    find_header,
    first_rows,
    grid_table,
    lone_name,
    named_header,
    numbered_table,
    table_start,
)
from flipmap.data.limits import LIMITS, check_limit
from flipmap.data.options import ReadOptions
from flipmap.data.quoting import Dialect, line_cells, split_rows
from flipmap.data.table import Table
from flipmap.errors import DataError

_SAMPLE_LINES = 100


def read_delimited(file: File, options: ReadOptions, notes: list[str]) -> Table:
    stream = text_stream(file, options.encoding, notes)
    filled = ((n, line) for n, line in enumerate(stream, 1) if line.strip())
    # Split before it is known to be sound, a line of millions of delimiters would take minutes.
    sample = {number: line[: LIMITS["characters"]] for number, line in islice(filled, _SAMPLE_LINES)}
    if not sample:
        raise DataError(f"{file.name} is empty. It needs a header and at least one row.")
    if "\0" in sample[min(sample)]:
        raise DataError(f"{file.name} is not a text file. Save it as CSV, JSON Lines, Parquet or xlsx.")
    csv.field_size_limit(LIMITS["bytes"])
    is_fasttext = FASTTEXT_LABEL.search(sample[min(sample)]) and not (options.text or "").isdecimal()
    dialect, start, header = _layout(
        file, sample, replace(options, no_header=True) if is_fasttext else options
    )
    if line_count(file) > LIMITS["rows"]:
        stream.seek(0)
        _refuse_many_rows(file.name, islice(stream, start if header else 0, None), dialect)
    stream.seek(0)
    lines = list(stream)
    if is_fasttext:
        return grid_table(file.name, dict(enumerate([("text", "label"), *map(fasttext_row, lines)])), 0)
    exported = is_export(header) and dialect.delimiter != "\t"
    if not exported and all(line.endswith("\r\n") for line in lines[:-1]):
        # Line ends inside the texts were converted with the rest.
        lines = [line.replace("\r\n", "\n") for line in lines]
    above = {number: line_cells(line, dialect) for number, line in enumerate(lines[: start - 1], 1)}
    rows, is_revised = split_rows(file.name, lines, start, dialect, notes)
    table = grid_table(file.name, above | rows, start) if header else numbered_table(file.name, above | rows)
    table = replace(table, revised=list(table.frame.columns)) if is_revised else table
    if exported:
        for column in table.frame.columns:
            guarded = table.frame[column].str.startswith("'")
            table.frame.loc[guarded, column] = table.frame.loc[guarded, column].map(unguard)
        table.frame.columns = table.frame.columns.map(unguard)
    return table


def _refuse_many_rows(name: str, lines: Iterable[str], dialect: Dialect) -> None:
    """Counts without keeping anything, as millions of rows take gigabytes."""
    rows = map("".join, csv.reader(lines, delimiter=dialect.delimiter))
    check_limit("rows", sum(map(bool, map(str.strip, rows))), name)


def _layout(file: File, sample: dict[int, str], options: ReadOptions) -> tuple[Dialect, int, tuple[str, ...]]:
    """The dialect, the table's first line, and the header's cells if it has one."""
    delimiters = "\t,;|" if file.extension in (".tsv", ".tab") else ",\t;|"
    grids = {d: {n: line_cells(line, Dialect(d)) for n, line in sample.items()} for d in delimiters}

    def fit(delimiter: str) -> tuple[bool, bool, bool, bool, int]:
        rows = grids[delimiter]
        start = find_header(rows, options)
        if start is None:
            return False, False, False, False, 0
        split = extent(rows[start]) > 1
        named = named_header(rows, options) is not None
        titled = bool(lone_name(rows, options) and table_start(rows, options))
        agreeing = sum(len(cells) == len(rows[start]) for cells in first_rows(rows).values())
        return named and split, titled, named, split, agreeing if split else 0

    if options.no_header:
        return _headerless(grids, options), min(sample), ()
    delimiter = max(delimiters, key=fit)
    start = find_header(grids[delimiter], options)
    if start is None:
        raise DataError(f"{file.name} is empty. It needs a header and at least one row.")
    header = grids[delimiter][start]
    check_limit("columns", extent(header), file.name)
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    return Dialect(delimiter, len(header), spaced), start, header


def _headerless(grids: dict[str, Rows], options: ReadOptions) -> Dialect:
    """The delimiter that splits most lines alike. If none splits half of them, each line is one text."""
    splits = Counter(
        (d, len(cells)) for d, rows in grids.items() for cells in rows.values() if len(cells) > 1
    )
    # Prose has commas too, so any other delimiter wins a tie.
    delimiter, width = max(splits, key=lambda split: (splits[split], split[0] != ","), default=(",", 1))
    rows = [cells for cells in grids[delimiter].values() if len(cells) == width]
    spaced = delimiter != "\t" and all(cell.startswith(" ") for cells in rows for cell in cells[1:])
    has_labels = options.label or any(len(set(cells)) * 2 <= len(rows) for cells in zip(*rows, strict=True))
    if len(rows) * 2 <= len(grids[","]) or (spaced and not has_labels):
        return Dialect(",", 1)
    return Dialect(delimiter, width, spaced)
