"""Verbs for rows with no labels: picking those to label, keeping their labels, and drawing their vectors."""

import time
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd

from flipmap.audit.checks.drift.timeline import TRAINING, timeline_of, vectors_of
from flipmap.audit.checks.drift.topics import new_topics
from flipmap.audit.inputs import AuditInputs
from flipmap.audit.picking import picks
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.policies import Policies
from flipmap.catalog.policy_options import DataAndPolicy
from flipmap.catalog.sources import Data
from flipmap.catalog.tables import with_data_columns
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, UsageError, check_range, logger
from flipmap.maps.stored_vectors import Vectors
from flipmap.models.kinds import ModelSpec
from flipmap.records import Progress, no_progress
from flipmap.store import entries
from flipmap.store.database import Store
from flipmap.training.vectors import encoder_source

TRAINING_ROWS, OTHER_ROWS = "training rows", "other rows"
_POINTS_OF_A_KIND = 700
_PERPLEXITY = 30
_MOST_PICKS = 10_000


@dataclass(eq=False)
class NewRows:
    _store: Store
    _catalog: Catalog
    _policies: Policies
    _inputs: AuditInputs
    _vectors: Vectors

    def pick(
        self,
        data: Data,
        model: ModelSpec,
        count: int,
        *,
        train: Data | None = None,
        baseline: ModelSpec | None = None,
        progress: Progress = no_progress,
        **options: Unpack[DataAndPolicy],
    ) -> pd.DataFrame:
        """The `count` rows most worth labelling: `row, text, pair, prediction, probability, reason, label`.

        `label` is empty. With `train`, they include rows of new topics. With a `baseline` model, those on
        which the two disagree come first. Texts that have a label already are left out.
        """
        check_range(OPTION.count, count, 1, _MOST_PICKS)
        dataset, policy = self._policies.read(data, options, progress)
        models, policy = self._inputs.models(
            dataset, policy, model, *([] if baseline is None else [baseline])
        )
        known = self._training_rows(train, model, dataset, progress)
        new, *old = (self._inputs.make(dataset, each, policy, known, progress=progress) for each in models)
        answers = [np.array(each.predictions.names(each.labels)) for each in (new, *old)]
        earlier, rows = self.picked(dataset), dataset.frame
        # In data that is all labelled, the picks are those most worth a second look.
        is_labelled = rows["label"].notna() & rows["label"].hasnans
        is_done = is_labelled | rows["text"].isin(earlier["text"][earlier["label"].notna()])
        is_open = (
            ~np.isin(new.sources, new.sources[is_done]) & ~new.trained_on & (rows["text"].str.strip() != "")
        )
        chosen = picks(new, is_open, answers[0] != answers[-1], count).reset_index().assign(label=None)
        table = with_data_columns(chosen, dataset)
        if len(table) < count:
            logger.warning(f"Only {len(table):,} different texts are neither labelled nor training rows.")
        now, dropped = time.time_ns(), dict.fromkeys(earlier.index[earlier["label"].isna()])
        lines = {f"{now} {place:09}": line for place, line in enumerate(table.to_dict("records"))}
        entries.write(self._store, dataset.owner, "pick", dropped | lines)
        return table

    def picked(self, data: Data) -> pd.DataFrame:
        """By their ids: the rows that have a label from `label_pick`, and the rest of the last `pick`."""
        lines = entries.read(self._store, self._catalog.dataset(data).owner, "pick")
        return pd.DataFrame(lines.values(), list(lines), None if lines else ["text", "label"], object)

    def label_pick(self, data: Data, pick_id: str, label: str | None) -> None:
        """Keep a label for a line of `picked`. The data itself stays unlabelled: picks are no fair sample."""
        owner = self._catalog.dataset(data).owner
        if not (line := entries.read(self._store, owner, "pick").get(pick_id)):
            raise UsageError("This row is no longer among the picked ones.")
        entries.write(self._store, owner, "pick", {pick_id: line | {"label": label}})

    def vector_map(
        self, data: Data, model: ModelSpec, *, train: Data | None = None, progress: Progress = no_progress
    ) -> pd.DataFrame:
        """A sample of the rows and of the training rows, laid out by t-SNE: `row, text, kind, x, y`.

        `kind` is "training rows", "other rows" or a new topic's name. The model is asked nothing.
        """
        from sklearn.manifold import TSNE

        dataset = self._catalog.dataset(data)
        timeline = timeline_of(
            dataset,
            self._training_rows(train, model, dataset, progress),
            lambda rows: self._vectors.of(rows, encoder_source(), progress),
        )
        kinds = np.where(timeline.texts["when"] == TRAINING, TRAINING_ROWS, OTHER_ROWS).astype(object)
        for name, rise in new_topics(timeline):
            kinds[rise.marked & (kinds == OTHER_ROWS)] = name
        shown = timeline.texts.reset_index().assign(kind=kinds).groupby("kind").head(_POINTS_OF_A_KIND)
        x, y = (
            TSNE(perplexity=min(_PERPLEXITY, len(shown) / 2), random_state=0)
            .fit_transform(vectors_of(shown))
            .T
        )
        return shown[["row", "text", "kind"]].assign(x=x, y=y)

    def _training_rows(
        self, train: Data | None, model: ModelSpec, like: Dataset, progress: Progress
    ) -> Dataset | None:
        if train is None:
            return self._inputs.training_rows(self._inputs.partly_matched(model, like), like, progress)
        return self._inputs.like(train, like, "train", progress)
