"""Each way to name a model gives the answers of the library that the model comes from."""

import importlib.util
import shutil
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import tiny_models
import torch
import transformers
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from flipmap import Workspace
from flipmap.cli import main
from flipmap.errors import ModelError
from flipmap.models.abilities import Refittable
from flipmap.models.kinds import prefix_of, reference
from flipmap.models.loading import load_classifier
from flipmap.records import Example
from flipmap.training.fine_tuning import TrainingSettings, fine_tune

REVIEWS = pd.DataFrame(tiny_models.sample_rows("sample-reviews"))[["text", "label"]]
NLI = pd.DataFrame(tiny_models.sample_rows("sample-nli"))
TEXTS = REVIEWS["text"].tolist()[:12]
EXAMPLES = [Example(text) for text in TEXTS]
TAGS = ["rude", "spam", "sad"]


def fitted(last, texts=REVIEWS["text"], labels=REVIEWS["label"]):
    return make_pipeline(TfidfVectorizer(), last).fit(texts, labels)


def own_logits(network, folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        return network.eval()(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits


def test_an_unknown_prefix_is_an_error_but_a_drive_or_a_folder_is_no_prefix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run:3").mkdir()
    assert [prefix_of(name) for name in (r"C:\models\mine", "run:3", "./a:b", "owner/name")] == [""] * 4
    with pytest.raises(ModelError, match=r'"sklern:" is no kind of model.*sklearn:FILE'):
        load_classifier("sklern:router.joblib")
    with pytest.raises(ModelError, match=r"name it sklearn:router\.joblib"):
        load_classifier("router.joblib")


def test_a_saved_estimator_is_loaded_again_by_its_reference_until_the_file_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joblib.dump(estimator := fitted(MultinomialNB()), "router.joblib")
    first = Workspace().classifier("sklearn:router.joblib")
    assert first.probabilities(EXAMPLES) == pytest.approx(estimator.predict_proba(TEXTS), abs=1e-6)
    assert first.ability(Refittable).estimator.classes_.tolist() == list(first.labels)
    name = reference(first)
    monkeypatch.chdir(tmp_path.parent)
    assert Workspace().classifier(name).identity == first.identity
    joblib.dump(fitted(MultinomialNB(alpha=0.99)), tmp_path / "router.joblib")
    assert Workspace().classifier(name).identity != first.identity


@pytest.mark.parametrize("last", [LinearSVC(), SVC(), MultinomialNB()])
def test_an_estimator_predicts_as_it_does_itself_with_or_without_probabilities(last):
    estimator = fitted(last, NLI["premise"][:99] + " " + NLI["hypothesis"][:99], NLI["label"][:99])
    found = Workspace().predict("sample-nli", estimator)["prediction"]
    assert found.tolist() == estimator.predict(NLI["premise"] + " " + NLI["hypothesis"]).tolist()
    assert load_classifier(estimator).from_margins == isinstance(last, LinearSVC | SVC)


def test_an_estimators_own_threshold_decides():
    estimator = fitted(FixedThresholdClassifier(LogisticRegression(), threshold=0.6))
    expected = estimator.predict(REVIEWS["text"])
    assert (expected != estimator.classes_[estimator.predict_proba(REVIEWS["text"]).argmax(1)]).any()
    assert Workspace().predict(REVIEWS, estimator)["prediction"].tolist() == expected.tolist()


def test_an_estimator_that_was_fitted_on_a_table_gets_one():
    words = make_column_transformer((TfidfVectorizer(), "premise"), (TfidfVectorizer(), "hypothesis"))
    estimator = make_pipeline(words, MultinomialNB()).fit(NLI[["premise", "hypothesis"]], NLI["label"])
    assert (
        Workspace().predict("sample-nli", estimator)["prediction"].tolist() == estimator.predict(NLI).tolist()
    )


def test_a_pipeline_and_functions_in_its_shape_give_its_scores(tiny_sentiment):
    pipe = transformers.pipeline("text-classification", tiny_sentiment)
    expected = own_logits(pipe.model, tiny_sentiment).softmax(-1).numpy()
    for model in (pipe, lambda texts: pipe(texts, top_k=None), lambda texts: pipe(texts)):
        classifier = load_classifier(model, data_labels=["negative", "positive"])
        assert classifier.labels == ("negative", "positive")
        assert classifier.probabilities(EXAMPLES) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("names", [["ham", "spam", "eggs"], [0, 1, 2], [-2, 0, 2], [1, 2, 3]])
def test_a_function_may_give_bare_labels(names):
    def label(texts):
        return np.array([names[text.count("!")] for text in texts])

    rows = pd.DataFrame({"text": ["a!!", "b", "c!", "d!!"], "label": [names[i] for i in (2, 0, 1, 0)]})
    found = Workspace().predict(rows, label)
    assert found["prediction"].tolist() == [str(name) for name in label(rows["text"])]
    assert set(found["probability"]) == {1}
    assert not Workspace().classifier(label, Workspace().dataset(rows)).gives_probabilities


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda: [float("nan"), 0.5], r"answered \[nan, 0.5\]"),
        (lambda: [0.2, 0.3, 0.5], r"answered \[0.2, 0.3, 0.5\]"),
        (lambda: "sure", "answered .sure."),
        (lambda: 1 / 0, "raised ZeroDivisionError"),
        (sys.exit, "raised SystemExit"),
    ],
)
def test_the_row_on_which_a_function_fails_is_named(answer, message):
    rows = pd.DataFrame({"text": ["odd one" if n == 17 else f"text {n}" for n in range(30)]})
    with pytest.raises(ModelError, match=f"Row 17: .*{message}.*'odd one'"):
        Workspace().predict(rows, lambda texts: [answer() if "odd" in t else [0.4, 0.6] for t in texts])


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    settings = {"problem_type": "multi_label_classification", "initializer_range": 0.3}
    return tiny_models.make(tmp_path_factory.mktemp("tagger"), labels=TAGS, **settings)


