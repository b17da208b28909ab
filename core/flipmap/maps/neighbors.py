"""Nearest neighbours by cosine similarity, in blocks, so that memory does not grow with the data."""

import functools
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from more_itertools import sliced
from numpy.typing import NDArray

from flipmap.maps.dynamics import Ints
from flipmap.models.classifier import Floats

Mask = NDArray[np.bool_]

NOBODY = -1
"""The position in a slot that no row fills."""
RECALL = 0.995
"""The share of a sample's exact neighbours that the clusters of an `InvertedFile` must find."""

_BLOCK = 1024
_TRAINING_ROWS_A_CLUSTER = 40
_in_blocks = functools.partial(sliced, n=_BLOCK)


@dataclass(frozen=True, slots=True)
class Neighbors:
    """Both of shape (queries, k), the most similar first. If exact, the earlier of equals is first."""

    positions: Ints
    similarities: Floats


class NeighborIndex:
    """An exact search of vectors where they lie, which may be a memory-mapped file."""

    def __init__(self, vectors: Floats) -> None:
        self.vectors = vectors

    def search(self, queries: Floats, k: int, among: Mask, skip: Ints) -> Neighbors:
        """Each query's `k` nearest of the rows in `among`, leaving out the position that `skip` gives it."""
        units = unit(queries)
        positions, nearness = np.full((len(units), k), NOBODY), np.full((len(units), k), -np.inf, np.float32)
        for asked, rows in self._blocks(units, among):
            block = units[asked] @ unit(self.vectors[rows]).T
            own = np.isin(skip[asked], rows)
            block[own, np.searchsorted(rows, skip[asked[own]])] = -np.inf
            # Few queries find a nearer row, once some blocks are read.
            gains = block.max(axis=1, initial=-np.inf) > nearness[asked, -1]
            asked = asked[gains]
            values = np.hstack([nearness[asked], block[gains]])
            owners = np.hstack([positions[asked], np.tile(rows, (len(asked), 1))])
            for rank in range(k):
                best = np.arange(len(asked)), values.argmax(axis=1)
                positions[asked, rank], nearness[asked, rank] = owners[best], values[best]
                values[best] = -np.inf
        return Neighbors(np.where(nearness > -np.inf, positions, NOBODY), nearness)

    def _blocks(self, units: Floats, among: Mask) -> Iterable[tuple[Ints, Ints]]:
        """Queries and rows to compare, each in order."""
        return itertools.product(_in_blocks(np.arange(len(units))), _in_blocks(np.flatnonzero(among)))


class InvertedFile(NeighborIndex):
    """An approximate search for large data: a query reads only the clusters of rows nearest to it."""

    def __init__(self, vectors: Floats, sample: Floats, exact: Neighbors) -> None:
        """It reads the fewest clusters that reach `RECALL` of the `exact` neighbours of sample queries."""
        from sklearn.cluster import MiniBatchKMeans

        super().__init__(vectors)
        self.clusters = math.isqrt(len(vectors))
        kmeans = MiniBatchKMeans(self.clusters, init="random", n_init=1, max_iter=10, random_state=0)
        kmeans.fit(unit(vectors[:: self.clusters // _TRAINING_ROWS_A_CLUSTER + 1]))
        self._centres = unit(kmeans.cluster_centers_).T
        self._cluster_of = np.hstack(
            [(block @ self._centres).argmax(axis=1) for block in _in_blocks(vectors)]
        )
        ranks = np.take_along_axis(self._ranks(sample), self._cluster_of[exact.positions], 1)
        self.probes = np.quantile(ranks, RECALL, method="higher") + 1

    def _blocks(self, units: Floats, among: Mask) -> Iterable[tuple[Ints, Ints]]:
        if self.probes > self.clusters / 3:  # Nothing would be saved.
            return super()._blocks(units, among)
        return itertools.chain.from_iterable(
            itertools.product(
                _in_blocks(np.flatnonzero(asks)),
                _in_blocks(np.flatnonzero(among & (self._cluster_of == cluster))),
            )
            for cluster, asks in enumerate(self.probes > self._ranks(units).T)
        )

    def _ranks(self, queries: Floats) -> Ints:
        """For each query and cluster, how many clusters are nearer."""
        return np.argsort(-queries @ self._centres).argsort()


def norms(vectors: Floats) -> Floats:
    """Above zero, or the cosine of a zero vector would be NaN."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-30))


def unit(vectors: Floats) -> Floats:
    return vectors / norms(vectors)[:, None]
