"""Maps of models that have no network to train: refit maps and proxy maps."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from flipmap import ModelError, Workspace
from flipmap.cli import main
from flipmap.errors import Cancelled
from flipmap.maps.refits import training_half

pytestmark = pytest.mark.usefixtures("tiny_defaults")

TOPICS = ["card", "cash", "loan", "pin", "refund", "transfer"]
TICKETS = pd.DataFrame(
    [(f"{opening} my {topic}", topic) for topic in TOPICS for opening in ("About", "Help", "Fix", "See") * 2],
    columns=["text", "label"],
)
SHIFTED = np.roll(TICKETS["label"], 8)  # Every row has the label of the topic before its own.


def fitted(labels=TICKETS["label"], estimator=None):
    return make_pipeline(TfidfVectorizer(), estimator or LogisticRegression()).fit(TICKETS["text"], labels)


def as_function(model):
    return lambda texts: [dict(zip(model.classes_, row, strict=True)) for row in model.predict_proba(texts)]


@pytest.fixture
def workspace():
    workspace = Workspace()
    workspace.add(TICKETS, "tickets")
    return workspace


@pytest.mark.parametrize("estimator", [LogisticRegression(C=0.1), LinearSVC()])
def test_a_timid_but_right_model_has_easy_rows_and_a_wrong_label_is_hard(workspace, estimator):
    workspace.correct_label("tickets", 3, "loan")
    table = workspace.map("tickets", fitted(estimator=estimator))
    assert table.attrs["kind"] == "refit"
    assert table.index[table["region"] == "hard"].tolist() == [3]
    assert set(table["region"][8:]) == {"easy"}  # The first 8 have the topic of the wrong label.


@pytest.mark.parametrize(
    ("wrap", "full", "kind"), [(None, False, "refit"), (as_function, False, "proxy"), (None, True, "proxy")]
)
def test_a_model_trained_on_other_labels_has_no_easy_row_and_rows_are_placed_where_they_lie(
    workspace, wrap, full, kind
):
    good, bad = (wrap(model) if wrap else model for model in (fitted(), fitted(SHIFTED)))
    right, wrong = (workspace.map("tickets", model, epochs=2, full=full) for model in (good, bad))
    assert wrong.attrs["kind"] == kind
    assert (right["confidence"] > wrong["confidence"] + 0.3).all()
    assert wrong.attrs["summary"].startswith("The model gets 0 of 48 rows right (0.0%). Rows: 0 easy")
    place = workspace.place(workspace.find_map("tickets", bad), TICKETS["text"][9], "cash")
    assert place.confidence == pytest.approx(wrong["confidence"][9], abs=1e-4)
    if not full:
        with pytest.raises(ModelError, match="--full"):
            workspace.last_checkpoint(wrong.attrs["map"])


def test_each_pair_of_refits_splits_the_rows_and_keeps_every_label():
    gold = np.array([0] * 7 + [1] * 2 + [2])
    first, second = (set(training_half(gold, 5, number)) for number in (2, 3))
    assert (first | second, first & second) == (set(range(10)), {9})
    assert set(gold[list(first)]) == set(gold[list(second)]) == {0, 1, 2}


def test_data_that_lacks_some_of_the_models_labels_is_still_refitted(workspace):
    table = workspace.map(TICKETS[TICKETS["label"].isin(["cash", "refund"])], fitted())
    assert (table.attrs["kind"], set(table["region"])) == ("refit", {"easy"})


def test_a_model_that_cannot_learn_from_half_the_rows_gets_a_proxy_and_says_why(workspace, caplog):
    workspace.map("tickets", fitted(estimator=KNeighborsClassifier(30)))
    assert "cannot be refitted on these rows (Expected n_neighbors" in caplog.text
    assert workspace.checkpoints()["kind"].tolist() == ["proxy"]


def test_a_stopped_refit_map_continues_to_the_same_result(workspace, tmp_path):
    def stop(stage, done, total):
        if (stage, done) == ("Refitting", 3):
            raise Cancelled

    model, steps = "linear:sample-reviews", []
    with pytest.raises(Cancelled):
        workspace.map("sample-reviews", model, progress=stop)
    table = workspace.map("sample-reviews", model, progress=lambda *step: steps.append(step))
    assert [done for stage, done, _ in steps if stage == "Refitting"] == [3, 4, 5, 6]
    pd.testing.assert_frame_equal(table, Workspace(tmp_path / "other").map("sample-reviews", model))


def test_the_command_and_the_report_lead_with_the_models_own_mistakes(workspace, capsys):
    said, model = (
        "The model gets 0 of 48 rows right (0.0%). Rows: 0 easy",
        "linear-reversed:tickets",
    )
    for verb in ("map", "dcc"):
        assert main([verb, "tickets", "--model", model]) == 0
        assert said in capsys.readouterr().err
    assert said in workspace.report("tickets", model, complete=False).read_text()


def test_a_map_outlives_a_correction_that_retrains_its_linear_model(workspace):
    made = workspace.map("tickets", "linear:tickets").attrs["map"]
    workspace.correct_label("tickets", 3, "loan")
    found = workspace.find_map("tickets", "linear:tickets")
    assert found.record.id == made
    assert "1 label was changed" in workspace.map_view(found).notes[-1]
    assert workspace.place(found, "Fix my pin", "pin").region == "easy"
    assert workspace.find_map("tickets", "linear-reversed:tickets") is None


def test_maps_of_two_seeds_have_their_own_names(workspace):
    for seed in (0, 1):
        workspace.map("sample-reviews", "linear:sample-reviews", seed=seed)
    assert set(workspace.checkpoints()["name"]) == {
        "refit map of sample-reviews",
        "refit map of sample-reviews, seed 1",
    }


def test_the_releases_proxy_map_says_what_it_is_until_it_is_made_afresh(tmp_path, monkeypatch, caplog):
    monkeypatch.delenv("FLIPMAP_ENCODER_MODEL")
    shutil.unpack_archive(Path(__file__).parents[1] / "release" / "workspace.zip", tmp_path / "released")
    released = Workspace(tmp_path / "released")
    maps = [
        released.map("reviews", "linear:reviews", epochs=2, fresh=fresh) for fresh in (False, True, False)
    ]
    assert [table.attrs["kind"] for table in maps] == ["proxy", "refit", "refit"]
    assert caplog.text.count("Make it again with --fresh") == 1
