"""The ids of datasets and suites. Records are stored with ids, and read with the names of the day.

In a stored string, an id stands between two marks where the name stood, as in `linear:<dataset-3>`.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal

from flipmap.models.kinds import DATA_KINDS
from flipmap.store.database import Connection, Store, run_all

Kind = Literal["dataset", "suite"]

# Unicode sets these two aside for a program's own use, so they are no part of users' text.
_MARKED = re.compile("\ufdd2([\\w-]+)\ufdd3")
_MODEL_OF_DATA = re.compile(rf"((?:{'|'.join([*DATA_KINDS, 'neighbors'])}):)([^?]+)(.*)")
_SEVERAL = ("add", "tests")
_NAMING_FIELDS: dict[str, tuple[Kind, ...]] = {
    **dict.fromkeys(("data", "dataset", "$dataset", "train", "test", "neighbors_from"), ("dataset",)),
    **dict.fromkeys(("suite", *_SEVERAL), ("suite", "dataset")),
}
_TEXT_FIELDS = ("text", "pair", "$example", "lock")


class Names:
    """The table of names, as it is at one moment."""

    def __init__(self, connection: Connection) -> None:
        rows = connection.execute("SELECT id, kind, name, state FROM names").fetchall()
        self._ids = {(kind, name): key for key, kind, name, state in rows if state != "deleted"}
        self.present: dict[str, str] = {key: name for key, _, name, state in rows if state == "present"}
        self.last: dict[str, str] = {key: name for key, _, name, state in rows if state != "former"}

    def id_of(self, kind: Kind, name: str) -> str | None:
        """A former name serves until something else takes it."""
        return self._ids.get((kind, name))

    def with_ids(self, value: Any, field: str = "") -> Any:
        """A JSON value to store. The `field` that a string stands in says whether it can be a name."""
        if isinstance(value, dict):
            return {k: self.with_ids(part, field if field in _SEVERAL else k) for k, part in value.items()}
        if isinstance(value, list | tuple):
            return [self.with_ids(part, field) for part in value]
        if not isinstance(value, str) or field in _TEXT_FIELDS:
            return value
        if (model := _MODEL_OF_DATA.fullmatch(value)) and (key := self.id_of("dataset", model[2])):
            return f"{model[1]}{_marked(key)}{model[3]}"
        keys = (self.id_of(kind, value) for kind in _NAMING_FIELDS.get(field, ()))
        return next((_marked(key) for key in keys if key), value)

    def title_with_ids(self, title: str, stored: Any) -> str:
        """A title to store, with an id for the name of each thing that the `stored` value refers to."""
        keys = {self.last[key]: key for key in sorted(strings(stored) & self.last.keys())}
        if not keys:
            return title
        names = "|".join(map(re.escape, sorted(keys, key=len, reverse=True)))
        return re.sub(rf"(?<![\w\ufdd2-])(?:{names})(?![\w-])", lambda name: _marked(keys[name[0]]), title)

    def with_names(self, value: Any) -> Any:
        """A stored value as its user knows it. What was deleted keeps its last name."""
        if isinstance(value, dict):
            return {field: self.with_names(part) for field, part in value.items()}
        if isinstance(value, list):
            return [self.with_names(part) for part in value]
        if isinstance(value, str):
            return _MARKED.sub(lambda key: self.last.get(key[1], key[0]), value)
        return value


def read(store: Store) -> Names:
    with store.reading() as connection:
        return Names(connection)


def select(store: Store, sql: str, parameters: Sequence[object], *json_columns: str) -> list[dict[str, Any]]:
    """A query's rows by column name, as their user knows them."""
    with store.reading() as connection:
        names, cursor = Names(connection), connection.execute(sql, parameters)
        columns = [column for column, *_ in cursor.description]
        rows = [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]
    return [names.with_names(row | {c: json.loads(row[c] or "null") for c in json_columns}) for row in rows]


def stored(store: Store, record: Any) -> str:
    """A dataclass as JSON, with ids in the place of names."""
    return json.dumps(read(store).with_ids(asdict(record)))


def mentions(key: str) -> str:
    """A pattern that finds an id in stored JSON, whether it is marked or a string of its own."""
    return rf'("|\\ufdd2){re.escape(key)}("|\\ufdd3)'


def strings(value: Any) -> set[str]:
    """Every string in a stored value, and every id that is marked in one."""
    if isinstance(value, dict | list | tuple):
        return set().union(*map(strings, value.values() if isinstance(value, dict) else value))
    return {value, *_MARKED.findall(value)} if isinstance(value, str) else set()


def claim(connection: Connection, kind: Kind, name: str) -> str:
    """The id of what has this name now, or else a new id."""
    held = "SELECT id FROM names WHERE kind = ? AND name = ? AND state = 'present'"
    if found := connection.execute(held, [kind, name]).fetchone():
        return str(found[0])
    [(number,)] = connection.execute("SELECT nextval('name_numbers')").fetchall()
    rename(connection, kind, f"{kind}-{number}", name)
    return f"{kind}-{number}"


def rename(connection: Connection, kind: Kind, key: str, name: str) -> None:
    connection.execute("UPDATE names SET state = 'former' WHERE id = ?", [key])
    connection.execute("DELETE FROM names WHERE kind = ? AND name = ? AND state = 'former'", [kind, name])
    connection.execute("INSERT INTO names VALUES (?, ?, ?, 'present')", [key, kind, name])


def retire(connection: Connection, key: str) -> None:
    """Whatever takes the name later gets another id, so that nothing stored comes to mean it."""
    sql = (
        "DELETE FROM names WHERE id = ? AND state = 'former'; UPDATE names SET state = 'deleted' WHERE id = ?"
    )
    run_all(connection, sql, [key])


def _marked(key: str) -> str:
    return f"\ufdd2{key}\ufdd3"
