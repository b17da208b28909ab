"""Tables as CSV, JSON Lines or Parquet."""

import io
from numbers import Number
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from flipmap.data.cells import guard
from flipmap.data.table import cell_text
from flipmap.errors import UsageError
from flipmap.store.files import write_whole

# JSON allows these inside a string, but many readers of JSON Lines break lines at them.
_LINE_BREAKS = {ord(c): f"\\u{ord(c):04x}" for c in "\x85\u2028\u2029"}


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write by extension, whole or not at all."""
    path = Path(path).expanduser()
    write_whole(path, table_bytes(frame, path.suffix.lower()[1:]))


def table_bytes(frame: pd.DataFrame, kind: str = "csv") -> bytes:
    """The content of a `csv`, `jsonl` or `parquet` file."""
    match kind:
        case "csv":
            texts = frame.select_dtypes(exclude=["number", "bool", "boolean"]).astype(object)
            guarded = frame.copy()
            guarded[texts.columns] = texts.map(_csv_cell, na_action="ignore")
            # With both characters in the line ending, a text that holds either one is quoted.
            text = guarded.rename(columns=_csv_cell).to_csv(index=False, lineterminator="\r\n")
        case "jsonl":
            text = (
                frame.to_json(
                    orient="records", lines=True, force_ascii=False, double_precision=15, date_format="iso"
                )
                .translate(_LINE_BREAKS)
                .lstrip("\n")
            )
        case "parquet":
            pq.write_table(arrow_table(frame), buffer := io.BytesIO())
            return buffer.getvalue()
        case _:
            raise UsageError(f'Cannot write a ".{kind}" file. End the name in .csv, .jsonl or .parquet.')
    return text.encode(errors="replace")


def arrow_table(frame: pd.DataFrame) -> pa.Table:
    """The columns, without the index. One that mixes types, as a JSON file's may, becomes text."""
    mixed = {}
    for name in frame.columns[frame.dtypes == "object"]:
        try:
            pq.write_table(pa.table({"column": pa.array(frame[name], from_pandas=True)[:0]}), io.BytesIO())
        except (pa.ArrowException, OverflowError):
            mixed[name] = frame[name].map(cell_text, na_action="ignore")
    return pa.Table.from_pandas(frame.assign(**mixed), preserve_index=False)


def _csv_cell(value: object) -> str:
    return str(value) if isinstance(value, Number) else guard(cell_text(value))
