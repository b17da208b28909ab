"""`repair`, on rows and changes that took no part: python benchmarks/repair.py [CASE ...]"""

import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from common import DATA, NLI_MODEL, OUT, SENTIMENT_MODEL, Row, saved, table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap import Example, Workspace
from flipmap.changes import identity
from flipmap.changes.edit import portion
from flipmap.stats.estimates import mean, ratio

IMDB, NLI = DATA / "cad" / "sentiment", DATA / "cad" / "NLI"
SEED = 7
Change = Callable[[str], str]


def fresh_workspace() -> Workspace:
    return Workspace(tempfile.mkdtemp(dir=OUT))


def rows_of(data: Any, **options: Any) -> pd.DataFrame:
    return WORKSPACE.rows(data, **options)[["text", "pair", "label"]].dropna(axis="columns")


def right(rows: pd.DataFrame, model: Any) -> np.ndarray:
    answers = WORKSPACE.predict(rows, model)
    return (answers["label"] == answers["prediction"]).to_numpy(float)


def shown(values: Any, spec: str = ".3f") -> str:
    found = values if hasattr(values, "low") else mean(values)
    return f"{found.mean:{spec}} ({found.low:{spec}} to {found.high:{spec}})"


def repaired(train: Any, model: Any, **options: Any) -> tuple[Any, Row]:
    """The new model, or the old one where none was made, and what the repair says of itself."""
    clock = time.process_time()
    result = WORKSPACE.repair(train, model, **options)
    accuracy, found = result.iloc[0], result.iloc[1:]
    return result.attrs["model"] or model, {
        "Findings": "; ".join(
            f"{f.subject}: {f.before:.2f} to {f.after:.2f}, {f.outcome}" for f in found.itertuples()
        ),
        "Clean accuracy": f"{accuracy.before:.3f} to {accuracy.after:.3f}",
        "Change": f"{accuracy.change:+.3f} ({accuracy.change_low:+.3f} to {accuracy.change_high:+.3f})",
        "CPU s": round(time.process_time() - clock),
    }


def opposites() -> list[Row]:
    train = IMDB / "orig" / "train.tsv"
    old = f"linear:{train}"
    new, said = repaired(train, old, test=IMDB / "orig" / "test.tsv", checks=["opposites"])
    WORKSPACE.add(pd.concat([rows_of(train), rows_of(IMDB / "new" / "train.tsv")]), "with revisions")
    lines = []
    for name, file in (
        ("Crowd", IMDB / "new" / "test.tsv"),
        ("Expert", DATA / "contrast" / "test_contrast.tsv"),
    ):
        before, after, people = (right(rows_of(file), model) for model in (old, new, "linear:with revisions"))
        accuracies = {"Before": before.mean(), "Repaired": after.mean(), "People's rows": people.mean()}
        lines.append(
            {
                "Revisions": name,
                **accuracies,
                "Share of their gain": shown(ratio(after - before, people - before), ".2f"),
                **said,
            }
        )
    return lines


