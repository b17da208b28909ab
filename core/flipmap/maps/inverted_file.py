"""Approximate nearest neighbours for large data: a query reads only the clusters nearest to it."""

import math

import numpy as np

from flipmap.maps.dynamics import Ints
from flipmap.maps.neighbors import NOBODY, Mask, NeighborIndex, Neighbors, unit
from flipmap.models.classifier import Floats

RECALL = 0.995
"""The share of a sample's exact neighbours that the clusters read must hold."""

_SAMPLE = 1000
_TRAINING_ROWS_A_CLUSTER = 40
_ROWS_AT_ONCE = 4096


class InvertedFile:
    """Over the rows in `among`. It reads every cluster until `calibrate` finds that fewer will do."""

    def __init__(self, exact: NeighborIndex, among: Mask) -> None:
        from sklearn.cluster import MiniBatchKMeans

        self._exact, self._among, rows = exact, among, np.flatnonzero(among)
        self.clusters = self.probes = math.isqrt(len(rows))
        kmeans = MiniBatchKMeans(self.clusters, init="random", n_init=1, max_iter=10, random_state=0)
        kmeans.fit(unit(exact.vectors[rows[sample_of(len(rows), self.clusters * _TRAINING_ROWS_A_CLUSTER)]]))
        self._centres = unit(kmeans.cluster_centers_.astype(np.float32))
        self._cluster_of = np.full(len(among), NOBODY)
        for part in np.array_split(rows, math.ceil(len(rows) / _ROWS_AT_ONCE)):
            self._cluster_of[part] = (exact.vectors[part] @ self._centres.T).argmax(1)
        self._members = [np.flatnonzero(self._cluster_of == cluster) for cluster in range(self.clusters)]

    def calibrate(self, queries: Floats, k: int, skip: Ints) -> None:
        """Read the fewest clusters that reach `RECALL` on these queries."""
        true = self._exact.search(queries, k, self._among, skip).positions
        ranks = np.take_along_axis(self._by_nearness(queries).argsort(1), self._cluster_of[true], 1)
        self.probes = int(np.quantile(ranks[true != NOBODY], RECALL, method="higher")) + 1

    def search(self, queries: Floats, k: int, skip: Ints) -> Neighbors:
        """As `NeighborIndex.search`."""
        if self.probes > self.clusters / 3:  # Nothing would be saved.
            return self._exact.search(queries, k, self._among, skip)
        positions = np.full((len(queries), k), NOBODY)
        similarities = np.full((len(queries), k), -np.inf, np.float32)
        probed = np.zeros((self.clusters, len(queries)), np.bool_)
        np.put_along_axis(probed, self._by_nearness(queries)[:, : self.probes].T, True, 0)
        for members, asked in zip(self._members, map(np.flatnonzero, probed), strict=True):
            if not len(members) or not len(asked):
                continue
            own = np.where(np.isin(skip[asked], members), np.searchsorted(members, skip[asked]), NOBODY)
            cluster = NeighborIndex(self._exact.vectors[members])
            found = cluster.search(queries[asked], k, self._among[members], own)
            new = np.where(found.positions == NOBODY, NOBODY, members[found.positions])
            both = np.hstack([similarities[asked], found.similarities])
            best = np.argsort(-both, axis=1, kind="stable")[:, :k]
            positions[asked] = np.take_along_axis(np.hstack([positions[asked], new]), best, 1)
            similarities[asked] = np.take_along_axis(both, best, 1)
        return Neighbors(positions, similarities)

    def _by_nearness(self, queries: Floats) -> Ints:
        return np.argsort(-queries @ self._centres.T, axis=1)


def sample_of(count: int, size: int = _SAMPLE) -> Ints:
    """A seeded sample of the positions below `count`, in order."""
    return np.sort(np.random.default_rng(0).permutation(count)[:size])
