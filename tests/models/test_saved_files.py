"""Models as teams save them. The right answers are those of the objects that were saved."""

import pickle
import subprocess
import sys

import cloudpickle
import joblib
import pytest
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder

from flipmap import Workspace
from flipmap.errors import ModelError

DATA = "sample-reviews"
NOTEBOOK = """
import joblib, pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
{steps}
rows = pd.read_csv("rows.csv")
model = make_pipeline(TfidfVectorizer(tokenizer=halves, token_pattern=None), LogisticRegression())
joblib.dump(model.fit(rows.text[:99], rows.label[:99]), "model.joblib")
print(*model.predict(rows.text))
"""
STEPS = "def halves(text):\n    return [word[: len(word) // 2 + 1] for word in text.lower().split()]\n"


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return Workspace()


@pytest.fixture
def rows(workspace):
    return workspace.rows(DATA)


@pytest.fixture
def pipeline(rows):
    steps = TfidfVectorizer(), TruncatedSVD(20, random_state=0), LogisticRegression(C=10)
    return make_pipeline(*steps).fit(rows["text"][:99], rows["label"][:99])


def answers(workspace, model, **options):
    return workspace.predict(DATA, model, **options)["prediction"].tolist()


def mlflow_folder(folder, file, code="null"):
    folder.mkdir()
    (folder / "MLmodel").write_text(f"flavors:\n  sklearn:\n    code: {code}\n    pickled_model: {file}\n")
    return folder / file


@pytest.mark.parametrize(
    "bundle",
    [
        lambda v, s, c: (v, s, c),
        lambda v, s, c: [c, v, s],
        lambda v, s, c: {"model": c, "svd": s, "tfidf": v, "accuracy": 0.9, "about": {"trained": "in May"}},
        lambda v, s, c: {"features": make_pipeline(v, s), "classifier": c},
        lambda v, s, c: {"pipeline": make_pipeline(v, s, c), "vectorizer": v},
    ],
)
def test_one_file_may_hold_the_parts(workspace, rows, pipeline, bundle):
    joblib.dump(bundle(*pipeline), "bundle.pkl")
    assert answers(workspace, "sklearn:bundle.pkl") == list(pipeline.predict(rows["text"]))


def test_parts_in_several_files_are_found_again_from_elsewhere_and_each_counts(
    workspace, rows, pipeline, tmp_path, monkeypatch
):
    (folder := tmp_path / "a,b").mkdir()
    monkeypatch.chdir(folder)
    joblib.dump(pipeline[:2], "features.pkl")
    joblib.dump(pipeline[2], "classifier.pkl")
    model = "sklearn:classifier.pkl,features.pkl"
    assert answers(workspace, model) == list(pipeline.predict(rows["text"]))
    job = workspace.start(
        "generate", "Flips", data=DATA, model=workspace.classifier(model), method="dataset", limit=4
    )
    assert workspace.wait(job).status == "finished"
    monkeypatch.chdir(tmp_path)
    assert workspace.runs()["stale"].tolist() == [None]
    assert answers(workspace, workspace.run("run-1").model) == list(pipeline.predict(rows["text"]))
    pipeline[1].components_ *= -1
    joblib.dump(pipeline[:2], folder / "features.pkl")
    assert "features.pkl has changed" in workspace.runs()["stale"][0]
    assert answers(workspace, workspace.run("run-1").model) == list(pipeline.predict(rows["text"]))


def test_a_label_encoder_names_the_answers(workspace, rows):
    topics = ["zoo" if "the" in text else "art" if "a" in text.split() else "money" for text in rows["text"]]
    rows.assign(label=topics).to_csv("topics.csv", index=False)
    encoder = LabelEncoder().fit([*topics, "bank"])
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(
        rows["text"], encoder.transform(topics)
    )
    joblib.dump({"encoder": encoder, "vectorizer": model[0], "model": model[1]}, "bundle.pkl")
    expected = list(encoder.inverse_transform(model.predict(rows["text"])))
    assert workspace.predict("topics.csv", "sklearn:bundle.pkl")["prediction"].tolist() == expected
    zoo = workspace.predict("topics.csv", "sklearn:bundle.pkl", class_name="zoo")["prediction"] == "zoo"
    assert zoo.tolist() == [label == "zoo" for label in expected]


