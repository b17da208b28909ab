"""Every command gives the labels of a pipeline that has its own threshold and reads a DataFrame."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from flipmap import Workspace

THRESHOLD = 0.7


@pytest.fixture(scope="module")
def desk(shared_data, tmp_path_factory):
    """The folder with both splits and the model, the test rows, and the pipeline itself."""
    folder, random, splits = tmp_path_factory.mktemp("davidson"), np.random.default_rng(0), {}
    for split, size in (("train", 800), ("test", 500)):
        rows = pd.read_csv(shared_data / "davidson" / f"{split}.csv").sample(size, random_state=0)
        is_abuse = (rows["label"] != "neither").to_numpy()
        splits[split] = pd.DataFrame(
            {
                "queue": np.where(is_abuse ^ (random.random(size) < 0.3), "reported", "sampled"),
                "tweet": rows["text"].to_numpy(),
                "reports": random.poisson(1 + is_abuse),
                "label": np.where(is_abuse, "remove", "keep"),
            }
        )
        splits[split].to_csv(folder / f"{split}.csv", index=False)
    columns = make_column_transformer(
        (TfidfVectorizer(lowercase=False), "tweet"), (OneHotEncoder(), ["queue"]), remainder="passthrough"
    )
    model = FixedThresholdClassifier(
        make_pipeline(columns, LogisticRegression(C=30, max_iter=500)), threshold=THRESHOLD
    )
    model.fit(splits["train"].drop(columns="label"), splits["train"]["label"])
    joblib.dump(model, folder / "model.joblib")
    return folder, splits["test"].drop(columns="label"), model


def test_predict(desk):
    folder, rows, model = desk
    own = model.predict(rows)
    assert (own != model.classes_[model.predict_proba(rows).argmax(1)]).any()
    found = Workspace().predict(folder / "test.csv", f"sklearn:{folder / 'model.joblib'}")
    assert found["prediction"].tolist() == own.tolist()


def test_audit(desk, tiny_defaults):
    folder, rows, model = desk
    workspace, name = Workspace(), f"sklearn:{folder / 'model.joblib'}"
    workspace.audit(folder / "test.csv", name, checks=["typos", "formatting"])
    cases = [c for finding in workspace.find_audit(folder / "test.csv", name).findings for c in finding.cases]
    edits = [case for case in cases if case.row is not None and case.other and case.other_row is None]
    assert edits
    sources = rows.iloc[[case.row for case in edits]]
    assert [case.prediction for case in edits] == model.predict(sources).tolist()
    edited = sources.assign(tweet=[case.other.text for case in edits])
    assert [case.other_prediction for case in edits] == model.predict(edited).tolist()


def test_generate(desk, tiny_defaults):
    folder, rows, model = desk
    name = f"sklearn:{folder / 'model.joblib'}"
    made = Workspace().generate(folder / "test.csv", name, rows=range(5), method="search")
    after = model.predict(rows[:5].assign(tweet=made["counterfactual"]))
    assert made["original_label"].tolist() == model.predict(rows[:5]).tolist()
    assert made["new_label"].tolist() == after.tolist()
    assert made["flipped"].tolist() == (after != model.predict(rows[:5])).tolist()
    assert made["flipped"].any()


def test_repair_and_its_suite(desk, tiny_defaults, tmp_path):
    folder, rows, model = desk
    workspace, name, saved = Workspace(), f"sklearn:{folder / 'model.joblib'}", tmp_path / "repaired"
    made = workspace.repair(
        folder / "train.csv", name, test=folder / "test.csv", checks=["formatting"], save=saved
    )
    repaired = joblib.load(saved / "model.joblib")
    assert repaired.threshold == THRESHOLD
    assert (
        workspace.predict(folder / "test.csv", made.attrs["model"])["prediction"].tolist()
        == repaired.predict(rows).tolist()
    )
    suite = pd.read_json(saved / "suite.jsonl", lines=True)
    assert set(map(tuple, suite[["queue", "reports"]].to_numpy())) <= set(
        map(tuple, rows[["queue", "reports"]].to_numpy())
    )
    scores = workspace.run_suite(saved / "suite.jsonl", name)
    own = model.predict(suite.rename(columns={"text": "tweet"})[rows.columns])
    assert scores["accuracy"][0] == pytest.approx((own == suite["label"]).mean())
