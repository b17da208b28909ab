"""JSON and JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from flipmap.datasets.columns import column_key
from flipmap.datasets.files import File, text_stream
from flipmap.datasets.limits import check_limit
from flipmap.datasets.table import EMPTY_ROW, Table, column_names, strings, without_empty_rows
from flipmap.errors import DataError

_CHUNK = 20_000

# Decimals keep their spelling, so that the text 1.10 does not become 1.1.
_DECODER = json.JSONDecoder(parse_float=str, strict=False)


def read_json(file: File, notes: list[str]) -> Table:
    stream = text_stream(file, notes)
    head = list(islice((line for line in stream if line.strip()), 2))
    stream.seek(0)
    if not head:
        raise DataError(f"{file.name} is empty. It needs at least one row.")
    first = head[0].strip()
    one_a_line = file.extension in (".jsonl", ".ndjson") and first != "{" and not first.startswith("[")
    if one_a_line or (len(head) > 1 and first.startswith("{") and first.endswith("}")):
        lines = enumerate(stream, 1)
        rows = ((n, _parse(file.name, line.strip(), n) if line.strip() else {}) for n, line in lines)
        return _table(file.name, rows, "Line")
    return _table(file.name, enumerate(_records(file.name, _parse(file.name, stream.read(), 1)), 1), "Item")


def _parse(name: str, text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise DataError(
            f"Line {line + error.lineno - 1} of {name} is not valid JSON: {error.msg.removesuffix(' at')} "
            f"at character {error.colno}. Correct or remove it."
        ) from None
    except (RecursionError, ValueError):
        raise DataError(
            f"Line {line} of {name} is nested too deeply or has an endless number. Correct it."
        ) from None


def _records(name: str, document: Any) -> list[Any]:
    """The rows of a list, of a list under a key, or of the layouts that pandas writes."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    try:
        if {"columns", "data"} <= document.keys() and all(isinstance(row, list) for row in document["data"]):
            return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
        lists = [key for key, v in document.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if len(lists) > 1:
            raise DataError(
                f"{name} holds several lists of rows: {', '.join(lists)}. Save one as its own file."
            )
        if lists:
            return list(document[lists[0]])
        if all(isinstance(value, list) for value in values):
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    except (TypeError, ValueError):
        raise DataError(f"The columns of {name} differ in length. Write it as a list of objects.") from None
    if not all(isinstance(value, dict) for value in values):
        return [document]
    if all(key.isdigit() for key in values[0]):
        return [{column: cells.get(key) for column, cells in document.items()} for key in values[0]]
    return [{"id": key} | row for key, row in document.items()]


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
