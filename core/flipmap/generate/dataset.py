"""The `dataset` method: no generation, but the nearest row of the data that carries a wanted label."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from flipmap.data.dataset import Dataset
from flipmap.generate.method import Method, MethodInputs, impossible_target
from flipmap.language import distance
from flipmap.maps.neighborhood import own_positions
from flipmap.maps.neighbors import NOBODY, NeighborIndex
from flipmap.maps.stored_vectors import Vectors, own_source, require_labels
from flipmap.records import Candidate, Counterfactual, Progress, Request, Usage

_SHOWN_CANDIDATES = 5
_REQUESTS_AT_ONCE = 32  # They share each pass over the vectors.


class DatasetMethod(Method):
    """A result's candidates are the nearest rows with the target as their gold label."""

    def __init__(self, inputs: MethodInputs, pool: Dataset, vectors: Vectors, progress: Progress) -> None:
        super().__init__(inputs)
        require_labels(pool, "The dataset method looks for rows with the target label")
        self._pool, self._examples = pool, pool.examples(inputs.classifier.columns)
        self._source = own_source(inputs.classifier)
        self._index = NeighborIndex(vectors.of(pool, self._source, progress))

    def generate(self, requests: Iterable[Request]) -> Iterator[Counterfactual]:
        waiting = iter(requests)
        while batch := list(islice(waiting, _REQUESTS_AT_ONCE)):
            nearest: dict[Request, dict[int, float]] = {}
            for target in {request.target for request in batch}:
                alike = [request for request in batch if request.target == target]
                nearest.update(zip(alike, self._nearest(alike, target), strict=True))
            yield from (self._answer(request, nearest[request]) for request in batch)

    def _nearest(self, requests: list[Request], label: str) -> Iterator[dict[int, float]]:
        """For each request, the similarity of its nearest rows with this label, by position in the pool."""
        examples = [request.example.without_columns for request in requests]
        own = own_positions(self._pool, [request.row for request in requests], examples)
        queries = np.array(self._index.vectors[own])
        if (outside := np.flatnonzero(own == NOBODY)).size:
            queries[outside] = self._source.vectors([examples[i] for i in outside])
        among = self._pool.frame["label"].eq(label).to_numpy()
        found = self._index.search(queries, _SHOWN_CANDIDATES, among, own)
        for rows in zip(found.positions.tolist(), found.similarities.tolist(), strict=True):
            yield {position: similar for position, similar in zip(*rows, strict=True) if position != NOBODY}

    def _answer(self, request: Request, nearest: dict[int, float]) -> Counterfactual:
        if (status := impossible_target(request)) or not nearest:
            return self.failed(request, status or "no row has this label")
        best = next(iter(nearest))
        example = self._examples[best]
        return Counterfactual(
            request,
            "dataset",
            example,
            self.inputs.classifier.verify(example),
            # Both texts of a pair may differ from the request's, so both count.
            distance=sum(distance(request.example.get(f), example.get(f)) for f in example.fields),
            candidates=tuple(
                Candidate(self._examples[p].get(request.field), label=request.target) for p in nearest
            ),
            usage=Usage(model_calls=1),
            source_row=int(self._pool.frame.index[best]),
            similarity=min(nearest[best], 1.0),
        )
