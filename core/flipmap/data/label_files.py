"""Labels in a file of their own, one a line."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flipmap.data.columns import LABELS, column_key, is_text_name
from flipmap.data.files import File, text_stream
from flipmap.data.options import ReadOptions
from flipmap.data.table import Table, strings, without_empty_rows
from flipmap.errors import DataError
from flipmap.wording import counted


def label_path(label: object) -> Path | None:
    """The file that the option `label` may name. A bare word is always a column."""
    with suppress(OSError, RuntimeError):
        if re.search(r"[./\\]", str(label)) and (path := Path(str(label)).expanduser()).is_file():
            return path.absolute()
    return None


def read_lines(file: File, options: ReadOptions, notes: list[str]) -> Table:
    """Each line whole, whatever quotes and delimiters it holds. Empty ones stay, as they may have labels."""
    lines = _lines(file, options, notes)
    start = 1 + (not options.no_header and any(is_text_name(line, options) for line in lines[:1]))
    texts = strings(lines[start - 1 :]).set_axis(range(start, len(lines) + 1))
    return Table(file.name, texts.to_frame("text"))


def with_labels(table: Table, file: File, options: ReadOptions, notes: list[str]) -> Table:
    """The table with the labels in a column that has their file's name."""
    frame, labels = table.frame, _lines(file, options, notes)
    filled = without_empty_rows(table.name, frame)[0]
    has_header = any(
        column_key(first) in LABELS[0] | LABELS[2] and labels.count(first) == 1 for first in labels[:1]
    )
    labels = labels[has_header:]
    if len(labels) != len(frame):
        frame, labels = filled, list(filter(str.strip, labels))
    if len(labels) != len(frame):
        raise DataError(
            f"{file.name} has {counted(len(labels), 'label')}, but {table.name} has "
            f"{counted(len(frame), 'text')}. Give one label a line, for each text."
        )
    frame, empty = without_empty_rows(
        table.name, frame.assign(**{file.name: strings(labels).set_axis(frame.index)})
    )
    return replace(table, frame=frame, skipped=Counter(table.skipped) + empty)


def _lines(file: File, options: ReadOptions, notes: list[str]) -> list[str]:
    text = text_stream(file, options.encoding, notes).read().rstrip()
    return re.split("\r*\n" if "\n" in text else "\r", text) if text else []
