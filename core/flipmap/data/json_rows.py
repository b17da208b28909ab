"""JSON and JSON Lines."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import pandas as pd

from flipmap.data.columns import column_key, is_header, names_text
from flipmap.data.files import File, text_stream
from flipmap.data.grid import grid_table
from flipmap.data.limits import LIMITS, check_limit
from flipmap.data.options import ReadOptions
from flipmap.data.table import Table, cell_text, chosen_split, frame_table, no_rows, strings
from flipmap.errors import DataError

Items = Iterator[tuple[int, Any]]
"""The rows as JSON has them, each with its number."""

_CHUNK = 20_000

# Decimals keep their spelling, so that the text 1.10 does not become 1.1.
_DECODER = json.JSONDecoder(parse_float=str, strict=False)
_COUNTER = json.JSONDecoder(object_pairs_hook=len, strict=False)  # Keeps no object.


def read_json(file: File, options: ReadOptions) -> Table:
    name, stream = file.name, text_stream(file, options.encoding)
    filled = filter(None, map(str.strip, stream))
    first, count = next(filled, ""), sum(1 for _ in filled) + 1
    stream.seek(0)
    if not first:
        raise no_rows(name)
    is_list = first[0] == "["
    one_a_line = file.extension in (".jsonl", ".ndjson") and first != "{" and not is_list
    if one_a_line or (count > 1 and first[0] + first[-1] in ("{}", "[]")):
        check_limit("rows", count, name)  # Parsing them would take many times as long.
        lines = ((n, _parse(name, line.strip() or "{}", n)) for n, line in enumerate(stream, 1))
        return (_of_lists if is_list else _of_objects)(name, lines, "Line", options)
    text = stream.read()
    if is_list and text.count("{") > LIMITS["rows"]:
        check_limit("rows", len(_parse(name, text, 1, _COUNTER)), name)
    document = _parse(name, text, 1)
    parts = _parts(document, options)
    split = chosen_split(name, parts, options.split) if len(parts) > 1 else min(parts, default="")
    if not (records := _records(name, parts.get(split, document))):
        raise no_rows(name)
    check_limit("rows", len(records), name)
    read = _of_lists if isinstance(records[0], list) else _of_objects
    return replace(read(name, enumerate(records, 1), "Item", options), splits=sorted(parts, key=split.__ne__))


def _parse(name: str, text: str, line: int, decoder: json.JSONDecoder = _DECODER) -> Any:
    try:
        return decoder.decode(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        line += error.lineno - 1
        fault = f"is not valid JSON: {error.msg.removesuffix(' at')} at character {error.colno}"
    except (RecursionError, ValueError):
        fault = "is nested too deeply or has an endless number"
    raise DataError(f"Line {line} of {name} {fault}. Correct or remove it.")


def _parts(document: Any, options: ReadOptions) -> dict[str, Any]:
    """The sets of rows under an object's keys, by their dotted paths. None if the object is one table."""
    if not isinstance(document, dict) or _is_pandas_split(document):
        return {}
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    are_columns = len(lists) == len(document) and len(set(map(len, lists.values()))) == 1
    texts = _holding(lists, str) if are_columns else {}
    if names_text(texts, options):
        return {}
    is_one_row = names_text((key for key in document if isinstance(document[key], str)), options)
    if found := _holding(lists, dict) or (not (texts or is_one_row) and _holding(lists, list)):
        return found
    parts = {}
    for key, value in document.items():
        if isinstance(value, dict) and all(isinstance(inner, list | dict) for inner in value.values()):
            below = {f"{key}.{path}": rows for path, rows in _parts(value, options).items()}
            parts.update(below or ({key: value} if names_text(value, options) else {}))
    return parts


def _holding(lists: dict[str, Any], kind: type) -> dict[str, Any]:
    return {key: items for key, items in lists.items() if isinstance(items[0], kind)}


def _is_pandas_split(document: Any) -> bool:
    rows = document.get("data")
    return "columns" in document and isinstance(rows, list) and all(isinstance(row, list) for row in rows)


def _records(name: str, document: Any) -> list[Any]:
    """The rows of a list, or of the layouts that pandas writes."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    kinds = set(map(type, values))
    try:
        if _is_pandas_split(document):
            return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
        if kinds == {list} or (kinds == {dict} and all(map(str.isdigit, values[0]))):
            return pd.DataFrame(document, dtype=object).to_dict("records")
    except (TypeError, ValueError):
        raise DataError(f"The columns of {name} differ in length. Write it as a list of objects.") from None
    return [{"id": key} | row for key, row in document.items()] if kinds <= {dict} else [document]


def _of_lists(name: str, items: Items, unit: str, options: ReadOptions) -> Table:
    """The first list is a header only if it names the columns beyond doubt."""
    rows = {n: tuple(map(cell_text, row if isinstance(row, list) else [row or ""])) for n, row in items}
    line, first = min(rows.items())
    return grid_table(name, rows, line if is_header(first) and not options.no_header else 0, unit)


def _of_objects(name: str, items: Items, unit: str, options: ReadOptions) -> Table:
    """Converted a chunk at a time, as dicts take several times the memory of columns."""
    frames = []
    keys: dict[str, None] = {}
    while chunk := dict(islice(items, _CHUNK)):
        for number, row in chunk.items():
            if not isinstance(row, dict):
                raise DataError(
                    f'{unit} {number} of {name} is not an object such as {{"text": "..."}}. Correct it.'
                )
        keys |= dict.fromkeys(chain(*chunk.values()))
        check_limit("columns", len(keys), name)
        columns = (strings(row.get(key) for row in chunk.values()) for key in keys)
        frames.append(pd.DataFrame(dict(enumerate(columns)), list(chunk)))
    if not keys:
        raise no_rows(name)
    table = frame_table(name, keys, pd.concat(frames), unit)
    # One column for a key that some rows spell `Text` and others `text`.
    frame = table.frame
    spelling: dict[str, str] = {}
    for column in table.columns:
        first = spelling.setdefault(column_key(column), column)
        if first != column and (frame[[first, column]] == "").any(axis="columns").all():
            frame[first] += frame.pop(column)
    return table