def test_one_class_of_a_multi_label_model_is_its_sigmoid_and_survives_in_its_name(tagger):
    network = transformers.AutoModelForSequenceClassification.from_pretrained(tagger)
    expected, rows = own_logits(network, tagger).sigmoid().numpy(), pd.DataFrame({"text": TEXTS})
    for output, tag in enumerate(TAGS[:2]):
        found = Workspace().predict(rows, tagger, class_name=tag)
        assert found[f"probability_{tag}"].tolist() == pytest.approx(expected[:, output], abs=1e-4)
    renamed = Workspace().classifier(tagger, labels=["x", "y", "z"], class_name="z")
    again = load_classifier(reference(renamed))
    assert (again.labels, again.identity, again.has_gradients) == (("not z", "z"), renamed.identity, True)
    assert again.probabilities(EXAMPLES)[:, 1] == pytest.approx(expected[:, 2], abs=1e-4)
    with pytest.raises(ModelError, match="--class: rude, spam, sad"):
        Workspace().predict(rows, tagger)
    with pytest.raises(ModelError, match='no class "kind"'):
        Workspace().predict(rows, tagger, class_name="kind")


@pytest.mark.slow
def test_rays_workers_answer_for_the_same_class(tagger):
    ray, rows = pytest.importorskip("ray"), pd.DataFrame({"text": TEXTS})
    for model in (tagger, lambda texts: [{"rude": len(t) / 999, "spam": 0.9} for t in texts]):
        spread = Workspace(ray="local", workers=1).predict(rows, model, class_name="rude")
        pd.testing.assert_frame_equal(spread, Workspace().predict(rows, model, class_name="rude", fresh=True))
    ray.shutdown()


def test_one_class_is_mapped_and_fine_tuned_as_a_binary_model(tagger):
    rows = REVIEWS.head(40).assign(label=lambda frame: (frame["label"] == "negative").astype(int))
    workspace = Workspace()
    for full in (False, True):
        made = workspace.map(rows, tagger, class_name="sad", epochs=2, full=full)
        assert load_classifier(workspace.last_checkpoint(made.attrs["map"])).labels == ("not sad", "sad")


@pytest.mark.parametrize("wrapper", [OneVsRestClassifier, MultiOutputClassifier])
def test_one_class_of_a_multi_label_estimator(wrapper):
    tags = np.array([[word in text for word in ("the", "was", "not")] for text in REVIEWS["text"]], int)
    model = Workspace().classifier(
        fitted(wrapper(LogisticRegression()), labels=tags), labels=TAGS, class_name="spam"
    )
    expected = expit(fitted(LogisticRegression(), labels=tags[:, 1]).decision_function(TEXTS))
    found = Workspace().predict(pd.DataFrame({"text": TEXTS}), model)["probability_spam"]
    assert found.tolist() == pytest.approx(expected, abs=1e-5)


