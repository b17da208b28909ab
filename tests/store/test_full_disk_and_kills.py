import subprocess
import sys

import duckdb
import pytest
from films import films

from flipmap.store import database
from flipmap.store.exports import write_table
from flipmap.store.files import atomic


def test_the_draft_of_a_killed_export_goes_with_the_next_one_and_a_living_one_stays(tmp_path):
    code = (
        "import os, sys, pathlib; from flipmap.store.files import atomic\n"
        "with atomic(pathlib.Path(sys.argv[1])) as draft: draft.write_text('half'); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "out.csv"])
    (tmp_path / ".mine.part").touch()
    assert len(list(tmp_path.iterdir())) == 2
    with atomic(tmp_path / "slow.csv") as draft:
        draft.write_text("text")
        write_table(films(), tmp_path / "out.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".mine.part", "out.csv", "slow.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file sizes")
def test_a_full_disk_is_answered_with_advice_to_free_space(tmp_path):
    code = (
        "import resource, sys; from flipmap.cli import main;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)); sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", code, "add", "sample-reviews", "--name", "a"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "Free some disk space" in done.stderr


def test_a_lock_is_waited_for_in_any_language_of_windows(tmp_path):
    class Engine:
        tries = 0

        def execute(self, sql):
            self.tries += 1
            if self.tries == 1:
                raise duckdb.IOException(
                    "Der Prozess kann nicht zugreifen.\nFile is already open in python.exe"
                )

    database.Store(tmp_path)._attach(engine := Engine(), read_only=False)
    assert engine.tries == 2
