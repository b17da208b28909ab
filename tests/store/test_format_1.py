"""format-1.zip is a workspace made from the sample. Once released it is never made again: add a migration."""

import shutil
from pathlib import Path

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
