"""`search` and `refine` on test rows, with default settings and the runner-up as the target.

Rows are seeded samples of CEval's test rows. Distance is the mean over flipped rows; perplexity is GPT-2's
mean over the flipped texts divided by that of their originals. The judge, bart-large-mnli, reads each
flipped text (for reviews: does it entail "The reviewer liked the movie."?).
Neither model takes part in the search.
Name parts to run only those: see PARTS, `judge` for the judge's own accuracy on human revisions, and
`neighbors` for that of the vote among similar rows.
"""

import json
import multiprocessing
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from common import DATA, NLI_MODEL, OUT, SENTIMENT_MODEL, Row, mean, requests_for, run_method, saved, table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap import datasets
from flipmap.counterfactuals.method import MethodInputs
from flipmap.counterfactuals.registry import METHODS, build_method
from flipmap.counterfactuals.settings import Settings
from flipmap.counterfactuals.shots import choose_shots
from flipmap.evaluation.judges import check_judge, load_judge
from flipmap.evaluation.neighbor_judge import NeighborVote
from flipmap.models.classifier import Classifier
from flipmap.models.encoder import load_encoder
from flipmap.models.linear import train_linear
from flipmap.models.loading import load_classifier
from flipmap.records import Example, Field

SNLI, IMDB = "cad/NLI/original/test.tsv", "cad/sentiment/orig/test.tsv"
# A row is too small a task to keep two threads busy, so two processes take every other row.
SHARDS = 2
DEFAULTS = Settings()


@dataclass(frozen=True)
class Part:
    path: str
    rows: int
    model: str
    field: Field
    settings: Settings = DEFAULTS
    every_target: bool = False
    judged: bool = True


PARTS = {
    "snli-hypothesis": Part(SNLI, 400, NLI_MODEL, "pair"),
    "snli-premise": Part(SNLI, 200, NLI_MODEL, "text"),
    "snli-refine": Part(SNLI, 50, NLI_MODEL, "pair", Settings("refine")),
    "snli-all": Part(SNLI, 60, NLI_MODEL, "pair", every_target=True),
    "imdb": Part(IMDB, 100, SENTIMENT_MODEL, "text"),
    "imdb-meaning": Part(IMDB, 30, SENTIMENT_MODEL, "text", Settings(aim="meaning")),
    "imdb-reversed": Part(
        IMDB, 100, f"linear-reversed:{DATA}/cad/sentiment/orig/train.tsv", "text", judged=False
    ),
    "banking77": Part("banking77/test.csv", 100, "linear", "text", judged=False),
    "banking77-labels": Part("banking77/test.csv", 100, "bare labels", "text", judged=False),
}
REVISIONS = {
    "cad/NLI/revised_hypothesis/test.tsv": 100,
    "cad/NLI/revised_premise/test.tsv": 100,
    "cad/sentiment/new/test.tsv": 40,
}


def shard(name: str, index: int) -> list[Row]:
    import torch

    torch.set_num_threads(1)
    part = PARTS[name]
    whole = datasets.load(DATA / part.path)
    sample = datasets.select(whole, sample=part.rows, seed=0)
    rest = whole.frame.drop(sample.frame.index)
    if part.model == "linear":
        classifier = train_linear(replace(whole, frame=rest))
    elif part.model == "bare labels":
        pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, max_iter=1000))
        classifier = load_classifier(pipeline.fit(rest["text"], rest["label"]).predict)
    else:
        classifier = load_classifier(part.model)
    shots = ()
    if METHODS[part.settings.method].uses_llm:
        shots = choose_shots(
            classifier, part.settings, [part.field], is_pair=whole.is_pair, rows=whole.examples()
        )
    mine = replace(sample, frame=sample.frame.iloc[index::SHARDS])
    inputs = MethodInputs(classifier, part.settings, shots, data=sample)
    requests = requests_for(mine, classifier, part.field, part.every_target)
    if not part.every_target:
        requests = [replace(r, targets=(inputs.runner_up(r.example, r.original),)) for r in requests]
    return run_method(f"search-{name}-{index}", build_method(inputs), requests)


