"""How fast `predict` and one row of `search` are, with the default NLI model, and how near the CPU's peak.

Predict: 3,000 of SNLI's development rows, each side a process of its own from start to written file.
Row: the median of 41 test rows, against the median batch of 32 test rows, taken in turns with models loaded.
Matrix work: torch's profiler counts the operations. The peak is the best of several large float32 products.
Stages: the share of the time of 20 rows that each model takes, by cProfile.
"""

import cProfile
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import torch
from common import DATA, NLI_MODEL, Row, compared, requests_for, saved, table

from flipmap import data as datasets
from flipmap.generate.method import MethodInputs, build_method
from flipmap.generate.search.fluency import Fluency
from flipmap.generate.search.saliency import GradientSaliency
from flipmap.models import hub
from flipmap.models.filler import Filler
from flipmap.models.huggingface import HuggingFaceModel
from flipmap.models.loading import load_classifier
from flipmap.run_settings import Settings

PIPELINE = """
import sys, pandas, transformers
rows = pandas.read_csv(sys.argv[1], keep_default_na=False)
classify = transformers.pipeline("text-classification", sys.argv[2])
pairs = [{"text": a, "text_pair": b} for a, b in zip(rows["text"], rows["pair"])]
pandas.DataFrame(classify(pairs, batch_size=32, truncation=True)).to_csv(sys.argv[3])
"""
DEV = DATA / "snli/snli_1.0_dev.jsonl.gz"
PRODUCTS = ("aten::addmm", "aten::mm")
STAGES = {
    "Scoring": HuggingFaceModel.embed,
    "Filler": Filler.fill,
    "Gradients": GradientSaliency.importance,
    "Fluency": Fluency.awkwardness,
}
TEST = DATA / "cad/NLI/original/test.tsv"


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def predict() -> Row:
    rows = datasets.select(datasets.load(DEV), sample=3000).frame[["text", "pair"]]
    with tempfile.TemporaryDirectory() as name:
        data, ours, theirs = (Path(name, f"{part}.csv") for part in ("rows", "ours", "theirs"))
        rows.to_csv(data, index=False)
        commands = [
            ["-m", "flipmap", "predict", data, "--model", NLI_MODEL, "--out", ours, "--workspace", name],
            ["-c", PIPELINE, data, hub.fetch(NLI_MODEL), theirs],
        ]
        times = [seconds(subprocess.check_call, [sys.executable, *command]) for command in commands]
        same = int((pd.read_csv(ours)["prediction"] == pd.read_csv(theirs)["label"]).sum())
    return compared(f"predict, 3,000 rows ({same:,} with the same label)", "pipeline", *times)


def searcher(rows: int) -> tuple[Callable[[int], object], Callable[[int], object]]:
    """Functions that search the nth row and classify the nth batch."""
    classifier, test = load_classifier(NLI_MODEL), datasets.load(TEST)
    requests = requests_for(datasets.select(test, sample=rows, seed=1), classifier, "pair")
    method = build_method(MethodInputs(classifier, Settings()))
    examples = pd.Series(test.examples())
    return (
        lambda n: list(method.generate(requests[n : n + 1])),
        lambda n: classifier.probabilities(examples.sample(32, random_state=n).tolist()),
    )


def median_row() -> Row:
    search, batch = searcher(42)
    search(41), batch(41)
    rows, batches = [], []
    for n in range(41):
        rows.append(seconds(search, n))
        batches += [seconds(batch, n)] if n % 4 == 0 else []
    row, batch_of_32 = statistics.median(rows), statistics.median(batches)
    return {"Median row (s)": row, "Batch of 32 (s)": batch_of_32, "Times as long": row / batch_of_32}


def matrix_work() -> list[Row]:
    square = torch.randn(3072, 3072)
    peak = 2 * len(square) ** 3 / min(seconds(torch.mm, square, square) for _ in range(4)) / 1e9
    search, batch = searcher(9)
    search(8)
    found = []
    for name, work in (("predict", batch), ("search", search)):
        with torch.profiler.profile(with_flops=True, record_shapes=True) as profile:
            total = sum(seconds(work, n) for n in range(8))
        products = [event for event in profile.events() if event.name in PRODUCTS]
        inside = sum(event.cpu_time_total for event in products) / 1e6
        operations = sum(event.flops for event in products) / 1e9
        found.append(
            {
                "Work": name,
                "Share of time in matrix products": inside / total,
                "GFLOPS in them": round(operations / inside),
                "GFLOPS overall": round(operations / total),
                "Peak": round(peak),
            }
        )
    return found


def stages() -> list[Row]:
    search, _ = searcher(21)
    search(20)
    with cProfile.Profile() as profile:
        total = sum(seconds(search, n) for n in range(20))
    inside = {entry.code: entry.totaltime for entry in profile.getstats()}
    return [{name: inside[function.__code__] / total for name, function in STAGES.items()}]


PARTS = {
    "predict": lambda: [predict()],
    "row": lambda: [median_row()],
    "matrix": matrix_work,
    "stages": stages,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(table(saved(f"speed-{part}", PARTS[part])), end="\n\n", flush=True)
