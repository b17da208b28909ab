"""`repair`, scored on test rows that it never saw: python benchmarks/repair.py [CASE ...]

Each repair holds its own proof out of the training rows. Results are saved as they come, so it resumes.
"""

import random
import re
import resource
import sqlite3
import sys
import time
from collections.abc import Sequence
from functools import partial
from typing import Any
from unittest import mock

import joblib
import numpy as np
import pandas as pd
from common import DATA, OUT, SENTIMENT_MODEL, Row, saved, table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from flipmap import Example, Workspace
from flipmap.audit.checks.identity import Identity
from flipmap.changes import identity
from flipmap.changes.edit import portion
from flipmap.language import ENGLISH
from flipmap.models.encoder import Encoder
from flipmap.repair import service
from flipmap.repair.problem import cutoff_of, training_of
from flipmap.training.rows import rows_in

OUT.mkdir(exist_ok=True)
WORKSPACE = Workspace(OUT / "repair-workspace")
IMDB = DATA / "cad" / "sentiment"
FILES = {name: DATA / name / "{}.csv" for name in ("clinc", "davidson", "banking77")}
FILES["imdb"] = IMDB / "orig" / "{}.tsv"
HEADS = {"logistic": LogisticRegression(max_iter=1000), "svm": LinearSVC(random_state=0)}
AUDITED_ROWS, AUDIT_BUDGET = 1000, 3000


def keep_vectors_on_disk() -> None:
    """Many repairs edit the same texts. Only the first repair of a dataset pays for encoding them."""
    store, own = sqlite3.connect(OUT / "repair-vectors.sqlite", isolation_level="DEFERRED"), Encoder.embed
    store.execute("create table if not exists vectors (text primary key, vector)")

    def find(text: str) -> Any:
        return store.execute("select vector from vectors where text = ?", [text]).fetchone()

    def embed(encoder: Encoder, examples: Sequence[Example], *_: Any) -> np.ndarray:
        new = sorted({example.joined for example in examples if not find(example.joined)}, key=len)
        for first in range(0, len(new), 256):
            texts = new[first : first + 256]
            with store:
                made = map(np.ndarray.tobytes, own(encoder, list(map(Example, texts))))
                store.executemany(
                    "insert or ignore into vectors values (?, ?)", zip(texts, made, strict=True)
                )
        return np.array([np.frombuffer(find(example.joined)[0], np.float32) for example in examples])

    Encoder.embed = embed


def rows_of(name: str, part: str, **options: Any) -> pd.DataFrame:
    rows = WORKSPACE.rows(str(FILES[name]).format(part), **options)[["text", "label"]]
    if name == "davidson":
        rows["label"] = rows["label"].where(rows["label"] == "hate", "other")
    return rows.reset_index(drop=True)


def users_model(name: str, head: str, train: pd.DataFrame, key: str) -> tuple[Any, str, dict[str, str]]:
    """The model, its name and its metric. For hate, its threshold is tuned by five-fold cross-validation."""
    file, texts = OUT / f"repair-{key}.joblib", train["text"].tolist()
    if not file.exists():
        model = make_pipeline(TfidfVectorizer(), HEADS[head])
        if name == "davidson":
            scoring = {"scoring": make_scorer(f1_score, pos_label="hate"), "random_state": 0}
            least = TunedThresholdClassifierCV(model, **scoring).fit(texts, train["label"]).best_threshold_
            model = FixedThresholdClassifier(model, threshold=float(least), pos_label="hate")
        joblib.dump(model.fit(texts, train["label"]), file)
    return joblib.load(file), f"sklearn:{file}", {"metric": "f1:hate"} if name == "davidson" else {}


def repaired(train: pd.DataFrame, model: str, **options: Any) -> tuple[Any, float]:
    """The repair's own record, and its CPU seconds."""
    results, own, clock = [], service.carry_out, time.process_time()
    with mock.patch.object(service, "carry_out", lambda *given: results.append(own(*given)) or results[0]):
        WORKSPACE.repair(train, model, **options)
    return results[0], time.process_time() - clock


def answers(classifier: Any, test: pd.DataFrame) -> np.ndarray:
    return np.array(classifier.classify(list(map(Example, test["text"]))).names(classifier.labels))


def score(gold: Any, said: Any) -> float:
    return float(
        f1_score(gold, said, pos_label="hate") if "hate" in set(gold) else accuracy_score(gold, said)
    )


