"""Finished evaluations, and the measures behind them."""

import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from flipmap.errors import UsageError, worded
from flipmap.store import inputs, names
from flipmap.store.database import Store
from flipmap.store.exports import table_bytes
from flipmap.store.inputs import Input


def measured(store: Store, measure: str, items: Sequence[str]) -> dict[str, Any]:
    """The stored values of those items that have one."""
    sql = (
        "SELECT item, value FROM measures WHERE measure = ? AND item IN (SELECT unnest(string_split(?, ' ')))"
    )
    return {item: json.loads(value) for item, value in store.rows(sql, [measure, " ".join(items)])}


def save_measures(store: Store, measure: str, values: Mapping[str, Any]) -> None:
    store.put(
        "measures", {"measure": measure, "item": list(values), "value": map(json.dumps, values.values())}
    )


def forget_measure(store: Store, measure: str) -> None:
    store.execute("DELETE FROM measures WHERE measure = ?", [measure])


def save(
    store: Store,
    key: str,
    kind: str,
    title: str,
    settings: Mapping[str, object],
    notes: Sequence[str],
    parts: Mapping[str, pd.DataFrame],
    made_from: Sequence[Input] | None,
) -> list[str]:
    """Keep an evaluation in the place of any with its key. Gives the keys that it had under former names."""
    contents = [(key, name, table_bytes(part, "parquet")) for name, part in parts.items()]
    known = names.read(store)
    stored = known.with_ids(dict(settings))
    title, text = known.title_with_ids(title, stored), json.dumps(stored)
    with store.transaction() as connection:
        connection.execute(
            "INSERT OR REPLACE INTO evaluations VALUES (?, ?, ?, make_timestamp(epoch_us(now())), ?, ?, ?)",
            [key, kind, title, text, json.dumps(list(notes)), settings.get("snapshot")],
        )
        connection.executemany("INSERT OR REPLACE INTO evaluation_parts VALUES (?, ?, ?)", contents)
        inputs.note(connection, key, made_from)
    return store.column(
        "SELECT id FROM evaluations WHERE kind = ? AND settings = ? AND id != ?", [kind, text, key]
    )


def listed(store: Store, kind: str | None) -> pd.DataFrame:
    sql = "FROM evaluations WHERE kind = coalesce(?, kind) ORDER BY created DESC"
    rows = names.select(store, sql, [kind], "settings", "notes")
    table = pd.DataFrame(rows, columns=["id", "kind", "title", "created", "settings", "notes"])
    return table.assign(notes=table["notes"].map(lambda notes: list(map(worded, notes))))


def load(store: Store, key: str, part: str) -> pd.DataFrame:
    """One table of an evaluation, with what describes it in `attrs`."""
    sql = """
        SELECT evaluation, kind, title, settings, notes AS note_templates, content
        FROM evaluations JOIN evaluation_parts ON id = evaluation WHERE id = ? AND part = ?
        """
    for found in names.select(store, sql, [key, part], "settings", "note_templates"):
        table = pd.read_parquet(io.BytesIO(found.pop("content")))
        found["notes"] = list(map(worded, found["note_templates"]))
        table.attrs.update(found.items())
        return table
    raise UsageError(f'There is no evaluation "{key}" with a table "{part}". `evaluations()` lists them.')


def delete(store: Store, key: str) -> None:
    store.execute(
        "DELETE FROM evaluation_parts WHERE evaluation = ?; DELETE FROM evaluations WHERE id = ?;"
        " DELETE FROM inputs WHERE result = ?",
        [key],
    )
