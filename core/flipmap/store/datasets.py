"""The table of named datasets."""

import json
from dataclasses import astuple, dataclass
from typing import Any

from flipmap.store import entries, names
from flipmap.store.database import Store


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


def save(store: Store, entry: Named, made_from: str) -> str:
    """Gives its id. Data that replaces another under its name keeps the id, and with it a person's entries.

    A new name starts with a copy of the entries of the owner that it is `made_from`.
    """
    with store.transaction() as connection:
        key = names.claim(connection, "dataset", entry.name)
        if not connection.execute("FROM datasets WHERE id = ?", [key]).fetchone():
            entries.copy(connection, made_from, key)
        connection.execute(
            "INSERT OR REPLACE INTO datasets (id, version, snapshot, source, stamp, rows, options)"
            " VALUES (?,?,?,?,?,?,?)",
            [key, *astuple(entry)[1:-2], json.dumps(entry.options)],
        )
    return key


def rename(store: Store, entry: Named, name: str) -> None:
    with store.transaction() as connection:
        names.rename(connection, "dataset", entry.id, name)


def delete(store: Store, entry: Named) -> None:
    with store.transaction() as connection:
        connection.execute("DELETE FROM datasets WHERE id = ?", [entry.id])
        names.retire(connection, entry.id)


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
