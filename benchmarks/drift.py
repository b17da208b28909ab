"""New rows: planted topics, steady logs, the time of a change, picked rows and a log of a million rows.

    python benchmarks/drift.py topics steady times picks scale [--tune] [--evidently PYTHON]

`--tune` draws the logs from half of the training rows, and leaves the test rows unread. `--evidently` names a
Python that has Evidently, which is then run on the same rows. Each result is saved, so a stopped run goes on.
"""

import argparse
import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from common import DATA, OUT, mean, saved, table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.checks.drift.check import Drift
from flipmap.audit.picking import picks
from flipmap.data import Dataset, load
from flipmap.models.classifier import Classifier
from flipmap.models.encoder import load_encoder

DATASETS = ("clinc", "banking77", "davidson")
LOG_ROWS, PLANTED_ROWS = 2000, 100
PLANTINGS, STEADY_LOGS, PICK_SEEDS = 10, 20, 5
FIRST_ROWS, MILLION = 800, 1_000_000
START, LENGTH = 1_704_067_200, 30 * 86_400
EVIDENTLY = """
import json, sys, pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.metrics import ValueDrift
for line in sys.stdin:
    train, log = (
        Dataset.from_pandas(pd.DataFrame({"text": texts}), DataDefinition(text_columns=["text"]))
        for texts in json.loads(line)
    )
    result = Report([ValueDrift(column="text")], include_tests=True).run(log, train).dict()
    print(json.dumps(result["tests"][0]["status"] == "FAIL"), flush=True)
"""


@functools.cache
def rows_of(name, split):
    """`text, label, vector`. Each file is encoded once."""
    dataset, path = load(DATA / name / f"{split}.csv"), OUT / f"{name}-{split}.npy"
    if not path.exists():
        OUT.mkdir(exist_ok=True)
        np.save(path, load_encoder().embed(dataset.examples()))
    return dataset.frame[["text", "label"]].assign(vector=list(np.load(path)))


@functools.cache
def parts(name):
    """The training rows, and the rows that logs are drawn from."""
    train = rows_of(name, "train")
    if not ARGS.tune:
        return train, rows_of(name, "test")
    train = train.sample(frac=1, random_state=0)
    return train[: len(train) // 2], train[len(train) // 2 :]


def fitted(rows):
    model = make_pipeline(
        TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=20, tol=1e-3, max_iter=500)
    )
    return model.fit(rows["text"], rows["label"])


@functools.cache
def usual_model(name):
    return fitted(parts(name)[0])


class Pipeline:
    identity = "pipeline"

    def __init__(self, pipeline):
        self.pipeline, self.labels = pipeline, tuple(pipeline.classes_)

    def probabilities(self, examples):
        return self.pipeline.predict_proba([example.text for example in examples]).astype(np.float32)


def as_dataset(rows):
    frame = rows.reset_index(drop=True).assign(pair=None, votes=None).rename_axis("row")
    return Dataset("rows", "rows", frame, (), is_pair=False)


def audit_of(log, model, train=None, times=None):
    """The log without its labels. Its vectors come with it."""
    dataset, classifier = as_dataset(log.assign(label=None)), Classifier(Pipeline(model), "pipeline")
    return AuditInput(
        dataset=dataset,
        classifier=classifier,
        predictions=classifier.classify(dataset.examples()),
        predict=classifier.classify,
        embed=None,
        encode=lambda rows: np.stack(rows.frame["vector"].tolist()),
        train=None if train is None else as_dataset(train),
        times=None if times is None else pd.Series(times),
    )


def planting(name, seed):
    """Training rows and a log whose last rows are of an intent that the training rows lack.

    Tweets have no intents, so they get one of banking77's. An intent with too few texts has some twice.
    """
    train, test = parts(name)
    source = pd.concat(parts("banking77" if name == "davidson" else name))
    intent = np.random.default_rng(0).permutation(sorted(set(source["label"])))[seed + 10 * ARGS.tune]
    own = source[source["label"] == intent].sample(frac=1, random_state=seed)
    known = test[test["label"] != intent].sample(LOG_ROWS - PLANTED_ROWS, random_state=seed)
    log = pd.concat([known, own.iloc[np.arange(PLANTED_ROWS) % len(own)]])
    return train[train["label"] != intent], log, intent


def names_it(finding):
    """Whether it is a topic that is mostly planted rows, and holds most of them."""
    planted = sum(row >= LOG_ROWS - PLANTED_ROWS for row in finding.rows)
    return finding.subject.startswith("new topic") and 2 * planted > max(PLANTED_ROWS, len(finding.rows))


@functools.cache
def peer():
    command = [ARGS.evidently, "-W", "ignore", "-c", EVIDENTLY]
    settings = os.environ | {"DO_NOT_TRACK": "1"}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=settings)


def evidently(key, train, log):
    """Whether its default test of a text column reports drift."""

    def measure():
        print(json.dumps([train["text"].tolist(), log["text"].tolist()]), file=peer().stdin, flush=True)
        return json.loads(peer().stdout.readline())

    return kept(f"evidently-{key}", measure) if ARGS.evidently else float("nan")


def kept(key, measure):
    return measure() if ARGS.tune else saved(f"drift-{key}", measure)


