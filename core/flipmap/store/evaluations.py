"""Finished evaluations, the measures behind them, and a person's marks on shortcuts."""

import io
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from flipmap.errors import UsageError
from flipmap.store.database import Store, insert
from flipmap.store.exports import table_bytes


def measured(store: Store, measure: str, items: Sequence[str]) -> dict[str, Any]:
    """The stored values of those items that have one."""
    sql = (
        "SELECT item, value FROM measures WHERE measure = ? AND item IN (SELECT unnest(string_split(?, ' ')))"
    )
    return {item: json.loads(value) for item, value in store.rows(sql, [measure, " ".join(items)])}


def save_measures(store: Store, measure: str, values: Mapping[str, Any]) -> None:
    frame = pd.DataFrame(
        {"measure": measure, "item": list(values), "value": map(json.dumps, values.values())}
    )
    with store.transaction() as connection:
        insert(connection, "measures", frame, replace=True)


def forget_measures(store: Store, measure: str) -> None:
    store.execute("DELETE FROM measures WHERE measure = ?", [measure])


def save(
    store: Store,
    key: str,
    kind: str,
    title: str,
    settings: Mapping[str, object],
    notes: Sequence[str],
    parts: Mapping[str, pd.DataFrame],
) -> None:
    """Keep an evaluation, in the place of any with the same key."""
    contents = [(key, name, table_bytes(part, "parquet")) for name, part in parts.items()]
    now = datetime.now(UTC).replace(tzinfo=None)
    with store.transaction() as connection:
        connection.execute(
            "INSERT OR REPLACE INTO evaluations VALUES (?, ?, ?, ?, ?, ?, ?)",
            [key, kind, title, now, json.dumps(settings), json.dumps(list(notes)), settings.get("snapshot")],
        )
        connection.executemany("INSERT OR REPLACE INTO evaluation_parts VALUES (?, ?, ?)", contents)


def listed(store: Store, kind: str | None) -> pd.DataFrame:
    table = store.frame(
        "SELECT * EXCLUDE (snapshot) FROM evaluations WHERE kind = coalesce(?, kind) ORDER BY created DESC",
        [kind],
    )
    return table.assign(
        **{name: [json.loads(text) for text in table[name]] for name in ("settings", "notes")}
    )


def load(store: Store, key: str, part: str) -> pd.DataFrame:
    """One table of an evaluation, with what describes it in `attrs`."""
    found = store.rows(
        "SELECT kind, title, settings, notes, content FROM evaluations JOIN evaluation_parts"
        " ON id = evaluation WHERE id = ? AND part = ?",
        [key, part],
    )
    if not found:
        raise UsageError(f'There is no evaluation "{key}" with a table "{part}". `evaluations()` lists them.')
    kind, title, settings, notes, content = found[0]
    table = pd.read_parquet(io.BytesIO(content))
    table.attrs = {
        "evaluation": key,
        "kind": kind,
        "title": title,
        "settings": json.loads(settings),
        "notes": json.loads(notes),
    }
    return table


def delete(store: Store, key: str) -> None:
    with store.transaction() as connection:
        connection.execute("DELETE FROM evaluation_parts WHERE evaluation = ?", [key])
        connection.execute("DELETE FROM evaluations WHERE id = ?", [key])


def marks(store: Store, dataset: str) -> dict[tuple[str, str], str]:
    """By field and pattern."""
    found = store.rows("SELECT field, pattern, mark FROM shortcut_marks WHERE dataset = ?", [dataset])
    return {(field, pattern): mark for field, pattern, mark in found}


def set_mark(store: Store, dataset: str, field: str, pattern: str, mark: str | None) -> None:
    key = [dataset, field, pattern]
    if mark is None:
        store.execute("DELETE FROM shortcut_marks WHERE dataset = ? AND field = ? AND pattern = ?", key)
    else:
        store.execute("INSERT OR REPLACE INTO shortcut_marks VALUES (?, ?, ?, ?)", [*key, mark])