def test_a_threshold_beside_the_model_is_followed_or_refused(workspace, rows, pipeline):
    joblib.dump({"model": pipeline, "best_threshold": 0.7}, "bundle.pkl")
    expected = ["positive" if p >= 0.7 else "negative" for p in pipeline.predict_proba(rows["text"])[:, 1]]
    assert answers(workspace, "sklearn:bundle.pkl") == expected != list(pipeline.predict(rows["text"]))
    joblib.dump({"model": pipeline, "thresholds": {"negative": 0.7}}, "bundle.pkl")
    with pytest.raises(ModelError, match='"thresholds"'):
        answers(workspace, "sklearn:bundle.pkl")


@pytest.mark.parametrize(
    "content, message",
    [
        (lambda v, s, c: c, "vectorizer is missing.*sklearn:VECTORIZER,part.pkl"),
        (lambda v, s, c: {"svd": s, "model": c}, "vectorizer is missing"),
        (lambda v, s, c: v, "TfidfVectorizer.*not a classifier"),
        (lambda v, s, c: {"tfidf": v, "old": c, "new": c}, "several classifiers.*old.*new"),
    ],
)
def test_what_is_missing_or_doubled_is_named(workspace, pipeline, content, message):
    joblib.dump(content(*pipeline), "part.pkl")
    with pytest.raises(ModelError, match=message):
        answers(workspace, "sklearn:part.pkl")


def test_an_mlflow_folder_holds_a_pickle_or_a_skops_file(workspace, rows, pipeline, tmp_path):
    mlflow_folder(tmp_path / "pickled", "model.pkl").write_bytes(pickle.dumps(pipeline))
    assert answers(workspace, "sklearn:pickled") == list(pipeline.predict(rows["text"]))
    with pytest.raises(ModelError, match="name it sklearn:pickled"):
        answers(workspace, "pickled")
    (tmp_path / "pickled" / "MLmodel").write_text("flavors:\n  python_function: {}\n")
    with pytest.raises(ModelError, match="python:module:function"):
        answers(workspace, "sklearn:pickled")
    pytest.importorskip("skops.io").dump(pipeline, mlflow_folder(tmp_path / "safe", "model.skops"))
    assert answers(workspace, "sklearn:safe") == list(pipeline.predict(rows["text"]))


def run_notebook(rows, steps):
    rows.to_csv("rows.csv")
    code = NOTEBOOK.format(steps=steps)
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()


def test_code_that_was_logged_with_an_mlflow_model_is_found(workspace, rows, tmp_path):
    (tmp_path / "logged_steps.py").write_text(STEPS)
    expected = run_notebook(rows, "from logged_steps import halves")
    (tmp_path / "model.joblib").rename(mlflow_folder(tmp_path / "logged", "model.pkl", code="code"))
    (tmp_path / "logged" / "code").mkdir()
    (tmp_path / "logged_steps.py").rename(tmp_path / "logged" / "code" / "logged_steps.py")
    assert answers(workspace, "sklearn:logged") == expected


def test_the_advice_for_a_notebooks_function_works_when_it_is_followed(workspace, rows, tmp_path):
    expected, main = run_notebook(rows, STEPS), sys.modules["__main__"]
    with pytest.raises(ModelError, match="Copy the definition of halves") as refusal:
        answers(workspace, "sklearn:model.joblib")
    (tmp_path / "model_steps.py").write_text(STEPS)
    assert answers(workspace, str(refusal.value).split()[-1]) == expected
    assert sys.modules["__main__"] is main


