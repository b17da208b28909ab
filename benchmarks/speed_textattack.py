"""`search` against TextAttack: python benchmarks/speed_textattack.py PYTHON [snli] [imdb]

PYTHON belongs to an environment with textattack==0.3.11 and transformers<5. Both tools get the same test
rows, targets, classifier, filler and budget of calls. Each runs on one thread, and its time is the sum
of CPU time over the rows, with its models loaded. Flipmap verifies all the texts.
"""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from common import DATA, NLI_MODEL, OUT, SENTIMENT_MODEL, Row, mean, requests_for, run_method, saved, table

from flipmap import data as datasets
from flipmap.generate.method import MethodInputs, build_method, verified
from flipmap.models import hub
from flipmap.models.defaults import DEFAULT_MODELS
from flipmap.models.loading import load_classifier
from flipmap.records import Request
from flipmap.run_settings import Settings

# The file, its rows, the classifier, the edited field, and the default budget for such rows.
TASKS = {
    "snli": ("cad/NLI/original/test.tsv", 30, NLI_MODEL, "pair", 400),
    "imdb": ("cad/sentiment/orig/test.tsv", 10, SENTIMENT_MODEL, "text", 1000),
}


def requests_of(task: str) -> list[Request]:
    path, rows, model, field, _ = TASKS[task]
    sample = datasets.select(datasets.load(DATA / path), sample=rows, seed=0)
    return requests_for(sample, load_classifier(model), field)


def ours(task: str) -> list[Row]:
    import torch

    torch.set_num_threads(1)
    _, _, model, _, budget = TASKS[task]
    method = build_method(MethodInputs(load_classifier(model), Settings(budget=budget)))
    requests = requests_of(task)
    list(method.generate([replace(requests[0], example=requests[0].edited("It was fine."))]))  # Loading.
    return run_method(f"speed-search-{task}", method, requests)


def theirs(task: str, python: str) -> list[Row]:
    _, _, model, _, budget = TASKS[task]
    classifier, requests = load_classifier(model), requests_of(task)
    rows = [
        {
            "text": request.example.text,
            "pair": request.example.pair,
            "label": classifier.labels.index(request.original.label),
            "target": classifier.labels.index(request.target),
        }
        for request in requests
    ]
    models = {"model": str(hub.fetch(model)), "filler": str(hub.fetch(DEFAULT_MODELS["filler"]))}
    job, out = (OUT / f"speed-textattack-{task}.{suffix}" for suffix in ("json", "jsonl"))
    job.write_text(json.dumps({"rows": rows, "budget": budget, **models}))
    subprocess.check_call([python, Path(__file__).with_name("textattack_peer.py"), job, out])
    found = [json.loads(line) for line in out.read_text().splitlines()]
    for row, request in zip(found, requests, strict=True):
        result = verified(request, "textattack", row["text"], classifier)
        row |= {"flipped": result.flipped, "distance": result.distance}
    return found


def summary(tool: str, rows: list[Row]) -> Row:
    return {
        "Tool": tool,
        "Rows": len(rows),
        "CPU seconds": round(sum(row["cpu_seconds"] for row in rows)),
        "Calls a row": round(mean(row["model_calls"] for row in rows)),
        "Flip rate": mean(row["flipped"] for row in rows),
        "Distance": mean(row["distance"] for row in rows if row["flipped"]),
    }


def measure(task: str, python: str) -> list[Row]:
    return [summary("search", ours(task)), summary("TextAttack", theirs(task, python))]


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    for name in sys.argv[2:] or TASKS:
        print(table(saved(f"speed-search-{name}", lambda name=name: measure(name, sys.argv[1]))), flush=True)
