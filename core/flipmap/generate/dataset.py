"""The `dataset` method: no generation, but the nearest row of the data that carries a wanted label."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from flipmap.data.dataset import Dataset
from flipmap.language import distance
from flipmap.maps.dynamics import Ints
from flipmap.maps.neighbors import NOBODY, NeighborIndex, Neighbors
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Candidate, Counterfactual, Example, Request, Usage

Lookup = Callable[[Sequence[Request]], Neighbors]
"""The rows to consider for each request, as positions in the pool."""

_SHOWN_CANDIDATES = 5


class DatasetMethod:
    """A result's candidates are the rows that `lookup` gave, each with its gold label.

    With a classifier, the row found is scored like any other final text. The DCC search passes none,
    because it asks about gold labels alone.
    """

    def __init__(self, pool: Dataset, lookup: Lookup, classifier: Classifier | None = None) -> None:
        self._rows = pool.frame.index.tolist()
        self._labels = pool.frame["label"].tolist()
        self._examples = pool.examples()
        self._lookup = lookup
        self._classifier = classifier

    def generate(self, requests: Iterable[Request]) -> Iterator[Counterfactual]:
        requests = list(requests)
        found = self._lookup(requests)
        for request, positions, similarities in zip(
            requests, found.positions, found.similarities, strict=True
        ):
            near = {
                p: s for p, s in zip(positions.tolist(), similarities.tolist(), strict=True) if p != NOBODY
            }
            yield self._answer(request, near)

    def _answer(self, request: Request, near: dict[int, float]) -> Counterfactual:
        candidates = tuple(
            Candidate(self._examples[p].get(request.field), label=self._labels[p]) for p in near
        )
        best = next((p for p in near if self._labels[p] in request.targets), None)
        if best is None:
            return Counterfactual(request, "dataset", status="no row has this label", candidates=candidates)
        example = self._examples[best]
        result = Counterfactual(
            request,
            "dataset",
            example,
            candidates=candidates,
            source_row=self._rows[best],
            similarity=min(near[best], 1.0),
        )
        if self._classifier is None:
            return result
        # Both texts of a pair may differ from the request's, so both count.
        edits = sum(distance(request.example.get(f), example.get(f)) for f in example.fields)
        prediction = self._classifier.verify(example)
        return replace(result, prediction=prediction, distance=edits, usage=Usage(model_calls=1))


def own_positions(pool: Dataset, rows: Sequence[int | None], examples: Sequence[Example]) -> Ints:
    """Where each row itself is in the pool, or `NOBODY`: the pool may be its data, or a sample of it."""
    positions: Ints = pool.frame.index.get_indexer(pd.Index([NOBODY if row is None else row for row in rows]))
    there = replace(pool, frame=pool.frame.iloc[positions]).examples()
    return np.where([a == b for a, b in zip(examples, there, strict=True)], positions, NOBODY).astype(
        np.int64
    )


def nearest_wanted(
    pool: Dataset, index: NeighborIndex, embed: Callable[[Sequence[Example]], Floats]
) -> Lookup:
    """The lookup of a generation run: the nearest of all the rows that have a request's label."""
    labels = pool.frame["label"]

    def lookup(requests: Sequence[Request]) -> Neighbors:
        examples = [request.example for request in requests]
        own = own_positions(pool, [request.row for request in requests], examples)
        queries = np.array(index.vectors[own])
        if (outside := np.flatnonzero(own == NOBODY)).size:
            queries[outside] = embed([examples[i] for i in outside])
        shape = len(requests), _SHOWN_CANDIDATES
        found = Neighbors(np.full(shape, NOBODY), np.zeros(shape, np.float32))
        for targets in {request.targets for request in requests}:
            asked = [i for i, request in enumerate(requests) if request.targets == targets]
            part = index.search(
                queries[asked], _SHOWN_CANDIDATES, labels.isin(targets).to_numpy(), own[asked]
            )
            found.positions[asked], found.similarities[asked] = part.positions, part.similarities
        return found

    return lookup
