"""Copies of datasets in the workspace, so that runs and jobs outlive the files that they read."""

import functools
import hashlib
import json
import re
import weakref
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from flipmap.data.dataset import Dataset
from flipmap.errors import StoreError
from flipmap.store.exports import arrow_table
from flipmap.store.files import atomic, digest
from flipmap.store.json_records import as_record

_FINGERPRINTS: weakref.WeakKeyDictionary[Dataset, str] = weakref.WeakKeyDictionary()
_OWN_COLUMNS = ("pair", "label", "votes")


def fingerprint(dataset: Dataset) -> str:
    """The key of a dataset's version, chosen rows and present labels. It is computed once for an object."""
    if dataset not in _FINGERPRINTS:
        hashes = pd.util.hash_pandas_object(dataset.frame["label"].fillna("").astype(object), index=True)
        rows = hashlib.sha256(hashes.to_numpy().tobytes()).hexdigest()
        _FINGERPRINTS[dataset] = digest(dataset.version, dataset.labels, rows)
    return _FINGERPRINTS[dataset]


class Snapshots:
    """One Parquet file for each fingerprint. A file never changes once it is written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, key: str) -> Path:
        return self.folder / f"{key}.parquet"

    def __contains__(self, key: str) -> bool:
        return re.fullmatch(r"[0-9a-f]{16}", key) is not None and self.path(key).exists()

    def save(self, dataset: Dataset) -> str:
        key = fingerprint(dataset)
        if key not in self:
            table = arrow_table(dataset.frame.reset_index(names="__row__"))
            about = json.dumps(
                {
                    f.name: getattr(dataset, f.name)
                    for f in fields(dataset)
                    if f.name not in ("frame", "owner")
                }
            )
            with atomic(self.path(key)) as draft:
                pq.write_table(
                    table.replace_schema_metadata({**table.schema.metadata, "about": about}), draft
                )
        return key

    def version(self, key: str) -> str:
        """That of its data, without reading the rows."""
        return str(json.loads(pq.read_schema(self.path(key)).metadata[b"about"])["version"])

    def load(self, key: str, owner: str = "") -> Dataset:
        """Equal data shares one copy, so whoever refers to it says whose it is."""
        if key not in self:
            raise StoreError(f"The workspace has lost its copy of this data, {self.path(key)}. Add it again.")
        return _read(self.path(key), owner)


@functools.lru_cache(8)
def _read(path: Path, owner: str) -> Dataset:
    table = pq.read_table(path)
    about = json.loads(table.schema.metadata[b"about"])
    frame = table.to_pandas().set_index("__row__").rename_axis("row")
    for column in _OWN_COLUMNS:  # Lists and None, where Arrow gives arrays and NaN.
        frame[column] = pd.Series(table[column].to_pylist(), frame.index, dtype=object)
    # Formats 1 and 2 kept one cell for each label.
    about.setdefault("cell_labels", {cell: label for label, cell in about["file_labels"].items()})
    return as_record(Dataset, about | {"frame": frame, "owner": owner})