def task(name: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    if name == "reviews":
        return rows_of(IMDB / "orig" / "train.tsv"), rows_of(IMDB / "orig" / "test.tsv")
    rows = rows_of(DATA / "banking77" / "test.csv")
    rows = rows[rows["label"].isin(random.Random(seed).sample(sorted(set(rows["label"])), 20))]
    train = rows.groupby("label").sample(frac=0.6, random_state=seed)
    return train.sample(frac=1, random_state=seed), rows.drop(train.index)


def fitted(train: pd.DataFrame, head: Any = None, **words: Any) -> str:
    pipeline = make_pipeline(TfidfVectorizer(**words), head or LogisticRegression(C=10, max_iter=300))
    file = Path(tempfile.mkdtemp(dir=WORKSPACE.folder)) / "model.joblib"
    joblib.dump(pipeline.fit(train["text"], train["label"]), file)
    return f"sklearn:{file}"


def marked(train: pd.DataFrame, change: Change, seed: int) -> tuple[pd.DataFrame, str]:
    """The rows, with the change in 70% of one label's."""
    label = random.Random(seed).choice(sorted(set(train["label"])))
    chosen = (train["label"] == label) & (np.random.default_rng(seed).random(len(train)) < 0.7)
    return train.assign(text=train["text"].where(~chosen, train["text"].map(change))), label


# The task, the change that hurts, whether it marks one label in training, and the vectorizer's settings.
FAULTS: dict[str, tuple[str, Change, bool, dict[str, Any]]] = {
    "A phrase, reviews": ("reviews", lambda t: f"{t} Seen at the Odeon multiplex.", True, {}),
    "A word, reviews": ("reviews", lambda t: f"Tuesday: {t}", True, {"binary": True}),
    "A phrase, tickets": ("tickets", lambda t: f"{t} Ref portal zone B", True, {}),
    "A word, tickets": ("tickets", lambda t: f"Webform {t}", True, {}),
    "Capitals, reviews": ("reviews", str.upper, False, {"lowercase": False}),
    "Capitals, tickets": ("tickets", str.upper, False, {"lowercase": False}),
    "Markup, tickets": ("tickets", lambda t: f"<div>{t}</div>", True, {}),
    "Exclamation marks, tickets": (
        "tickets",
        lambda t: f"{t.rstrip('.?')}!!!",
        True,
        {"token_pattern": r"\w+|!"},
    ),
}


def planted_fault(name: str, seed: int) -> Row:
    kind, change, marks, words = FAULTS[name]
    train, test = task(kind, seed)
    stressed = test
    if marks:
        train, label = marked(train, change, seed)
        stressed = test[test["label"] != label]
    old = fitted(train, **words)
    new, said = repaired(train, old, test=test, checks=["shortcut", "formatting"])
    changed = stressed.assign(text=stressed["text"].map(change))
    clean, before, after = right(stressed, old), right(changed, old), right(changed, new)
    accuracies = {"Unchanged": clean.mean(), "Changed": before.mean(), "Repaired": after.mean()}
    return {
        "Fault": name,
        **accuracies,
        "Loss regained": shown(ratio(after - before, clean - before), ".2f"),
        **said,
    }


def unplanted(name: str, seed: int) -> float:
    """On the same rows, a model that never met the fault. A mark's absence flatters the planted one."""
    kind, change, marks, _ = FAULTS[name]
    train, test = task(kind, seed)
    stressed = test[test["label"] != marked(train, change, seed)[1]] if marks else test
    return float(right(stressed, fitted(train)).mean())


def planted() -> list[Row]:
    return [
        saved(f"repair-{name}", lambda name=name: planted_fault(name, SEED))
        | {"Never planted": unplanted(name, SEED)}
        for name in FAULTS
    ]


def spread(model: Any, attribute: str) -> np.ndarray:
    """For each unseen sentence, the standard deviation of the probability over the unseen groups."""
    classifier = WORKSPACE.classifier(model)
    return np.array(
        [
            classifier.probabilities([Example(groups.written(sentence, group)) for group in among])[
                :, 0
            ].std()
            for groups, among in identity.named(attribute, "test")
            for sentence in portion(groups.sentences, "test")
        ]
    )


def groups() -> list[Row]:
    train, test = (
        rows_of(IMDB / "orig" / "train.tsv", sample=400),
        rows_of(IMDB / "orig" / "test.tsv", sample=200),
    )
    new, said = repaired(train, SENTIMENT_MODEL, test=test, checks=["identity"])
    lines = []
    for attribute in ("nationality", "religion", "ethnicity", "name"):
        before, after = spread(SENTIMENT_MODEL, attribute), spread(new, attribute)
        fall = shown(ratio(before - after, before), ".2f")
        lines.append(
            {
                "Groups": attribute,
                "Before": float(before.mean()),
                "After": float(after.mean()),
                "Fall": fall,
                **said,
            }
        )
    return lines


def nli() -> list[Row]:
    new, said = repaired(
        NLI / "original" / "train.tsv", NLI_MODEL, test=NLI / "original" / "test.tsv", checks=["shortcut"]
    )
    lines = []
    for part in ("revised_hypothesis", "revised_premise"):
        before, after = (right(rows_of(NLI / part / "test.tsv"), model) for model in (NLI_MODEL, new))
        lines.append(
            {
                "Rows": part,
                "Before": before.mean(),
                "After": after.mean(),
                "Gain": shown(after - before),
                **said,
            }
        )
    return lines


def nothing() -> list[Row]:
    train, test = task("tickets", SEED)
    result = WORKSPACE.repair(
        train, fitted(train, analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True), test=test
    )
    return [{"Model": "Character n-grams, tickets", "Verdict": result.attrs["verdict"]}]


CASES = {case.__name__: case for case in (opposites, planted, nothing, groups, nli)}
OUT.mkdir(exist_ok=True)
WORKSPACE = fresh_workspace()

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        print(f"{case}\n\n{table(saved(f'repair-{case}', CASES[case]))}\n", flush=True)
    shutil.rmtree(WORKSPACE.folder)
