"""Are the first findings those that a model's owner would act on, and do they hold on fresh rows?

    python benchmarks/findings.py [bias] [first]

`bias` places the false alarms on rows that mention a group among a moderation model's findings. `first`
audits two halves of a test set, and marks each of the first half's first five findings that the second has.
"""

import sys
import tempfile

import numpy as np
import pandas as pd
from audit_models import reviews
from common import DATA, saved
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from sklearn.pipeline import make_pipeline

from flipmap import Workspace


def read(name):
    return [pd.read_csv(DATA / name / f"{part}.csv")[["text", "label"]] for part in ("train", "test")]


def fitted(rows):
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10, max_iter=200))
    return model.fit(rows["text"], rows["label"])


def moderation(seed):
    """Hate against the rest. The threshold has the best F1 on a fifth of the training rows."""
    train, test = (d.assign(label=np.where(d["label"] == "hate", "hate", "ok")) for d in read("davidson"))
    tuning = train.sample(frac=0.2, random_state=seed)
    model = fitted(train.drop(tuning.index))
    scores = model.predict_proba(tuning["text"])[:, 0]
    precision, recall, cuts = precision_recall_curve(tuning["label"] == "hate", scores)
    best = cuts[np.argmax((precision * recall / (precision + recall + 1e-9))[:-1])]
    return test, model, {"metric": "f1:hate", "threshold": {"hate": round(float(best), 3)}, "seed": seed}


def audited(rows, model, policy):
    with tempfile.TemporaryDirectory() as folder:
        workspace, rows = Workspace(folder), rows.reset_index(drop=True)
        workspace.audit(rows, model, **policy)
        return [
            {
                "check": f.check,
                "severity": f.severity,
                "title": f.title,
                "ids": [m.id for m in f.members or [f]],
            }
            for f in workspace.find_audit(rows, model).findings
        ]


def bias():
    for seed in range(4):
        found = saved(f"findings-bias-{seed}", lambda seed=seed: audited(*moderation(seed)))
        places = ((n, f["title"]) for n, f in enumerate(found, 1) if "that mention" in f["title"])
        print(f"Seed {seed}:", *next(places, ["not found"]), flush=True)


def plain(train, test):
    return test, fitted(train), {}


def first():
    tasks = {
        "clinc": lambda: plain(*read("clinc")),
        "davidson": lambda: moderation(4),
        "imdb": lambda: plain(*reviews(0)),
    }

    def halves(task):
        rows, model, policy = task()
        half = rows.sample(frac=0.5, random_state=0)
        return [audited(part, model, policy) for part in (half, rows.drop(half.index))]

    for name, task in tasks.items():
        found, fresh = saved(f"findings-first-{name}", lambda task=task: halves(task))
        again = {each for finding in fresh for each in finding["ids"]}
        for f in found[:5]:
            held = "again" if again.intersection(f["ids"]) else "once"
            print(name, held, f["severity"], f["check"], f["title"], sep=" | ", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("bias", "first"):
        {"bias": bias, "first": first}[part]()
