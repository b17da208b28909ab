"""From format 1 to 2: ids for names, the inputs of results, jobs' whole errors, audits and kinds of edit."""

import json

from flipmap.store import migrations, names
from flipmap.store.database import Connection
from flipmap.store.layout import Layout

# Each table's column of JSON.
_RECORDS = {"runs": "recipe", "maps": "record", "evaluations": "settings", "jobs": "arguments"}


def upgrade(connection: Connection, layout: Layout) -> None:
    """It writes no file, so the transaction covers all of it. Older results' inputs stay unknown."""
    connection.execute(
        """
        ALTER TABLE jobs ADD failure VARCHAR;
        ALTER TABLE jobs ADD work VARCHAR;
        ALTER TABLE jobs ADD obsolete VARCHAR;
        ALTER TABLE submissions ADD version VARCHAR;
        ALTER TABLE datasets RENAME name TO id;
        ALTER TABLE results ADD kinds VARCHAR[] DEFAULT [];
        ALTER TABLE results ADD garbled BOOLEAN DEFAULT false;
        ALTER TABLE runs ADD skipped INTEGER DEFAULT 0;
        CREATE TABLE dismissed_findings (dataset VARCHAR, finding VARCHAR, reason VARCHAR);
        CREATE TABLE custom_tests (dataset VARCHAR, name VARCHAR, test VARCHAR);
        -- Format 1 took a row that already had its target for a failure, or in the dataset method for a flip.
        UPDATE results SET flipped = false WHERE flipped AND original_label = target_label;
        UPDATE runs SET skipped = s, flips = f, flip_distance = d FROM (
            SELECT run, count(*) FILTER (original_label = target_label) s, count(*) FILTER (flipped) f,
                coalesce(sum(distance) FILTER (flipped), 0) d
            FROM results GROUP BY run
        ) WHERE id = run;
        """
    )
    connection.execute(migrations.schema("references.sql"))
    entries = connection.execute("DELETE FROM datasets RETURNING *").fetchall()
    for name, *rest in entries:
        key = names.claim(connection, "dataset", name)
        connection.execute("INSERT INTO datasets VALUES (?,?,?,?,?,?,?,?)", [key, *rest])
    for name in layout.suite_names():
        names.claim(connection, "suite", name)
    known = names.Names(connection)
    for table, column in _RECORDS.items():
        for key, text in connection.execute(f"SELECT id, {column} FROM {table}").fetchall():
            stored = known.with_ids(json.loads(text))
            connection.execute(f"UPDATE {table} SET {column} = ? WHERE id = ?", [json.dumps(stored), key])
            if table in ("evaluations", "jobs"):
                [(title,)] = connection.execute(f"SELECT title FROM {table} WHERE id = ?", [key]).fetchall()
                title = known.title_with_ids(title, stored)
                connection.execute(f"UPDATE {table} SET title = ? WHERE id = ?", [title, key])
    for name, *_ in entries:
        stored = known.with_ids(name, "dataset")
        connection.execute("UPDATE submissions SET dataset = ? WHERE dataset = ?", [stored, name])