def test_one_class_of_a_model_with_one_label_a_text_stands_against_the_rest(tiny_nli):
    whole, one = load_classifier(tiny_nli), load_classifier(tiny_nli, class_name="neutral")
    neutral = whole.probabilities(EXAMPLES)[:, 2]
    assert one.probabilities(EXAMPLES) == pytest.approx(np.stack([1 - neutral, neutral], 1), abs=1e-6)
    assert one.identity != whole.identity and one.verify(Example("so " * 200)).truncated


@pytest.fixture(scope="module")
def adapter(tmp_path_factory):
    """Three labels on a base that has no head, and the probabilities that peft gives."""
    peft, folder = pytest.importorskip("peft"), tmp_path_factory.mktemp("lora")
    base = tiny_models.make(folder / "base", head=None, initializer_range=0.3)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(base, num_labels=3)
    settings = peft.LoraConfig(task_type="SEQ_CLS", r=2, target_modules=["query"], init_lora_weights=False)
    tuned = peft.get_peft_model(network, settings)
    tuned.save_pretrained(folder / "adapter")
    return folder, own_logits(tuned, base).softmax(-1).numpy()


def test_an_adapter_counts_alone_and_beside_the_weights_of_its_base(adapter, tmp_path, monkeypatch):
    folder, expected = adapter
    for part in ("base", "adapter"):
        shutil.copytree(folder / part, tmp_path / "both", dirs_exist_ok=True)
    with monkeypatch.context() as patched:
        patched.setattr(importlib.util, "find_spec", lambda name: None)
        with pytest.raises(ModelError, match="pip install peft"):
            load_classifier(tmp_path / "both")
    for name in (folder / "adapter", tmp_path / "both"):
        assert load_classifier(name).probabilities(EXAMPLES) == pytest.approx(expected, abs=1e-4)
        assert load_classifier(name).has_gradients
    unmoved = TrainingSettings(epochs=1, learning_rate=0)
    saved = fine_tune(
        str(folder / "adapter"), EXAMPLES, ["a"] * 12, ["a", "b", "c"], tmp_path / "tuned", unmoved
    )
    assert load_classifier(saved).probabilities(EXAMPLES) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("numbered", [True, False])
def test_a_setfit_model_needs_its_prefix_and_keeps_the_order_of_its_labels(tiny_encoder, tmp_path, numbered):
    setfit, names = pytest.importorskip("setfit"), ["positive", "negative"]
    model = setfit.SetFitModel.from_pretrained(tiny_encoder, labels=names)
    gold = REVIEWS["label"].map(names.index) if numbered else REVIEWS["label"]
    model.model_head.fit(model.encode(REVIEWS["text"].tolist()), gold)
    model.model_body.save(str(tmp_path / "few"), create_model_card=False)
    joblib.dump(model.model_head, tmp_path / "few" / "model_head.pkl")
    (tmp_path / "few" / "config_setfit.json").write_text('{"labels": ["positive", "negative"]}')
    with pytest.raises(ModelError, match="setfit:"):
        load_classifier(tmp_path / "few")
    for named in (f"setfit:{tmp_path / 'few'}", model):
        found = Workspace().predict(REVIEWS.head(12), named)
        assert found["prediction"].tolist() == (
            list(model.predict(TEXTS) if numbered else model.model_head.predict(model.encode(TEXTS)))
        )
        assert found["probability"].tolist() == pytest.approx(model.predict_proba(TEXTS).max(1)[0], abs=1e-4)
        assert load_classifier(named).can(Refittable)


def test_predict_prints_the_scores_that_scikit_learn_gives(tmp_path, capsys):
    joblib.dump(
        estimator := fitted(MultinomialNB(), REVIEWS["text"][:30], REVIEWS["label"][:30]), tmp_path / "m"
    )
    assert main(["predict", "sample-reviews", "--model", f"sklearn:{tmp_path / 'm'}"]) == 0
    gold, said = REVIEWS["label"], estimator.predict(REVIEWS["text"])
    printed = capsys.readouterr().out
    assert (
        f"Accuracy {accuracy_score(gold, said):.1%} and macro F1 {f1_score(gold, said, average='macro'):.1%}"
        in printed
    )
    (label, prediction), count = next(
        iter(pd.DataFrame({"a": gold, "b": said})[gold != said].value_counts().items())
    )
    assert printed.split("Most confused:")[1].splitlines()[2].split()[:3] == [label, prediction, str(count)]
