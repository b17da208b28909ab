"""How the DCC search, the commands and a click grow with the rows. `python benchmarks/speed_scale.py`.

Search: 100,000 stored synthetic vectors of width 768 in 300 clusters, of which 3,000 are taken as hard rows.
Flipmap's time includes reading the file, storing the neighbours and building the DCC table; scikit-learn's is
`fit` and `kneighbors` (cosine, brute force) on the same rows, already in memory.

Growth: the bundled NLI sample, repeated with a row number in each premise, and the tests' tiny model (width
32). A real model would only add time in proportion to the rows, and so hide what grows faster. Each step is
timed inside a process of its own for each size, after the imports; memory is that process's peak so far.

Recall: of the approximate search in that run, and on the sentence encoder's vectors of 20,000 hypotheses.

Click: Streamlit runs the whole page again for a row not yet seen, charts included; the median of 7. The
browser's drawing is not included. The scan for a row's neighbours is also timed at width 768, above.
"""

import importlib
import os
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, ROOT, saved, table

from flipmap import Example, Workspace
from flipmap import data as datasets
from flipmap.data.dataset import Dataset
from flipmap.maps.neighborhood import Encoded, Neighborhood
from flipmap.maps.neighbors import InvertedFile, NeighborIndex
from flipmap.models.encoder import load_encoder
from flipmap.records import no_progress
from flipmap.store.exports import write_table
from flipmap.store.row_file import RowFile

sys.path += [str(ROOT), str(ROOT / "tests")]

VECTORS, WIDTH, QUERIES, K = 100_000, 768, 3000, 5
SIZES = (1000, 10_000, 100_000)
PAGES = ("start", "data_map", "neighbors", "generate", "evaluate")


