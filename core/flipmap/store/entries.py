"""What a person entered for a dataset: settings, tests, dismissals, marks, label corrections and picks.

Entries are kept under `Dataset.owner`. Formats 1 and 2 kept them under the dataset's version, often with no
record of the file. Such entries pass to the name or path under which that version is next read.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from flipmap.data import KNOWN, is_known
from flipmap.data.corrections import UNDONE, Correction, anchored
from flipmap.data.dataset import Dataset
from flipmap.store.database import Connection, Store
from flipmap.store.json_records import as_record

Kind = Literal["setting", "test", "dismissal", "mark", "correction", "pick"]


def owner_of(source: str | Path) -> str:
    """The owner of a known dataset or a file, however it is spelt. A link is its own owner."""
    if isinstance(source, str) and is_known(source):
        name, _, split = source.partition(":")
        return f"{name}:{split or next(iter(KNOWN[name].splits))}"
    path = Path(source).expanduser().absolute()
    return str(path.parent.resolve() / path.name)


def read(store: Store, owner: str, kind: Kind) -> dict[str, Any]:
    """The values by their keys, in the order of the keys."""
    sql = "SELECT key, value FROM entries WHERE owner = ? AND kind = ? AND value != 'null' ORDER BY key"
    return {key: json.loads(value) for key, value in store.rows(sql, [owner, kind])}


def counts(store: Store, owner: str) -> list[tuple[Kind, int]]:
    """How many entries of each kind stand."""
    return store.rows(
        "SELECT kind, count(*) FROM entries WHERE owner = ? AND value != 'null'"
        " AND (value ->> 'source') IS DISTINCT FROM ? GROUP BY kind ORDER BY kind",
        [owner, UNDONE],
    )


def write(store: Store, owner: str, kind: Kind, values: Mapping[str, Any]) -> None:
    """A value of None removes the entry."""
    with store.transaction() as connection:
        put(connection, owner, kind, values)


def put(connection: Connection, owner: str, kind: Kind, values: Mapping[str, Any]) -> None:
    connection.execute(
        "INSERT OR REPLACE INTO entries SELECT ?, ?, unnest(?::TEXT[]), unnest(?::TEXT[])",
        [owner, kind, list(values), list(map(json.dumps, values.values()))],
    )


def copy(connection: Connection, source: str, owner: str) -> None:
    """Give an owner those of another's entries that it has never had."""
    sql = "INSERT OR IGNORE INTO entries SELECT ?, kind, key, value FROM entries WHERE owner = ?"
    connection.execute(sql, [owner, source])


def keyed(corrections: Iterable[Correction]) -> dict[str, Any]:
    """Corrections as entries."""
    return {f"{each.version} {each.row}": asdict(each) for each in corrections}


def corrections(store: Store, dataset: Dataset) -> tuple[Correction, ...]:
    """Undone ones too. Every read of data asks for them, so this is where older entries find their owner."""
    found = store.rows(
        "SELECT DISTINCT ON (kind, key) owner, kind, value FROM entries WHERE owner IN ($1, $2)"
        " ORDER BY kind, key, owner != $1",
        [dataset.owner, dataset.version],
    )
    stored = [as_record(Correction, json.loads(value)) for _, kind, value in found if kind == "correction"]
    completed = with_texts(stored, dataset)
    if completed or any(owner != dataset.owner for owner, *_ in found):
        with store.transaction() as connection:
            copy(connection, dataset.version, dataset.owner)
            put(connection, dataset.owner, "correction", completed)
        return corrections(store, dataset)
    return tuple(stored)


def with_texts(stored: Iterable[Correction], dataset: Dataset) -> dict[str, Any]:
    """New entries for the corrections of this dataset's rows that know only their row's number."""
    lacking = [each for each in stored if each.text is None and each.version == dataset.version]
    return keyed(anchored(each, dataset) for each in lacking if each.row in dataset.frame.index)


def mark_key(field: str, pattern: str) -> str:
    return f"{field} {pattern}"
