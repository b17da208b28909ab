"""The workspace's DuckDB file, opened briefly so that several processes can share it."""

import functools
import random
import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
from filelock import FileLock

from flipmap.errors import OPTION, StoreError
from flipmap.store import migrations
from flipmap.store.files import FREE_SPACE, atomic, disk_errors
from flipmap.store.layout import Layout

Connection = duckdb.DuckDBPyConnection

_PATIENCE_SECONDS = 60.0
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "storage_compatibility_version": "v1.2.0",
    "threads": 1,
}
# DuckDB's errors have no codes. These are its own words for a held lock, which no system translates.
_LOCKED = "Could not set lock|File is already open in|another process"
# A checkpoint fails without its cause, and writes more than anything else does.
_FULL = "No space left|File too large|quota exceeded|not enough space|CHECKPOINT during"
# Threads take turns: overlapping connections would never let go of the file, and starve other processes.
_turn = threading.Lock()


class Store:
    """One connection for each call. Never compute, or call the store again, inside `transaction`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = Layout(folder).database
        if not self.path.exists():
            self._create()
        # Read without writing, so that a workspace that we refuse stays untouched.
        [found] = self.column("SELECT version FROM schema_version", [])
        if found > migrations.FORMAT:
            raise StoreError(
                f"{folder} was written by a newer Flipmap (format {found}; this one reads up to "
                f"{migrations.FORMAT}). Upgrade Flipmap, or choose another folder with {OPTION.workspace}."
            )
        if found < migrations.FORMAT:
            with self.transaction() as connection:
                migrations.upgrade(connection, Layout(folder))

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """A connection whose writes are all kept, or none of them."""
        with self._connect(read_only=False) as connection:
            connection.begin()
            yield connection
            connection.commit()

    def reading(self) -> AbstractContextManager[Connection]:
        """A connection for several queries that must see the same state."""
        return self._connect(read_only=True)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        """Run statements that write, each with these parameters, and give what the last one returns."""
        with self.transaction() as connection:
            return run_all(connection, sql, parameters)

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        with self.reading() as connection:
            return connection.execute(sql, parameters).fetchall()

    def column(self, sql: str, parameters: Sequence[object]) -> list[Any]:
        return [value for (value,) in self.rows(sql, parameters)]

    def frame(self, sql: str, parameters: Sequence[object] = ()) -> pd.DataFrame:
        with self.reading() as connection:
            return connection.execute(sql, parameters).df()

    def put(self, table: str, columns: Mapping[str, Any]) -> None:
        """Add rows, in the place of any with the same primary key. A single value fills its column."""
        with self.transaction() as connection:
            insert(connection, table, pd.DataFrame(columns), "OR REPLACE")

    def _create(self) -> None:
        """Build the file under another name, so that a killed process leaves no half-made database."""
        with disk_errors(self.folder), self._explained():
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "create.lock"):
                if not self.path.exists():
                    with atomic(self.path) as draft, duckdb.connect(draft, config=_CONFIG) as connection:
                        connection.execute(migrations.creation())

    @contextmanager
    def _connect(self, read_only: bool) -> Iterator[Connection]:
        with _turn, self._explained():
            engine = _engine()
            try:
                self._attach(engine, read_only)
                with engine.cursor() as connection:
                    connection.execute("USE workspace")
                    yield connection
                engine.execute("DETACH workspace")
            except BaseException:  # Whatever state it is in, closing it frees the file.
                _engine.cache_clear()
                engine.close()
                raise

    def _attach(self, engine: Connection, read_only: bool) -> None:
        path = str(self.path).replace("'", "''")  # ATTACH takes no parameters.
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                engine.execute(f"ATTACH '{path}' AS workspace (TYPE duckdb, READ_ONLY {read_only})")
                return
            except duckdb.IOException as error:
                if not re.search(_LOCKED, str(error)):
                    raise
                if time.monotonic() > deadline:
                    raise StoreError(
                        f"Another program keeps {self.path} open. Close it and try again."
                    ) from error
                time.sleep(random.uniform(0.005, 0.05))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.OperationalError, duckdb.FatalException, duckdb.CatalogException) as error:
            cause = str(error).splitlines()[0].strip()
            other = f"If a newer Flipmap wrote it, upgrade. Else choose another with {OPTION.workspace}."
            cure = FREE_SPACE if re.search(_FULL, str(error)) else other
            raise StoreError(f"The workspace {self.folder} cannot be used ({cause}). {cure}") from error
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # What DuckDB makes of Ctrl-C.
                raise KeyboardInterrupt from None
            raise


@functools.cache
def _engine() -> Connection:
    """Starting DuckDB costs five times as much as attaching a file to one that runs."""
    return duckdb.connect(":memory:", config=_CONFIG)


def run_all(connection: Connection, sql: str, parameters: Sequence[object]) -> list[tuple[Any, ...]]:
    for statement in connection.extract_statements(sql):
        connection.execute(statement, parameters)
    return connection.fetchall()


def insert(connection: Connection, table: str, frame: pd.DataFrame, on_conflict: str = "") -> None:
    """Add rows by column name."""
    if len(frame):
        connection.register("incoming", frame)
        connection.execute(f"INSERT {on_conflict} INTO {table} BY NAME FROM incoming")
