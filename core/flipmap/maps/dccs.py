"""Verbs that diagnose a map's hard rows by their neighbours, and place new examples on it."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from flipmap.catalog.datasets import Catalog, example_at
from flipmap.catalog.inference import as_example
from flipmap.catalog.memo import Memo
from flipmap.catalog.policy_options import DataAndPolicy
from flipmap.catalog.sources import Data
from flipmap.data.classes import label_positions
from flipmap.data.dataset import Dataset
from flipmap.data.respelling import spelt_like
from flipmap.errors import OPTION, UsageError, check_choice, check_range, logger
from flipmap.maps import dcc
from flipmap.maps.data_map import DataMap
from flipmap.maps.diagnosis import diagnosis
from flipmap.maps.dynamics import Location, Thresholds, coordinates, locate, regions
from flipmap.maps.neighborhood import Encoded, Neighborhood
from flipmap.maps.service import Maps
from flipmap.maps.stored_vectors import Vectors, require_labels
from flipmap.maps.submissions import require_shape
from flipmap.maps.view import MapView
from flipmap.maps.wrong_labels import review_labels
from flipmap.models.kinds import ModelSpec, prefix_of
from flipmap.records import Example, Progress, no_progress
from flipmap.store.layout import Layout
from flipmap.store.maps import rows_key
from flipmap.training.fine_tuning import TrainingSettings
from flipmap.training.vectors import LookAlike, Space, checked_look_alike, encoder_source

_MOST_NEIGHBORS = 100
_PLACE = ["confidence", "variability", "correctness", "region"]
_neighborhoods: Memo[Neighborhood] = Memo(3)
_views: Memo[MapView] = Memo(6)
_mislabelled: Memo[list[int]] = Memo(4)


@dataclass(frozen=True, eq=False)
class LookAlikes:
    """Each has `row, text, pair, label, similarity, duplicate` and a place on the map, the nearest first."""

    other_label: pd.DataFrame
    same_label: pd.DataFrame
    diagnosis: str = ""
    """What the two sets suggest, in a sentence."""


@dataclass(eq=False)
class Dccs:
    _layout: Layout
    _catalog: Catalog
    _maps: Maps
    _vectors: Vectors

    def dcc(
        self,
        data: Data,
        model: ModelSpec | None = None,
        *,
        full: bool = False,
        epochs: int = 6,
        seed: int = 0,
        dynamics: str | Path | None = None,
        map_id: str | None = None,
        neighbors_from: Data | None = None,
        k: int = 5,
        look_alike: LookAlike | None = None,
        encoder: str | None = None,
        thresholds: Thresholds | None = None,
        fresh: bool = False,
        progress: Progress = no_progress,
        **options: Unpack[DataAndPolicy],
    ) -> pd.DataFrame:
        """The DCCs, the best first: the map's columns, `agreement, neighbor_row, neighbor_label, similarity`.

        It makes the map as `map` does, unless `map_id` names one. The other arguments are `map_view`'s.
        """
        check_range(OPTION.k, k, 1, _MOST_NEIGHBORS)
        look_alike = checked_look_alike(look_alike, encoder)
        dataset = self._maps.dataset(data, progress, **options)
        # Before the long work, so that a slip shows at once.
        pool = None if neighbors_from is None else self._pool(dataset, neighbors_from, progress)
        if map_id is None:
            made = self._maps.make(
                dataset, model, progress, full, TrainingSettings(epochs, seed), dynamics, fresh
            )
        elif found := self._maps.find_map(dataset, map_id=map_id):
            made = found
        else:
            raise UsageError(f'{dataset.name} has no map "{map_id}". `flipmap checkpoints` lists the ids.')
        view = self.map_view(
            made,
            thresholds,
            neighbors_from=pool,
            k=k,
            look_alike=look_alike,
            encoder=encoder,
            progress=progress,
        )
        for note in view.notes:
            logger.warning(note)
        return made.export(view.dccs, thresholds)

    def map_view(
        self,
        data_map: DataMap,
        thresholds: Thresholds | None = None,
        *,
        neighbors_from: Data | None = None,
        k: int = 5,
        look_alike: LookAlike | None = None,
        encoder: str | None = None,
        progress: Progress = no_progress,
    ) -> MapView:
        """Regions, DCCs and marks.

        Rows look alike by the vectors of the `model` (the default), of their `text`, or `both`. `encoder`
        names the sentence encoder for the text, and makes `text` the default.
        """
        check_range(OPTION.k, k, 1, _MOST_NEIGHBORS)
        limits, dataset = thresholds or Thresholds(), data_map.labelled
        pool = dataset if neighbors_from is None else self._pool(dataset, neighbors_from, progress)
        space = data_map.space(look_alike, encoder)
        near = _neighborhoods.get(
            (self._layout.folder, dataset, pool, space, k),
            lambda: self._neighborhood(dataset, pool, space, k, progress),
        )

        def view() -> MapView:
            places = data_map.regions(limits)
            needed = places.index[dcc.eligible(places, limits)].to_numpy()
            wrong = _mislabelled.get(data_map, lambda: self._wrong_labels(data_map, progress))
            table = dcc.ranked(places, near.other_label(needed, progress), wrong)
            return MapView(data_map, limits, near, table, space.look_alike)

        return _views.get((data_map, near, limits), view)

    def is_encoded(
        self,
        data_map: DataMap,
        *,
        neighbors_from: Data | None = None,
        look_alike: LookAlike | None = None,
        encoder: str | None = None,
    ) -> bool:
        """Whether `map_view` has all its vectors. If not, `dcc` with the map's id computes them, as a job."""
        pools = [] if neighbors_from is None else [self._pool(data_map.labelled, neighbors_from, no_progress)]
        return not any(
            self._vectors.file(rows, source).missing(rows.frame.index.to_numpy()).any()
            for rows in [data_map.dataset, *pools]
            for source in data_map.space(look_alike, encoder).sources
        )

    def neighbors(self, view: MapView, row: int, n: int = 5) -> LookAlikes:
        """A row's `n` nearest with another label and with its own. Another split's are placed on the map."""
        check_range("The number of neighbours", n, 1, _MOST_NEIGHBORS)
        view.row(row)
        return _look_alikes(view, row, n)

    def place(
        self, data_map: DataMap, example: Example | str, label: str, thresholds: Thresholds | None = None
    ) -> Location:
        """Where an example with this label lies, by the saved checkpoints and with no training."""
        example = as_example(example)
        labels = data_map.record.labels
        check_choice("label", label, labels)
        require_shape(example, data_map.dataset)
        return locate(data_map.score([example])[:, 0], labels.index(label), thresholds or Thresholds())

    def _wrong_labels(self, data_map: DataMap, progress: Progress) -> list[int]:
        record, dataset, dynamics = data_map.record, data_map.labelled, data_map.dynamics
        review = review_labels(
            replace(dataset, frame=dataset.frame.loc[dynamics.rows]),
            record.model_labels or record.labels,
            # A map with no model has only its checkpoints' opinion.
            dynamics.predicted if record.model_labels else dynamics.probabilities.mean(axis=0),
            lambda rows: self._vectors.of(rows, encoder_source(), progress),
        )
        return dynamics.rows[review.rows[review.wrong]].tolist() if review else []

    def _neighborhood(
        self, dataset: Dataset, pool: Dataset, space: Space, k: int, progress: Progress
    ) -> Neighborhood:
        queries = Encoded(dataset, self._vectors.in_space(dataset, space, progress))
        among = queries if pool is dataset else Encoded(pool, self._vectors.in_space(pool, space, progress))
        candidates = rows_key(np.where(pool.frame["label"].notna(), pool.frame.index, -1))
        file = self._vectors.row_file(dataset, *space.key, pool.version, candidates, k)
        return Neighborhood(queries, among, k, file)

    def _pool(self, dataset: Dataset, data: Data, progress: Progress) -> Dataset:
        pool = self._catalog.dataset_like(data, dataset, progress)
        require_labels(pool, "Neighbours are compared by label")
        return spelt_like(pool, dataset, "neighbors_from")


@functools.lru_cache(64)
def _look_alikes(view: MapView, row: int, n: int) -> LookAlikes:
    other, same = (table.join(_placed(view, table)) for table in view.neighborhood.around(row, n))
    return LookAlikes(
        other, same, diagnosis(view.row(row), other, same, view.neighborhood.pool.dataset.frame)
    )


def _placed(view: MapView, table: pd.DataFrame) -> pd.DataFrame:
    pool, data_map = view.neighborhood.pool.dataset, view.map
    if pool is view.neighborhood.queries.dataset:
        return view.table.reindex(table["row"])[_PLACE].set_axis(table.index)
    table = table[table["label"].isin(data_map.record.labels)]
    # A click must not spend an LLM's requests.
    is_paid = data_map.record.with_model and prefix_of(str(data_map.record.model)) == "llm"
    if table.empty or is_paid or not data_map.can_place:
        return view.table[_PLACE].iloc[:0]
    probabilities = data_map.score([example_at(pool, row, data_map.columns) for row in table["row"]])
    places = coordinates(probabilities, label_positions(data_map.record.labels, table["label"]))
    return places.assign(region=regions(places, view.thresholds))[_PLACE].set_axis(table.index)
