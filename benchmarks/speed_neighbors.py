"""The DCC search against scikit-learn. `python benchmarks/speed_neighbors.py`.

Search: 100,000 stored synthetic vectors of width 768 in 300 clusters, of which 3,000 are taken as hard rows.
Flipmap's time includes reading the file, storing the neighbours and building the DCC table; scikit-learn's is
`fit` and `kneighbors` (cosine, brute force) on the same rows, already in memory.

Recall: of the approximate search, on the sentence encoder's vectors of 20,000 hypotheses.
"""

import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, saved, table

from flipmap import Example
from flipmap import data as datasets
from flipmap.data.dataset import Dataset
from flipmap.maps.neighborhood import Encoded, Neighborhood
from flipmap.maps.neighbors import InvertedFile, NeighborIndex
from flipmap.models.encoder import load_encoder
from flipmap.records import no_progress
from flipmap.store.row_file import RowFile

VECTORS, WIDTH, QUERIES, K = 100_000, 768, 3000, 5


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


if __name__ == "__main__":
    found = saved("scale-search", search)
    print(table(found["costs"]))
    print(f"\nThe same {K} neighbours for {found['same']:,} of {QUERIES:,} rows.")
    print(
        f"One row's neighbours among {VECTORS:,} vectors of width {WIDTH}: {found['scan'] * 1000:.0f} ms.\n"
    )
    print(table([saved("scale-recall", real_recall)]))
