"""The workspace's format, and the steps from older formats to it."""

import pkgutil
from importlib import resources

from duckdb import DuckDBPyConnection

from flipmap.store.layout import Layout

STEPS: dict[int, str] = {1: "flipmap.store.format_2:upgrade", 2: "flipmap.store.format_3:upgrade"}
"""The function that turns format N into N + 1. A change to `schema/` needs a step."""

FORMAT = len(STEPS) + 1
_SCHEMA = resources.files("flipmap.store") / "schema"


def schema(file: str) -> str:
    return (_SCHEMA / file).read_text(encoding="utf-8")


def creation() -> str:
    """The SQL that makes the tables of every file in `schema/`."""
    tables = "".join(sorted(schema(file.name) for file in _SCHEMA.iterdir()))
    return f"BEGIN; {tables} CREATE TABLE schema_version AS SELECT {FORMAT} AS version; COMMIT; CHECKPOINT"


def upgrade(connection: DuckDBPyConnection, layout: Layout) -> None:
    # Read again inside the transaction: another process may have upgraded it meanwhile.
    [(found,)] = connection.execute("SELECT version FROM schema_version").fetchall()
    for version in range(found, FORMAT):
        pkgutil.resolve_name(STEPS[version])(connection, layout)
        connection.execute("UPDATE schema_version SET version = ?", [version + 1])
