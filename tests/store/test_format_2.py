"""format-2.zip was written by the release of format 2, and format-2.json is what that release read from it.

Neither is ever made again: add a migration. The zip holds the workspace, its data files and a model.
"""

import html
import json
import shutil
from pathlib import Path

import duckdb
import pytest
from app_driver import open_page, shown

from flipmap import Workspace
from flipmap.store.database import Store

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "format-2.json").read_text())
WRITTEN_IN = "/tmp/flipmap-format-2"
PATHS = {"datasets": "source", "inputs": "inputs", "evaluations": "settings"}
AUDITED = {
    "own tests": ("reviews", "linear:reviews"),
    "baseline": ("reviews", "linear-reversed:reviews"),
    "by path": ("by_path.csv", "sklearn:cased.joblib"),
}


@pytest.fixture
def unopened(tmp_path, monkeypatch):
    """The files as the release left them, as if it had written them in this folder."""
    shutil.unpack_archive(HERE / "format-2.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    with duckdb.connect(tmp_path / "workspace" / "flipmap.duckdb") as database:
        assert database.sql("FROM schema_version").fetchall() == [(2,)]
        for table, column in PATHS.items():
            moved = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
            database.execute(moved, [WRITTEN_IN, str(tmp_path)])
    return tmp_path / "workspace"


@pytest.fixture
def old(unopened):
    return Workspace(unopened)


def lines(table, like):
    """The table's lines, with the columns that the release's lines have."""
    return json.loads(table[list(like[0])].to_json(orient="records"))


def test_it_gets_the_tables_of_a_new_workspace(old, tmp_path):
    columns = "SELECT table_name, column_name, data_type FROM information_schema.columns ORDER BY ALL"
    assert Store(old.folder).rows(columns) == Store(tmp_path / "new").rows(columns)


def test_every_result_keeps_its_table_and_is_still_current(old):
    old.rows("reviews")  # Unpacking gave its file another time, so it is read again.
    assert set(old.evaluations()["id"]) == set(RELEASED["evaluations"])
    for key, then in RELEASED["evaluations"].items():
        table = old.evaluation(key)
        assert (table.attrs["kind"], table.attrs["stale"]) == (then["kind"], None)
        assert lines(table, then["summary"]) == then["summary"], then["kind"]


@pytest.mark.parametrize("name", AUDITED)
def test_an_audit_is_found_with_its_evidence_dismissals_and_regressions(old, name):
    audit, then = old.find_audit(*AUDITED[name]), RELEASED["audits"][name]
    assert (audit.id, audit.accuracy.mean) == (then["id"], then["accuracy"])
    assert [check.name for check in audit.checks] == then["checks"]
    assert {(f.id, f.severity, f.title, f.tested, f.failed, len(f.cases)) for f in audit.findings} == {
        tuple(finding.values()) for finding in then["findings"]
    }
    assert {finding.id: reason for finding, reason in audit.dismissed} == then["dismissed"]
    assert [finding.id for finding in audit.regressions] == then["regressions"]


@pytest.mark.parametrize("data", RELEASED["tests"])
def test_own_tests_and_corrections_are_kept(old, data):
    assert json.loads(json.dumps([test.to_dict() for test in old.tests(data)])) == RELEASED["tests"][data]
    then = RELEASED["corrections"][data]
    assert lines(old.corrections(data), then) == then
    labels = old.rows(data).set_index("row")["label"]
    assert all(labels[line["row"]] == line["label"] for line in then if line["label"])


def test_the_run_the_suite_and_the_job_are_kept(old):
    assert lines(old.export("nearest"), RELEASED["run"]) == RELEASED["run"]
    assert lines(old.suite("gate"), RELEASED["suite"]) == RELEASED["suite"]
    [job] = old.jobs()
    assert {field: getattr(job, field) for field in RELEASED["job"]} == RELEASED["job"]


def test_the_repaired_model_still_predicts(old):
    model = f"sklearn:{old.folder}/augmented/{RELEASED['repair']}/model.joblib"
    assert len(old.predict("last_rows.csv", model)) == 40


@pytest.mark.parametrize("name", ["own tests", "baseline"])
def test_the_report_shows_an_old_audit(old, name, tmp_path):
    old.report(*AUDITED[name], tmp_path / "report.html", complete=False)
    written = html.unescape((tmp_path / "report.html").read_text())
    assert all(finding["title"] in written for finding in RELEASED["audits"][name]["findings"])


def test_the_audit_page_shows_an_old_audit(old):
    app = open_page("audit", data="reviews", model="linear-reversed:reviews")
    titles = " ".join(expander.label.replace("\\", "") for expander in app.main.expander)
    assert not app.exception and "not safe to ship" in shown(app).lower()
    assert all(finding["title"] in titles for finding in RELEASED["audits"]["baseline"]["findings"])


def test_the_audit_page_shows_the_old_repair(old, tmp_path, monkeypatch):
    model = f"sklearn:{tmp_path / 'cased.joblib'}"
    monkeypatch.setenv("FLIPMAP_APP_MODELS", json.dumps([model]))
    old.audit("reviews", model, checks=["confusion"])
    app = open_page("audit", data="reviews", model=model, part="Repair")
    (proof,) = (table.value for table in app.main.dataframe if "Before" in table.value)
    assert not app.exception and len(proof) == 3
    assert proof.iloc[0][["Before", "After"]].tolist() == ["44.3%", "45.9%"]


def reverse(file):
    header, *rows = Path(file).read_text().splitlines()
    Path(file).write_text("\n".join([header, *rows[::-1]]) + "\n")
    return len(rows)


def test_entries_of_a_name_outlive_a_change_to_its_file_before_the_upgrade(unopened):
    last = reverse("reviews.csv") - 1
    old = Workspace(unopened)
    assert [test.name for test in old.tests("reviews")] == ["but for and", "praise"]
    assert old.corrections("reviews")["row"].tolist() == [last - 7, last - 3]
    assert old.rows("reviews")["label"][[last - 3, last - 5]].tolist() == ["positive", "negative"]
    marks = old.shortcuts("reviews", "linear:reviews", leads=True).set_index("pattern")["mark"]
    assert marks.dropna().to_dict() == {"has": "real", "this": "spurious"}


def test_entries_of_a_recorded_path_outlive_such_a_change_and_a_row_without_its_text_is_listed(unopened):
    reverse("by_path.csv")
    old = Workspace(unopened)
    assert old.audit("by_path.csv", "sklearn:cased.joblib", checks=["custom"]).empty
    assert old.find_audit("by_path.csv", "sklearn:cased.joblib").dismissed[0][1] == "Nobody writes like that."
    assert "row 2 of an earlier version" in old.corrections("by_path.csv")["why_not"][0]


def test_entries_of_a_path_that_was_never_recorded_pass_to_it_when_it_is_read(old):
    old.rows("never_audited.csv")
    last = reverse("never_audited.csv") - 1
    assert [test.name for test in old.tests("never_audited.csv")] == ["very"]
    assert old.rows("never_audited.csv")["label"][last - 4] == "negative"


def test_a_migrated_entry_that_is_removed_stays_removed(old):
    old.remove_test("never_audited.csv", "very")
    old.undo_correction("never_audited.csv", 4)
    assert not old.tests("never_audited.csv") and old.corrections("never_audited.csv").empty


def test_a_new_upload_gets_none_of_a_migrated_names_entries(old):
    old.add(old.save_upload("reviews.csv", Path("reviews.csv").read_bytes()), "again")
    assert not old.tests("again") and old.corrections("again").empty


def test_old_results_follow_a_correction_that_is_undone_after_the_upgrade(old):
    old.undo_correction("reviews", 3)
    assert old.export("nearest").set_index("row")["label"][3] == "negative"
    assert "labels" in old.evaluation(RELEASED["repair"]).attrs["stale"]


def test_a_migration_that_fails_at_its_end_changes_nothing(unopened, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("flipmap.store.entries.copy", lambda *_: 1 / 0)
        Workspace(unopened)
    with duckdb.connect(unopened / "flipmap.duckdb", read_only=True) as untouched:
        assert untouched.sql(
            "SELECT count(*), min(version) FROM custom_tests, schema_version"
        ).fetchall() == [(5, 2)]
    assert len(Workspace(unopened).tests("reviews")) == 2
