"""The four published methods with a local LLM and default settings.

Rows: CEval's test rows in a seeded order, so that a smaller part has the first rows of a larger one. In a
pair, the hypothesis is edited. The target is the runner-up label. Distance is the mean over flipped rows, and
perplexity is GPT-2's mean over them, divided by that of their originals. The reversed classifier is a linear
one of IMDb's training rows with swapped labels. The judge, bart-large-mnli, takes no part in the edits.
Everything was tuned on training rows.

Each row is saved as it arrives. Name parts to run only those, each as PART or PART=ROWS: see PARTS and ROWS.
`table` measures no new rows. Peak memory is that of the process, so run the parts with the 1.7B model alone.
"""

import json
import resource
import sys
import time
from dataclasses import dataclass, replace

from common import DATA, NLI_MODEL, OUT, SENTIMENT_MODEL, Row, mean, saved, table

from flipmap import data as datasets
from flipmap.generate.method import MethodInputs
from flipmap.generate.published import Published
from flipmap.generate.registry import PUBLISHED_METHODS
from flipmap.generate.shots import choose_shots
from flipmap.models.defaults import DEFAULT_MODELS
from flipmap.models.loading import load_classifier
from flipmap.models.perplexity import load_language_model
from flipmap.records import Example, Field, Request
from flipmap.run_settings import Settings


@dataclass(frozen=True)
class Part:
    path: str
    model: str
    field: Field
    settings: Settings

    def using(self, **settings: str) -> "Part":
        return replace(self, settings=replace(self.settings, **settings))


IMDB = Part("cad/sentiment/orig/test.tsv", SENTIMENT_MODEL, "text", Settings("cgv", window="sentence"))
SNLI = Part("cad/NLI/original/test.tsv", NLI_MODEL, "pair", Settings("cgv", window="sentence"))
TASKS = {"imdb": IMDB, "snli": SNLI}
PARTS = {
    **{f"{name}-{m}": task.using(method=m) for name, task in TASKS.items() for m in PUBLISHED_METHODS},
    **{
        f"{name}-{m}-text": task.using(method=m, window="text")
        for name, task in TASKS.items()
        for m in PUBLISHED_METHODS
    },
    "imdb-reversed": replace(IMDB, model=f"linear-reversed:{DATA}/cad/sentiment/orig/train.tsv"),
    "imdb-meaning": IMDB.using(aim="meaning"),
    **{f"{name}-1.7b": task.using(llm=DEFAULT_MODELS["gpu_llm"]) for name, task in TASKS.items()},
}
ROWS = {
    "imdb-cgv": 100,
    "snli-cgv": 100,
    "imdb-reversed": 30,
    **{f"snli-{method}": 30 for method in ("vanilla", "cgg", "cggv")},
    **{f"imdb-{other}": 15 for other in ("meaning", "vanilla", "cgg", "cggv")},
}


def generated(name: str, size: int) -> list[Row]:
    """All the saved rows, and at least so many."""
    part, path = PARTS[name], OUT / f"published-{name}.jsonl"
    OUT.mkdir(exist_ok=True)
    path.touch()
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    if len(rows) >= size:
        return rows
    data, classifier = datasets.load(DATA / part.path), load_classifier(part.model)
    examples = replace(data, frame=data.frame.sample(frac=1, random_state=0)).examples()
    shots = choose_shots(classifier, part.settings, [part.field], is_pair=data.is_pair, rows=data.examples())
    method = Published(MethodInputs(classifier, part.settings, shots))

    def request(example: Example, row: int | None) -> Request:
        original = classifier.verify(example)
        return Request(example, original, (original.runner_up,), part.field, row)

    # This keeps the loading of models out of the times.
    method.answer(request(Example("It is good.", "It is fine." if data.is_pair else None), None))
    for row in range(len(rows), size):
        start = time.process_time()
        result = method.answer(request(examples[row], row))
        rows.append(
            {
                "text": examples[row].text,
                "pair": examples[row].pair,
                "counterfactual": result.text,
                "target_label": result.request.target,
                "flipped": result.flipped,
                "distance": result.distance,
                "garbled": result.garbled,
                "requests": result.usage.llm_requests,
                "cpu_seconds": time.process_time() - start,
                "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
            }
        )
        with path.open("a") as file:
            file.write(json.dumps(rows[-1]) + "\n")
    return rows


def perplexity_ratio(before: list[Example], after: list[Example]) -> float:
    old, new = (
        mean(load_language_model().perplexities([e.joined for e in side])) for side in (before, after)
    )
    return new / old


def judged(part: Part, after: list[Example]) -> list[str]:
    from search import judge_for

    return [prediction.label for prediction in judge_for(part.field == "pair").predict(after)]


def summary(name: str, rows: list[Row]) -> Row:
    part, flips = PARTS[name], [row for row in rows if row["flipped"]]
    before = [Example(row["text"], row["pair"]) for row in flips]
    after = [e.with_field(part.field, row["counterfactual"]) for e, row in zip(before, flips, strict=True)]
    stem, agreed = f"published-{name}-{len(rows)}", ""
    if part.settings.aim == "meaning":
        labels = saved(f"{stem}-judged", lambda: judged(part, after))
        agreed = mean(label == row["target_label"].lower() for label, row in zip(labels, flips, strict=True))
    return {
        "Part": name,
        "Rows": len(rows),
        "Flip rate": len(flips) / len(rows),
        "Distance": mean(row["distance"] for row in flips),
        "Perplexity": saved(f"{stem}-perplexity", lambda: perplexity_ratio(before, after)) if flips else "",
        "Judge gives the target": agreed,
        "Marked garbled": sum(row["garbled"] for row in flips),
        "Requests a row": mean(row["requests"] for row in rows),
        "CPU seconds a row": mean(row["cpu_seconds"] for row in rows),
        "Peak GB": max(row["peak_gb"] for row in rows),
    }


if __name__ == "__main__":
    asked = [f"{name}=0" for name in PARTS] if sys.argv[1:] == ["table"] else sys.argv[1:] or ROWS
    sizes = (argument.partition("=") for argument in asked)
    made = {name: generated(name, int(size or ROWS.get(name, 3))) for name, _, size in sizes}
    print(table([summary(name, rows) for name, rows in made.items() if rows]))
