"""The tables of named datasets and of label corrections."""

import json
from dataclasses import astuple, dataclass
from typing import Any

from flipmap.store import names
from flipmap.store.database import Store

# An undone correction stays, with the file's label, to mend the copies of the data made while it stood.
_UNDONE = "dataset"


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
    id: str = ""


@dataclass(frozen=True)
class Correction:
    row: int
    label: str | None
    source: str
    note: str


def named(store: Store, name: str | None = None, or_formerly: bool = False) -> list[Named]:
    """The dataset with this name, or all of them, oldest first."""
    rows = store.rows(
        "SELECT name, version, snapshot, source, stamp, rows, options, id FROM datasets JOIN names USING (id)"
        " WHERE state = 'present' AND ($1 IS NULL OR name = $1 OR $2 AND id IN"
        " (SELECT id FROM names WHERE name = $1 AND state = 'former')) ORDER BY created, name",
        [name, or_formerly],
    )
    return [Named(*(*plain, json.loads(options), key)) for *plain, options, key in rows]


def former_names(store: Store) -> dict[str, str]:
    """The present name of each dataset that still answers to an old one."""
    sql = (
        "SELECT old.name, new.name FROM names old JOIN names new USING (id) JOIN datasets USING (id)"
        " WHERE old.state = 'former' AND new.state = 'present'"
    )
    return dict(store.rows(sql))


def save(store: Store, entry: Named) -> None:
    """Data that replaces another under its name keeps the id."""
    with store.transaction() as connection:
        connection.execute(
            "INSERT OR REPLACE INTO datasets (id, version, snapshot, source, stamp, rows, options)"
            " VALUES (?,?,?,?,?,?,?)",
            [
                names.claim(connection, "dataset", entry.name),
                *astuple(entry)[1:-2],
                json.dumps(entry.options),
            ],
        )


def rename(store: Store, entry: Named, name: str) -> None:
    with store.transaction() as connection:
        names.rename(connection, "dataset", entry.id, name)


def delete(store: Store, entry: Named) -> None:
    with store.transaction() as connection:
        connection.execute("DELETE FROM datasets WHERE id = ?", [entry.id])
        names.retire(connection, entry.id)


def corrections(store: Store, version: str, undone: bool = False) -> tuple[Correction, ...]:
    rows = store.rows(
        "SELECT row, label, source, note FROM corrections WHERE version = ? AND (source != ? OR ?)"
        " ORDER BY row",
        [version, _UNDONE, undone],
    )
    return tuple(Correction(*row) for row in rows)


def corrected_rows(store: Store, version: str) -> tuple[int, ...]:
    """The rows whose label is not the file's."""
    rows = store.rows(
        "SELECT row FROM corrections"
        " WHERE version = ? AND label IS NOT NULL AND label IS DISTINCT FROM original ORDER BY row",
        [version],
    )
    return tuple(row for (row,) in rows)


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
    """Whether a run or an unfinished job needs the snapshot, or any column `snapshot` names it."""
    with store.reading() as connection:
        tables = connection.execute(
            "SELECT table_name FROM information_schema.columns WHERE column_name = 'snapshot'"
        ).fetchall()
        queries = [f"SELECT 1 FROM {table} WHERE snapshot = $1" for (table,) in tables]
        queries += [
            "SELECT 1 FROM jobs WHERE status != 'finished' AND obsolete IS NULL AND contains(arguments, $1)",
            "SELECT 1 FROM runs WHERE contains(recipe, $1)",  # As the data of a linear model or guide.
        ]
        return connection.execute(" UNION ALL ".join(queries), [snapshot]).fetchone() is not None
