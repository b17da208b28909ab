"""Exact nearest neighbours by cosine similarity, in blocks, so that memory does not grow with the data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flipmap.maps.dynamics import Ints
from flipmap.models.classifier import Floats

Mask = NDArray[np.bool_]

NOBODY = -1
"""The position in a slot that no row fills."""

_BLOCK_CELLS = 512 * 1024
_QUERY_BLOCK = 512


@dataclass(frozen=True, slots=True)
class Neighbors:
    """Both of shape (queries, k), the most similar first, and the earlier row first among equals."""

    positions: Ints
    similarities: Floats


class NeighborIndex:
    """Searches vectors where they lie, which may be a memory-mapped file."""

    def __init__(self, vectors: Floats) -> None:
        self.vectors = vectors
        self._scales = _inverse_norms(vectors)

    def search(self, queries: Floats, k: int, among: Mask, skip: Ints) -> Neighbors:
        """Each query's `k` nearest of the rows in `among`, leaving out the position that `skip` gives it."""
        positions = np.full((len(queries), k), NOBODY)
        similarities = np.full((len(queries), k), -np.inf, np.float32)
        for first in range(0, len(queries), _QUERY_BLOCK):
            part = slice(first, first + _QUERY_BLOCK)
            units = unit(queries[part])
            step = _BLOCK_CELLS // len(units)
            for start in range(0, len(self.vectors), step):
                block = self._similarities(units, start, start + step, among, skip[part])
                _merge(block, start, positions[part], similarities[part])
        return Neighbors(positions, similarities)

    def search_groups(self, query: Floats, k: int, groups: list[Mask], skip: int) -> list[Neighbors]:
        """One query's `k` nearest rows in each group, from a single reading of the vectors."""
        everyone = np.ones(len(self.vectors), np.bool_)
        block = self._similarities(unit(query[None]), 0, len(self.vectors), everyone, np.array([skip]))
        found = [Neighbors(np.full((1, k), NOBODY), np.full((1, k), -np.inf, np.float32)) for _ in groups]
        for group, best in zip(groups, found, strict=True):
            _merge(np.where(group, block, -np.inf), 0, best.positions, best.similarities)
        return found

    def _similarities(self, units: Floats, start: int, stop: int, among: Mask, skip: Ints) -> Floats:
        vectors, scales = self.vectors[start:stop], self._scales[start:stop]
        if len(units) > vectors.shape[1]:  # Whichever is smaller is scaled.
            block: Floats = units @ (vectors * scales[:, None]).T
        else:
            block = units @ vectors.T
            block *= scales
        block[:, ~among[start:stop]] = -np.inf
        inside = np.flatnonzero((skip >= start) & (skip < stop))
        block[inside, skip[inside] - start] = -np.inf
        return block


def _merge(block: Floats, start: int, positions: Ints, similarities: Floats) -> None:
    """Move the block's entries that beat the best so far into place. Few do, once some blocks are read."""
    queries = np.flatnonzero(block.max(axis=1) > similarities[:, -1])
    block = block[queries]
    for _ in range(positions.shape[1] if len(queries) else 0):
        columns = block.argmax(axis=1)
        values = block[np.arange(len(block)), columns]
        better = values > similarities[queries, -1]
        if not better.any():
            return
        if not better.all():
            block, queries, columns, values = block[better], queries[better], columns[better], values[better]
        block[np.arange(len(block)), columns] = -np.inf
        positions[queries, -1], similarities[queries, -1] = columns + start, values
        order = np.argsort(-similarities[queries], axis=1, kind="stable")
        positions[queries] = np.take_along_axis(positions[queries], order, axis=1)
        similarities[queries] = np.take_along_axis(similarities[queries], order, axis=1)


def unit(vectors: Floats) -> Floats:
    return vectors * _inverse_norms(vectors)[:, None]


def _inverse_norms(vectors: Floats) -> Floats:
    """Zero for a zero vector, whose cosine would be NaN."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    scales: Floats = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    return scales
