import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny_models

from flipmap import Workspace
from flipmap.errors import Cancelled, DataError, ModelError, StoreError, UsageError
from flipmap.models.huggingface import HuggingFaceModel
from flipmap.models.loading import load_classifier

COORDINATES = ["confidence", "variability", "correctness"]
LABELS = ["negative", "positive"]


@pytest.fixture
def workspace():
    return Workspace()


@pytest.fixture
def reviews(workspace):
    return workspace.dataset("sample-reviews", sample=40)


@pytest.fixture
def encoded(monkeypatch):
    """The texts that have gone through a transformer."""
    texts, embed = [], HuggingFaceModel.embed
    monkeypatch.setattr(
        HuggingFaceModel,
        "embed",
        lambda self, rows: texts.extend(e.joined for e in rows) or embed(self, rows),
    )
    return texts


def check_checkpoints(workspace, data, model, **settings):
    """Rows are placed where the map has them, and the last checkpoint loads as a classifier."""
    table = workspace.map(data, model, epochs=2, **settings)
    found = workspace.find_map(data, model)
    for position in (0, len(data) - 1):
        place = workspace.place(found, data.examples()[position], table["label"][position])
        located = [getattr(place, name) for name in COORDINATES]
        assert located == pytest.approx(table.loc[position, COORDINATES].tolist(), abs=1e-5)
    last = load_classifier(str(workspace.last_checkpoint(table.attrs["map"])))
    np.testing.assert_allclose(
        last.probabilities(data.examples()), found.dynamics.probabilities[-1], atol=1e-5
    )
    assert (table["variability"] > 0).all()
    return table


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    ("architecture", "labels"),
    [*((name, LABELS) for name in tiny_models.ARCHITECTURES), ("bert", ["positive"])],
)
def test_every_family_of_model_is_mapped_and_stays_unchanged(
    workspace, reviews, tmp_path, architecture, labels, full
):
    folder = tiny_models.make(tmp_path / "model", architecture, labels=labels)
    before = load_classifier(folder).probabilities(reviews.examples())
    model = workspace.classifier(folder, labels=LABELS)
    table = check_checkpoints(workspace, reviews, model, full=full)
    np.testing.assert_allclose(table["probability"], before.max(axis=1), atol=1e-5)
    np.testing.assert_array_equal(model.probabilities(reviews.examples()), before)


@pytest.mark.parametrize("full", [False, True])
def test_a_base_with_no_head_is_mapped_and_predicts_nothing(workspace, reviews, tiny_base, full):
    table = check_checkpoints(workspace, reviews, tiny_base, full=full)
    assert table["prediction"].isna().all()
    source = workspace.find_map(reviews, tiny_base).vectors
    assert Path(source.name).name == ("epoch-1" if full else Path(tiny_base).name)


def test_the_quick_map_starts_from_the_models_own_head(workspace, tiny_sentiment):
    data = workspace.dataset("sample-reviews", sample=20)  # One batch, and so one small step.
    table, before = workspace.map(data, tiny_sentiment, epochs=1), workspace.predict(data, tiny_sentiment)
    of_gold = [row[f"probability_{row['label']}"] for _, row in before.iterrows()]
    np.testing.assert_allclose(table["confidence"], of_gold, atol=0.05)
    assert np.log(table["confidence"]).mean() > np.log(of_gold).mean()


def test_map_dcc_and_predict_share_one_pass(workspace, reviews, tiny_sentiment, encoded):
    for verb in (workspace.map, workspace.dcc, workspace.predict):
        verb(reviews, tiny_sentiment)
    assert {encoded.count(text) for text in reviews.frame["text"]} == {1}


@pytest.mark.parametrize(("stage", "after"), [("Encoding", 100), ("Training", 900)])
def test_a_stopped_quick_map_continues_to_the_same_result(
    workspace, tmp_path, tiny_sentiment, encoded, stage, after
):
    def stop(now, done, total):
        if now == stage and done >= after:
            raise Cancelled

    with pytest.raises(Cancelled):
        workspace.map("sample-reviews", tiny_sentiment, progress=stop)
    assert workspace.find_map("sample-reviews", tiny_sentiment) is None
    reported = []
    table = workspace.map("sample-reviews", tiny_sentiment, progress=lambda *step: reported.append(step))
    assert min(done for now, done, _ in reported if now == stage) >= after
    assert {encoded.count(text) for text in table["text"]} == {1}
    whole = Workspace(tmp_path / "other").map("sample-reviews", tiny_sentiment)
    np.testing.assert_allclose(table[COORDINATES], whole[COORDINATES], atol=1e-5)


def test_unlabelled_rows_are_kept_without_a_region_and_ids_stay_with_their_rows(workspace, tiny_nli):
    data = pd.DataFrame(
        {"id": list("abc"), "text": ["A dog.", "", "Cats."], "label": ["-", "neutral", "neutral"]}
    )
    table = workspace.map(data, tiny_nli)
    assert table[["row", "id"]].to_numpy().tolist() == [[0, "a"], [1, "b"], [2, "c"]]
    assert table[["label", "region", *COORDINATES]].isna().to_numpy().tolist() == [
        [True] * 5,
        *[[False] * 5] * 2,
    ]
    assert (table["row"].dtype, table["conflict"].dtype, table["text"][0]) == (int, bool, "A dog.")
    with pytest.raises(DataError, match="no labels"):
        workspace.map(data[["text"]], tiny_nli)
    with pytest.raises(DataError, match="--label-names"):
        workspace.map(data.assign(label=["x", "y", "y"]), tiny_nli)


def test_a_map_is_not_offered_for_other_rows_or_a_changed_model(workspace, reviews, tmp_path):
    folder = tiny_models.make(tmp_path / "model", labels=LABELS)
    workspace.map(reviews, folder, epochs=1)
    found = workspace.find_map(reviews, folder)
    assert workspace.find_map("sample-reviews", folder) is None
    tiny_models.make(tmp_path / "model", labels=LABELS, initializer_range=0.5)
    assert workspace.find_map(reviews, folder) is None
    with pytest.raises(ModelError, match="has changed"):
        workspace.place(found, "Fine.", "positive")


def test_a_full_map_states_its_cost_and_does_not_start_without_the_disk(
    workspace, reviews, tiny_sentiment, monkeypatch
):
    weights = (Path(tiny_sentiment) / "model.safetensors").stat().st_size
    assert 6 * weights < workspace.full_map_cost(reviews, tiny_sentiment).disk_bytes < 13 * weights
    usage = shutil.disk_usage(workspace.folder)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=weights))
    with pytest.raises(StoreError, match=r"needs about \d+ min and \d+ MB"):
        workspace.map(reviews, tiny_sentiment, full=True)


def test_maps_can_be_renamed_and_deleted_but_not_while_being_made(workspace, reviews, tiny_sentiment):
    def meddle(*step):
        with pytest.raises(UsageError, match="is being made"):
            workspace.delete_checkpoint(workspace.checkpoints()["id"][0])

    made = workspace.map(reviews, tiny_sentiment, epochs=1, progress=meddle).attrs["map"]
    workspace.rename_checkpoint(made, "first try")
    folder = workspace.find_map(reviews, map_id=made).folder
    workspace.delete_checkpoint("first try")
    assert workspace.checkpoints().empty
    assert not folder.exists()
