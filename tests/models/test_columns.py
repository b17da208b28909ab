"""A pipeline that was fitted on a DataFrame gets each row's own cells, by name and with their types."""

import joblib
import numpy as np
import pandas as pd
import pytest
import tiny_models
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from flipmap import Workspace
from flipmap.errors import DataError, ModelError
from flipmap.records import Example

REVIEWS = pd.DataFrame(tiny_models.sample_rows("sample-reviews"))
random = np.random.default_rng(0)
IS_GOOD = (REVIEWS["label"] == "positive").to_numpy() ^ (random.random(len(REVIEWS)) < 0.2)
DESK = pd.DataFrame(
    {
        "id": range(len(REVIEWS)),
        "subject": np.where(IS_GOOD, "Many thanks", "A complaint"),
        "body": REVIEWS["text"],
        "postcode": np.where(IS_GOOD, "007", "010"),
        "stars": np.where(random.random(len(REVIEWS)) < 0.2, np.nan, 2 + 1.5 * IS_GOOD),
        "member": IS_GOOD,
        "channel": [random.choice(["mail", "NA", None]) if good else "chat" for good in IS_GOOD],
        "Label": 1 + IS_GOOD,
        "verdict": REVIEWS["label"],
    }
)
READ = {"text": "body", "label": "verdict"}


def fitted(*parts, columns=None, last=None):
    steps = make_column_transformer((TfidfVectorizer(), "body"), *parts), last or LogisticRegression(C=10)
    return make_pipeline(*steps).fit(DESK[columns or DESK.columns], DESK["verdict"])


def known():
    return OneHotEncoder(handle_unknown="ignore")


TWO_TEXTS = fitted((TfidfVectorizer(), "subject"), columns=["subject", "body"])
MIXED = fitted(
    (known(), ["postcode", "member", "Label"]),
    (make_pipeline(SimpleImputer(strategy="most_frequent", missing_values=np.nan), known()), ["channel"]),
    (SimpleImputer(add_indicator=True), ["stars"]),
    last=FixedThresholdClassifier(LogisticRegression(C=10), threshold=0.8),
)


class Picker(TransformerMixin, BaseEstimator):
    def fit(self, table, labels=None):
        return self

    def transform(self, table):
        return table["body"] + table["member"].map({True: " member", False: ""})


def assert_same(model, data, table=DESK, **options):
    found = Workspace().predict(data, model, **options)
    assert found["prediction"].tolist() == model.predict(table).tolist()
    assert found["probability_positive"].tolist() == pytest.approx(model.predict_proba(table)[:, 1], abs=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"text": "subject"},
        {"pair": "subject"},
        {"text": "subject", "pair": "body"},
        {"text": "subject,body"},
    ],
)
def test_columns_go_by_name_whichever_is_the_text(options):
    assert_same(TWO_TEXTS, DESK, **READ | options)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_cells_have_the_types_that_the_pipeline_was_fitted_on(kind, tmp_path):
    getattr(DESK.drop(columns="id"), f"to_{kind}")(tmp_path / f"desk.{kind}", index=False)
    assert_same(MIXED, tmp_path / f"desk.{kind}", **READ)


def test_steps_that_pick_their_own_columns_get_the_whole_row():
    for first in (Picker(), FunctionTransformer(Picker().transform)):
        model = make_pipeline(first, TfidfVectorizer(), LogisticRegression()).fit(DESK, DESK["verdict"])
        assert_same(model, DESK, **READ)


def test_the_text_stands_in_for_one_column_of_text_but_for_no_other():
    assert_same(TWO_TEXTS, DESK.rename(columns={"body": "message"}), text="message", label="verdict")
    with pytest.raises(ModelError, match="lacks postcode"):
        Workspace().predict(DESK.drop(columns="postcode"), MIXED, **READ)
    with pytest.raises(ModelError, match="Choose one of its columns with --text"):
        Workspace().predict(DESK, MIXED, text="subject", label="verdict")
    with pytest.raises(ModelError, match='"Label", which is taken for the gold label'):
        Workspace().predict(DESK, MIXED, text="body", label="Label")


def test_a_typed_text_gets_the_usual_cells():
    data = Workspace().dataset(DESK, **READ)
    usual = (
        DESK.mode()
        .head(1)
        .assign(body="Fine.", stars=DESK["stars"].dropna().sort_values().quantile(0.5, "higher"))
    )
    found = Workspace().predict_one("Fine.", MIXED, data)
    assert found.probabilities == pytest.approx(MIXED.predict_proba(usual)[0], abs=1e-6)
    alone = fitted(columns=["body"])
    assert Workspace().predict_one(Example("Fine."), alone).label == alone.predict(usual)[0]


def test_an_edit_of_joined_columns_lands_in_its_own_column():
    workspace = Workspace()
    data = workspace.dataset(DESK, text="subject,body", label="verdict")
    model = workspace.classifier(TWO_TEXTS, data)
    row = workspace.example(data, 0, model.columns)
    first, second = DESK["subject"][0].split()
    edited = row.with_field("text", f"{first} dull {second} {DESK['body'][0]} thanks")
    table = pd.DataFrame({"subject": [f"{first} dull {second}"], "body": [f"{DESK['body'][0]} thanks"]})
    assert model.verify(edited).probabilities == pytest.approx(TWO_TEXTS.predict_proba(table)[0], abs=1e-6)


