"""A dataset's rows among those of a pool. A row's nearest are found when first needed, and then stored."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from flipmap.cartography.dynamics import Ints
from flipmap.cartography.neighbors import NOBODY, NeighborIndex, Neighbors
from flipmap.counterfactuals.dataset import DatasetMethod, own_positions
from flipmap.counterfactuals.dcc import other_label_neighbors
from flipmap.datasets.dataset import Dataset
from flipmap.models.classifier import Floats
from flipmap.records import Progress, Request
from flipmap.services.catalog import example_at
from flipmap.store.row_file import RowFile

_ROWS_AT_ONCE = 512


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
        self._method = DatasetMethod(pool.dataset, self._stored)
        self._known = self._other_label(np.empty(0, np.int64))

    @functools.cached_property
    def index(self) -> NeighborIndex:
        return NeighborIndex(self.pool.vectors)

    def other_label(self, rows: Ints, progress: Progress) -> pd.DataFrame:
        """The `other_label_neighbors` of these rows. Those of earlier calls are not looked up again."""
        known = self._known
        new = rows[~np.isin(rows, known.index)]
        if len(new):
            self._search(new[self._file.missing(new)], progress)
            self._known = known = pd.concat([known, self._other_label(new)])
        return known.loc[rows]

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

    def _other_label(self, rows: Ints) -> pd.DataFrame:
        return other_label_neighbors(self._subset(rows), list(self._labels), self._method)

    def _search(self, rows: Ints, progress: Progress) -> None:
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            progress("Finding neighbours", first, len(rows))
            part = rows[first : first + _ROWS_AT_ONCE]
            own = own_positions(self.pool.dataset, part.tolist(), self._subset(part).examples())
            vectors = self.queries.vectors[self.queries.dataset.frame.index.get_indexer(pd.Index(part))]
            found = self.index.search(vectors, self.k, self._codes >= 0, own)
            records = np.empty(len(part), self._record)
            records["positions"], records["similarities"] = found.positions, found.similarities
            self._file.write(part, records)
        progress("Finding neighbours", len(rows), len(rows))

    def _stored(self, requests: Sequence[Request]) -> Neighbors:
        rows = np.array([request.row for request in requests])
        records = self._file.read(rows) if requests else np.empty(0, self._record)
        return Neighbors(records["positions"], records["similarities"])

    def _subset(self, rows: Ints) -> Dataset:
        return replace(self.queries.dataset, frame=self.queries.dataset.frame.loc[rows])
