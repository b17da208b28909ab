"""Which stored things refer to a thing."""

import json
import os
import re
from pathlib import Path

from flipmap.store import names
from flipmap.store.database import Store

# Each thing but $2 whose stored JSON or inputs match the pattern $1.
_REFERRING = """
    SELECT 'the ' || kind || ' "' || title || '"' AS phrase FROM (
        SELECT 1 AS place, 'run' AS kind, id, name AS title, recipe AS record, rowid AS age FROM runs
            WHERE done > 0 OR total > 0
        UNION ALL SELECT 2, 'map', id, name, record, rowid FROM maps
        UNION ALL SELECT 3, 'suite', id, name, '', rowid FROM names WHERE kind = 'suite' AND state = 'present'
        UNION ALL SELECT 4, 'result', id, title || ' (' || kind || ')', settings, rowid FROM evaluations
        UNION ALL SELECT 5, 'unfinished job', id, title, concat(to_json(work), arguments), rowid FROM jobs
            WHERE status != 'finished' AND obsolete IS NULL AND result = 'null'
    ) LEFT JOIN inputs ON id = result
    WHERE regexp_matches(concat(record, inputs), $1) AND id != $2 ORDER BY place, age
    """


def of_id(store: Store, key: str) -> list[str]:
    """A phrase for each thing that refers to a dataset, a run or a suite."""
    return _referring(store, names.mentions(key), key)


def of_folder(store: Store, folder: Path, owner: str) -> list[str]:
    """What uses a model in this folder, besides the map or evaluation that owns it."""
    as_stored = json.dumps(f"{folder}{os.sep}").strip('"')
    return _referring(store, re.escape(as_stored), owner) if folder.exists() else []


def _referring(store: Store, pattern: str, itself: str) -> list[str]:
    return [row["phrase"] for row in names.select(store, _REFERRING, [pattern, itself])]
