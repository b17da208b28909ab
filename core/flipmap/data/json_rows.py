"""JSON and JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import pandas as pd

from flipmap.data.columns import column_key, is_header, is_text_name
from flipmap.data.files import File, line_count, text_stream
from flipmap.data.grid import grid_table, numbered_table
from flipmap.data.limits import LIMITS, check_limit
from flipmap.data.options import ReadOptions
from flipmap.data.table import (
    EMPTY_ROW,
    SplitNeeded,
    Table,
    cell_text,
    chosen_split,
    column_names,
    strings,
    without_empty_rows,
)
from flipmap.errors import DataError

_CHUNK = 20_000

# Decimals keep their spelling, so that the text 1.10 does not become 1.1.
_DECODER = json.JSONDecoder(parse_float=str, strict=False)
_COUNTER = json.JSONDecoder(object_pairs_hook=len, strict=False)  # Keeps no object.


def read_json(file: File, options: ReadOptions, notes: list[str]) -> Table:
    stream = text_stream(file, options.encoding, notes)
    head = list(islice((line for line in stream if line.strip()), 2))
    stream.seek(0)
    if not head:
        raise DataError(f"{file.name} is empty. It needs at least one row.")
    first = head[0].strip()
    one_a_line = file.extension in (".jsonl", ".ndjson") and first != "{" and not first.startswith("[")
    if one_a_line or (len(head) > 1 and first[0] + first[-1] in ("{}", "[]")):
        if line_count(file) > LIMITS["rows"]:  # Parsing them would take many times as long.
            check_limit("rows", sum(map(bool, map(str.strip, stream))), file.name)
            stream.seek(0)
        lines = enumerate(stream, 1)
        rows = ((n, _parse(file.name, line.strip(), n) if line.strip() else {}) for n, line in lines)
        return _grid(file.name, rows, "Line", options) if first[0] == "[" else _table(file.name, rows, "Line")
    text = stream.read()
    if first[0] == "[" and text.count("{") > LIMITS["rows"]:
        check_limit("rows", len(_parse(file.name, text, 1, _COUNTER)), file.name)
    document = _parse(file.name, text, 1)
    parts = _parts(document, options)
    if len(parts) > 1 and not options.split:
        raise SplitNeeded(f"{file.name} holds several lists of rows", parts)
    split = (
        chosen_split(file.name, parts, options.split)
        if options.split and len(parts) > 1
        else next(iter(parts), "")
    )
    records = _records(file.name, parts.get(split, document))
    check_limit("rows", len(records), file.name)
    items = enumerate(records, 1)
    is_grid = records and isinstance(records[0], list)
    table = _grid(file.name, items, "Item", options) if is_grid else _table(file.name, items, "Item")
    return replace(table, splits=sorted(parts, key=split.__ne__))


def _parse(name: str, text: str, line: int, decoder: json.JSONDecoder = _DECODER) -> Any:
    try:
        return decoder.decode(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise DataError(
            f"Line {line + error.lineno - 1} of {name} is not valid JSON: {error.msg.removesuffix(' at')} "
            f"at character {error.colno}. Correct or remove it."
        ) from None
    except (RecursionError, ValueError):
        raise DataError(
            f"Line {line} of {name} is nested too deeply or has an endless number. Correct it."
        ) from None


def _parts(document: Any, options: ReadOptions) -> dict[str, Any]:
    """The sets of rows under an object's keys, by their dotted paths. None if the object is one table."""
    if not isinstance(document, dict) or _is_pandas_split(document):
        return {}
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    are_columns = len(lists) == len(document) and len(set(map(len, lists.values()))) == 1
    texts = [key for key, value in lists.items() if are_columns and isinstance(value[0], str)]
    if any(is_text_name(key, options) for key in texts):
        return {}
    if any(is_text_name(key, options) and isinstance(value, str) for key, value in document.items()):
        lists = {key: value for key, value in lists.items() if isinstance(value[0], dict)}  # A single row.
    for kind in (dict,) if texts else (dict, list):
        if found := {key: value for key, value in lists.items() if isinstance(value[0], kind)}:
            return found
    parts: dict[str, Any] = {}
    for key, value in document.items():
        if isinstance(value, dict) and value and all(isinstance(v, list | dict) for v in value.values()):
            inner = {f"{key}.{path}": rows for path, rows in _parts(value, options).items()}
            parts |= inner or ({key: value} if any(is_text_name(name, options) for name in value) else {})
    return parts


def _is_pandas_split(document: dict[str, Any]) -> bool:
    rows = document.get("data")
    return "columns" in document and isinstance(rows, list) and all(isinstance(row, list) for row in rows)


def _records(name: str, document: Any) -> list[Any]:
    """The rows of a list, or of the layouts that pandas writes."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    try:
        if _is_pandas_split(document):
            return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
        if all(isinstance(value, list) for value in values):
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    except (TypeError, ValueError):
        raise DataError(f"The columns of {name} differ in length. Write it as a list of objects.") from None
    if not all(isinstance(value, dict) for value in values):
        return [document]
    if all(key.isdigit() for key in values[0]):
        return [{column: cells.get(key) for column, cells in document.items()} for key in values[0]]
    return [{"id": key} | row for key, row in document.items()]


def _grid(name: str, items: Iterable[tuple[int, Any]], unit: str, options: ReadOptions) -> Table:
    """Rows that are lists. The first is a header only if it names the columns beyond doubt."""
    rows = {n: tuple(map(cell_text, row if isinstance(row, list) else [row or ""])) for n, row in items}
    first = min(rows)
    if not options.no_header and is_header(rows[first], replace(options, text=None)):
        return grid_table(name, rows, first, unit)
    return numbered_table(name, rows, unit)


def _table(name: str, rows: Iterator[tuple[int, Any]], unit: str) -> Table:
    """Converted a chunk at a time, as dicts take several times the memory of columns."""
    frames = []
    skipped: Counter[str] = Counter()
    keys: dict[str, None] = {}
    while chunk := dict(islice(rows, _CHUNK)):
        for number, row in chunk.items():
            if not isinstance(row, dict):
                raise DataError(
                    f'{unit} {number} of {name} is not an object such as {{"text": "..."}}. Correct it.'
                )
        filled = {number: row for number, row in chunk.items() if row}
        skipped[EMPTY_ROW] += len(chunk) - len(filled)
        keys |= dict.fromkeys(chain.from_iterable(filled.values()))
        check_limit("columns", len(keys), name)
        columns = {i: strings([row.get(key) for row in filled.values()]) for i, key in enumerate(keys)}
        frames.append(pd.DataFrame(columns).set_axis(list(filled)))
        check_limit("rows", sum(map(len, frames)), name)
    if not keys:
        raise DataError(f"{name} is empty. It needs at least one row.")
    frame, empty = without_empty_rows(name, _merged(pd.concat(frames).fillna(""), column_names(keys)))
    return Table(name, frame, unit, skipped + empty)


def _merged(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """One column for a key that some rows spell `Text` and others `text`."""
    spelling: dict[str, str] = {}
    columns: dict[str, pd.Series] = {}
    for position, name in enumerate(names):
        values = frame[position]
        first = spelling.setdefault(column_key(name), name)
        if first != name and ((columns[first] == "") | (values == "")).all():
            columns[first] += values
        else:
            columns[name] = values
    return pd.DataFrame(columns)
