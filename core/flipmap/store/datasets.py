"""The tables of named datasets and of label corrections."""

import json
from dataclasses import dataclass
from typing import Any

from flipmap.store.database import Store


@dataclass(frozen=True)
class Named:
    """`stamp` is the state of the source file when `snapshot` was taken."""

    name: str
    snapshot: str
    source: str | None
    options: dict[str, Any]
    stamp: str | None
    rows: int


@dataclass(frozen=True)
class Correction:
    row: int
    label: str | None
    source: str
    note: str


def named(store: Store, name: str | None = None) -> list[Named]:
    """The dataset with this name, or all of them, oldest first."""
    rows = store.rows(
        "SELECT name, snapshot, source, options, stamp, rows FROM datasets"
        " WHERE $1 IS NULL OR name = $1 ORDER BY created, name",
        [name],
    )
    return [Named(*row[:3], json.loads(row[3]), *row[4:]) for row in rows]  # type: ignore[call-arg]


def save(store: Store, entry: Named) -> None:
    store.execute(
        "INSERT OR REPLACE INTO datasets (name, snapshot, source, options, stamp, rows) VALUES (?,?,?,?,?,?)",
        [entry.name, entry.snapshot, entry.source, json.dumps(entry.options), entry.stamp, entry.rows],
    )


def rename(store: Store, name: str, new_name: str) -> None:
    store.execute("UPDATE datasets SET name = ? WHERE name = ?", [new_name, name])


def delete(store: Store, name: str) -> None:
    store.execute("DELETE FROM datasets WHERE name = ?", [name])


def corrections(store: Store, version: str) -> tuple[Correction, ...]:
    rows = store.rows(
        "SELECT row, label, source, note FROM corrections WHERE version = ? ORDER BY row", [version]
    )
    return tuple(Correction(*row) for row in rows)


def correct(store: Store, version: str, correction: Correction) -> None:
    store.execute(
        "INSERT OR REPLACE INTO corrections VALUES (?,?,?,?,?)",
        [version, correction.row, correction.label, correction.source, correction.note],
    )


def uncorrect(store: Store, version: str, row: int) -> None:
    store.execute("DELETE FROM corrections WHERE version = ? AND row = ?", [version, row])
