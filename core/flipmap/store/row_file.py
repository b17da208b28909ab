"""One record for each row of a dataset version, at the row's own place in a memory-mapped file."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flipmap.store.files import atomic, disk_errors

Rows = NDArray[np.int64]


class RowFile:
    """Rows can come in any order and from several processes. A row counts once its flag is written.

    Writes go through the file and not through a mapping, where a full disk would kill the process.
    """

    def __init__(self, folder: Path) -> None:
        self._records = folder / "records.bin"
        self._flags = folder / "done.bin"
        self._layout = folder / "layout.npy"  # An array of no rows, for the records' type and shape.

    def missing(self, rows: Rows) -> NDArray[np.bool_]:
        done = np.fromfile(self._flags, np.bool_) if self._flags.exists() else np.empty(0, np.bool_)
        return ~np.append(done, False)[np.minimum(rows, len(done))]

    def write(self, rows: Rows, records: NDArray[Any]) -> None:
        if not self._layout.exists():
            with atomic(self._layout) as draft, draft.open("wb") as file:
                np.save(file, records[:0])
        _scatter(self._records, rows, records)
        _scatter(self._flags, rows, np.ones(len(rows), np.bool_))

    def read(self, rows: Rows) -> NDArray[Any]:
        """Rows that are not missing. A whole dataset is mapped into memory, and a selection is copied."""
        layout = np.load(self._layout, allow_pickle=False)
        shape = (int(rows.max()) + 1, *layout.shape[1:])
        records = np.asarray(np.memmap(self._records, layout.dtype, "r", shape=shape))
        return records if np.array_equal(rows, np.arange(len(records))) else records[rows]


def _scatter(path: Path, rows: Rows, records: NDArray[Any]) -> None:
    flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)
    with disk_errors(path), os.fdopen(os.open(path, flags, 0o666), "r+b") as file:
        for row, record in zip(rows.tolist(), records, strict=True):
            file.seek(row * record.nbytes)
            file.write(record.tobytes())
