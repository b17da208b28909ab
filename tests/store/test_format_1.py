"""format-1.zip is a workspace made from the sample. Once released it is never made again: add a migration."""

import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from flipmap import Workspace
from flipmap.store.database import Store

COLUMNS = "SELECT table_name, column_name, data_type FROM information_schema.columns ORDER BY ALL"


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "old")
    return Workspace(tmp_path / "old")


def test_a_workspace_of_format_1_gets_the_tables_of_a_new_one(old):
    assert Store(old.folder).rows(COLUMNS) == Store(Workspace().folder).rows(COLUMNS)


def test_a_workspace_of_format_1_keeps_its_data_runs_and_verdicts(old):
    assert old.rows("reviews")["label_source"].value_counts().to_dict() == {"dataset": 19, "person": 1}
    [row] = old.export("by hand").itertuples()
    assert (row.method, row.flipped, row.source) == ("manual", True, "person")
    assert (row.verdict, row.verdict_source) == ("meaning_changed", "person")
    assert old.run_record("by hand", 0).prediction.label == "negative"
    assert [job.status for job in old.jobs()] == ["finished"]


def test_a_workspace_of_format_1_keeps_its_maps_suites_and_evaluations(old):
    [found] = old.maps("reviews")
    assert found.dynamics.probabilities.shape == (2, 20, 2)
    assert old.submissions("mine")["text"].tolist() == ["Hardly a treat."]
    assert old.suite("gate")["category"].tolist() == ["Artifact", "meaning_changed"]
    assert old.evaluation(old.evaluations("suite")["id"][0])["n"][0] == 2


def test_results_of_format_1_are_not_called_current_until_they_are_made_again(old):
    assert all("not recorded" in why for why in [*old.evaluations()["stale"], *old.runs()["stale"]])
    old.run_suite("gate", "linear:sample-reviews")
    assert old.evaluations()["stale"].tolist() == [None]


def test_what_format_1_stored_by_name_follows_a_rename(old):
    old.rename_dataset("reviews", "films")
    names = [old.run("by hand").recipe.data, old.jobs()[0].arguments["data"], old.submissions()["dataset"][0]]
    assert names == ["films"] * 3


def test_a_migration_that_is_killed_loses_nothing(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    code = (
        "import os, sys, pathlib; from flipmap.store import database, names;"
        "names.Names.title_with_ids = lambda *_: os._exit(9); database.Store(pathlib.Path(sys.argv[1]))"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 9
    with duckdb.connect(tmp_path / "flipmap.duckdb", read_only=True) as untouched:
        assert untouched.sql("SELECT name, s.version FROM datasets, schema_version s").fetchall() == [
            ("reviews", 1)
        ]
    workspace = Workspace(tmp_path)
    assert (len(workspace.rows("reviews")), workspace.run("by hand").recipe.data) == (20, "reviews")


def test_a_row_of_format_1_that_had_its_target_is_skipped_and_no_longer_a_flip(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    with duckdb.connect(tmp_path / "flipmap.duckdb") as old:
        old.execute("UPDATE results SET original_label = target_label")
    workspace = Workspace(tmp_path)
    [row] = workspace.export("by hand").itertuples()
    assert (row.skipped, row.flipped, row.garbled, row.verdict) == (True, False, False, None)
    assert (workspace.run("by hand").skipped, workspace.run("by hand").flips) == (1, 0)
