"""Tables as CSV, JSON Lines or Parquet."""

import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from flipmap.data.cells import guard
from flipmap.errors import UsageError
from flipmap.store.files import atomic

_BLOCK_ROWS = 20_000
# JSON allows these inside a string, but many readers of JSON Lines break lines at them.
_LINE_BREAKS = {ord(c): f"\\u{ord(c):04x}" for c in "\x85\u2028\u2029"}


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write by extension, whole or not at all."""
    path = Path(path).expanduser()
    writer = _writer(path.suffix)
    with atomic(path) as draft, draft.open("wb") as file:
        writer(frame, file)


def table_bytes(frame: pd.DataFrame, kind: str = "csv") -> bytes:
    """The content of a `csv`, `jsonl` or `parquet` file."""
    buffer = io.BytesIO()
    _writer(kind)(frame, buffer)
    return buffer.getvalue()


def arrow_table(frame: pd.DataFrame) -> pa.Table:
    """The columns, without the index. One that mixes types, as a JSON file's may, becomes text."""
    mixed = {}
    for name in frame.columns[frame.dtypes == "object"]:
        try:
            pq.write_table(pa.table({"column": pa.array(frame[name], from_pandas=True)[:0]}), io.BytesIO())
        except (pa.ArrowException, OverflowError):
            mixed[name] = frame[name].map(_as_text, na_action="ignore")
    return pa.Table.from_pandas(frame.assign(**mixed), preserve_index=False)


def _as_text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    nested = isinstance(value, list | tuple | dict)
    return json.dumps(value, ensure_ascii=False, default=str) if nested else str(value)


def _csv_cell(value: Any) -> Any:
    return value if isinstance(value, int | float | np.number | np.bool_) else guard(_as_text(value))


def _csv(frame: pd.DataFrame, file: IO[bytes]) -> None:
    header = [guard(str(name)) for name in frame.columns]
    for first in range(0, max(len(frame), 1), _BLOCK_ROWS):
        block = frame.iloc[first : first + _BLOCK_ROWS].copy()
        for name in block.select_dtypes(exclude=["number", "bool", "boolean"]):
            cells = block[name].astype(object)
            block[name] = pd.Series(
                [None if gone else _csv_cell(cell) for cell, gone in zip(cells, cells.isna(), strict=True)],
                block.index,
                dtype=object,
            )
        # With both characters in the line ending, a text that holds either one is quoted.
        text = block.to_csv(index=False, header=header if first == 0 else False, lineterminator="\r\n")
        file.write(text.encode(errors="replace"))


def _jsonl(frame: pd.DataFrame, file: IO[bytes]) -> None:
    for first in range(0, len(frame), _BLOCK_ROWS):
        text = frame.iloc[first : first + _BLOCK_ROWS].to_json(
            orient="records", lines=True, force_ascii=False, double_precision=15, date_format="iso"
        )
        file.write(text.translate(_LINE_BREAKS).encode(errors="replace"))


def _parquet(frame: pd.DataFrame, file: IO[bytes]) -> None:
    pq.write_table(arrow_table(frame), file)


_WRITERS = {"csv": _csv, "jsonl": _jsonl, "parquet": _parquet}


def _writer(extension: str) -> Callable[[pd.DataFrame, IO[bytes]], None]:
    writer = _WRITERS.get(extension.lower().lstrip("."))
    if writer is None:
        raise UsageError(f'Cannot write a "{extension}" file. End the name in .csv, .jsonl or .parquet.')
    return writer
