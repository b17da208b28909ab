"""format-1.zip is a workspace made from the sample. Once released it is never made again: add a migration."""

import shutil
from pathlib import Path

import pytest

from flipmap import Workspace

COLUMNS = "SELECT table_name, column_name, data_type FROM information_schema.columns ORDER BY ALL"


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "old")
    return Workspace(tmp_path / "old")


def test_a_workspace_of_format_1_gets_the_tables_of_a_new_one(old):
    assert old.store.rows(COLUMNS) == Workspace().store.rows(COLUMNS)


def test_a_workspace_of_format_1_keeps_its_data_runs_and_verdicts(old):
    assert old.rows("reviews")["label_source"].value_counts().to_dict() == {"dataset": 19, "person": 1}
    [row] = old.export("by hand").itertuples()
    assert (row.method, row.flipped, row.source) == ("manual", True, "person")
    assert (row.verdict, row.verdict_source) == ("meaning_changed", "person")
    assert old.run_record("by hand", 0).prediction.label == "negative"
    assert [job.status for job in old.jobs()] == ["finished"]
