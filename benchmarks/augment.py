"""`flipmap augment` on the `cad` data: python benchmarks/augment.py imdb|snli [--edited N]

Every arm starts from 500 seeded training originals, for 3 seeds. The N shortest of them (200 by default) get
one counterfactual each: a crowd worker's revision, or that of `search --aim meaning`. The control adds as
many further originals. The gap closed is an arm's gain over that of the human revisions.

IMDb: the base is the linear model. It has no randomness, so each seed draws its 500 from 550. The linear
model of the whole training file is explained and guides, and the default sentiment model judges.
SNLI: the base is all-MiniLM-L6-v2 with a new head (3 epochs, 1e-4). The hypothesis is edited for the default
NLI model, toward the label of the human revision and within 60 calls, and the default judge judges.
"""

import argparse

import numpy as np
import pandas as pd
from common import DATA, NLI_MODEL, OUT, SENTIMENT_MODEL, table

from flipmap import Workspace
from flipmap.models.defaults import DEFAULT_MODELS

CAD = DATA / "cad"
LINEAR = f"linear:{CAD / 'sentiment/orig/train.tsv'}"


def rows_of(workspace: Workspace, path: str) -> pd.DataFrame:
    return workspace.dataset(CAD / path).frame


def imdb_revisions(workspace: Workspace) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The originals that have a revision, and those revisions, row by row."""
    paired = rows_of(workspace, "sentiment/combined/paired/train_paired.tsv")
    is_original = paired["text"].isin(rows_of(workspace, "sentiment/orig/train.tsv")["text"])
    old, new = (
        paired[side].drop_duplicates("batch_id").set_index("batch_id") for side in (is_original, ~is_original)
    )
    both = old.index.intersection(new.index)
    return old.loc[both].reset_index(), new.loc[both].reset_index()


def snli_revisions(workspace: Workspace) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The originals, and one of the two revised hypotheses of each."""
    old, new = (
        rows_of(workspace, f"NLI/{folder}/train.tsv") for folder in ("original", "revised_hypothesis")
    )
    return old, new.iloc[2 * old.index + np.random.default_rng(0).integers(2, size=len(old))].set_axis(
        old.index
    )


TASKS = {
    "imdb": {
        "revisions": imdb_revisions,
        "sample": 550,
        "generate": {"model": LINEAR, "guide": LINEAR, "judge": SENTIMENT_MODEL},
        "augment": {"model": "linear", "draw": 500},
        "tests": {
            "original": CAD / "sentiment/orig/test.tsv",
            "crowd": CAD / "sentiment/new/test.tsv",
            "expert": DATA / "contrast/test_contrast.tsv",
        },
    },
    "snli": {
        "revisions": snli_revisions,
        "sample": 500,
        "generate": {"model": NLI_MODEL, "budget": 60, "judge": "default"},
        "augment": {"model": DEFAULT_MODELS["encoder"], "learning_rate": 1e-4},
        "tests": {
            "original": CAD / "NLI/original/test.tsv",
            "crowd": CAD / "NLI/revised_hypothesis/test.tsv",
        },
    },
}


def measure(name: str, edited: int) -> pd.DataFrame:
    task, workspace = TASKS[name], Workspace(OUT / "evaluation-workspace")
    old, new = task["revisions"](workspace)
    file, revisions = OUT / f"augment-{name}-originals.csv", OUT / f"augment-{name}-human.csv"
    old[["text", "pair", "label"]].assign(wanted=new["label"]).to_csv(file, index=False)
    originals = workspace.dataset(file, sample=task["sample"])
    chosen = sorted(originals.frame["text"].str.len().sort_values(kind="stable").index[:edited])
    human = new[["text", "pair", "label"]].assign(source_text=old["text"], source_pair=old["pair"])
    human.loc[chosen].to_csv(revisions, index=False)
    run = workspace.generate(
        originals, method="search", aim="meaning", rows=chosen, target_column="wanted", **task["generate"]
    )
    print(
        f"{run['flipped'].sum()} flips of {len(run)}; verdicts: {run['verdict'].value_counts().to_dict()}\n"
    )
    add = {"human": revisions, "search": run.attrs["run"]}
    return workspace.augment(originals, add=add, tests=task["tests"], reference="human", **task["augment"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--edited", type=int, default=200)
    args = parser.parse_args()
    found = measure(args.task, args.edited)
    found.to_csv(OUT / f"augment-{args.task}.csv", index=False)
    lines = [
        {
            "Test set": line.test,
            "Arm": line.arm,
            "Training rows": line.rows,
            "Accuracy (sd over seeds)": f"{line.accuracy:.3f} ({line.seed_sd:.3f})",
            "Gain (95% interval)": f"{line.gain:+.3f} ({line.gain_low:+.3f} to {line.gain_high:+.3f})",
            "Gap closed": "" if pd.isna(line.gap_closed) else f"{line.gap_closed:.0%}",
        }
        for _, lines in found.groupby("test", sort=False)
        for line in lines.itertuples()
    ]
    print(table(lines))