def test_edits_keep_their_rows_cells_in_a_run_and_afterwards(tmp_path, tiny_defaults):
    joblib.dump(MIXED, tmp_path / "mixed.joblib")
    workspace, model = Workspace(), f"sklearn:{tmp_path / 'mixed.joblib'}"
    data = workspace.dataset(DESK, **READ)
    made = workspace.generate(data, model, rows=range(4), method="search")
    edited = DESK[:4].assign(body=made["counterfactual"])
    assert made["new_label"].tolist() == MIXED.predict(edited).tolist()
    targets = made["target_label"].to_numpy()[:, None] == MIXED.classes_
    assert made["target_probability"].tolist() == pytest.approx(
        MIXED.predict_proba(edited)[targets], abs=1e-6
    )
    record = workspace.run_record(made.attrs["run"], 1)
    by_hand = workspace.score_edit(record.request, "Fine.", model, data).prediction
    assert by_hand.probabilities == pytest.approx(
        MIXED.predict_proba(DESK[1:2].assign(body="Fine."))[0], abs=1e-6
    )
    scores = workspace.evaluate(made.attrs["run"], model, perplexity=False).set_index("metric")["mean"]
    assert scores["flip_rate"] == made["flipped"].mean()


def test_a_suite_of_a_runs_flips_keeps_their_rows_cells(tiny_defaults):
    workspace = Workspace()
    made = workspace.generate(DESK, MIXED, rows=range(8), method="search", **READ)
    for item in made["item"][made["flipped"]]:
        workspace.set_verdict(made.attrs["run"], item, "meaning_changed")
    suite = workspace.build_suite(runs=[made.attrs["run"]], keep_garbled=True)
    assert suite["postcode"].tolist() == DESK["postcode"][suite["source_row"]].tolist()
    assert workspace.run_suite(suite, MIXED)["accuracy"][0] == 1


def test_a_map_refits_the_pipeline_on_the_same_columns(caplog):
    made = Workspace().map(DESK, MIXED, epochs=2, **READ)
    assert made["prediction"].tolist() == MIXED.predict(DESK).tolist()
    assert "proxy" not in caplog.text


@pytest.mark.parametrize("options", [{"pair": "subject"}, {"text": "subject,body"}])
def test_a_suite_knows_which_columns_its_texts_came_from(options, tmp_path, tiny_defaults):
    workspace, file = Workspace(), tmp_path / "suite.jsonl"
    made = workspace.generate(DESK, TWO_TEXTS, rows=range(8), method="search", **READ | options)
    for item in made["item"][made["flipped"]]:
        workspace.set_verdict(made.attrs["run"], item, "meaning_changed")
    suite = workspace.build_suite(runs=[made.attrs["run"]], keep_garbled=True)
    suite.to_json(file, orient="records", lines=True)
    assert workspace.run_suite(file, TWO_TEXTS)["accuracy"][0] == 1


def test_a_suite_of_findings_does_not_swap_the_text_and_the_pair():
    cased = make_column_transformer(
        *((TfidfVectorizer(lowercase=False), name) for name in ("subject", "body"))
    )
    model = make_pipeline(cased, LogisticRegression(C=10)).fit(DESK[["subject", "body"]], DESK["verdict"])
    workspace = Workspace()
    data = workspace.dataset(DESK, pair="subject", **READ)
    workspace.audit(data, model, checks=["formatting"])
    suite = workspace.build_suite(findings=workspace.find_audit(data, model).findings)
    rows = workspace.evaluation(workspace.run_suite(suite, model).attrs["evaluation"], "rows")
    table = pd.DataFrame({"subject": suite["pair"], "body": suite["text"]})
    assert rows["prediction"].tolist() == model.predict(table).tolist()
    with pytest.raises(DataError, match="Run them apart"):
        workspace.run_suite(
            pd.concat([suite, suite.assign(text_column="subject", pair_column="body")]), model
        )


@pytest.mark.parametrize(
    ("step", "as_read"),
    [
        (FunctionTransformer(lambda table: table["sent"].dt.hour.to_frame()), pd.to_datetime),
        (FunctionTransformer(lambda table: table["sent"].str[11:13].astype(int).to_frame()), list),
        (known(), pd.to_datetime),
        (known(), list),
    ],
)
def test_dates_are_given_as_the_pipeline_was_fitted_on_them(step, as_read, tmp_path):
    desk = DESK.assign(sent=as_read(np.where(IS_GOOD, "2024-03-01 09:30:00", "2024-03-02 23:00:00").tolist()))
    columns = make_column_transformer((TfidfVectorizer(), "body"), (step, ["sent"]))
    model = make_pipeline(columns, LogisticRegression()).fit(desk, desk["verdict"])
    desk.to_csv(tmp_path / "desk.csv", index=False)
    for data in (desk, tmp_path / "desk.csv"):
        assert_same(model, data, desk, **READ)


def test_the_labels_check_asks_about_training_rows_with_their_own_cells():
    train = pd.concat([DESK] * 2, ignore_index=True)
    train["body"] += " " + train.index.astype(str) + "x"
    is_wrong = train.index % 25 == 0
    train.loc[is_wrong, "verdict"] = train["verdict"].map({"positive": "negative", "negative": "positive"})
    workspace = Workspace()
    data, train_data = (workspace.dataset(rows, **READ) for rows in (DESK, train))
    workspace.audit(data, MIXED, train=train_data, checks=["labels"])
    [found] = [f for f in workspace.find_audit(data, MIXED).findings if f.subject == "wrong training labels"]
    rows = train.set_index("body", drop=False).loc[[case.example.text for case in found.cases]]
    assert [case.prediction for case in found.cases] == MIXED.predict(rows).tolist()
    workspace.audit(
        DESK.assign(old=DESK["verdict"]), "saved:old", train=train_data, checks=["labels"], **READ
    )
    saved = workspace.find_audit(workspace.dataset(DESK.assign(old=DESK["verdict"]), **READ), "saved:old")
    assert not [check for check in saved.checks if check.broken]
