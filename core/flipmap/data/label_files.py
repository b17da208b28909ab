"""Labels in a file of their own, one a line."""

import re
from contextlib import suppress
from pathlib import Path

import pandas as pd

from flipmap.data.columns import LABELS, is_named, names_text
from flipmap.data.files import File, text_stream
from flipmap.data.options import ReadOptions
from flipmap.data.table import Table, strings
from flipmap.errors import DataError
from flipmap.wording import counted


def label_path(label: object) -> Path | None:
    """The file that the option `label` may name. A bare word is always a column."""
    with suppress(OSError, RuntimeError):
        if re.search(r"[./\\]", str(label)) and (path := Path(str(label)).expanduser()).is_file():
            return path.absolute()
    return None


def read_lines(file: File, options: ReadOptions) -> Table:
    """Each line whole, whatever quotes and delimiters it holds. Empty ones stay, as they may have labels."""
    lines = _lines(file, options)
    frame = pd.DataFrame({"text": strings(lines)}, range(1, len(lines) + 1))
    return Table(
        file.name, frame[1:] if names_text(lines[:1], options) and not options.no_header else frame, "Line"
    )


def with_labels(table: Table, file: File, options: ReadOptions) -> Table:
    """The table with the labels in a column that has their file's name."""
    labels = _lines(file, options)
    if labels and is_named(labels[0], LABELS[0], LABELS[2]) and labels.count(labels[0]) == 1:
        del labels[0]
    if len(labels) != len(table.frame):
        table, labels = table.without_empty_rows(), list(filter(str.strip, labels))
    if len(labels) != len(table.frame):
        raise DataError(
            f"{file.name} has {counted(len(labels), 'label')}, but {table.name} has "
            f"{counted(len(table.frame), 'text')}. Give one label a line, for each text."
        )
    return table.with_column(file.name, labels).without_empty_rows()


def _lines(file: File, options: ReadOptions) -> list[str]:
    text = text_stream(file, options.encoding).read().rstrip()
    return re.split("\r*\n" if "\n" in text else "\r", text) if text else []
