import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from flipmap import Workspace
from flipmap.errors import StoreError
from flipmap.store import migrations
from flipmap.store.database import Store

ADD_ROW = "INSERT INTO verdicts (run, item, judge, verdict) VALUES ('run-1', ?, 'person', 'unclear')"


def test_a_newer_workspace_is_refused_untouched(tmp_path):
    Store(tmp_path).execute("UPDATE schema_version SET version = 99")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(StoreError, match=r"newer Flipmap \(format 99"):
        Workspace(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_ctrl_c_during_a_query_is_still_ctrl_c(tmp_path, request):
    # A shell starts background jobs with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    store = Store(tmp_path)
    with pytest.raises(KeyboardInterrupt), store.transaction() as connection:
        connection.execute(ADD_ROW, [7])
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        connection.execute("SELECT sum(hash(range)) FROM range(5_000_000_000)")
    assert store.rows("SELECT item FROM verdicts") == []


def test_an_older_workspace_is_migrated_with_its_rows(tmp_path, monkeypatch):
    Store(tmp_path).execute(ADD_ROW, [7])

    def step(connection, layout):
        connection.execute("ALTER TABLE verdicts ADD extra INT DEFAULT 3")

    monkeypatch.setattr(migrations, "step", step, raising=False)
    monkeypatch.setitem(migrations.STEPS, migrations.FORMAT, "flipmap.store.migrations:step")
    monkeypatch.setattr(migrations, "FORMAT", migrations.FORMAT + 1)
    assert Store(tmp_path).rows("SELECT item, extra FROM verdicts") == [(7, 3)]
    assert Store(tmp_path).rows("SELECT version FROM schema_version") == [(migrations.FORMAT,)]


def test_a_file_that_is_no_database_gets_advice(tmp_path):
    (tmp_path / "flipmap.duckdb").write_text("notes " * 5000)
    with pytest.raises(StoreError, match="--workspace"):
        Store(tmp_path)


def test_a_failed_transaction_keeps_none_of_its_writes(tmp_path):
    store = Store(tmp_path)
    with pytest.raises(duckdb.ConstraintException), store.transaction() as connection:
        connection.execute(ADD_ROW, [1])
        connection.execute(ADD_ROW, [1])
    assert store.rows("FROM verdicts") == []


def test_threads_write_and_read_at_once(tmp_path):
    store = Store(tmp_path)

    def write_then_read(row):
        store.execute(ADD_ROW, [row])
        return store.rows("SELECT item FROM verdicts WHERE item = ?", [row])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_then_read, range(8))) == [[(row,)] for row in range(8)]


def test_the_store_waits_for_another_process_to_let_go(tmp_path):
    store = Store(tmp_path)
    code = "import duckdb, sys, time; c = duckdb.connect(sys.argv[1]); print(flush=True); time.sleep(0.4)"
    with subprocess.Popen([sys.executable, "-c", code, store.path], stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        store.execute(ADD_ROW, [1])
    assert store.rows("SELECT item FROM verdicts") == [(1,)]
