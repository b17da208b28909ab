"""From format 2 to 3: what a person entered belongs to a dataset's name or path, and not to its version."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from flipmap.data import is_known
from flipmap.data.corrections import Correction
from flipmap.store import entries, migrations, names
from flipmap.store.database import Connection
from flipmap.store.layout import Layout
from flipmap.store.snapshots import Snapshots

# The published methods gave the LLM the whole text, and `refine` the sentences of one of over 40 words.
_WINDOWS = r"""
    UPDATE runs SET recipe = regexp_replace(recipe, '"settings": ?\{', '"settings": {"window": "text", ');
    ALTER TABLE results ADD COLUMN "window" VARCHAR;
    UPDATE results SET "window" = if(
        method = 'refine'
            AND len(regexp_extract_all(if(edited_field = 'text', text, pair), '[\pL\pN''’]+')) > 40,
        'sentence', 'text'
    ) WHERE method IN ('vanilla', 'cgg', 'cgv', 'cggv', 'refine');
    """


def upgrade(connection: Connection, layout: Layout) -> None:
    """It writes no file, so the transaction covers all of it."""
    connection.execute(_WINDOWS)
    snapshots, versions = Snapshots(layout.datasets), {}
    for path in layout.datasets.glob("*.parquet"):
        with suppress(OSError, ValueError):  # One damaged copy must not shut the whole workspace.
            versions[path.stem] = snapshots.version(path.stem)
    _gather_entries(connection, snapshots, versions)
    named = connection.execute("SELECT id, version, id FROM datasets").fetchall()
    uses = [*named, *_give_results_owners(connection, versions)]
    for _, version, owner in uses:
        entries.copy(connection, version, owner)
    # The others stay under their version too, for a path that no result recorded.
    connection.execute("DELETE FROM entries WHERE owner IN (SELECT version FROM datasets)")
    # A result's labels are those of its own data's owner, or else of the first owner of that version.
    rename = "UPDATE inputs SET inputs = replace(inputs, ?, ?) WHERE result LIKE ?"
    for result, version, owner in [*uses, *(("%", *use[1:]) for use in uses)]:
        connection.execute(rename, [f'"labels", "{version}"', f'"labels", {json.dumps(owner)}', result])


def _gather_entries(connection: Connection, snapshots: Snapshots, versions: dict[str, str]) -> None:
    """Four tables become one. A correction learns its row's text from any copy of its data."""
    connection.execute(migrations.schema("entries.sql"))
    corrections, sql = (
        defaultdict(list),
        "SELECT version, row, label, original, source, note FROM corrections",
    )
    for row in connection.execute(sql).fetchall():
        corrections[row[0]].append(Correction(*row))
    for version, own in corrections.items():
        values = entries.keyed(own)
        for key in (key for key in versions if versions[key] == version):
            values |= entries.with_texts(own, snapshots.load(key))
        entries.put(connection, version, "correction", values)
    connection.execute(
        """
        INSERT INTO entries SELECT dataset, 'test', name, test FROM custom_tests;
        INSERT INTO entries SELECT dataset, 'dismissal', finding, to_json(reason) FROM dismissed_findings;
        INSERT INTO entries SELECT dataset, 'mark', field || ' ' || pattern, to_json(mark)
            FROM shortcut_marks;
        DROP TABLE corrections;
        DROP TABLE custom_tests;
        DROP TABLE dismissed_findings;
        DROP TABLE shortcut_marks;
        DROP TABLE explanations;  -- Word scores by row. Like predictions, they are computed again by text.
        """
    )


def _give_results_owners(connection: Connection, versions: dict[str, str]) -> list[tuple[str, str, str]]:
    """Gives each run, audit and table of shortcuts with its data's version and owner, the newest first."""
    uses = []
    for table, column in (("evaluations", "settings"), ("runs", "recipe")):
        for key, text, snapshot, inputs in connection.execute(
            f"SELECT id, {column}, snapshot, coalesce(inputs, '[]') FROM {table}"
            " LEFT JOIN inputs ON id = result ORDER BY created DESC"
        ).fetchall():
            stored = json.loads(text)
            if not (version := stored.get("version") or versions.get(snapshot)) or not stored.get("data"):
                continue
            owner = _owner(stored["data"], json.loads(inputs)) or version
            uses.append((key, version, owner))
            if snapshot:
                owned = json.dumps({**stored, "owner": owner})
                connection.execute(f"UPDATE {table} SET {column} = ? WHERE id = ?", [owned, key])
    return uses


def _owner(data: str, inputs: list[list[str]]) -> str | None:
    """`data` is a dataset's marked id, a known dataset's name, or a file's name without its folder."""
    files = [thing for kind, thing, _ in inputs if kind == "file" and Path(thing).name == data]
    sources = [data] if is_known(data) else files
    return next(iter([*names.strings(data) - {data}, *map(entries.owner_of, sources)]), None)
