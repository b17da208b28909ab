"""What every group of verbs stands on: the store, data and models by name, and stored predictions."""

import functools
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar, Unpack

import numpy as np
import platformdirs

from flipmap.cartography.vectors import absolute, load_base
from flipmap.datasets.dataset import Dataset
from flipmap.errors import ModelError, UsageError
from flipmap.jobs.chunks import CHUNK_ROWS, chunks_by_length, paced
from flipmap.jobs.locks import Locks
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Example, Progress, no_progress
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.predictions import PredictionLog, Records
from flipmap.store.snapshots import Snapshots
from flipmap.workspace.models import (
    UNLOADABLE,
    ModelSpec,
    is_checkpoint,
    load_model,
    mapping_advice,
    match,
    reference,
)
from flipmap.workspace.sources import Data, DataOptions, Sources, read_like

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")


class WorkspaceBase:
    def __init__(
        self, folder: str | Path | None = None, *, ray: str | None = None, workers: int | None = None
    ) -> None:
        """Open or make a workspace. `ray` is a cluster's address, or "local"."""
        if workers and not ray:
            raise UsageError("--workers counts Ray workers. Add --ray local, or --ray ADDRESS.")
        chosen = folder or os.environ.get("FLIPMAP_WORKSPACE") or platformdirs.user_data_dir("flipmap")
        self.folder = Path(chosen).expanduser().resolve()
        self.ray = ray
        self.workers = workers
        self._store = Store(self.folder)
        self._snapshots = Snapshots(self.folder / "datasets")
        self._sources = Sources(self._store, self._snapshots)
        self._locks = Locks(self.folder / "locks")
        self._functions: dict[str, Classifier] = {}
        """The models that were passed as objects, by identity, which their runs could not load again."""
        self._label_warnings: dict[object, str | None] = {}

    def __repr__(self) -> str:
        return f"Workspace({str(self.folder)!r})"

    def dataset(
        self, data: Data, *, progress: Progress = no_progress, **options: Unpack[DataOptions]
    ) -> Dataset:
        """DATA as every verb sees it, label corrections included. Verbs accept the result as data."""
        return self._sources.corrected(self._sources.read(data, options, progress))

    def classifier(
        self,
        model: ModelSpec,
        dataset: Dataset | None = None,
        *,
        labels: Sequence[str] | None = None,
        strict: bool = True,
    ) -> Classifier:
        """M, loaded once. `labels` names its outputs. With a dataset, they are matched to its labels.

        Work that needs no gold labels is not `strict`: those of another task then bring only a warning.
        """
        reading = self._sources.readings.get(dataset.version, {}) if dataset is not None else {}
        classifier = load_model(model, labels, self.dataset, reading)
        if reference(classifier).startswith(UNLOADABLE):
            self._functions[classifier.identity] = classifier
        if dataset is None:
            return classifier
        # Whoever gives label names wants them to match.
        matched = match(classifier, dataset, strict or bool(reading.get("label_names")))
        self.label_warning(dataset, classifier)
        return matched

    def label_warning(self, dataset: Dataset, classifier: Classifier) -> str | None:
        """Advice, logged once, where the labels do not match, or another mapping fits far better."""
        key = (dataset.version, dataset.labels, len(dataset), classifier.identity)
        if key not in self._label_warnings:
            self._label_warnings[key] = warning = mapping_advice(classifier, dataset)
            if warning:
                logging.getLogger("flipmap").warning(warning)
        return self._label_warnings[key]

    def _probabilities(
        self, dataset: Dataset, classifier: Classifier, progress: Progress = no_progress
    ) -> Floats:
        """Shape (rows, labels), in the dataset's order. Rows are computed once, and kept as they finish."""
        return self._predictions(dataset, classifier, progress)["probabilities"]

    def _spread(
        self, work: Callable[[Chunk], Result], chunks: Iterable[Chunk]
    ) -> Iterator[tuple[int, Result]]:
        """`work` on each chunk, here or on Ray. Gives each chunk's position and result as it finishes.

        `work` is a module's function, or a `partial` of one. It may hold a Classifier, but no workspace.
        """
        if self.ray:
            from flipmap.jobs.cluster import spread

            return spread(work, chunks, self.ray, self.workers)
        return enumerate(map(work, chunks))

    def _prediction_log(self, dataset: Dataset, classifier: Classifier) -> PredictionLog:
        path = self.folder / "predictions" / f"{digest(dataset.version)}-{digest(classifier.identity)}.bin"
        return PredictionLog(path, len(classifier.labels))

    def _chunk_rows(self) -> int:
        """The most rows for a chunk of `_spread`. Ray's workers share the hundred that a kill may cost."""
        if not self.ray:
            return CHUNK_ROWS
        from flipmap.jobs.cluster import actors_at

        return max(1, CHUNK_ROWS // len(actors_at(self.ray, self.workers)))

    def _dataset_like(self, data: Data, like: Dataset, progress: Progress) -> Dataset:
        read = functools.partial(self.dataset, progress=progress)
        return read_like(read, data, self._sources.readings.get(like.version, {}))

    def _classifier_for(self, model: ModelSpec, data: Data | None) -> Classifier:
        return self.classifier(model, None if data is None else self.dataset(data), strict=False)

    def _model_or_base(self, dataset: Dataset, model: ModelSpec, labels: tuple[str, ...]) -> Classifier:
        """For work that trains. Everywhere else, a model with no head is refused."""
        try:
            classifier = self.classifier(model, dataset)
        except ModelError:
            if not is_checkpoint(model):
                raise
            classifier = load_base(absolute(str(model)), labels)
            if classifier.neural.has_head:
                raise
        return classifier

    def _predictions(
        self, dataset: Dataset, classifier: Classifier, progress: Progress, fresh: bool = False
    ) -> Records:
        log, rows = self._prediction_log(dataset, classifier), dataset.frame.index.to_numpy()
        stored = log.read()
        if not fresh and np.array_equal(stored["row"], rows):
            return stored
        missing = np.arange(len(rows)) if fresh else np.flatnonzero(~np.isin(rows, stored["row"]))
        if len(missing):
            done = len(rows) - len(missing)
            progress("Predicting", done, len(rows))
            everything = dataset.examples()
            examples = [everything[position] for position in missing]
            chunks = chunks_by_length(classifier, examples, self._chunk_rows())
            work = functools.partial(_predict, classifier)
            for piece, result in paced(work, examples, chunks, self._spread):
                log.append(rows[missing[piece]], *result)
                done += len(piece)
                progress("Predicting", done, len(rows))
            stored = log.read()
        return stored[np.searchsorted(stored["row"], rows)]


def _predict(classifier: Classifier, examples: list[Example]) -> tuple[Floats, list[bool]]:
    return classifier.probabilities(examples), classifier.truncated(examples)
