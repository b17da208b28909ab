"""From whatever the user names to a table, by the right reader."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from flipmap.data.delimited import read_delimited
from flipmap.data.files import File, read_file, unpacked
from flipmap.data.folders import read_folder, read_zip
from flipmap.data.frames import HuggingFaceDataset, read_frame, read_hugging_face, read_parquet
from flipmap.data.json_rows import read_json
from flipmap.data.known import KNOWN, fetch, is_known
from flipmap.data.label_files import read_lines, with_labels
from flipmap.data.options import USUAL, ReadOptions
from flipmap.data.rasa import read_rasa
from flipmap.data.sheets import read_workbook
from flipmap.data.splits import with_split
from flipmap.data.table import Table, chosen_split, split_named
from flipmap.errors import DataError
from flipmap.records import Progress, no_progress

Source: TypeAlias = str | Path | File | pd.DataFrame | HuggingFaceDataset

EXTENSIONS = ("csv", "tsv", "txt", "json", "jsonl", "ndjson", "gz", "parquet", "xlsx", "yml", "yaml", "zip")


def read_table(source: Source) -> pd.DataFrame:
    """Every column of any source as strings, empty where a value is missing, with rows numbered from 0."""
    return open_table(source, USUAL, no_progress)[0].frame.reset_index(drop=True)


def open_table(
    source: Source, options: ReadOptions, progress: Progress, labels: File | None = None
) -> tuple[Table, str]:
    """The table and a hash of its content."""
    if isinstance(source, Mapping) and all(isinstance(s, HuggingFaceDataset) for s in source.values()):
        source = source[chosen_split("This dataset", source, options.split)]
        options = replace(options, split=None)
    if isinstance(source, str | Path):
        source = _found(source, progress)
    if isinstance(source, File):
        file = unpacked(source)
        table, content = _parse(file, options, labels), sha256(file.data)
    else:
        table, content = _read(source, options), sha256()
        for column, values in table.frame.items():
            content.update(json.dumps([column, values.tolist()]).encode())
    digest = content.hexdigest()
    if labels:
        table = with_labels(table, unpacked(labels), options)
        digest += sha256(labels.data).hexdigest()
    return table if split_named(table.splits, options.split) else with_split(table, options), digest


def _found(source: str | Path, progress: Progress) -> File | Path:
    """A file's content, or a folder."""
    if isinstance(source, str) and is_known(source):
        return fetch(source, progress)
    with suppress(OSError, RuntimeError):
        if (path := Path(source).expanduser()).exists():
            return path if path.is_dir() else read_file(path)
    raise DataError(f'There is no file "{source}". Give a path, or a known dataset: {", ".join(KNOWN)}.')


def _read(source: object, options: ReadOptions) -> Table:
    if isinstance(source, Path):
        return read_folder(source, options)
    if isinstance(source, pd.DataFrame):
        return read_frame("DataFrame", source)
    if isinstance(source, HuggingFaceDataset):
        return read_hugging_face(source)
    raise DataError(
        f"A {type(source).__name__} cannot be read. Pass a path, a DataFrame or a Hugging Face dataset."
    )


def _parse(file: File, options: ReadOptions, labels: File | None) -> Table:
    """The content decides before the extension does, as files are often misnamed."""
    if file.data.startswith(b"PAR1") or file.extension == ".parquet":
        return read_parquet(file)
    if file.data.startswith(b"PK\x03\x04"):
        is_folder = file.extension == ".zip" and b"[Content_Types].xml" not in file.data
        return (read_zip if is_folder else read_workbook)(file, options)
    if file.data.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{file.name} is an old or password-protected Excel file. Save it as xlsx or CSV.")
    opening = b"".join(file.data[:200].lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"").split())
    if file.extension in (".json", ".jsonl", ".ndjson") or opening.startswith((b'{"', b'[{"')):
        return read_json(file, options)
    if file.extension in (".yml", ".yaml"):
        return read_rasa(file, options)
    if labels and file.extension not in (".csv", ".tsv") and options.text in (None, "text"):
        return read_lines(file, options)
    return read_delimited(file, options)
