"""Are the first findings those that a model's owner would act on, and do they hold on fresh rows?

    python benchmarks/findings.py [bias] [first] [--tuning] [--only TEXT]

`bias` places the false alarms on rows that mention a group among a moderation model's findings. `first`
audits half of a test set with each of six models, and puts the tests of the first five findings to the other
half. `--tuning` takes training rows that the models were not trained on, in place of the test set.
"""

import argparse
import tempfile
from functools import partial

import numpy as np
import pandas as pd
from audit_models import fine_tuned, reviews
from common import DATA, OUT, SENTIMENT_MODEL, saved
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from sklearn.pipeline import make_pipeline

from flipmap import Check, Workspace
from flipmap.audit.running import built_in_checks

SHORT_REVIEWS = 160


def read(name):
    return [pd.read_csv(DATA / name / f"{part}.csv")[["text", "label"]] for part in ("train", "test")]


def fitted(rows):
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10, max_iter=200))
    return model.fit(rows["text"], rows["label"])


def hate_or_ok():
    return [d.assign(label=np.where(d["label"] == "hate", "hate", "ok")) for d in read("davidson")]


def moderation(seed):
    """Hate against the rest. The threshold has the best F1 on a fifth of the training rows."""
    train, test = hate_or_ok()
    tuning = train.sample(frac=0.2, random_state=seed)
    model = fitted(train.drop(tuning.index))
    scores = model.predict_proba(tuning["text"])[:, 0]
    precision, recall, cuts = precision_recall_curve(tuning["label"] == "hate", scores)
    best = cuts[np.argmax((precision * recall / (precision + recall + 1e-9))[:-1])]
    return test, model, {"metric": "f1:hate", "threshold": {"hate": round(float(best), 3)}, "seed": seed}


def summary(finding):
    fields = ("check", "severity", "title", "advice", "rate")
    subject = (finding.members or [finding])[0].subject
    return {name: getattr(finding, name) for name in fields} | {"subject": subject}


def audited(rows, model, options):
    with tempfile.TemporaryDirectory() as folder:
        workspace, rows = Workspace(folder), rows.reset_index(drop=True)
        workspace.audit(rows, model, **options)
        return [summary(finding) for finding in workspace.find_audit(rows, model).findings]


def bias():
    for seed in range(4):
        found = saved(f"findings-bias-{seed}", lambda seed=seed: audited(*moderation(seed)))
        places = ((n, f["title"]) for n, f in enumerate(found, 1) if "that mention" in f["title"])
        print(f"Seed {seed}:", *next(places, ["not found"]), flush=True)


def on_fresh_rows(findings, rows, model, options):
    """For each finding, what its check reports of the same subject, or else how often its tests fail."""
    results = []

    class Again(Check):
        name = "again"

        def run(self, audit):
            for finding in findings:
                check, subject = built_in_checks()[finding["check"]], finding["subject"]
                if same := [found for found in check.run(audit) if found.subject == subject]:
                    results.append(f"found again: {same[0].title}")
                else:
                    failed = check.compare(subject, audit, audit).after
                    results.append(f"not found again: {failed.sum():.0f} of {len(failed)} tests fail")
            return ()

    share = {"budget": options["budget"] // 6} if "budget" in options else {}
    audited(rows, model, options | share | {"checks": [Again]})
    return results


def split(train, test, is_tuning):
    """The model's training rows, and the rows to audit."""
    held_out = train.sample(frac=0.25, random_state=0)
    return train.drop(held_out.index), held_out if is_tuning else test


def router(is_transformer, is_tuning):
    train, rows = split(*read("clinc"), is_tuning)
    return rows, fine_tuned(train, OUT / "models", epochs=3) if is_transformer else fitted(train), {}


def moderator(is_transformer, is_tuning):
    if not is_transformer:
        rows, model, policy = moderation(5)
        unseen = hate_or_ok()[0].sample(frac=0.2, random_state=5)
        return unseen if is_tuning else rows, model, policy
    train, rows = split(*hate_or_ok(), is_tuning)
    ok = train[train["label"] == "ok"].sample(1400, random_state=0)
    model = fine_tuned(pd.concat([ok, train[train["label"] == "hate"]]), OUT / "models", epochs=2)
    return rows[:3000], model, {"metric": "f1:hate"}


def sentiment(is_transformer, is_tuning):
    train, rows = split(*reviews(0), is_tuning)
    if not is_transformer:
        return rows, fitted(train), {}
    shortest = rows["text"].str.len().nsmallest(SHORT_REVIEWS).index
    return rows.loc[shortest], SENTIMENT_MODEL, {"budget": 1800}


def first(is_tuning, only):
    for is_transformer in (False, True):
        for task in (router, moderator, sentiment):
            name = f"{task.__name__}-{'transformer' if is_transformer else 'linear'}"
            if only not in name:
                continue
            rows, model, options = task(is_transformer, is_tuning)
            half = rows.sample(frac=1 if is_tuning else 0.5, random_state=0)
            key = f"findings-{'tuning-' * is_tuning}{name}"
            found = saved(key, partial(audited, half, model, options))
            again = partial(on_fresh_rows, found[:5], rows.drop(half.index), model, options)
            fresh = [""] * len(found) if is_tuning else saved(f"{key}-fresh", again)
            for finding, result in zip(found, fresh, strict=False):
                print(name, finding["severity"], finding["check"], finding["title"], sep=" | ")
                print(f"    {finding['advice']}\n    {result}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["bias", "first"])
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    if "bias" in arguments.parts:
        bias()
    if "first" in arguments.parts:
        first(arguments.tuning, arguments.only)
