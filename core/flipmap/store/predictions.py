"""A model's probabilities for the rows of a dataset version, in a file that only grows.

An append costs microseconds where a database commit costs tens of milliseconds, so even a fast model can save
every hundred rows.
"""

import functools
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import ArrayLike, NDArray

from flipmap.store.files import disk_errors

Records = NDArray[np.void]


class PredictionLog:
    def __init__(self, path: Path, classes: int) -> None:
        self.path = path
        self._record = np.dtype([("row", "<i8"), ("truncated", "?"), ("probabilities", "<f4", (classes,))])

    def append(self, rows: ArrayLike, probabilities: NDArray[np.float32], truncated: ArrayLike) -> None:
        records = np.empty(len(probabilities), self._record)
        records["row"], records["probabilities"], records["truncated"] = rows, probabilities, truncated
        with disk_errors(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.parent / "write.lock"), self.path.open("ab") as file:
                # A kill or a full disk may have left part of a record.
                file.truncate(file.tell() - file.tell() % self._record.itemsize)
                file.write(records.tobytes())

    def read(self) -> Records:
        """`row`, `truncated` and `probabilities`, sorted by row. Where a row came twice, the last counts."""
        if not self.path.exists():
            return np.empty(0, self._record)
        status = self.path.stat()
        return _read(self.path, self._record, status.st_size, status.st_mtime_ns)


@functools.lru_cache(8)
def _read(path: Path, record: np.dtype[np.void], size: int, modified: int) -> Records:
    newest_first = np.fromfile(path, record, count=size // record.itemsize)[::-1]
    return newest_first[np.unique(newest_first["row"], return_index=True)[1]]