def topics(name):
    def measure(train, log, intent):
        found = list(Drift().run(audit_of(log, usual_model(name), train)))
        own = next(filter(names_it, found), None)
        return {"intent": intent, "subject": own and own.subject, "share": own and own.rate}

    results, alarms = [], []
    for seed in range(PLANTINGS):
        train, log, intent = planting(name, seed)
        results.append(kept(f"topic-{name}-{seed}", functools.partial(measure, train, log, intent)))
        alarms.append(evidently(f"topic-{name}-{seed}", train, log))
    shares = [result["share"] for result in results if result["subject"]]
    return {
        "Plantings": PLANTINGS,
        "Named": len(shares),
        "Reported share": f"{min(shares):.1%} to {max(shares):.1%}",
        "Evidently's alarms": sum(alarms),
    }


def steady(name):
    """Random test rows at random times, with `--train` and `--time`."""

    def measure(train, log, seed):
        times = START + LENGTH * np.random.default_rng(seed).random(LOG_ROWS)
        found = Drift().run(audit_of(log, usual_model(name), train, times))
        return [finding.severity for finding in found]

    results, alarms = [], []
    for seed in range(STEADY_LOGS):
        train, test = parts(name)
        log = test.sample(LOG_ROWS, random_state=seed)
        results.append(kept(f"steady-{name}-{seed}", functools.partial(measure, train, log, seed)))
        alarms.append(evidently(f"steady-{name}-{seed}", train, log))
    return {
        "Logs": STEADY_LOGS,
        "With a high finding": sum("high" in found for found in results),
        "With any": sum(map(bool, results)),
        "Evidently's alarms": sum(alarms),
    }


def times(name):
    """With `--time` alone. The planted rows begin at a random time between 20% and 80% of the log."""

    def measure(seed):
        random = np.random.default_rng(seed)
        when, change = random.random(LOG_ROWS), random.uniform(0.2, 0.8)
        when[-PLANTED_ROWS:] = random.uniform(change, 1, PLANTED_ROWS)
        found = Drift().run(audit_of(planting(name, seed)[1], usual_model(name), times=START + LENGTH * when))
        own = next(filter(names_it, found), None)
        since = own and pd.Timestamp(own.title.split(" since ")[1].split(",")[0]).timestamp()
        return own and abs((since - START) / LENGTH - change)

    errors = [kept(f"time-{name}-{seed}", functools.partial(measure, seed)) for seed in range(PLANTINGS)]
    dated = [error for error in errors if error is not None]
    return {
        "Plantings": PLANTINGS,
        "Named": len(dated),
        "Dated within 5%": sum(error <= 0.05 for error in dated),
        "Median error": f"{np.median(dated):.1%}",
    }


def picked(name):
    """A model of 800 training rows, retrained with rows of the others. Their labels come from the file."""

    def measure(seed):
        train, test = parts(name)
        train = train.sample(frac=1, random_state=seed)
        first, log = train[:FIRST_ROWS], train[FIRST_ROWS:]
        model = fitted(first)
        audit = audit_of(log, model, first)
        chosen = picks(audit, ~audit.trained_on, np.zeros(len(log), bool), 200).index
        margins = np.diff(np.sort(audit.probabilities)[:, -2:]).ravel()
        added = {
            "None": [],
            "200 random": range(200),
            "400 random": range(400),
            "200 smallest margins": np.argsort(margins)[:200],
            "200 picked": chosen,
        }
        models = {way: fitted(pd.concat([first, log.iloc[rows]])) for way, rows in added.items()}
        return {way: each.score(test["text"], test["label"]) for way, each in models.items()}

    results = [kept(f"pick-{name}-{seed}", functools.partial(measure, seed)) for seed in range(PICK_SEEDS)]
    return {way: f"{mean(result[way] for result in results):.1%}" for way in results[0]}


def scale():
    """Both commands in a new workspace. Every text differs, and the dates are written day first."""
    train, log, _ = planting("banking77", 0)
    random = np.random.default_rng(0)
    texts = log["text"].sample(MILLION, replace=True, random_state=0) + [f" #{n}" for n in range(MILLION)]
    dates = pd.to_datetime(START + LENGTH * random.random(MILLION), unit="s").strftime("%d/%m/%Y %H:%M")

    def measure(folder, *words):
        shared = [
            "log.csv",
            "--model",
            "sklearn:model.joblib",
            "--train",
            "train.csv",
            "--workspace",
            words[0],
        ]
        process = subprocess.Popen([sys.executable, "-m", "flipmap", *words, *shared], cwd=folder, stdout=2)
        _, status, usage = os.wait4(process.pid, 0)
        assert not status
        return {"CPU seconds": round(usage.ru_utime + usage.ru_stime), "GB": usage.ru_maxrss / 1e6}

    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame({"text": texts.to_numpy(), "created": dates}).to_csv(
            Path(folder, "log.csv"), index=False
        )
        train[["text", "label"]].to_csv(Path(folder, "train.csv"), index=False)
        joblib.dump(fitted(train), Path(folder, "model.joblib"))
        return [
            {"Command": line, **kept(line.split()[0], functools.partial(measure, folder, *line.split()))}
            for line in ("audit --checks drift --time created", "pick --count 200 --out picked.csv")
        ]


MEASURES = {"topics": topics, "steady": steady, "times": times, "picks": picked}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=[*MEASURES, "scale"])
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--evidently", metavar="PYTHON")
    ARGS = parser.parse_args()
    if ARGS.tune:
        PLANTINGS, STEADY_LOGS = 6, 4
    for measure in ARGS.measures:
        lines = (
            scale()
            if measure == "scale"
            else [{"Data": name, **MEASURES[measure](name)} for name in DATASETS]
        )
        print(table(lines), end="\n\n", flush=True)
