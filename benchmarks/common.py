"""What the benchmarks share: the data folder, saved results, and tables."""

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap import data as datasets
from flipmap.generate.method import Method
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import DEFAULT_MODELS
from flipmap.records import Field, Request

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("FLIPMAP_DATA_DIR") or ROOT.parent / "shared" / "data")
OUT = ROOT / "benchmarks" / "out"
NLI_MODEL = DEFAULT_MODELS["nli"]
SENTIMENT_MODEL = DEFAULT_MODELS["sentiment"]

Row = dict[str, Any]


def saved(name: str, measure: Callable[[], Any]) -> Any:
    """The result of `measure`, kept as JSON so that a script resumes. Delete the file to measure again."""
    path = OUT / f"{name}.json"
    if not path.exists():
        OUT.mkdir(exist_ok=True)
        path.write_text(json.dumps(measure(), indent=1))
    return json.loads(path.read_text())


def tfidf_model(train: Any) -> Any:
    """A team's usual first model."""
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=5, max_iter=300))
    return pipeline.fit(train["text"], train["label"])


def requests_for(dataset: datasets.Dataset, classifier: Classifier, field: Field) -> list[Request]:
    """A request for each row, with the runner-up as its target."""
    rows = zip(dataset.frame.index, dataset.examples(), strict=True)
    verified = ((int(row), example, classifier.verify(example)) for row, example in rows)
    return [Request(example, answer, (answer.runner_up,), field, row) for row, example, answer in verified]


def run_method(name: str, method: Method, requests: Sequence[Request]) -> list[Row]:
    """The method's results as plain rows, each saved as it arrives."""
    path = OUT / f"{name}.jsonl"
    OUT.mkdir(exist_ok=True)
    path.touch()
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    clock = time.process_time()
    for result in method.generate(requests[len(rows) :]):
        request = result.request
        row = {
            "row": request.row,
            **asdict(request.example),
            "edited_field": request.field,
            "counterfactual": result.text,
            "original_label": request.original.label,
            "target_label": request.target,
            "flipped": result.flipped,
            "distance": result.distance,
            "garbled": result.garbled,
            "status": result.status,
            **asdict(result.usage),
            "cpu_seconds": time.process_time() - clock,
        }
        clock = time.process_time()
        rows.append(row)
        with path.open("a") as file:
            file.write(json.dumps(row) + "\n")
    return rows


def mean(values: Iterable[float]) -> float:
    numbers = list(values)
    return sum(numbers) / len(numbers) if numbers else float("nan")


def compared(work: str, against: str, ours: float, theirs: float) -> Row:
    return {"Work": work, "Against": against, "Ours (s)": ours, "Theirs (s)": theirs, "Ratio": theirs / ours}


def table(rows: Sequence[Row]) -> str:
    """Markdown, with floats to two places."""
    lines = [list(rows[0]), ["---"] * len(rows[0])]
    lines += [[f"{v:.2f}" if isinstance(v, float) else str(v) for v in row.values()] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
