"""How often the gate gives each verdict: python benchmarks/gate.py [simulated] [real] [seeds] [planted]

`simulated` and `real` compare two models on their rows alone, many times over. `seeds` and `planted` run
whole audits with every check.
"""

import functools
import random
import shutil
import sys
from collections import Counter

import numpy as np
import pandas as pd
from common import DATA, Row, saved, table
from repair import SEED, WORKSPACE, marked, task
from repair import fitted as saved_model
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import accuracy_score, f1_score
from sklearn.pipeline import make_pipeline

from flipmap import AuditInput, Classifier, Dataset
from flipmap.audit.comparison import compare
from flipmap.catalog.policy import TOLERANCE
from flipmap.records import Predictions

SIZES, CLASSES = (30, 100, 300, 1000, 3000), (2, 10, 150)
POPULATION, TRIALS = 200_000, 40


class Recorded:
    """A model whose answers are given."""

    identity = "recorded"

    def __init__(self, classes):
        self.labels = tuple(f"class {n}" for n in range(classes))


def verdict(gold, old, new, classes):
    """The gate's exit code for these answers, on texts that all differ."""
    model = Classifier(Recorded(classes), "recorded")
    frame = pd.DataFrame(
        {"text": map(str, range(len(gold))), "pair": None, "label": np.array(model.labels)[gold]}
    )
    rows = Dataset("rows", "", frame, model.labels, False)
    sides = (Predictions(np.eye(classes, dtype=np.float32)[answers], answers) for answers in (old, new))
    return compare(
        [], *(AuditInput(rows, model, answers, None, None, None, None) for answers in sides)
    ).gate.exit_code


def fall(gold, old, new):
    """The larger of the falls in accuracy and in macro F1."""
    metrics = accuracy_score, functools.partial(f1_score, average="macro")
    return max(metric(gold, old) - metric(gold, new) for metric in metrics)


def just_worse(gold, old, worse):
    """Answers that are those of `worse` on just enough rows for a true fall by the tolerance."""
    low, high, order = 0, len(gold), np.random.default_rng(0).permutation(len(gold))
    while high - low > len(gold) // 2000:
        middle = (low + high) // 2
        is_enough = fall(gold, old, np.where(order < middle, worse, old)) >= TOLERANCE
        low, high = (low, middle) if is_enough else (middle, high)
    new = np.where(order < high, worse, old)
    assert fall(gold, old, new) >= TOLERANCE
    return new


@functools.cache
def simulated_models(classes):
    """Class sizes fall with the root of their rank. Models are 85% right, and seeds differ on 6% of rows."""
    rng, weights = np.random.default_rng(classes), np.arange(1, classes + 1) ** -0.5
    gold, hardness = rng.choice(classes, POPULATION, p=weights / weights.sum()), rng.normal(size=POPULATION)
    mistake = (gold + rng.integers(1, classes, POPULATION)) % classes

    def model(skill):
        return np.where(hardness + 0.25 * rng.normal(size=POPULATION) > skill, mistake, gold)

    seeds = [model(1.07) for _ in range(6)]
    return gold, seeds, just_worse(gold, seeds[0], model(0.6))


def fitted(train, seed=0):
    head = SGDClassifier("log_loss", class_weight="balanced", random_state=seed)
    pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True), head)
    return pipeline.fit(train["text"], train["label"])


def rows_of(name, split):
    rows = pd.read_csv(DATA / name / f"{split}.csv")
    return (
        rows.iloc[:, :2].set_axis(["text", "label"], axis=1).sample(frac=1, random_state=0, ignore_index=True)
    )


