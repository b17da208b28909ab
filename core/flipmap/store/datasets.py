"""The tables of named datasets and of label corrections."""

import json
from dataclasses import astuple, dataclass
from typing import Any

from flipmap.models.defaults import LINEAR_KINDS
from flipmap.store.database import Store

# An undone correction stays, with the file's label, to mend the copies of the data made while it stood.
_UNDONE = "dataset"
_JSON_COLUMNS = (("runs", "recipe"), ("maps", "record"), ("evaluations", "settings"), ("jobs", "arguments"))


@dataclass(frozen=True)
class Named:
    """`stamp` is the state of the source file when `snapshot` was taken."""

    name: str
    version: str
    snapshot: str
    source: str | None
    stamp: str | None
    rows: int
    options: dict[str, Any]


@dataclass(frozen=True)
class Correction:
    row: int
    label: str | None
    source: str
    note: str


def named(store: Store, name: str | None = None) -> list[Named]:
    """The dataset with this name, or all of them, oldest first."""
    rows = store.rows(
        "SELECT name, version, snapshot, source, stamp, rows, options FROM datasets"
        " WHERE $1 IS NULL OR name = $1 ORDER BY created, name",
        [name],
    )
    return [Named(*(*plain, json.loads(options))) for *plain, options in rows]


def save(store: Store, entry: Named) -> None:
    store.execute(
        "INSERT OR REPLACE INTO datasets (name, version, snapshot, source, stamp, rows, options)"
        " VALUES (?,?,?,?,?,?,?)",
        [*astuple(entry)[:-1], json.dumps(entry.options)],
    )


def rename(store: Store, name: str, new_name: str) -> None:
    """Also wherever the name stands for the data, or for a linear model of it."""
    with store.transaction() as connection:
        connection.execute("UPDATE datasets SET name = ? WHERE name = ?", [new_name, name])
        connection.execute("UPDATE submissions SET dataset = ? WHERE dataset = ?", [new_name, name])
        for old, new in zip(_mentions(name), _mentions(new_name), strict=True):
            for table, column in _JSON_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = replace({column}, $1, $2) WHERE contains({column}, $1)",
                    [old, new],
                )


def _mentions(name: str) -> list[str]:
    """As JSON. The quotes are part of each, so that no longer name and no text matches."""
    return [f'"data": {json.dumps(name)}', *(json.dumps(f"{kind}:{name}") for kind in LINEAR_KINDS)]


def delete(store: Store, name: str) -> None:
    store.execute("DELETE FROM datasets WHERE name = ?", [name])


def corrections(store: Store, version: str, undone: bool = False) -> tuple[Correction, ...]:
    rows = store.rows(
        "SELECT row, label, source, note FROM corrections WHERE version = ? AND (source != ? OR ?)"
        " ORDER BY row",
        [version, _UNDONE, undone],
    )
    return tuple(Correction(*row) for row in rows)


def correct(store: Store, version: str, correction: Correction, previous: str | None) -> None:
    """The `previous` label of a row's first correction is the file's."""
    store.execute(
        "INSERT INTO corrections VALUES (?,?,?,?,?,?) ON CONFLICT DO UPDATE"
        " SET label = excluded.label, source = excluded.source, note = excluded.note",
        [version, *astuple(correction), previous],
    )


def uncorrect(store: Store, version: str, row: int) -> None:
    store.execute(
        "UPDATE corrections SET label = original, source = ?, note = '' WHERE version = ? AND row = ?",
        [_UNDONE, version, row],
    )


def in_use(store: Store, snapshot: str) -> bool:
    """Whether an unfinished job needs the snapshot, or any table names it in a column called `snapshot`."""
    with store.reading() as connection:
        tables = connection.execute(
            "SELECT table_name FROM information_schema.columns WHERE column_name = 'snapshot'"
        ).fetchall()
        queries = [f"SELECT 1 FROM {table} WHERE snapshot = $1" for (table,) in tables]
        queries.append("SELECT 1 FROM jobs WHERE status != 'finished' AND contains(arguments, $1)")
        return connection.execute(" UNION ALL ".join(queries), [snapshot]).fetchone() is not None
