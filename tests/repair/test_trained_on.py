"""No score counts the rows that a model is known to have been trained on, unless it says so."""

import shutil

import pandas as pd
import pytest
import toy

from flipmap import Workspace
from flipmap.cli import main

NEW = pd.DataFrame({"text": ["Quite a fine play", "Such an awful song"], "label": ["positive", "negative"]})


@pytest.fixture
def films(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.read_csv(toy.reviews(tmp_path / "films.csv", 20))
    pd.concat([NEW, rows.head(3).assign(text=rows["text"].str.upper() + "!")]).to_csv(
        "mixed.csv", index=False
    )
    return rows


def test_predict_scores_only_new_rows_or_says_that_there_are_none(films, capsys):
    assert main(["predict", "mixed.csv", "--model", "linear:films.csv"]) == 0
    assert "on 2 labelled rows, without the 3 that the model was trained on" in capsys.readouterr().out
    assert main(["predict", "films.csv", "--model", "linear:films.csv"]) == 0
    assert "on 20 rows that the model was trained on" in capsys.readouterr().out


def test_a_saved_model_is_known_in_another_workspace_and_a_copy_of_it_in_its_own(films):
    more, test = films.assign(text=films["text"] + " for sure"), NEW.assign(text=["Good", "Bad"])
    Workspace().augment("films.csv", "linear", add={"more": more}, tests={"t": test}, seeds=1, save="saved")
    shutil.copy("saved/more/model.joblib", "shipped.joblib")
    for workspace, file in ((Workspace("other"), "saved/more/model.joblib"), (Workspace(), "shipped.joblib")):
        assert workspace.predict("mixed.csv", f"sklearn:{file}").attrs["trained_on"] == [2, 3, 4]


def test_a_maps_checkpoint_is_known_wherever_it_is_copied(films, tiny_sentiment):
    workspace = Workspace()
    workspace.map("films.csv", tiny_sentiment)
    shutil.copytree(workspace.last_checkpoint(workspace.checkpoints()["id"][0]), "shipped")
    assert Workspace("other").predict("mixed.csv", "shipped").attrs["trained_on"] == [2, 3, 4]
    assert workspace.predict("mixed.csv", tiny_sentiment).attrs["trained_on"] == []
