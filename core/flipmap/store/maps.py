"""The table of maps, and the arrays that each one keeps beside it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from flipmap.data.dataset import Dataset
from flipmap.models.classifier import Floats
from flipmap.records import Predictions
from flipmap.store import jobs, names
from flipmap.store.database import Store
from flipmap.store.files import atomic, digest
from flipmap.store.json_records import as_record
from flipmap.store.snapshots import fingerprint
from flipmap.training.vectors import VectorSource

Kind = Literal["quick", "proxy", "refit", "full", "imported"]


@dataclass(frozen=True, slots=True)
class MapRecord:
    """`labels` names the checkpoints' outputs. `base` is what was trained, and None where no network was.

    `model`, `identity` and `model_labels` are the user's unchanged model; one with no head has no labels.
    """

    id: str
    name: str
    version: str
    selection: str
    kind: Kind
    full: bool
    epochs: int
    seed: int
    rows: int
    labels: tuple[str, ...]
    base: VectorSource | None
    model: str | None
    identity: str | None
    model_labels: tuple[str, ...]
    with_model: bool = False
    """Each checkpoint is averaged with the user's model. Format 1's proxy maps are not."""
    recorded_epochs: tuple[int, ...] = ()
    """The numbers in an imported map's file names, where some are missing."""


@dataclass(frozen=True, eq=False)
class Dynamics:
    """For each row on a map: `probabilities` (epochs, rows, labels) and the unchanged model's `predicted`.

    `gold` is the output that places the row, for as long as the data gives it the label in `made_with`.
    """

    rows: NDArray[np.int64]
    gold: NDArray[np.int64]
    made_with: NDArray[np.str_]
    probabilities: Floats
    predicted: Floats
    chosen: NDArray[np.int64] | None = None
    """The model's own answers. A map of format 1 or 2 has none, and shows the most probable labels."""

    @property
    def answers(self) -> Predictions:
        if self.chosen is None:
            return Predictions.highest(self.predicted)
        return Predictions(self.predicted, self.chosen)

    def save(self, path: Path) -> None:
        with atomic(path) as draft, draft.open("wb") as file:
            np.savez(file, **{name: array for name, array in vars(self).items() if array is not None})

    @staticmethod
    def load(path: Path) -> "Dynamics":
        with np.load(path, allow_pickle=False) as arrays:
            return Dynamics(**arrays)


def rows_key(rows: NDArray[np.generic]) -> str:
    return hashlib.sha256(np.asarray(rows, np.int64).tobytes()).hexdigest()[:16]


def use(store: Store, record: MapRecord) -> None:
    """Add the map, or make it the most recent one. It keeps a name that the user gave it."""
    store.execute(
        "INSERT INTO maps VALUES (?, ?, ?, ?, ?, make_timestamp(epoch_us(now())))"
        " ON CONFLICT DO UPDATE SET used = excluded.used, record = excluded.record",
        [record.id, record.name, record.version, record.selection, names.stored(store, record)],
    )
    jobs.works_on(store, record.id, ("map", "dcc"))


def records(store: Store, version: str | None = None) -> list[MapRecord]:
    """The maps of a dataset version, or all of them, the most recent first."""
    sql = "SELECT name, record FROM maps WHERE $1 IS NULL OR version = $1 ORDER BY used DESC"
    rows = names.select(store, sql, [version], "record")
    return [as_record(MapRecord, row["record"] | {"name": row["name"]}) for row in rows]


def format_1_proxies(store: Store, wanted: MapRecord, dataset: Dataset) -> list[MapRecord]:
    """The stored map that format 1 made for the same request. Its id was made from other parts."""
    key = fingerprint(dataset), wanted.base and wanted.base.identity, wanted.full, wanted.epochs, wanted.seed
    older = digest(key, "proxy", dataset.labels, wanted.identity, wanted.model_labels)
    return [record for record in records(store, dataset.version) if record.id == older]


def rename(store: Store, map_id: str, name: str) -> None:
    store.execute("UPDATE maps SET name = ? WHERE id = ?", [name, map_id])


def delete(store: Store, map_id: str) -> None:
    store.execute("DELETE FROM maps WHERE id = ?", [map_id])
