"""Flipmap's answer is the one that the model's own `predict`, or the function itself, gives."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import tiny_models
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from flipmap import Workspace
from flipmap.cli import main
from flipmap.errors import ModelError
from flipmap.models.loading import load_classifier
from flipmap.records import HANDED_OFF, Example, Prediction, Predictions
from flipmap.training.retraining import Base
from flipmap.training.rows import Row
from flipmap.training.settings import TrainingSettings

NLI = pd.DataFrame(tiny_models.sample_rows("sample-nli"))
ROWS = pd.DataFrame({"text": NLI["hypothesis"], "label": NLI["label"]})
REVIEWS = pd.DataFrame(tiny_models.sample_rows("sample-reviews"))[["text", "label"]]
BASE = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)).fit(ROWS["text"][:60], ROWS["label"][:60])
NAMES = BASE.classes_.tolist()
SENTIMENT = make_pipeline(TfidfVectorizer(), LogisticRegression(C=30)).fit(REVIEWS["text"], REVIEWS["label"])


def refit(classifier, examples, labels):
    return Base(classifier, TrainingSettings(), Path()).train(list(map(Row, examples, labels))).classifier


def ranked(texts):
    return [[(NAMES[i], float(p[i])) for i in np.argsort(-p)] for p in BASE.predict_proba(texts)]


def abstains(texts):
    return [row[0][0] if row[0][1] > 0.6 else None for row in ranked(texts)]


def test_a_prediction_ranks_its_own_label_first():
    answered, handed_off = Predictions(np.float32([[0.75, 0.25]] * 2), np.array([1, HANDED_OFF])).each(
        ("a", "b")
    )
    assert answered == Prediction(("a", "b"), (0.75, 0.25), "b")
    assert (answered.probability, answered.runner_up) == (0.25, "a")
    assert (handed_off.label, handed_off.probability, handed_off.runner_up) == (None, 0.75, "a")


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_svm_answers_with_its_vote_and_keeps_its_probabilities():
    svm = make_pipeline(TfidfVectorizer(), SVC(kernel="linear", probability=True, random_state=0))
    svm.fit(ROWS["text"][:30], ROWS["label"][:30])
    own, scores = svm.predict(ROWS["text"]), svm.predict_proba(ROWS["text"])
    assert (own != svm.classes_[scores.argmax(1)]).any()
    found = Workspace().predict(ROWS, svm)
    assert found["prediction"].tolist() == own.tolist()
    assert found.filter(like="probability_").to_numpy() == pytest.approx(scores, abs=1e-6)
    assert found["probability"].tolist() == pytest.approx(scores[own[:, None] == svm.classes_], abs=1e-6)


@pytest.mark.parametrize("unsure", [None, "review", -1])
def test_an_object_with_its_own_cut_off_is_followed(unsure):
    class Router:
        classes_, predict_proba = BASE.classes_, staticmethod(BASE.predict_proba)

        def predict(self, texts):
            return [
                NAMES[0] if p[0] > 0.2 else NAMES[1] if p[1] > 0.5 else unsure
                for p in self.predict_proba(texts)
            ]

    expected = [label if label in NAMES else None for label in Router().predict(ROWS["text"])]
    assert set(expected) == {NAMES[0], NAMES[1], None}
    assert Workspace().predict(ROWS, Router())["prediction"].tolist() == expected


FORMS = {
    "the best two": lambda rows: [[{"label": n, "score": p} for n, p in row[:2]] for row in rows],
    "the best two, as tuples": lambda rows: [row[:2] for row in rows],
    "the best two, as a dict": lambda rows: [dict(row[:2]) for row in rows],
    "all, as tuples": lambda rows: rows,
    "the best and its confidence": lambda rows: [{"label": r[0][0], "confidence": r[0][1]} for r in rows],
    "the best, as a tuple": lambda rows: [row[0] for row in rows],
    "the best and all scores": lambda rows: [{"label": r[0][0], "probabilities": dict(r)} for r in rows],
    "zero-shot": lambda rows: [{"labels": [*dict(r)], "scores": [*dict(r).values()]} for r in rows],
    "labels, then confidences": lambda rows: ([r[0][0] for r in rows], np.array([r[0][1] for r in rows])),
    "two arrays a row": lambda rows: [(np.array([*dict(r)]), np.array([*dict(r).values()])) for r in rows],
    "a table": lambda rows: pd.DataFrame([row[0] for row in rows], columns=["label", "score"]),
    **{
        f"fastText's best {k}": lambda rows, k=k: (
            [[f"__label__{name}" for name, _ in row[:k]] for row in rows],
            [np.array([p + 1e-5 for _, p in row[:k]]) for row in rows],
        )
        for k in (1, 2, 3)
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_a_function_may_name_only_its_best_labels(form):
    def model(texts):
        return FORMS[form](ranked(texts))

    found = Workspace().predict(ROWS, model)
    assert found["prediction"].tolist() == BASE.predict(ROWS["text"]).tolist()
    assert found["probability"].tolist() == pytest.approx(BASE.predict_proba(ROWS["text"]).max(1), abs=1e-4)
    two = (
        Workspace()
        .classifier(model, Workspace().dataset(ROWS))
        .predict([Example(t) for t in ROWS["text"][:2]])
    )
    assert [each.label for each in two] == BASE.predict(ROWS["text"][:2]).tolist()


@pytest.mark.parametrize("form", ["the best two", "fastText's best 1", "fastText's best 2"])
@pytest.mark.parametrize("name", NAMES)
def test_one_class_of_a_function_that_names_only_its_best_labels(form, name):
    found = Workspace().predict(ROWS, lambda texts: FORMS[form](ranked(texts)), class_name=name)
    assert (found["prediction"] == name).tolist() == (BASE.predict(ROWS["text"]) == name).tolist()


@pytest.mark.parametrize("wrapper", [list, pd.Series, np.array])
def test_a_function_that_abstains_hands_the_row_off(wrapper):
    expected = abstains(ROWS["text"])
    assert 0 < expected.count(None) < len(ROWS)
    assert (
        Workspace().predict(ROWS, lambda texts: wrapper(abstains(texts)))["prediction"].tolist() == expected
    )


def test_predict_counts_hand_offs_apart_from_errors(tmp_path, capsys):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    said = pd.Series(abstains(ROWS["text"]))
    assert main(["predict", str(tmp_path / "rows.csv"), "--model", f"python:{__name__}:abstains"]) == 0
    printed = capsys.readouterr().out
    assert f"hands off {said.isna().sum()} of {len(ROWS)} rows" in printed
    assert f"Accuracy {(said == ROWS['label'])[said.notna()].mean():.1%}" in printed


def test_hand_offs_do_not_make_bare_labels_pass_for_probabilities():
    assert Workspace().audit(ROWS, abstains, checks=["calibration"]).empty


def test_a_map_shows_hand_offs_and_the_models_own_labels():
    made = Workspace().map(ROWS, abstains, epochs=2)
    assert [None if pd.isna(label) else label for label in made["prediction"]] == abstains(ROWS["text"])
    assert f"hands off {abstains(ROWS['text']).count(None)}" in made.attrs["summary"]


@pytest.mark.parametrize("name", NAMES)
def test_one_class_is_answered_where_the_model_answers_it_and_can_be_refitted(name):
    is_said = BASE.predict(ROWS["text"]) == name
    found = Workspace().predict(ROWS, BASE, class_name=name)
    assert (found["prediction"] == name).tolist() == is_said.tolist()
    examples = [Example(text) for text in ROWS["text"]]
    refitted = refit(load_classifier(BASE, class_name=name), examples, found["label"])
    own = clone(BASE).fit(ROWS["text"], ROWS["label"] == name).predict_proba(ROWS["text"])
    assert refitted.probabilities(examples) == pytest.approx(own, abs=1e-3)


@pytest.mark.parametrize("inner", [SENTIMENT, FrozenEstimator(SENTIMENT)])
def test_a_refitted_model_learns_again_and_keeps_its_threshold(inner):
    model = FixedThresholdClassifier(inner, threshold=0.9).fit(REVIEWS["text"], REVIEWS["label"])
    half, examples = REVIEWS[::3], [Example(text) for text in REVIEWS["text"]]
    refitted = refit(load_classifier(model), examples[::3], half["label"])
    scores = clone(SENTIMENT).fit(half["text"], half["label"]).predict_proba(REVIEWS["text"])
    assert refitted.classify(examples).chosen.tolist() == (scores[:, 1] >= 0.9).tolist()


@pytest.mark.parametrize(("threshold", "target"), [(0.9, "positive"), (0.1, "negative"), (0.1, "positive")])
def test_search_finds_the_flips_of_a_model_with_a_threshold(threshold, target, tiny_defaults):
    model = FixedThresholdClassifier(FrozenEstimator(SENTIMENT), threshold=threshold)
    model.fit(REVIEWS["text"], REVIEWS["label"])
    rows = np.flatnonzero(model.predict(REVIEWS["text"]) != target)[:4].tolist()
    made = Workspace().generate(REVIEWS, model, rows=rows, target=target, method="search")
    assert model.predict(made["counterfactual"]).tolist() == [target] * 4
    assert made["flipped"].all()


def test_a_text_that_was_handed_off_can_be_flipped_and_read_back(tiny_defaults):
    def unsure(texts):
        return [
            "positive" if p > 0.75 else "negative" if p < 0.25 else None
            for p in SENTIMENT.predict_proba(texts)[:, 1]
        ]

    workspace, rows = Workspace(), pd.concat([pd.DataFrame({"text": ["Zzz."]}), REVIEWS])
    assert unsure(rows["text"][:1]) == [None]
    made = workspace.generate(rows, unsure, rows=[0], target="positive", method="dataset")
    assert unsure(made["counterfactual"]) == ["positive"]
    assert made["flipped"].all() and made["original_label"].isna().all()
    assert workspace.run_record(made.attrs["run"], 0).request.original.label is None
    assert (
        workspace.evaluate(made.attrs["run"], unsure, perplexity=False).set_index("metric")["mean"][
            "flip_rate"
        ]
        == 1
    )


def test_all_targets_of_a_row_that_was_handed_off_are_all_the_labels(tiny_defaults):
    said = abstains(ROWS["text"])
    handed_off, answered = said.index(None), said.index(NAMES[0])
    made = Workspace().generate(ROWS, abstains, rows=[handed_off, answered], target="all", method="dataset")
    targets = made.groupby("row")["target_label"].agg(sorted).to_dict()
    assert targets == {handed_off: NAMES, answered: NAMES[1:]}


def saved(**columns):
    return ROWS.assign(old=BASE.predict(ROWS["text"]), **columns)


def test_saved_predictions_are_a_model_for_their_own_rows():
    rows = pd.concat([saved(), saved().head(1).assign(old=None)], ignore_index=True)
    workspace = Workspace()
    assert workspace.predict(rows, "saved:old")["prediction"].tolist() == [*rows["old"][:-1], None]
    model = workspace.classifier("saved:old", workspace.dataset(rows))
    assert not model.answers_new_texts and not model.gives_probabilities
    with pytest.raises(ModelError, match="none for a new or edited text"):
        model.verify(workspace.example(rows, 0, model.columns).with_field("text", "Another text."))
    with pytest.raises(ModelError, match=r'no column "new".*old'):
        workspace.predict(rows, "saved:new")
    with pytest.raises(ModelError, match="taken for the gold label"):
        workspace.predict(rows, "saved:label")


def test_the_file_that_predict_wrote_is_a_model_with_its_scores(tmp_path):
    joblib.dump(
        FixedThresholdClassifier(SENTIMENT, threshold=0.9).fit(REVIEWS["text"], REVIEWS["label"]),
        tmp_path / "m",
    )
    out = str(tmp_path / "out.csv")
    assert main(["predict", "sample-reviews", "--model", f"sklearn:{tmp_path / 'm'}", "--out", out]) == 0
    written, found = pd.read_csv(out), Workspace().predict(out, "saved:prediction")
    assert found["prediction"].tolist() == written["prediction"].tolist()
    assert found["probability"].tolist() == pytest.approx(written["probability"].tolist())


def test_saved_predictions_take_the_names_and_the_class_that_the_labels_take():
    rows = saved()
    numbered = rows.assign(label=rows["label"].map(NAMES.index), old=rows["old"].map(NAMES.index))
    assert (
        Workspace().predict(numbered, "saved:old", label_names=NAMES)["prediction"].tolist()
        == rows["old"].tolist()
    )
    one = Workspace().predict(rows, "saved:old", class_name=NAMES[2])["prediction"]
    assert (one == NAMES[2]).tolist() == (rows["old"] == NAMES[2]).tolist()


@pytest.mark.parametrize("threshold", [0.5, 0.9])
def test_saved_scores_belong_to_the_column_of_predictions_that_they_explain(threshold):
    scores = SENTIMENT.predict_proba(REVIEWS["text"])
    is_other = np.arange(len(REVIEWS)) % 20 == 0
    rows = REVIEWS.assign(
        other=SENTIMENT.classes_[scores.argmax(1) ^ is_other],
        own=SENTIMENT.classes_[(scores[:, 1] >= threshold).astype(int)],
        probability_negative=scores[:, 0],
        probability_positive=scores[:, 1],
    )
    own, other = (Workspace().predict(rows, f"saved:{column}") for column in ("own", "other"))
    assert own["probability_positive"].tolist() == pytest.approx(scores[:, 1], abs=1e-6)
    assert other["prediction"].tolist() == rows["other"].tolist() and set(other["probability"]) == {1}
