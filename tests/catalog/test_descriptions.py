"""The same audit again loads no model, and nothing that has changed gets an old verdict."""

import joblib
import pytest
from made_up_rows import reviews
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap import Workspace
from flipmap.errors import ModelError

ROWS = reviews(400)
SWAPPED = {"positive": "negative", "negative": "positive"}
MODEL = "sklearn:model.joblib"


def lowered(text):
    return text.lower()


def save_model(labels=ROWS["label"], **words):
    pipeline = make_pipeline(TfidfVectorizer(**words), LogisticRegression())
    joblib.dump(pipeline.fit(ROWS["text"][200:], labels[200:]), "model.joblib")


def audit():
    """As a new process would."""
    workspace, options = Workspace(), {"train": "train.csv", "policy": "policy.toml"}
    table = workspace.audit("rows.csv", MODEL, checks="confusion,duplicates,typos", **options)
    return workspace.find_audit("rows.csv", MODEL, audit_id=table.attrs["evaluation"])


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS[:200].to_csv("rows.csv", index=False)
    ROWS[200:].to_csv("train.csv", index=False)
    (tmp_path / "policy.toml").write_text("")
    save_model()


@pytest.mark.parametrize(("words", "is_loaded"), [({}, False), ({"preprocessor": lowered}, True)])
def test_only_a_model_with_code_of_its_own_is_loaded_again(words, is_loaded, monkeypatch):
    from flipmap.catalog import models

    save_model(**words)
    first, load, loads = audit(), models.load_classifier, []
    monkeypatch.setattr(models, "load_classifier", lambda *a, **k: loads.append(a) or load(*a, **k))
    assert audit().table().equals(first.table())
    assert bool(loads) == is_loaded


def test_a_changed_model_file_policy_or_training_set_is_audited_again(tmp_path):
    right = audit().accuracy.mean
    assert right > 0.8 and not audit().trained_on
    save_model(ROWS["label"].map(SWAPPED))
    assert audit().accuracy.mean == pytest.approx(1 - right)
    ROWS[:200].assign(label=ROWS["label"].map(SWAPPED)).to_csv("rows.csv", index=False)
    assert audit().accuracy.mean == pytest.approx(right)
    ROWS[150:].to_csv("train.csv", index=False)
    assert audit().trained_on == 50
    (tmp_path / "policy.toml").write_text("min_confidence = 0.999")
    assert audit().scorecard.scores["coverage"].mean == 0


def test_a_model_that_changes_before_it_is_loaded_is_refused():
    Workspace().classifier(MODEL)
    described = Workspace().classifier(MODEL)
    save_model(ROWS["label"].map(SWAPPED))
    with pytest.raises(ModelError, match="has changed"):
        Workspace().predict_one("A fine film.", described)
