"""The workspace's format, and the steps from older formats to it."""

from importlib import resources

from duckdb import DuckDBPyConnection

STEPS: dict[int, str] = {}
"""The SQL that turns format N into N + 1. A change to `schema/` needs one."""

FORMAT = len(STEPS) + 1


def create(connection: DuckDBPyConnection) -> None:
    """Make the tables of every file in `schema/`."""
    for file in sorted((resources.files("flipmap.store") / "schema").iterdir(), key=lambda f: f.name):
        connection.execute(file.read_text(encoding="utf-8"))
    connection.execute("CREATE TABLE schema_version AS SELECT ?::INTEGER AS version", [FORMAT])


def upgrade(connection: DuckDBPyConnection) -> None:
    # Read again inside the transaction: another process may have upgraded it meanwhile.
    [(found,)] = connection.execute("SELECT version FROM schema_version").fetchall()
    for version in range(found, FORMAT):
        connection.execute(STEPS[version])
        connection.execute("UPDATE schema_version SET version = ?", [version + 1])