def gain(gold: pd.Series, old: np.ndarray, new: np.ndarray) -> str:
    """In points, with the 95% interval of a paired bootstrap."""
    gold, draws = gold.to_numpy(str), np.random.default_rng(0).integers(len(gold), size=(1000, len(gold)))

    def drawn(said: np.ndarray) -> np.ndarray:
        if "hate" not in gold:
            return (said == gold)[draws].mean(1)
        is_hate, is_said = (gold == "hate")[draws], (said == "hate")[draws]
        return 2 * (is_hate & is_said).sum(1) / (is_hate.sum(1) + is_said.sum(1))

    low, high = np.quantile(drawn(new) - drawn(old), [0.025, 0.975]) * 100
    return f"{(score(gold, new) - score(gold, old)) * 100:+.1f} ({low:+.1f} to {high:+.1f})"


def alone(result: Any, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, np.ndarray]:
    """The test answers of each single remedy, fitted on all training rows."""
    problem, found = result.problem, {}
    rows = rows_in(WORKSPACE.dataset(train).frame)
    for trial in result.trials[1:]:
        recipe, cutoff = training_of(trial.recipe), cutoff_of(trial.recipe)
        if len(recipe) < 2:
            trained = problem.trained(recipe, problem.rows_for(recipe, rows))
            trained = problem.base.around(cutoff.build_in(trained.content)) if cutoff else trained
            found[trial.remedy] = answers(trained.classifier, test)
    return found


def findings(classifier: Any, train: pd.DataFrame, test: pd.DataFrame, options: dict[str, str]) -> list[str]:
    """The high and medium ones of the model, and not those of the data."""
    found = WORKSPACE.audit(
        test, classifier, train=train, sample=AUDITED_ROWS, budget=AUDIT_BUDGET, **options
    )
    return found.query("severity != 'low' and check not in ('labels', 'duplicates')")["check"].tolist()


def one_repair(name: str, head: str) -> Row:
    train, test = rows_of(name, "train"), rows_of(name, "test")
    model, spec, options = users_model(name, head, train, f"{name}-{head}")
    result, seconds = repaired(train, spec, **options)
    old, gold = model.predict(test["text"].tolist()), test["label"]
    new = answers(result.trained.classifier, test) if result.trained else old
    singles = alone(result, train, test)
    best = max(singles, key=lambda remedy: score(gold, singles[remedy]))
    before = findings(spec, train, test, options)
    line = {
        "Data": name,
        "Model": head,
        "Chosen": result.winner.remedy if result.trained else "Keep your model",
        "Before": f"{score(gold, old):.3f}",
        "After": f"{score(gold, new):.3f}",
        "Gain": gain(gold, old, new),
        "Best single": f"{best} {score(gold, singles[best]):.3f}",
        "Against it": gain(gold, singles[best], new),
        "Findings before": before,
        "Findings after": findings(result.trained.classifier, train, test, options)
        if result.trained
        else before,
        "CPU s": round(seconds),
        "False alarms": "",
    }
    if name == "davidson":
        groups = set().union(*identity.mention_words(ENGLISH).values())
        among = ~test["text"].str.lower().str.findall(r"\w+").map(groups.isdisjoint) & (gold != "hate")
        counts = [int((said[among] == "hate").sum()) for said in (old, new)]
        line["False alarms"] = f"{counts[0]} to {counts[1]} of {among.sum()}"
    print(result.verdict, result.remedies().round(3), *result.problem.notes, line, sep="\n", flush=True)
    return line


def remedies() -> list[Row]:
    return [saved(f"repair-{n}-logistic", partial(one_repair, n, "logistic")) for n in FILES]


def svm() -> list[Row]:
    return [saved(f"repair-{n}-svm", partial(one_repair, n, "svm")) for n in FILES]


