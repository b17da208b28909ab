"""Which stored things refer to a thing."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from flipmap.store import inputs
from flipmap.store.database import Store
from flipmap.store.names import Names, strings

# The id, the title and the stored JSON of each kind of thing that can refer to another.
_REFERRING = {
    "run": "SELECT id, name, recipe FROM runs WHERE done > 0 OR total > 0",
    "map": "SELECT id, name, record FROM maps",
    "suite": "SELECT id, name, 'null' FROM names WHERE kind = 'suite' AND state = 'present'",
    "result": "SELECT id, title || ' (' || kind || ')', settings FROM evaluations",
    "unfinished job": "SELECT id, title, '[\"' || coalesce(work, '') || '\", ' || arguments || ']' FROM jobs"
    " WHERE status != 'finished' AND obsolete IS NULL AND result = 'null'",
}


def of_id(store: Store, key: str) -> list[str]:
    """What refers to a dataset, a run or a suite."""
    return _referring(store, key.__eq__, key)


def of_folder(store: Store, folder: Path, owner: str) -> list[str]:
    """What uses a model in this folder, besides the map or evaluation that owns it."""
    return _referring(store, lambda text: f"{folder}{os.sep}" in text, owner) if folder.exists() else []


def _referring(store: Store, means: Callable[[str], bool], itself: str) -> list[str]:
    """A phrase for each thing whose record or inputs hold an id or a path that `means` accepts."""
    made_from = inputs.every(store)
    with store.reading() as connection:
        names = Names(connection)
        rows = [
            (kind, *row) for kind, sql in _REFERRING.items() for row in connection.execute(sql).fetchall()
        ]
    return [
        f'the {kind} "{names.with_names(title)}"'
        for kind, key, title, record in rows
        if key != itself
        and any(map(means, strings([json.loads(record), [each.thing for each in made_from.get(key, [])]])))
    ]
