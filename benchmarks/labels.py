"""Finding labels that were changed at random: the `labels` check against cleanlab, on the same rows.

    python benchmarks/labels.py CLEANLAB_PYTHON [train]

CLEANLAB_PYTHON is the interpreter of an environment with cleanlab. The audited model is TF-IDF with logistic
regression, fitted on at most 4,500 training rows. cleanlab's `find_label_issues` gets 5-fold probabilities of
a logistic regression on the same sentence vectors, averaged with that model's. `train` is for tuning: it
audits 60% of the training rows, with a model of the rest. The vectors are kept in the temporary folder.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from audit_models import linear
from common import DATA, saved, table
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from flipmap.data import load
from flipmap.errors import Unavailable
from flipmap.maps.wrong_labels import review_labels
from flipmap.records import Example
from flipmap.training.vectors import encoder_source

FILES = {"CLINC": "clinc/{}.csv", "banking77": "banking77/{}.csv", "IMDb": "cad/sentiment/orig/{}.tsv"}
CACHE = Path(tempfile.gettempdir()) / "flipmap-label-vectors"
MOST_ROWS, CHANGED, SEEDS = 4500, 0.05, (0, 1, 2)
CLEANLAB = """
import sys, numpy
from cleanlab.filter import find_label_issues
numpy.save(sys.argv[1] + ".npy", find_label_issues(**numpy.load(sys.argv[1]), n_jobs=1))
"""


def rows_of(name, split):
    path = DATA / FILES[name].format(split)
    rows = pd.read_csv(path, sep="\t").iloc[:, ::-1] if name == "IMDb" else pd.read_csv(path)
    return rows.set_axis(["text", "label"], axis=1).sample(frac=1, random_state=0, ignore_index=True)[
        :MOST_ROWS
    ]


def vectors_of(name, split):
    path = CACHE / f"{name}-{split}.npy"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        np.save(path, encoder_source().vectors([Example(text) for text in rows_of(name, split)["text"]]))
    return np.load(path)


def no_encoder(rows):
    raise Unavailable("It is left out on purpose.")


def by_flipmap(rows, labels, probabilities, encode):
    review = review_labels(load(rows), labels, probabilities, encode)
    return np.isin(np.arange(len(rows)), review.rows[review.wrong] if review else [])


def by_cleanlab(python, gold, probabilities, vectors):
    folds = cross_val_predict(LogisticRegression(C=10, max_iter=300), vectors, gold, method="predict_proba")
    np.savez(path := CACHE / "question.npz", labels=gold, pred_probs=(folds + probabilities) / 2)
    subprocess.run([python, "-c", CLEANLAB, path], check=True)
    return np.load(f"{path}.npy")


def measure(name, split, python):
    train, rows, vectors = rows_of(name, "train"), rows_of(name, split), vectors_of(name, split)
    if split == "train":
        cut = int(0.6 * len(rows))
        train, rows, vectors = rows[cut:], rows[:cut], vectors[:cut]
    model = linear(train)
    labels, probabilities = np.array(model.labels), model(rows)
    true, lines = np.searchsorted(labels, rows["label"]), []
    for seed, share in [(0, 0), *((seed, CHANGED) for seed in SEEDS)]:
        random = np.random.default_rng(seed)
        changed = random.permutation(len(rows)) < share * len(rows)
        gold = (true + changed * random.integers(1, len(labels), len(rows))) % len(labels)
        asked = rows.assign(label=labels[gold]), model.labels
        lists = {
            "Flipmap": by_flipmap(*asked, probabilities, lambda some: vectors[some.frame.index]),
            "Flipmap, no model": by_flipmap(*asked, None, lambda some: vectors[some.frame.index]),
            "Flipmap, no encoder": by_flipmap(*asked, probabilities, no_encoder),
            "cleanlab": by_cleanlab(python, gold, probabilities, vectors),
        }
        lines += [
            {"by": by, "changed": np.flatnonzero(changed).tolist(), "listed": np.flatnonzero(marks).tolist()}
            for by, marks in lists.items()
        ]
    return lines


def summed(name, lines):
    for by, runs in pd.DataFrame(lines).groupby("by", sort=False):
        clean, *noisy = runs.itertuples()
        hits = sum(len(set(run.listed) & set(run.changed)) for run in noisy)
        listed, changed = sum(len(run.listed) for run in noisy), sum(len(run.changed) for run in noisy)
        yield {
            "Data": name,
            "Found by": by,
            "Listed rows that are changed": f"{hits / max(listed, 1):.1%} of {listed}",
            "Changed rows that are listed": f"{hits / changed:.1%} of {changed}",
            "Listed with nothing changed": len(clean.listed),
        }


if __name__ == "__main__":
    python, split = [*sys.argv[1:], "test"][:2]
    results = {name: saved(f"labels-{name}-{split}", partial(measure, name, split, python)) for name in FILES}
    print(table([line for name, lines in results.items() for line in summed(name, lines)]))