def small_repair(seed: int) -> Row:
    """On 500 training rows, where luck has most room. Intents are cut down to 15."""
    name, head = list(FILES)[seed % 4], list(HEADS)[seed // 4 % 2]
    train, test = rows_of(name, "train"), rows_of(name, "test")
    labels = sorted(set(train["label"]))
    labels = random.Random(seed).sample(labels, min(15, len(labels)))
    train, test = (rows[rows["label"].isin(labels)] for rows in (train, test))
    train = train.sample(min(len(train), 1500 if name == "davidson" else 500), random_state=seed)
    model, spec, options = users_model(name, head, train, f"small-{seed}")
    result, _ = repaired(train, spec, remedies=["ngrams", "weights", "labels", "threshold"], **options)
    old = model.predict(test["text"].tolist())
    new = answers(result.trained.classifier, test) if result.trained else old
    chosen = result.winner.remedy if result.trained else "Keep your model"
    return {"Data": name, "Model": head, "Chosen": chosen, "Gain": gain(test["label"], old, new)}


def small() -> list[Row]:
    return [saved(f"repair-small-{seed}", lambda seed=seed: small_repair(seed)) for seed in range(22)]


def opposites_draw(seed: int) -> Row:
    """Trained on 1,500 of all the original reviews, and scored on the others and on people's revisions."""
    every = pd.concat([rows_of("imdb", part) for part in ("train", "test")], ignore_index=True)
    train = every.sample(1500, random_state=seed)
    WORKSPACE.add(train, f"reviews {seed}")
    test, spec = every.drop(train.index), f"linear:reviews {seed}"
    revised = pd.concat(
        [WORKSPACE.rows(IMDB / "combined" / "paired" / f"{p}_paired.tsv") for p in ("train", "test")]
    )
    revised = revised[revised["batch_id"].isin(revised[revised["text"].isin(test["text"])]["batch_id"])]
    revised = revised[~revised["text"].isin(every["text"])]
    result, seconds = repaired(train, spec, checks=["opposites"])
    old = WORKSPACE.classifier(spec)
    new = result.trained.classifier if result.trained else old
    gains = {
        title: gain(rows["label"], answers(old, rows), answers(new, rows))
        for title, rows in (("Original reviews", test), ("Revisions", revised))
    }
    added = sum(bool(row.finding) for row in result.rows)
    return {
        "Draw": seed,
        "Saved": bool(result.trained),
        "Rows added": added,
        **gains,
        "CPU s": round(seconds),
    }


def opposites() -> list[Row]:
    return [saved(f"repair-opposites-{seed}", lambda seed=seed: opposites_draw(seed)) for seed in range(4)]


def failed_share(classifier: Any, attribute: str) -> float:
    """Unseen sentences, with unseen groups in each other's place. They fail as the check's tests do."""
    failed = []
    for groups, among in identity.named(attribute, "test"):
        for sentence in portion(groups.sentences, "test"):
            named = list(dict.fromkeys([*among[:8], *groups.peers_of(among[0], "test")[:7]]))
            scores = classifier.probabilities([Example(groups.written(sentence, each)) for each in named])[
                :, 0
            ]
            first, second = (scores[side] for side in np.triu_indices(len(named), 1))
            failed.append(np.mean(((first > 0.5) != (second > 0.5)) & (abs(first - second) >= 0.1)))
    return float(np.mean(failed))


def sentiment() -> list[Row]:
    def measure() -> list[Row]:
        train, test = rows_of("imdb", "train", sample=400), rows_of("imdb", "test", sample=200)
        result, _ = repaired(train, SENTIMENT_MODEL, test=test, checks=[Identity.name])
        print(result.verdict, result.table().round(3), *result.problem.notes, sep="\n", flush=True)
        models = WORKSPACE.classifier(SENTIMENT_MODEL), result.new.classifier
        accuracy = result.proof.lines[0]
        lines = [
            {
                "Measure": name,
                **{
                    at: f"{failed_share(m, name):.1%}"
                    for at, m in zip(("Before", "After"), models, strict=True)
                },
            }
            for name in identity.attributes()
        ]
        return [
            *lines,
            {"Measure": "accuracy", "Before": f"{accuracy.before:.1%}", "After": f"{accuracy.after:.1%}"},
        ]

    return saved("repair-sentiment", measure)


def large() -> list[Row]:
    """Peak memory on 100,000 rows: run it alone. Each is a numbered training tweet, with its vector.

    `vectors` is the largest fit that is allowed at that size.
    """

    def measure() -> Row:
        train = rows_of("davidson", "train").sample(100_000, replace=True, random_state=0, ignore_index=True)
        train["text"] += " " + train.index.astype(str)
        stored = Encoder.embed
        Encoder.embed = lambda encoder, examples, *_: stored(
            encoder, [Example(re.sub(r" \d+$", "", example.joined)) for example in examples]
        )
        _, spec, options = users_model("davidson", "logistic", train, "large")
        result, seconds = repaired(train, spec, choose="vectors", **options)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        return {"Verdict": result.verdict, "CPU s": round(seconds), "Peak GB": peak}

    return [saved("repair-large", measure)]


CASES = {case.__name__: case for case in (remedies, svm, small, opposites, sentiment, large)}

if __name__ == "__main__":
    keep_vectors_on_disk()
    for case in sys.argv[1:] or CASES:
        print(f"{case}\n\n{table(CASES[case]())}\n", flush=True)
