"""The remedies on the kinds of model that users bring, the choice between them, and what is saved."""

import json
import random
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from flipmap import Cancelled, Example, Policy, Workspace
from flipmap.audit import running
from flipmap.cli import main
from flipmap.errors import UsageError
from flipmap.models.few_shot import SetFitClassifier
from flipmap.repair import selection
from flipmap.training.retraining import Base

STEMS = {"billing": "invoic", "delivery": "shipp", "account": "passw"}
WITHOUT_FLIPMAP = """
import json, socket, sys
sys.modules["flipmap"] = socket.socket.connect = None
import joblib
cases = joblib.load("cases.joblib")
print(json.dumps({file: joblib.load(file).predict(given).tolist() for file, given in cases.items()}))
"""


@pytest.fixture(autouse=True)
def few_checks(tmp_path, monkeypatch):
    """The checks that edit take most of a repair's time, and have tests of their own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        running, "CHECKS", {name: running.CHECKS[name] for name in ("confusion", "groups", "opposites")}
    )


def tickets(name, seed, count, labels=tuple(STEMS)):
    """Each word that tells the label is a stem with a random ending, so whole words teach little."""
    rng = random.Random(seed)
    gold = [labels[n % len(labels)] for n in range(count)]
    texts = [f"about my {STEMS[label]}{''.join(rng.choices('aeilnrst', k=4))} today" for label in gold]
    rows = pd.DataFrame({"text": texts, "label": gold, "channel": rng.choices(["web", "mail"], k=count)})
    rows.to_csv(name, index=False)
    return rows


def words(head=None):
    return make_pipeline(TfidfVectorizer(), LogisticRegression() if head is None else head)


def saved(model, given, labels):
    joblib.dump(model.fit(given, labels), "old.joblib")
    return "sklearn:old.joblib"


def elsewhere(cases):
    """What the saved models answer in a process with no Flipmap, no network and no models on disk."""
    joblib.dump(cases, "cases.joblib")
    env = {"HF_HOME": "empty", "HF_HUB_OFFLINE": "1", "HOME": "empty", "OMP_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", WITHOUT_FLIPMAP], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def table_model():
    columns = make_column_transformer((TfidfVectorizer(), "text"), (OneHotEncoder(), ["channel"]))
    return make_pipeline(columns, LogisticRegression())


MODELS = {
    "union": make_pipeline(make_union(TfidfVectorizer(), CountVectorizer()), LogisticRegression()),
    "search": GridSearchCV(words(), {"logisticregression__C": [1, 3]}, cv=2),
    "calibrated": CalibratedClassifierCV(words(LinearSVC()), cv=2),
    "threshold": FixedThresholdClassifier(words(), threshold=0.45),
    "bayes": make_pipeline(CountVectorizer(), MultinomialNB()),
    "margins": words(LinearSVC()),
    "numbers": words(),
    "table": table_model(),
}


def test_ngrams_and_vectors_mend_every_kind_of_pipeline_and_load_without_flipmap(tiny_defaults):
    labels = ("billing", "delivery")
    train, test = tickets("train.csv", 0, 120, labels), tickets("test.csv", 1, 100, labels)
    workspace, cases, gold = Workspace(), {}, {}
    for name, model in MODELS.items():
        given = (lambda rows: rows[["channel", "text"]]) if name == "table" else (lambda rows: rows["text"])
        coded = (
            (lambda rows: (rows["label"] == "delivery").astype(int))
            if name == "numbers"
            else (lambda r: r["label"])
        )
        joblib.dump(model.fit(given(train), coded(train)), f"{name}.joblib")
        options = {"label_names": labels} if name == "numbers" else {}
        made = workspace.repair(
            "train.csv",
            f"sklearn:{name}.joblib",
            test="test.csv",
            remedies=["ngrams", "vectors"],
            save=name,
            **options,
        )
        table = pd.read_csv(f"{name}/remedies.csv").set_index("remedy")
        assert {"none", "ngrams", "vectors"} <= set(table.index), name
        assert table["metric"]["none"] < 0.7 and table.index[table["chosen"]].tolist() == ["ngrams"], name
        assert (
            workspace.predict("test.csv", made.attrs["model"], **options)["prediction"].tolist()
            == test["label"].tolist()
        )
        cases[f"{name}/model.joblib"], gold[f"{name}/model.joblib"] = given(test), coded(test).tolist()
    assert elsewhere(cases) == gold
    assert list(table) == ["metric", "low", "high", "findings_left", "megabytes", "ms_per_text", "chosen"]
    needs = Path("bayes/requirements.txt").read_text()
    assert "scikit-learn==" in needs and "flipmap" not in needs and "torch" not in needs


def test_the_built_in_linear_model_is_saved_without_flipmap_for_texts_and_for_pairs():
    train, test = tickets("train.csv", 0, 120), tickets("test.csv", 1, 90)
    for name, rows in (("pairs", train), ("pairs-test", test)):
        rows.assign(pair=rows["text"], text="please help").to_csv(f"{name}.csv", index=False)
    for data, proof in (("train.csv", "test.csv"), ("pairs.csv", "pairs-test.csv")):
        flags = ["--model", f"linear:{data}", "--test", proof, "--remedies", "ngrams", "--save", data[:-4]]
        assert main(["repair", data, *flags]) == 0
    pairs = [("please help", text) for text in test["text"]]
    answers = elsewhere({"train/model.joblib": test["text"], "pairs/model.joblib": pairs})
    assert list(answers.values()) == [test["label"].tolist()] * 2


@pytest.mark.slow
def test_vectors_know_new_words_and_the_saved_model_holds_its_encoder():
    things = {
        "animal": "dog cat horse cow sheep goat lion tiger wolf bear rabbit deer zebra monkey otter camel",
        "fruit": "apple pear plum peach mango cherry lemon grape melon banana papaya apricot fig lime kiwi",
    }
    rows = pd.DataFrame(
        {"text": frame.format(thing), "label": label, "is_new": number > 11}
        for label, listed in things.items()
        for number, thing in enumerate(listed.split())
        for frame in ("I saw a {}", "a small {}", "the {} is here", "what about that {}")[
            : 4 if number > 11 else 2
        ]
    )
    train, test = rows[~rows["is_new"]][["text", "label"]], rows[rows["is_new"]][["text", "label"]]
    model = saved(make_pipeline(CountVectorizer(), MultinomialNB()), train["text"], train["label"])
    Workspace().repair(train, model, test=test, remedies=["vectors"], choose="vectors", save="new")
    assert elsewhere({"new/model.joblib": test["text"]}) == {"new/model.joblib": test["label"].tolist()}
    assert "sentence-transformers==" in Path("new/requirements.txt").read_text()
    again = Workspace().repair(
        train,
        "sklearn:new/model.joblib",
        test=test,
        remedies="vectors,weights",
        choose="weights",
        save="again",
    )
    assert joblib.load("again/model.joblib").score(test["text"], test["label"]) == 1
    assert (
        "Left out: vectors. The model has them already."
        in Workspace().evaluation(again.attrs["evaluation"]).attrs["notes"]
    )


def posts(name, seed, count, labels=("hate", "ok")):
    """One in eight is of the first label. Its words are only likelier there, so it scores low."""
    rng = random.Random(seed)
    gold = [labels[0] if n % 8 == 0 else rng.choice(labels[1:]) for n in range(count)]
    texts = [
        " ".join(
            [f"post{seed}x{n}", label[0] * 3 * (label == "spam")]
            + [
                f"{'grr' if rng.random() < (0.45 if label == labels[0] else 0.1) else 'meh'}"
                + str(rng.randrange(40))
                for _ in range(8)
            ]
        )
        for n, label in enumerate(gold)
    ]
    rows = pd.DataFrame({"text": texts, "label": gold})
    rows.to_csv(name, index=False)
    return rows


def hate_f1(rows, answers):
    return f1_score(rows["label"] == "hate", np.asarray(answers) == "hate")


@pytest.mark.parametrize(
    ("head", "labels"),
    [
        (LogisticRegression(), ("hate", "ok")),
        (LinearSVC(C=0.02), ("hate", "ok")),
        (LogisticRegression(C=0.3), ("hate", "ok", "spam")),
        (MultinomialNB(), ("hate", "ok", "spam")),
    ],
)
def test_a_new_cut_off_is_built_into_the_saved_model(head, labels):
    train, test = posts("train.csv", 0, 1200, labels), posts("test.csv", 1, 800, labels)
    model = saved(words(head), train["text"], train["label"])
    Workspace().repair(train, model, test=test, remedies=["threshold"], metric="f1:hate", save="new")
    old, new = (joblib.load(file) for file in ("old.joblib", "new/model.joblib"))
    assert hate_f1(test, new.predict(test["text"])) > max(
        0.45, hate_f1(test, old.predict(test["text"])) + 0.1
    )
    assert list(new.classes_) == list(old.classes_) and not Path("new/policy.toml").exists()


def test_the_users_own_threshold_stays_right_for_the_saved_model(capsys):
    train, test = posts("train.csv", 0, 1200), posts("test.csv", 1, 800)
    model, policy = (
        saved(words(), train["text"], train["label"]),
        ["--metric", "f1:hate", "--threshold", "hate=0.45"],
    )
    assert (
        main(
            [
                "repair",
                "train.csv",
                "--model",
                model,
                "--test",
                "test.csv",
                "--remedies",
                "threshold",
                "--save",
                "new",
                *policy,
            ]
        )
        == 0
    )
    old, new = (
        joblib.load(f).predict_proba(test["text"])[:, 0] >= 0.45 for f in ("old.joblib", "new/model.joblib")
    )
    assert f1_score(test["label"] == "hate", new) > f1_score(test["label"] == "hate", old) + 0.1
    gate = ["--model", "sklearn:new/model.joblib", "--baseline", model, "--fail-on", "regression"]
    assert main(["audit", "test.csv", *gate, *policy]) == 0


def test_a_function_is_kept_and_gets_a_threshold_to_use():
    learnt, train, test = posts("other.csv", 2, 1200), posts("train.csv", 0, 1200), posts("test.csv", 1, 800)
    own = words().fit(learnt["text"], learnt["label"])
    made = Workspace().repair(train, own.predict_proba, test=test, metric="f1:hate", save="new")
    least = Policy.read("new/policy.toml").threshold["hate"]
    assert f"Keep your model, and use it with --threshold hate={least}" in made.attrs["verdict"]
    answers = np.where(own.predict_proba(test["text"])[:, 0] >= least, "hate", "ok")
    assert hate_f1(test, answers) > hate_f1(test, own.predict(test["text"])) + 0.1
    assert made.attrs["model"] is None and not Path("new/model.joblib").exists()


def test_class_weights_raise_a_rare_class_and_are_judged_by_the_users_metric():
    train, test = posts("train.csv", 0, 1200), posts("test.csv", 1, 800)
    model = saved(words(), train["text"], train["label"])
    Workspace().repair(train, model, test=test, remedies=["weights"], metric="recall:hate", save="new")
    assert joblib.load("new/model.joblib")[-1].class_weight == "balanced"
    made = Workspace().repair(train, model, test=test, remedies=["weights"], metric="precision:hate")
    assert made.attrs["verdict"].startswith("Keep your model") and made.attrs["model"] is None


def test_a_model_that_hands_off_fewer_rows_at_the_same_accuracy_is_a_gain():
    def mails(seed):
        rng, gold = random.Random(seed), ["ham", "spam"] * 200
        texts = [f"{label}{rng.randrange(20)} ref{seed}x{n} " for n, label in enumerate(gold)]
        return pd.DataFrame({"text": [text * 2 for text in texts], "label": gold})

    train, test = mails(0), mails(1)
    model = saved(words(), train["text"], train["label"])
    Workspace().repair(train, model, test=test, remedies=["weights"], min_confidence=0.78, save="new")
    old, new = (joblib.load(file) for file in ("old.joblib", "new/model.joblib"))
    assert (old.predict_proba(test["text"]).max(axis=1) >= 0.78).mean() < 0.95
    assert (new.predict_proba(test["text"]).max(axis=1) >= 0.78).all()
    assert new.score(test["text"], test["label"]) == 1


def test_rows_with_wrong_labels_are_left_out():
    def mails(seed, count):
        rng = random.Random(seed)
        gold = ["ham", "spam"] * (count // 2)
        texts = [
            f"{' '.join(f'{label}{rng.randrange(25)}' for _ in range(4))} ref{seed}x{n}"
            for n, label in enumerate(gold)
        ]
        return pd.DataFrame({"text": texts, "label": gold})

    train, test = mails(0, 600), mails(1, 400)
    wrong = train.sample(60, random_state=0).index
    train.loc[wrong, "label"] = train["label"][wrong].map({"ham": "spam", "spam": "ham"})
    model = saved(words(RandomForestClassifier(3, random_state=0)), train["text"], train["label"])
    Workspace().repair(train, model, test=test, remedies=["labels"], save="new")
    kept = pd.read_json("new/train.jsonl", lines=True)["source_row"]
    left_out = set(train.index) - set(kept)
    assert left_out <= set(wrong) and len(left_out) >= 40


@pytest.mark.parametrize("seed", range(3))
def test_luck_among_many_remedies_is_no_gain(seed):
    train, test = (tickets(name, seed + n, 200) for n, name in enumerate(["train.csv", "test.csv"], 10))
    train, test = (rows.assign(label=random.Random(seed).choices("ab", k=200)) for rows in (train, test))
    model = saved(words(), train["text"], train["label"])
    made = Workspace().repair(train, model, test=test, remedies="ngrams,weights,threshold", save="new")
    assert made.attrs["verdict"].startswith("Keep your model") and not Path("new/model.joblib").exists()
    assert pd.read_csv("new/remedies.csv").query("chosen")["remedy"].tolist() == ["none"]


def test_a_stopped_repair_trains_no_finished_trial_again_and_any_row_can_be_chosen(monkeypatch):
    train, test = tickets("train.csv", 0, 120), tickets("test.csv", 1, 90)
    workspace, model = Workspace(), saved(words(), train["text"], train["label"])
    asked, stages, trained_in, own = (
        {"test": test, "remedies": ["ngrams", "weights"]},
        [""],
        set(),
        Base.train,
    )

    def stop(stage, done, total):
        if stage.startswith("Trying weights"):
            raise Cancelled

    def watched(base, rows, progress, changes=()):
        progress("Training", 0, 0)
        trained_in.add(stages[-1])
        return own(base, rows, progress, changes)

    with pytest.raises(Cancelled):
        workspace.repair(train, model, progress=stop, **asked)
    monkeypatch.setattr(Base, "train", watched)
    made = workspace.repair(train, model, progress=lambda stage, *_: stages.append(stage), **asked)
    assert "Trying weights, 2 of 2" in trained_in and "Trying ngrams, 1 of 2" not in trained_in
    assert "made with ngrams." in made.attrs["verdict"]
    assert "made with weights" in workspace.repair(train, model, choose="weights", **asked).attrs["verdict"]
    with pytest.raises(UsageError, match="Choose one of: ngrams, weights"):
        workspace.repair(train, model, choose="rows", **asked)


def test_a_remedy_that_does_not_apply_says_why(capsys):
    train = tickets("train.csv", 0, 120)
    model = saved(
        make_pipeline(TfidfVectorizer(analyzer="char"), LogisticRegression()), train["text"], train["label"]
    )
    flags = ["repair", "train.csv", "--model", model, "--save", "new", "--remedies"]
    assert main([*flags, "ngrams,threshold"]) == 0
    said = capsys.readouterr()
    assert "Left out: ngrams. The model has them already." in said.err and "--metric f1:LABEL" in said.err
    assert main([*flags, "magic"]) == 2 and 'no remedy "magic"' in capsys.readouterr().err


def test_a_second_file_of_new_rows_is_learnt_even_where_no_remedy_helps():
    def named(name, numbers):
        texts = [f"about item{number % 80} on day {number}" for number in numbers]
        pd.DataFrame({"text": texts, "label": ["ab"[n % 2] for n in numbers]}).to_csv(name, index=False)
        return pd.read_csv(name)

    train, test = (
        named("train.csv", [n for n in range(400) if n % 80 < 40]),
        named("test.csv", range(800, 960)),
    )
    named("new.csv", [n for n in range(400) if n % 80 >= 40])
    flags = ["--model", saved(words(), train["text"], train["label"]), "--test", "test.csv", "--save", "new"]
    assert main(["repair", "train.csv", "new.csv", *flags, "--remedies", "labels"]) == 0
    old, new = (joblib.load(f).score(test["text"], test["label"]) for f in ("old.joblib", "new/model.joblib"))
    assert old < 0.8 and new == 1


def test_a_binary_model_that_is_read_as_one_class_against_the_rest_is_trained():
    train, test = (
        posts("train.csv", 0, 1200, ("hate", "ok", "spam")),
        posts("test.csv", 1, 800, ("hate", "ok", "spam")),
    )
    model = saved(words(), train["text"], (train["label"] == "hate").astype(int))
    flags = ["--class", "hate", "--metric", "f1:hate", "--remedies", "threshold", "--save", "new"]
    assert main(["repair", "train.csv", "--model", model, "--test", "test.csv", *flags]) == 0
    old, new = (joblib.load(file).predict(test["text"]) for file in ("old.joblib", "new/model.joblib"))
    assert f1_score(test["label"] == "hate", new) > f1_score(test["label"] == "hate", old) + 0.05


def test_a_transformer_tries_weights_and_a_threshold_and_says_why_not_features(tiny_sentiment):
    workspace = Workspace()
    rows = workspace.rows("sample-reviews")[["text", "label"]]
    rows = rows[(rows["label"] == "positive") | (rows.index % 3 == 0)]
    made = workspace.repair(
        rows, tiny_sentiment, remedies=["ngrams", "weights", "threshold"], metric="f1:negative"
    )
    table = workspace.evaluation(made.attrs["evaluation"], "remedies")
    assert {"none", "weights", "threshold"} <= set(table["remedy"]) and table["megabytes"].gt(0).all()
    assert "Left out: ngrams. It needs a scikit-learn model." in table.attrs["notes"]


def test_the_head_of_a_setfit_model_is_refitted_on_vectors_that_are_made_once(tiny_encoder, monkeypatch):
    setfit, train, encoded = pytest.importorskip("setfit"), posts("train.csv", 0, 160), []
    model = setfit.SetFitModel.from_pretrained(tiny_encoder)
    model.model_head.fit(model.encode(train["text"].tolist()), train["label"])
    model.save_pretrained("few")
    own = SetFitClassifier.features
    monkeypatch.setattr(
        SetFitClassifier, "features", lambda self, texts: encoded.extend(texts) or own(self, texts)
    )
    asked = {"remedies": "weights,threshold", "choose": "threshold", "metric": "f1:hate"}
    made = Workspace().repair(train, "setfit:few", test=posts("test.csv", 1, 80), save="new", **asked)
    assert (
        "made with threshold" in made.attrs["verdict"] and "weights" in Path("new/remedies.csv").read_text()
    )
    # The user's own model is asked up to three times, and some twenty refits share one pass.
    assert max(map(encoded.count, map(Example, train["text"]))) <= 4


def test_the_policy_that_is_kept_with_the_test_rows_leads_the_repair():
    train, workspace = posts("train.csv", 0, 400), Workspace()
    posts("test.csv", 1, 200)
    workspace.set_policy("test.csv", Policy(metric="f1:hate"))
    asked = {"model": saved(words(), train["text"], train["label"]), "test": "test.csv", "remedies": "labels"}
    assert workspace.repair("train.csv", **asked).attrs["metric"] == "f1:hate"
    assert workspace.repair("train.csv", metric="accuracy", **asked).attrs["metric"] == "accuracy"


def test_a_fit_that_would_take_too_much_memory_is_left_out_with_a_note(monkeypatch):
    rows = tickets("train.csv", 0, 150)
    monkeypatch.setattr(selection, "_MOST_BYTES", 100_000)
    ws, model = Workspace(), saved(words(), rows["text"], rows["label"])
    key = ws.repair("train.csv", model, remedies=["ngrams", "weights"]).attrs["evaluation"]
    assert ws.evaluation(key, "remedies")["remedy"].tolist() == ["none", "weights"]
    assert "A fit of ngrams on 120 rows could take over 4 GB." in ws.evaluation(key).attrs["notes"]
