"""`search` and `refine` on test rows, with default settings and the runner-up as the target.

Rows are seeded samples of CEval's test rows, and of banking77 with a router trained on its other rows.
Distance is the mean over flipped rows. The judge reads each flipped text: bart-large-mnli (for reviews: does
it entail "The reviewer liked the movie."?), and for tickets a logistic regression on all-mpnet-base-v2's
vectors of the router's training rows. No judge takes part in the search.
Name parts to run only those: see PARTS, `judge` for the judge's own accuracy on human revisions, and
`neighbors` for that of the vote among similar rows.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

from common import DATA, NLI_MODEL, SENTIMENT_MODEL, Row, mean, requests_for, run_method, saved, table
from search_rows import router
from sklearn.linear_model import LogisticRegression

from flipmap import data as datasets
from flipmap.generate.judging.judges import check_judge
from flipmap.generate.judging.neighbor_judge import NeighborVote
from flipmap.generate.method import MethodInputs, build_method
from flipmap.generate.registry import METHODS
from flipmap.generate.search.sensitive import groups_in
from flipmap.generate.shots import choose_shots
from flipmap.language import tokens
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import default_model
from flipmap.models.encoder import load_encoder
from flipmap.models.linear import train_linear
from flipmap.models.loading import load_classifier
from flipmap.models.second_opinion import speaking
from flipmap.records import Example, Field
from flipmap.run_settings import Settings

SNLI, IMDB = "cad/NLI/original/test.tsv", "cad/sentiment/orig/test.tsv"
TICKETS, TICKET_ENCODER = "banking77/test.csv", "sentence-transformers/all-mpnet-base-v2"
DEFAULTS, MEANING = Settings(), Settings(aim="meaning")


@dataclass(frozen=True)
class Part:
    path: str
    rows: int
    model: str
    field: Field = "text"
    settings: Settings = DEFAULTS
    judged: bool = True


PARTS = {
    "snli-hypothesis": Part(SNLI, 400, NLI_MODEL, "pair"),
    "snli-premise": Part(SNLI, 50, NLI_MODEL),
    "snli-refine": Part(SNLI, 20, NLI_MODEL, "pair", Settings("refine")),
    "imdb": Part(IMDB, 100, SENTIMENT_MODEL, judged=False),
    "imdb-meaning": Part(IMDB, 100, SENTIMENT_MODEL, settings=MEANING),
    "imdb-reversed": Part(IMDB, 100, f"linear-reversed:{DATA}/cad/sentiment/orig/train.tsv", judged=False),
    "banking77": Part(TICKETS, 100, "linear"),
    "banking77-meaning": Part(TICKETS, 100, "linear", settings=MEANING),
    "banking77-labels": Part(TICKETS, 100, "bare labels"),
}
REVISIONS = {
    "cad/NLI/revised_hypothesis/test.tsv": 100,
    "cad/NLI/revised_premise/test.tsv": 100,
    "cad/sentiment/new/test.tsv": 40,
}


def split(part: Part) -> tuple[datasets.Dataset, datasets.Dataset]:
    whole = datasets.load(DATA / part.path)
    sample = datasets.select(whole, sample=part.rows, seed=0)
    return sample, replace(whole, frame=whole.frame.drop(sample.frame.index))


def searched(name: str) -> list[Row]:
    part = PARTS[name]
    sample, rest = split(part)
    if part.model == "linear":
        classifier = train_linear(rest)
    elif part.model == "bare labels":
        classifier = load_classifier(router(rest.frame).predict)
    else:
        classifier = load_classifier(part.model)
    shots = ()
    if METHODS[part.settings.method].uses_llm:
        shots = choose_shots(
            classifier, part.settings, [part.field], is_pair=rest.is_pair, rows=rest.examples()
        )
    inputs = MethodInputs(classifier, part.settings, shots, data=datasets.load(DATA / part.path))
    requests = requests_for(sample, classifier, part.field)
    requests = [replace(r, targets=(inputs.runner_up(r.example, r.original),)) for r in requests]
    return run_method(f"search-{name}", build_method(inputs), requests)


def judge_for(is_pair: bool) -> Classifier:
    if is_pair:
        return speaking(
            load_classifier(default_model("judge")), ("contradiction", "entailment", "neutral"), True
        )
    hypotheses = {"positive": "The reviewer liked the movie."}
    return speaking(load_classifier(default_model("judge")), ("negative", "positive"), False, hypotheses)


def ticket_judge() -> Callable[[list[Example]], list[str]]:
    encoder, (_, rest) = load_encoder(TICKET_ENCODER), split(PARTS["banking77"])
    vectors = saved("search-ticket-vectors", lambda: encoder.embed(rest.examples()).tolist())
    head = LogisticRegression(C=50, max_iter=1000).fit(vectors, rest.frame["label"])
    return lambda examples: head.predict(encoder.embed(examples)).tolist()


def opinions(part: Part, examples: list[Example]) -> list[str]:
    import torch

    torch.set_float32_matmul_precision("medium")  # bfloat16 products, where the CPU has them.
    try:
        if part.path == TICKETS:
            return ticket_judge()(examples)
        return [prediction.label for prediction in judge_for(part.path == SNLI).predict(examples)]
    finally:
        torch.set_float32_matmul_precision("highest")


def summary(name: str) -> Row:
    part, rows = PARTS[name], searched(name)
    flips = [row for row in rows if row["flipped"]]
    after = [Example(r["text"], r["pair"]).with_field(part.field, r["counterfactual"]) for r in flips]
    agreed = []
    if part.judged:
        labels = saved(f"search-{name}-judged", lambda: opinions(part, after))
        agreed = [
            label.lower() == row["target_label"].lower() for label, row in zip(labels, flips, strict=True)
        ]
    return {
        "Part": name,
        "Rows": len(rows),
        "Flip rate": f"{len(flips) / len(rows):.3f}",
        "Distance": mean(row["distance"] for row in flips),
        "Judge gives the target": mean(agreed) if agreed else "",
        "Marked garbled": sum(row["garbled"] for row in flips),
        "Look-alikes": sum(row["distance"] >= 0.7 * len(tokens(row[part.field])) for row in flips),
        "Bring in a group": sum(
            bool(groups_in(r["counterfactual"]) - groups_in(r[part.field])) for r in flips
        ),
        "Calls a row": round(mean(row["model_calls"] for row in rows)),
        "CPU seconds a row": f"{mean(row['cpu_seconds'] for row in rows):.1f}",
    }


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
    return [summary(name)]


if __name__ == "__main__":
    for chosen in sys.argv[1:] or [*PARTS, "judge", "neighbors"]:
        print(table(report(chosen)), flush=True)
