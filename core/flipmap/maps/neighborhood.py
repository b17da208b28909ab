"""A dataset's rows among those of a pool. A row's nearest are found when first needed, and then stored."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from more_itertools import sliced

from flipmap.data.dataset import Dataset, examples_in
from flipmap.maps.dcc import other_label_neighbors
from flipmap.maps.dynamics import Ints
from flipmap.maps.neighbors import NOBODY, InvertedFile, NeighborIndex, Neighbors, norms, unit
from flipmap.models.classifier import Floats
from flipmap.records import Example, Progress
from flipmap.store.row_file import RowFile

_ROWS_AT_ONCE, _INVERTED_AT_ONCE = 512, 16_384
# The search is approximate only for more rows than this, among more than that.
_EXACT_FOR, _EXACT_AMONG = 10_000, 50_000
_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Encoded:
    dataset: Dataset
    vectors: Floats

    @functools.cached_property
    def norms(self) -> Floats:
        return norms(self.vectors)


@dataclass(frozen=True, eq=False)
class Neighborhood:
    """`_file` keeps each row's `k` nearest labelled rows, which no change of a label can move."""

    queries: Encoded
    pool: Encoded
    k: int
    _file: RowFile

    def other_label(self, rows: Ints, progress: Progress) -> pd.DataFrame:
        """The `other_label_neighbors` of these rows. Those of earlier calls are not looked up again."""
        record = np.dtype([("positions", "<i8", (self.k,)), ("similarities", "<f4", (self.k,))])
        missing, labelled = (
            rows[self._file.missing(rows)],
            self.pool.dataset.frame["label"].notna().to_numpy(),
        )
        index, step = NeighborIndex(self.pool.vectors), _ROWS_AT_ONCE
        if len(missing) > _EXACT_FOR and labelled.sum() > _EXACT_AMONG:
            sample, own = self._queries(np.random.default_rng(0).permutation(rows)[:_SAMPLE])
            index = InvertedFile(index.vectors, sample, index.search(sample, self.k, labelled, own))
            step = _INVERTED_AT_ONCE
        for number, part in enumerate(sliced(missing, step)):
            progress("Finding neighbours", number * step, len(missing))
            vectors, own = self._queries(part)
            found = index.search(vectors, self.k, labelled, own)
            self._file.write(part, np.array([*zip(found.positions, found.similarities, strict=True)], record))
        records = self._file.read(rows) if len(rows) else np.empty(0, record)
        nearest = Neighbors(records["positions"], records["similarities"])
        return other_label_neighbors(self.queries.dataset.frame.loc[rows], self.pool.dataset, nearest)

    def around(self, row: int, n: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A row's `n` nearest with another label and with its own: `row, text, pair, label, similarity`."""
        line, pool = self.queries.dataset.frame.loc[row], self.pool.dataset.frame
        vector, own = self._queries(np.array([row]))
        similarity = pd.Series(self.pool.vectors @ unit(vector)[0] / self.pool.norms, pool.index, float)
        is_candidate = pool["label"].notna() & (np.arange(len(pool)) != own)
        is_same = pool["label"] == line["label"]

        def nearest(group: pd.Series) -> pd.DataFrame:
            best = similarity[is_candidate & group].nlargest(n)
            table: pd.DataFrame = pool.loc[best.index, ["text", "pair", "label"]]
            is_copy = (table[["text", "pair"]].fillna("") == line[["text", "pair"]].fillna("")).all(axis=1)
            return table.assign(similarity=best.clip(upper=1), duplicate=is_copy).reset_index()

        return nearest(~is_same), nearest(is_same)

    def _queries(self, rows: Ints) -> tuple[Floats, Ints]:
        """The rows' vectors, and their own positions in the pool."""
        frame = self.queries.dataset.frame
        vectors = self.queries.vectors[frame.index.get_indexer(pd.Index(rows))]
        return vectors, own_positions(self.pool.dataset, rows.tolist(), examples_in(frame.loc[rows]))


def own_positions(pool: Dataset, rows: Sequence[int | None], examples: Sequence[Example]) -> Ints:
    """Where each row itself is in the pool, or `NOBODY`: the pool may be its data, or a sample of it."""
    positions = pool.frame.index.get_indexer(pd.Index([NOBODY if row is None else row for row in rows]))
    there = examples_in(pool.frame.iloc[positions])
    return np.where([a == b for a, b in zip(examples, there, strict=True)], positions, NOBODY)