def test_two_models_each_get_their_own_file_of_steps(workspace, rows, tmp_path, monkeypatch):
    expected = {}
    for folder, steps in (("old", STEPS), ("new", "def halves(text):\n    return list(text)\n")):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        (tmp_path / folder / "steps.py").write_text(steps)
        expected[f"sklearn:{folder}/model.joblib,{folder}/steps.py"] = run_notebook(rows, steps)
    monkeypatch.chdir(tmp_path)
    assert {model: answers(workspace, model) for model in expected} == expected


@pytest.mark.parametrize("kind", ["lambda", "notebook", "encoder"])
def test_a_model_from_such_files_is_trained_again_and_saved(workspace, rows, pipeline, kind, tmp_path):
    model, train = "sklearn:model.joblib", rows[:200]
    if kind == "notebook":
        run_notebook(rows, STEPS)
        (tmp_path / "retrained_steps.py").write_text(STEPS)
        model += ",retrained_steps.py"
    elif kind == "lambda":
        pipeline.set_params(tfidfvectorizer__preprocessor=lambda text: text.lower())
        (tmp_path / "model.joblib").write_bytes(cloudpickle.dumps(pipeline))
    else:
        encoder = LabelEncoder().fit(train["label"])
        joblib.dump(
            (*pipeline.fit(train["text"], encoder.transform(train["label"])), encoder), "model.joblib"
        )
    arms = workspace.augment(train, model, add={"more": rows[200:250]}, tests={"rest": rows[250:]}, seeds=1)
    saved = workspace.predict(rows[250:], arms["model"].iloc[-1])
    assert (saved["prediction"] == saved["label"]).mean() == pytest.approx(arms["accuracy"].iloc[-1])


def categorizer(rows, factory, labels):
    spacy = pytest.importorskip("spacy")
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("xx")
    bag = {"@architectures": "spacy.TextCatBOW.v3", "ngram_size": 1, "no_output_layer": False, "length": 1024}
    nlp.add_pipe(factory, config={"model": bag | {"exclusive_classes": factory == "textcat"}})
    examples = [
        spacy.training.Example.from_dict(nlp.make_doc(text), {"cats": {c: float(c == gold) for c in labels}})
        for text, gold in zip(rows["text"][:99], rows["label"][:99], strict=True)
    ]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(5):
        nlp.update(examples, sgd=optimizer)
    nlp.to_disk("nlp")
    return nlp


def test_a_spacy_categorizer_gives_its_own_answers_as_a_folder_and_as_an_object(workspace, rows):
    nlp = categorizer(rows, "textcat", ["positive", "negative"])
    expected = [max(cats := nlp(text).cats, key=cats.get) for text in rows["text"]]
    assert answers(workspace, "spacy:nlp") == answers(workspace, nlp) == expected
    assert sum(workspace.predict_one("", "spacy:nlp").probabilities) == pytest.approx(1)
    with pytest.raises(ModelError, match="name it spacy:nlp"):
        answers(workspace, "nlp")


@pytest.mark.parametrize("labels", [["positive", "negative"], ["positive"]])
def test_a_multi_label_categorizer_needs_a_class_and_gives_its_own_score(workspace, rows, labels):
    nlp = categorizer(rows, "textcat_multilabel", labels)
    with pytest.raises(ModelError, match="multi-label"):
        answers(workspace, "spacy:nlp")
    found = workspace.predict(DATA, "spacy:nlp", class_name="positive")["probability_positive"]
    assert found.tolist() == pytest.approx([nlp(text).cats["positive"] for text in rows["text"]], abs=1e-5)


def test_a_spacy_pipeline_without_a_categorizer_is_refused(workspace):
    pytest.importorskip("spacy").blank("xx").to_disk("nlp")
    with pytest.raises(ModelError, match="no text categorizer"):
        answers(workspace, "spacy:nlp")