def apart(work, *arguments):
    """In a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def timed(work, *arguments, **options):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments, **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return result, {
        "Seconds": time.perf_counter() - wall,
        "CPU seconds": time.process_time() - cpu,
        "Peak GB": peak,
    }


def search_flipmap(folder, hard):
    rows = np.arange(VECTORS)
    columns = {"text": rows.astype(str), "pair": None, "label": (rows % 3).astype(str), "votes": None}
    dataset = Dataset("synthetic", "", pd.DataFrame(columns).rename_axis("row"), ("0", "1", "2"), False)
    file = RowFile(folder / "neighbors")

    def search():
        encoded = Encoded(dataset, RowFile(folder / "vectors").read(rows))
        near = Neighborhood(encoded, encoded, K, file)
        near.other_label(hard, no_progress)
        return near

    near, cost = timed(search)
    scan = statistics.median(timed(near.around, row, K)[1]["Seconds"] for row in range(15))
    return file.read(hard)["positions"], cost, scan


def search_sklearn(folder, hard):
    from sklearn.neighbors import NearestNeighbors

    vectors = np.fromfile(folder / "vectors" / "records.bin", np.float32).reshape(VECTORS, WIDTH)
    brute = NearestNeighbors(metric="cosine", algorithm="brute")
    (_, positions), cost = timed(lambda: brute.fit(vectors).kneighbors(vectors[hard], K + 1))
    return positions[:, 1:], cost  # The first is the row itself.


def search():
    random = np.random.default_rng(0)
    centres = random.standard_normal((300, WIDTH), np.float32)
    hard = np.sort(random.choice(VECTORS, QUERIES, replace=False))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in np.array_split(np.arange(VECTORS), 20):
            spread = random.standard_normal((len(rows), WIDTH), np.float32)
            RowFile(folder / "vectors").write(rows, centres[random.integers(300, size=len(rows))] + spread)
        ours, our_cost, scan = apart(search_flipmap, folder, hard)
        theirs, their_cost = apart(search_sklearn, folder, hard)
    same = int((np.sort(ours) == np.sort(theirs)).all(axis=1).sum())
    costs = [{"Search": "Flipmap", **our_cost}, {"Search": "scikit-learn", **their_cost}]
    return {"costs": costs, "same": same, "scan": scan}


def recall_of(near, rows):
    """The share of the stored neighbours that are as near as the exact ones. Equals count alike."""
    vectors = near.pool.vectors
    exact = NeighborIndex(vectors).search(vectors[rows], K, np.ones(len(vectors), bool), rows)
    return float((near._file.read(rows)["similarities"] >= exact.similarities[:, -1:] - 1e-6).mean())


def real_recall():
    examples = datasets.load(DATA / "snli/train_sample.csv").examples()
    vectors = load_encoder().embed([Example(example.pair) for example in examples])
    exact, everyone = NeighborIndex(vectors), np.ones(len(vectors), bool)
    sample = np.random.default_rng(0).permutation(len(vectors))[:1000]
    inverted = InvertedFile(vectors, vectors[sample], exact.search(vectors[sample], K, everyone, sample))
    rows = np.setdiff1d(np.arange(len(vectors)), sample)
    found, true = (index.search(vectors[rows], K, everyone, rows) for index in (inverted, exact))
    return {
        "Real vectors": len(vectors),
        "Clusters read": f"{inverted.probes} of {inverted.clusters}",
        "Recall": f"{(found.similarities >= true.similarities[:, -1:] - 1e-6).mean():.3f}",
    }


def click(page):
    from app_driver import open_page

    app = open_page(page, data="rows", row=0, look_alike="Treated alike by the model")
    if any(button.label == "Find the neighbours" for button in app.button):
        raise RuntimeError(f"The page {page} shows no rows.")

    def choose(row):
        app.query_params["row"] = str(row)
        if app.run().error or app.exception:
            raise RuntimeError(f"The page {page} failed.")

    return statistics.median(timed(choose, row)[1]["Seconds"] for row in range(1, 8))


def grow(size, model):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = pd.read_csv(ROOT / "data" / "sample-nli.csv").sample(size, replace=True, random_state=0)
        rows["premise"] += [f" {i}" for i in range(size)]
        rows.to_csv(folder / "rows.csv", index=False)
        workspace = Workspace(folder / "workspace")
        workspace.dcc("sample-nli", model, sample=30, epochs=1)  # The imports.
        importlib.import_module("sklearn.cluster")
        costs = {"add": timed(workspace.add, folder / "rows.csv", "rows")[1]}
        made, costs["map"] = timed(workspace.map, "rows", model)
        found, costs["dcc"] = timed(workspace.dcc, "rows", model)
        costs["export"] = timed(write_table, made, folder / "map.csv")[1]
        near = workspace.map_view(workspace.find_map("rows", model)).neighborhood
        searched = made.loc[made["region"] != "easy", "row"].to_numpy()
        recall = recall_of(near, searched[1::20])
        workspace.generate("rows", model, method="dataset", sample=20)
        os.environ |= {"FLIPMAP_WORKSPACE": str(workspace.folder), "FLIPMAP_NLI_MODEL": str(model)}
        seconds = {page: click(page) for page in PAGES}
    return {
        "costs": costs,
        "click": seconds,
        "searched": len(searched),
        "recall": recall,
        "dccs": len(found),
    }


def tiny_model(folder):
    import tiny_models

    return tiny_models.make(folder, labels=["contradiction", "entailment", "neutral"], train_on="sample-nli")


def growth():
    with tempfile.TemporaryDirectory() as folder:
        model = apart(tiny_model, folder)
        return [saved(f"scale-{size}", partial(apart, grow, size, model)) for size in SIZES]


def compared(low, high):
    return f"{low:.3f}, {high:.3f} ({high / low:.1f} times)"


if __name__ == "__main__":
    found = saved("scale-search", search)
    print(table(found["costs"]))
    print(f"\nThe same {K} neighbours for {found['same']:,} of {QUERIES:,} rows.")
    print(
        f"One row's neighbours among {VECTORS:,} vectors of width {WIDTH}: {found['scan'] * 1000:.0f} ms.\n"
    )
    few, small, large = growth()
    print(f"At {SIZES[1]:,} and at {SIZES[2]:,} rows:\n")
    lines = [
        {"Step": step, **{name: compared(low, large["costs"][step][name]) for name, low in cost.items()}}
        for step, cost in small["costs"].items()
    ]
    print(table(lines))
    print(f"\nRows searched for neighbours: {small['searched']:,} and {large['searched']:,}.")
    print(f"Recall in the larger: {large['recall']:.4f}.\n\n{table([saved('scale-recall', real_recall)])}\n")
    heading = f"A click's seconds at {SIZES[0]:,} and {SIZES[2]:,} rows"
    print(table([{"Page": p, heading: compared(few["click"][p], large["click"][p])} for p in PAGES]))
