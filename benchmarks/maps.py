"""Data maps and DCCs with the default models. `python benchmarks/maps.py [STEP ...]`; all steps by default.

noise      2,000 seeded, labelled rows of SNLI's development file, with 5% of the labels changed at random.
           Each score is the lower, the more a label is in doubt. cleanlab gets the model's own probabilities,
           and, as its manual advises, 5-fold out-of-sample ones of a logistic regression on the same vectors.
full       Quick against full maps of 1,000 seeded development rows, 6 epochs each, the model loaded.
           The quick map encodes the rows, and the full one takes its neighbours' vectors from that pass.
snli       `predict`, `map` and `dcc` on the whole development file, each a process of its own. The first two
           start with nothing stored, and `dcc` uses the map's vectors.
neighbors  `dcc --neighbors-from` the 20,000 training rows, which it has to encode.
sample     `dcc` on each bundled sample in a new process and workspace, which is what a first click costs.

CPU seconds are given beside the wall clock, because other work on the machine stretches only the latter.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from common import DATA, NLI_MODEL, OUT, SENTIMENT_MODEL, saved, table

from flipmap import Workspace
from flipmap import data as datasets

DEV = DATA / "snli" / "snli_1.0_dev.jsonl.gz"
TRAIN = DATA / "snli" / "train_sample.csv"
WORKSPACE = OUT / "maps-workspace"


def labelled_rows(workspace, count):
    dev = workspace.dataset(DEV)
    return datasets.select(replace(dev, frame=dev.frame[dev.frame["label"].notna()]), sample=count)


def forget(workspace):
    """Remove what would let a timed step skip its pass over the rows."""
    for folder in ("vectors", "predictions"):
        shutil.rmtree(workspace.folder / folder, ignore_errors=True)


def noise():
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import cross_val_predict

    workspace, random = Workspace(WORKSPACE), np.random.default_rng(0)
    clean = labelled_rows(workspace, 2000)
    classifier = workspace.classifier(NLI_MODEL, clean)
    gold = pd.Index(classifier.labels).get_indexer(clean.frame["label"])
    changed = random.permutation(len(gold)) < len(gold) // 20
    gold = np.where(changed, (gold + random.integers(1, 3, len(gold))) % 3, gold)
    labels = np.array(classifier.labels, object)[gold]
    noisy = replace(clean, frame=clean.frame.assign(label=labels, votes=None))
    confidence = workspace.map(noisy, NLI_MODEL)["confidence"]
    plain = workspace.predict(noisy, classifier)[[f"probability_{n}" for n in classifier.labels]].to_numpy()
    view = workspace.map_view(workspace.find_map(noisy, NLI_MODEL))
    vectors = view.neighborhood.queries.vectors
    crossed = cross_val_predict(LogisticRegression(max_iter=1000), vectors, gold, method="predict_proba")
    scores = {
        "Quick map: confidence": confidence.to_numpy(),
        "One plain pass: probability of the given label": plain[np.arange(len(gold)), gold],
        "cleanlab: normalised margin of the plain pass": get_label_quality_scores(
            gold, plain, method="normalized_margin"
        ),
        "cleanlab: self-confidence, cross-validated on the vectors": get_label_quality_scores(gold, crossed),
    }
    ranking = [
        {
            "Score": name,
            "AUROC": f"{roc_auc_score(changed, -score):.3f}",
            f"Changed labels among the lowest {changed.sum()}": int(
                changed[score.argsort()[: changed.sum()]].sum()
            ),
        }
        for name, score in scores.items()
    ]
    marks = {
        "Flipmap: looks_mislabelled": view.table["looks_mislabelled"].to_numpy(),
        "cleanlab: find_label_issues, plain pass": find_label_issues(gold, plain, n_jobs=1),
        "cleanlab: find_label_issues, cross-validated": find_label_issues(gold, crossed, n_jobs=1),
    }
    marking = [
        {"Mark": name, "Rows marked": int(marked.sum()), "Changed among them": int(changed[marked].sum())}
        for name, marked in marks.items()
    ]
    return {"ranking": ranking, "marking": marking}


def full():
    workspace = Workspace(WORKSPACE)
    rows = labelled_rows(workspace, 1000)
    estimate = workspace.full_map_cost(rows, NLI_MODEL)
    forget(workspace)
    views, lines = [], []
    for kind in ("quick", "full"):
        wall, cpu = time.perf_counter(), time.process_time()
        made = workspace.map(rows, NLI_MODEL, full=kind == "full", fresh=True).attrs["map"]
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        views.append(workspace.map_view(workspace.find_map(rows, map_id=made)))
        size = workspace.checkpoints().set_index("id").at[made, "bytes"]
        sizes = views[-1].table["region"].value_counts()
        lines.append(
            {
                "Map": kind,
                "Seconds": round(wall),
                "CPU seconds": round(cpu),
                "Checkpoints, MB": round(size / 1e6),
                **{
                    region.capitalize(): int(sizes.get(region, 0)) for region in ("easy", "ambiguous", "hard")
                },
                "DCCs": len(views[-1].dccs),
            }
        )
    quick, whole = (view.table for view in views)
    both, either = (quick["dcc"] & whole["dcc"]).sum(), (quick["dcc"] | whole["dcc"]).sum()
    alike = {
        **{
            f"Rank correlation, {c}": quick[c].corr(whole[c], "spearman")
            for c in ("confidence", "variability")
        },
        "Rows in the same region": float((quick["region"] == whole["region"]).mean()),
        "DCCs of both / of either": f"{both} / {either}",
        "Estimate beforehand": str(estimate),
    }
    return {"maps": lines, "alike": [alike]}


def command(title, workspace, *words):
    """Run `flipmap` as a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        out = f"{folder}/out.csv"
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        arguments = [*words, "--workspace", workspace or folder, "--out", out]
        subprocess.run([sys.executable, "-m", "flipmap", *map(str, arguments)], check=True)
        wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return {"Command": title, "Rows written": len(pd.read_csv(out)), "Seconds": wall, "CPU seconds": cpu}


def snli():
    def fresh_map():
        forget(Workspace(WORKSPACE))
        return command("map", WORKSPACE, "map", DEV, "--model", NLI_MODEL, "--fresh")

    predict = saved("maps-predict", lambda: command("predict", None, "predict", DEV, "--model", NLI_MODEL))
    made = saved("maps-map", fresh_map)
    found = command("dcc, after map", WORKSPACE, "dcc", DEV, "--model", NLI_MODEL)
    return [
        {
            **row,
            **{f"{clock} / predict's": row[clock] / predict[clock] for clock in ("Seconds", "CPU seconds")},
        }
        for row in (predict, made, found)
    ]


def neighbors():
    return [
        command(
            "dcc --neighbors-from", WORKSPACE, "dcc", DEV, "--model", NLI_MODEL, "--neighbors-from", TRAIN
        )
    ]


def sample():
    models = {"sample-nli": NLI_MODEL, "sample-reviews": SENTIMENT_MODEL}
    return [command(f"dcc {name}", None, "dcc", name, "--model", model) for name, model in models.items()]


STEPS = {step.__name__: step for step in (noise, full, snli, neighbors, sample)}

if __name__ == "__main__":
    for name in sys.argv[1:] or STEPS:
        result = saved(f"maps-{name}", STEPS[name])
        for rows in result.values() if isinstance(result, dict) else [result]:
            print(f"\n{table(rows)}")
