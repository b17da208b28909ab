"""A dataset's rows among those of a pool. A row's nearest are found when first needed, and then stored."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from flipmap.catalog.datasets import example_at
from flipmap.data.dataset import Dataset
from flipmap.maps.dcc import other_label_neighbors
from flipmap.maps.dynamics import Ints
from flipmap.maps.inverted_file import InvertedFile, sample_of
from flipmap.maps.neighbors import NOBODY, NeighborIndex, Neighbors
from flipmap.models.classifier import Floats
from flipmap.records import Example, Progress
from flipmap.store.row_file import RowFile

_ROWS_AT_ONCE, _INVERTED_AT_ONCE = 512, 16_384
# The search is approximate only for more rows than this, among more than that.
_EXACT_FOR, _EXACT_AMONG = 10_000, 50_000


@dataclass(frozen=True, eq=False)
class Encoded:
    dataset: Dataset
    vectors: Floats


class Neighborhood:
    """`file` keeps each row's `k` nearest labelled rows, which no change of a label can move."""

    def __init__(self, queries: Encoded, pool: Encoded, k: int, file: RowFile) -> None:
        self.queries = queries
        self.pool = pool
        self.k = k
        self._file = file
        self._record = np.dtype([("positions", "<i8", (k,)), ("similarities", "<f4", (k,))])
        self._codes, self._labels = pd.factorize(pool.dataset.frame["label"])
        self._searched = np.empty(0, np.int64)

    @functools.cached_property
    def index(self) -> NeighborIndex:
        return NeighborIndex(self.pool.vectors)

    def other_label(self, rows: Ints, progress: Progress) -> pd.DataFrame:
        """The `other_label_neighbors` of these rows. Those of earlier calls are not looked up again."""
        if len(new := rows[~np.isin(rows, self._searched)]):
            self._search(new, progress)
            self._searched = np.union1d(self._searched, new)
        records = self._file.read(rows) if len(rows) else np.empty(0, self._record)
        nearest = Neighbors(records["positions"], records["similarities"])
        return other_label_neighbors(self._subset(rows), self.pool.dataset, nearest)

    def around(self, row: int, n: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A row's `n` nearest with another label and with its own: `row, text, pair, label, similarity`."""
        dataset, pool = self.queries.dataset, self.pool.dataset
        example = example_at(dataset, row)
        same = self._codes == self._labels.get_indexer(pd.Index([dataset.frame.at[row, "label"]]))[0]
        groups = [group & (self._codes >= 0) for group in (~same, same)]
        vector = self.queries.vectors[dataset.frame.index.get_loc(row)]
        tables = []
        for found in self.index.search_groups(vector, n, groups, own_positions(pool, [row], [example])[0]):
            real = found.positions[0] != NOBODY
            table = pool.frame.iloc[found.positions[0][real]][["text", "pair", "label"]].reset_index()
            table["similarity"] = found.similarities[0][real].clip(max=1).astype(float)
            table["duplicate"] = (table["text"] == example.text) & (
                table["pair"].fillna("") == example.get("pair")
            )
            tables.append(table)
        return tables[0], tables[1]

    def _search(self, rows: Ints, progress: Progress) -> None:
        missing, labelled, inverted = rows[self._file.missing(rows)], self._codes >= 0, None
        if len(missing) and len(rows) > _EXACT_FOR and labelled.sum() > _EXACT_AMONG:
            progress("Finding neighbours", 0, len(missing))
            inverted = InvertedFile(self.index, labelled)
            # A sample of all the rows, so that a restart changes nothing.
            vectors, own = self._queries(rows[sample_of(len(rows))])
            inverted.calibrate(vectors, self.k, own)
        step = _INVERTED_AT_ONCE if inverted else _ROWS_AT_ONCE
        for first in range(0, len(missing), step):
            progress("Finding neighbours", first, len(missing))
            vectors, own = self._queries(part := missing[first : first + step])
            if inverted:
                found = inverted.search(vectors, self.k, own)
            else:
                found = self.index.search(vectors, self.k, labelled, own)
            records = np.empty(len(part), self._record)
            records["positions"], records["similarities"] = found.positions, found.similarities
            self._file.write(part, records)
        progress("Finding neighbours", len(missing), len(missing))

    def _queries(self, rows: Ints) -> tuple[Floats, Ints]:
        """The rows' vectors, and their own positions in the pool."""
        vectors = self.queries.vectors[self.queries.dataset.frame.index.get_indexer(pd.Index(rows))]
        return vectors, own_positions(self.pool.dataset, rows.tolist(), self._subset(rows).examples())

    def _subset(self, rows: Ints) -> Dataset:
        return replace(self.queries.dataset, frame=self.queries.dataset.frame.loc[rows])


def own_positions(pool: Dataset, rows: Sequence[int | None], examples: Sequence[Example]) -> Ints:
    """Where each row itself is in the pool, or `NOBODY`: the pool may be its data, or a sample of it."""
    positions = pool.frame.index.get_indexer(pd.Index([NOBODY if row is None else row for row in rows]))
    there = replace(pool, frame=pool.frame.iloc[positions]).examples()
    return np.where([a == b for a, b in zip(examples, there, strict=True)], positions, NOBODY)
