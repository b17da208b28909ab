"""Finished evaluations, and the measures behind them."""

import io
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from flipmap.errors import UsageError, worded
from flipmap.store import inputs
from flipmap.store.database import Store
from flipmap.store.exports import table_bytes
from flipmap.store.inputs import Input
from flipmap.store.names import Names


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
    now = datetime.now(UTC).replace(tzinfo=None)
    with store.transaction() as connection:
        names = Names(connection)
        stored = names.with_ids(dict(settings))
        title, text = names.title_with_ids(title, stored), json.dumps(stored)
        connection.execute(
            "INSERT OR REPLACE INTO evaluations VALUES (?, ?, ?, ?, ?, ?, ?)",
            [key, kind, title, now, text, json.dumps(list(notes)), settings.get("snapshot")],
        )
        connection.executemany("INSERT OR REPLACE INTO evaluation_parts VALUES (?, ?, ?)", contents)
        inputs.note(connection, key, made_from)
        twins = "SELECT id FROM evaluations WHERE kind = ? AND settings = ? AND id != ?"
        return [twin for (twin,) in connection.execute(twins, [kind, text, key]).fetchall()]


def listed(store: Store, kind: str | None) -> pd.DataFrame:
    with store.reading() as connection:
        names = Names(connection)
        table = connection.execute(
            "SELECT * EXCLUDE (snapshot) FROM evaluations WHERE kind = coalesce(?, kind)"
            " ORDER BY created DESC",
            [kind],
        ).df()
    return table.assign(
        title=table["title"].map(names.with_names),
        settings=[names.with_names(json.loads(text)) for text in table["settings"]],
        notes=table["notes"].map(lambda text: list(map(worded, json.loads(text)))),
    )


def load(store: Store, key: str, part: str) -> pd.DataFrame:
    """One table of an evaluation, with what describes it in `attrs`."""
    with store.reading() as connection:
        names = Names(connection)
        found = connection.execute(
            "SELECT kind, title, settings, notes, content FROM evaluations JOIN evaluation_parts"
            " ON id = evaluation WHERE id = ? AND part = ?",
            [key, part],
        ).fetchone()
    if not found:
        raise UsageError(f'There is no evaluation "{key}" with a table "{part}". `evaluations()` lists them.')
    kind, title, settings, notes, content = found
    table = pd.read_parquet(io.BytesIO(content))
    table.attrs = {
        "evaluation": key,
        "kind": kind,
        "title": names.with_names(title),
        "settings": names.with_names(json.loads(settings)),
        "notes": list(map(worded, json.loads(notes))),
        "note_templates": json.loads(notes),
    }
    return table


def delete(store: Store, key: str) -> None:
    with store.transaction() as connection:
        connection.execute("DELETE FROM evaluation_parts WHERE evaluation = ?", [key])
        connection.execute("DELETE FROM evaluations WHERE id = ?", [key])
        inputs.note(connection, key, None)