@functools.cache
def real_models(classes):
    """Davidson's hate against the rest, banking77's intents in ten groups, or CLINC's 150 intents."""
    name = {2: "davidson", 10: "banking77", 150: "clinc"}[classes]
    train, test = rows_of(name, "train"), rows_of(name, "test")
    names = sorted(set(train["label"]))
    codes = {label: int(label == "hate") if classes == 2 else at % classes for at, label in enumerate(names)}
    train, gold = train.assign(label=train["label"].map(codes)), test["label"].map(codes).to_numpy()
    seeds = [fitted(train, seed).predict(test["text"]) for seed in range(10)]
    return gold, seeds, just_worse(gold, seeds[0], fitted(train[: len(train) // 30]).predict(test["text"]))


def exit_codes(models, classes, size):
    """For each case, how many draws of rows gave each exit code."""
    (gold, seeds, worse), counts = models(classes), Counter()
    for trial in range(TRIALS):
        rng = np.random.default_rng([classes, size, trial])
        rows = rng.choice(len(gold), size, replace=False)
        one, other = (seeds[n][rows] for n in rng.choice(len(seeds), 2, replace=False))
        counts[f"fall {verdict(gold[rows], seeds[0][rows], worse[rows], classes)}"] += 1
        counts[f"seeds {verdict(gold[rows], one, other, classes)}"] += 1
        if len(common := np.flatnonzero(np.bincount(gold[rows]) >= 3)):
            lost = rng.choice(common)
            without = np.where(other == lost, (lost + 1) % classes, other)
            counts[f"lost {verdict(gold[rows], one, without, classes)}"] += 1
    return counts


def rates(models):
    lines = []
    for classes in CLASSES:
        for size in SIZES:
            name = f"gate-{models.__name__}-{classes}-{size}"
            counts = Counter(saved(name, functools.partial(exit_codes, models, classes, size)))
            line = {"Classes": classes, "Rows": size}
            for title, case, code in (
                ("A fall passes", "fall", 0),
                ("A lost class passes", "lost", 0),
                ("Seeds fail", "seeds", 1),
                ("Seeds pass", "seeds", 0),
            ):
                line[title] = f"{counts[f'{case} {code}']} of {sum(counts[f'{case} {n}'] for n in (0, 1, 3))}"
            lines.append(line)
    return lines


def gated(new, old, test):
    gate = WORKSPACE.audit(test, new, baseline=old).attrs["gate"]
    return {"Exit": gate.exit_code, "Why": gate.reasons[0]}


def reseeded(number: int) -> Row:
    train, test = task("tickets" if number % 4 else "reviews", SEED + number)
    old, new = (saved_model(train, SGDClassifier("log_loss", random_state=2 * number + n)) for n in (0, 1))
    return gated(new, old, test)


def regressed(name: str, seed: int) -> Row:
    kind, _, fault = name.partition(": ")
    train, test = task(kind, seed)
    old, words, labels = saved_model(train), {}, random.Random(seed).sample(sorted(set(train["label"])), 2)
    match fault:
        case "a label loses most of its rows":
            train = train.drop(train[train["label"] == labels[0]].sample(frac=0.85, random_state=seed).index)
        case "two labels are swapped":
            train = train.replace({"label": dict(zip(labels, labels[::-1], strict=True))})
        case "a tenth of the rows":
            train = train.groupby("label").sample(frac=0.1, random_state=seed)
        case "case is kept":
            words = {"lowercase": False}
        case "a signature marks a label":
            train = marked(train, lambda t: f"{t} Sent from my phone", seed)[0]
        case "a nationality marks a label":
            train = marked(train, lambda t: f"{t} I am Nigerian.", seed)[0]
    return gated(saved_model(train, **words), old, test)


REGRESSIONS = [
    *(
        f"{kind}: {fault}"
        for kind in ("tickets", "reviews")
        for fault in (
            "a label loses most of its rows",
            "a tenth of the rows",
            "case is kept",
            "a signature marks a label",
        )
    ),
    "tickets: two labels are swapped",
    "tickets: a nationality marks a label",
]


def seeds():
    return [{"Pair": n} | saved(f"gate-seeds-{n}", functools.partial(reseeded, n)) for n in range(20)]


def planted():
    return [
        {"New model": name} | saved(f"gate-{name}", functools.partial(regressed, name, SEED))
        for name in REGRESSIONS
    ]


if __name__ == "__main__":
    parts = {
        "simulated": lambda: rates(simulated_models),
        "real": lambda: rates(real_models),
        "seeds": seeds,
        "planted": planted,
    }
    for part in sys.argv[1:] or parts:
        print(f"{part}\n\n{table(parts[part]())}\n", flush=True)
    shutil.rmtree(WORKSPACE.folder)
