"""A model's predictions by text, in a file that only grows.

An append costs microseconds where a database commit costs tens of milliseconds, so even a fast model can save
every hundred rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from flipmap.records import Example, Predictions
from flipmap.store.files import disk_errors

Packed = dict[int, bytes]
"""Each example's key, and its prediction as the file holds it."""


def keys_of(examples: Sequence[Example]) -> list[int]:
    texts = np.array([repr(example) for example in examples], object)
    keys: list[int] = pd.util.hash_array(texts, categorize=False).tolist()
    return keys


def packed(keys: Sequence[int], predictions: Predictions, truncated: Sequence[bool]) -> Packed:
    records = np.empty(len(keys), _record(predictions.probabilities.shape[1]))
    records["key"], records["truncated"] = keys, truncated
    records["chosen"], records["probabilities"] = predictions.chosen, predictions.probabilities
    return _by_key(records)


def unpacked(answers: Packed, keys: Sequence[int], classes: int) -> tuple[Predictions, list[bool]]:
    """The predictions with these keys, and whether each text was longer than the model reads."""
    records = np.frombuffer(b"".join(answers[key] for key in keys), _record(classes))
    predictions = Predictions(records["probabilities"].copy(), records["chosen"].astype(np.intp))
    return predictions, records["truncated"].tolist()


@dataclass(frozen=True)
class PredictionLog:
    path: Path
    classes: int

    def append(self, answers: Packed) -> None:
        with disk_errors(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.parent / "write.lock"), self.path.open("ab") as file:
                # A kill or a full disk may have left part of a record.
                file.truncate(file.tell() - file.tell() % _record(self.classes).itemsize)
                file.write(b"".join(answers.values()))

    def read(self) -> Packed:
        try:
            return _by_key(np.fromfile(self.path, _record(self.classes)))
        except FileNotFoundError:
            return {}

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)


def _record(classes: int) -> np.dtype[np.void]:
    return np.dtype(
        [("key", "<u8"), ("truncated", "?"), ("chosen", "<i4"), ("probabilities", "<f4", (classes,))]
    )


def _by_key(records: np.typing.NDArray[np.void]) -> Packed:
    return dict(zip(records["key"].tolist(), records.view(f"V{records.itemsize}").tolist(), strict=True))
