"""The table of named datasets."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from flipmap.store import entries, names
from flipmap.store.database import Store
from flipmap.store.json_records import as_record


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
    sql = """
        FROM datasets JOIN names USING (id) WHERE state = 'present' AND ($1 IS NULL OR name = $1
            OR $2 AND id IN (SELECT id FROM names WHERE name = $1 AND state = 'former'))
        ORDER BY created, name
        """
    return [as_record(Named, row) for row in names.select(store, sql, [name, or_formerly], "options")]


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
            "INSERT OR REPLACE INTO datasets BY NAME SELECT * EXCLUDE (name) FROM (SELECT unnest(?))",
            [asdict(entry) | {"id": key, "options": json.dumps(entry.options)}],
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
    """Whether a name, a result or an unfinished job needs it, perhaps as the data of a linear model."""
    sql = """
        SELECT id FROM datasets WHERE snapshot = $1
        UNION ALL SELECT id FROM evaluations WHERE snapshot = $1
        UNION ALL SELECT id FROM runs WHERE snapshot = $1 OR contains(recipe, $1)
        UNION ALL SELECT id FROM jobs
            WHERE status != 'finished' AND obsolete IS NULL AND contains(arguments, $1)
        """
    return bool(store.rows(sql, [snapshot]))
