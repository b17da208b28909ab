"""Does a cut-off for 95% precision hold on fresh rows? python benchmarks/threshold.py"""

import tempfile

import numpy as np
import pandas as pd
from common import DATA, saved, table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap import Workspace

PRECISION, SPLITS = 0.95, 50


def splits():
    train, *others = (
        pd.read_csv(DATA / "clinc" / f"{name}.csv") for name in ("train", "test", "out_of_scope")
    )
    rows = pd.concat(others, ignore_index=True)
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10, max_iter=300))
    model.fit(train["text"], train["label"])
    confidence, right = (
        model.predict_proba(rows["text"]).max(axis=1),
        model.predict(rows["text"]) == rows["label"].to_numpy(),
    )
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(SPLITS):
            chosen_on, fresh = np.array_split(np.random.default_rng(seed).permutation(len(rows)), 2)
            tried = Workspace(folder).threshold(
                rows.iloc[chosen_on], model, min_precision=PRECISION, unknown="oos"
            )
            answered = confidence[fresh] >= tried.attrs["setting"]["min_confidence"]
            by_rank = right[fresh][np.argsort(-confidence[fresh])].cumsum() / np.arange(1, len(fresh) + 1)
            best = (np.flatnonzero(by_rank >= PRECISION).max() + 1) / len(fresh)
            lines.append(
                {"precision": right[fresh][answered].mean(), "coverage": answered.mean(), "best": best}
            )
    return lines


if __name__ == "__main__":
    found = pd.DataFrame(saved("threshold", splits))
    gap = found["best"] - found["coverage"]
    line = {
        "Holds": f"{(found['precision'] >= PRECISION).sum()} of {SPLITS}",
        "Mean coverage": f"{found['coverage'].mean():.1%}",
    }
    print(
        table(
            [
                line
                | {
                    "Below the best, mean": f"{gap.mean():.1%}",
                    "Within 10 points": f"{(gap <= 0.1).sum()} of {SPLITS}",
                }
            ]
        )
    )
