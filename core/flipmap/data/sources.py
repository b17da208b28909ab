"""From whatever the user names to a table, by the right reader."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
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
from flipmap.data.options import ReadOptions
from flipmap.data.rasa import read_rasa
from flipmap.data.sheets import read_workbook
from flipmap.data.splits import with_split
from flipmap.data.table import SplitNeeded, Table, chosen_split, split_named
from flipmap.errors import DataError
from flipmap.records import Progress, no_progress

Source: TypeAlias = str | Path | File | pd.DataFrame | HuggingFaceDataset

EXTENSIONS = ("csv", "tsv", "txt", "json", "jsonl", "ndjson", "gz", "parquet", "xlsx", "yml", "yaml", "zip")


def read_table(source: Source, progress: Progress = no_progress) -> pd.DataFrame:
    """Every column of any source as strings, empty where a value is missing, with rows numbered from 0."""
    table, _ = open_table(source, ReadOptions(), [], progress)
    return table.frame.reset_index(drop=True)


def open_table(
    source: Source, options: ReadOptions, notes: list[str], progress: Progress, labels: File | None = None
) -> tuple[Table, str]:
    """The table and a hash of its content. Warnings for the user are added to `notes`."""
    if isinstance(source, Mapping) and all(isinstance(s, HuggingFaceDataset) for s in source.values()):
        if not options.split:
            raise SplitNeeded("This dataset has splits", source)
        source = source[chosen_split("This dataset", source, options.split)]
        options = replace(options, split=None)
    table, digest = _read(source, options, notes, progress, labels)
    if labels:
        table = with_labels(table, unpacked(labels), options, notes)
        digest += hashlib.sha256(labels.data).hexdigest()
    is_chosen = split_named(table.splits, options.split)
    return table if is_chosen else with_split(table, options, notes), digest


def _read(
    source: Source, options: ReadOptions, notes: list[str], progress: Progress, labels: File | None
) -> tuple[Table, str]:
    found = _found(source, progress) if isinstance(source, str | Path) else source
    if isinstance(found, File):
        file = unpacked(found)
        return _parse(file, options, notes, labels), hashlib.sha256(file.data).hexdigest()
    if isinstance(found, Path):
        table = read_folder(found, options, notes)
    elif isinstance(found, pd.DataFrame):
        table = read_frame("DataFrame", found, {})
    elif isinstance(found, HuggingFaceDataset):
        table = read_hugging_face("Hugging Face dataset", found)
    else:
        raise DataError(
            f"A {type(source).__name__} cannot be read. Pass a path, a DataFrame or a Hugging Face dataset."
        )
    digest = hashlib.sha256()
    for column, values in table.frame.items():
        digest.update(json.dumps([column, values.tolist()]).encode())
    return table, digest.hexdigest()


def _found(source: str | Path, progress: Progress) -> File | Path:
    """A file's content, or a folder."""
    if isinstance(source, str) and is_known(source):
        return fetch(source, progress)
    try:
        path = Path(source).expanduser()
        exists = path.exists()
    except (OSError, RuntimeError):
        exists = False
    if not exists:
        raise DataError(f'There is no file "{source}". Give a path, or a known dataset: {", ".join(KNOWN)}.')
    return path if path.is_dir() else read_file(path)


def _parse(file: File, options: ReadOptions, notes: list[str], labels: File | None) -> Table:
    """The content decides before the extension does, as files are often misnamed."""
    if file.data.startswith(b"PAR1") or file.extension == ".parquet":
        return read_parquet(file)
    if file.data.startswith(b"PK\x03\x04"):
        is_folder = file.extension == ".zip" and b"[Content_Types].xml" not in file.data
        return (read_zip if is_folder else read_workbook)(file, options, notes)
    if file.data.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{file.name} is an old or password-protected Excel file. Save it as xlsx or CSV.")
    opening = b"".join(file.data[:200].lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"").split())
    if file.extension in (".json", ".jsonl", ".ndjson") or opening.startswith((b'{"', b'[{"')):
        return read_json(file, options, notes)
    if file.extension in (".yml", ".yaml"):
        return read_rasa(file, options, notes)
    if labels and file.extension not in (".csv", ".tsv") and options.text in (None, "text"):
        return read_lines(file, options, notes)
    return read_delimited(file, options, notes)