def judge_for(is_pair: bool) -> Classifier:
    if is_pair:
        return load_judge(None, ("contradiction", "entailment", "neutral"), True, settings=DEFAULTS)
    hypotheses = {"positive": "The reviewer liked the movie."}
    return load_judge(None, ("negative", "positive"), False, settings=DEFAULTS, hypotheses=hypotheses)


def once(name: str, examples: list[Example], measure: Callable[[list[Example]], list[Any]]) -> list[Any]:
    """Several parts have the same texts, so each is measured once."""
    path = OUT / f"search-{name}.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    if new := {example.joined: example for example in examples if example.joined not in known}:
        known |= zip(new, measure(list(new.values())), strict=True)
        path.write_text(json.dumps(known))
    return [known[example.joined] for example in examples]


def perplexities(examples: list[Example]) -> list[float]:
    from flipmap.models.perplexity import load_language_model

    return load_language_model().perplexities([example.joined for example in examples])


def opinions(examples: list[Example]) -> list[str]:
    return [prediction.label for prediction in judge_for(examples[0].pair is not None).predict(examples)]


def measure(name: str) -> list[Row]:
    """Each result; a flip also has its perplexities and the judge's label."""
    with multiprocessing.get_context("spawn").Pool(SHARDS) as pool:
        rows = [row for rows in pool.starmap(shard, [(name, i) for i in range(SHARDS)]) for row in rows]
    flips = [row for row in rows if row["flipped"]]
    before = [Example(row["text"], row["pair"]) for row in flips]
    after = [
        e.with_field(row["edited_field"], row["counterfactual"]) for e, row in zip(before, flips, strict=True)
    ]
    columns = {
        "perplexity_before": once("perplexities", before, perplexities),
        "perplexity_after": once("perplexities", after, perplexities),
    }
    if PARTS[name].judged:
        columns["judge"] = once("opinions", after, opinions)
    for column, values in columns.items():
        for row, value in zip(flips, values, strict=True):
            row[column] = value
    return rows


def summary(name: str, rows: list[Row]) -> Row:
    flips = [row for row in rows if row["flipped"]]
    judged = [row["judge"] == row["target_label"].lower() for row in flips if "judge" in row]
    return {
        "Part": name,
        "Rows": len(rows),
        "Flip rate": f"{len(flips) / len(rows):.3f}",
        "Distance": mean(row["distance"] for row in flips),
        "Perplexity": mean(r["perplexity_after"] for r in flips)
        / mean(r["perplexity_before"] for r in flips),
        "Judge gives the target": mean(judged) if judged else "",
        "Calls a row": round(mean(row["model_calls"] for row in rows)),
        "CPU seconds a row": f"{mean(row['cpu_seconds'] for row in rows):.1f}",
    }


def by_label_pair(rows: list[Row]) -> list[Row]:
    def pair(row: Row) -> str:
        return f"{row['original_label']} to {row['target_label']}"

    return [summary(name, list(group)) for name, group in groupby(sorted(rows, key=pair), pair)]


def judge_accuracy(path: str, size: int) -> Row:
    sample = datasets.select(datasets.load(DATA / path), sample=size, seed=0)
    predictions = judge_for(sample.is_pair).predict(sample.examples())
    right = [p.label == label.lower() for p, label in zip(predictions, sample.frame["label"], strict=True)]
    return {"Human revisions": path, "Rows": len(right), "Judge's accuracy": mean(right)}


def neighbor_accuracy() -> Row:
    rows, encoder = datasets.load(DATA / PARTS["banking77"].path), load_encoder()
    vote = NeighborVote(rows, encoder.embed(rows.examples()), encoder.embed, "vote")
    check = check_judge(Classifier(vote, "neighbors"), rows, len(rows))
    return {"Judge": "neighbors, banking77", "Rows": check.rows, "Accuracy": check.accuracy}


def report(name: str) -> list[Row]:
    if name == "judge":
        return saved("search-judge", lambda: [judge_accuracy(*item) for item in REVISIONS.items()])
    if name == "neighbors":
        return [saved("search-neighbors", neighbor_accuracy)]
    rows = saved(f"search-{name}", lambda: measure(name))
    return [summary(name, rows), *(by_label_pair(rows) if PARTS[name].every_target else [])]


if __name__ == "__main__":
    for chosen in sys.argv[1:] or [*PARTS, "judge", "neighbors"]:
        print(table(report(chosen)), flush=True)
