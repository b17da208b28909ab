"""A model's predictions for the rows of a dataset version, in a file that only grows.

An append costs microseconds where a database commit costs tens of milliseconds, so even a fast model can save
every hundred rows.
"""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import ArrayLike, NDArray

from flipmap.records import Predictions
from flipmap.store.files import disk_errors

Records = NDArray[np.void]


class PredictionLog:
    """Only a model that `decides` has its choices stored. Any other answers with its highest probability."""

    def __init__(self, path: Path, classes: int, decides: bool = False) -> None:
        self.path, self._decides = path.with_suffix(".decided") if decides else path, decides
        fields: list[Any] = [("row", "<i8"), ("truncated", "?"), ("probabilities", "<f4", (classes,))]
        self._record = np.dtype([*fields, ("chosen", "<i4")] if decides else fields)

    def predictions(self, records: Records) -> Predictions:
        """The answers in some of the records that `read` gave."""
        if self._decides:
            return Predictions(records["probabilities"], records["chosen"].astype(np.intp))
        return Predictions.highest(records["probabilities"])

    def append(self, rows: ArrayLike, predictions: Predictions, truncated: ArrayLike) -> None:
        records = np.empty(len(predictions), self._record)
        records["row"], records["truncated"] = rows, truncated
        records["probabilities"] = predictions.probabilities
        if self._decides:
            records["chosen"] = predictions.chosen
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
