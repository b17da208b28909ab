"""`flipmap faithfulness` on IMDb: each method on a linear classifier, and on one trained with swapped labels.

Both classifiers learn from the 1,707 training reviews. To keep a local LLM affordable, the explained rows are
50 of the bundled short reviews, and `cgv` draws 3 samples. With two classes, the reversed classifier mirrors
the normal one exactly, so a method that asks only the classifier edits both alike.
"""

import pandas as pd
from common import DATA, OUT, table

from flipmap import Workspace

ROWS = 50
METHODS = ["cgv", "search"]
METRICS = ["accuracy", "flip_rate", "distance", "modification_rate"]


def cell(line: pd.Series, name: str) -> str:
    mean, low, high, n = (line[name + part] for part in ("", "_low", "_high", "_n"))
    return f"{mean:.2f} ({low:.2f} to {high:.2f}, n={n})" if n > 1 else f"{mean:.2f} (n={n})"


if __name__ == "__main__":
    workspace = Workspace(OUT / "evaluation-workspace")
    train = str(DATA / "cad/sentiment/orig/train.tsv")
    found = workspace.faithfulness(
        "sample-reviews", train=train, sample=ROWS, methods=METHODS, samples=3, perplexity=False
    )
    found.to_csv(OUT / "faithfulness.csv", index=False)
    lines = [
        {
            "Method": line["method"] if line["metric"] != "accuracy" else "(the classifier)",
            "Metric": line["metric"],
            "Normal": cell(line, "normal"),
            "Reversed": cell(line, "reversed"),
            "Drop": line["drop"],
        }
        for _, line in found[found["metric"].isin(METRICS)].iterrows()
    ]
    print(table(lines))
