"""The steps that make a map of each kind. Each step keeps its results, so any of them can be stopped."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from flipmap.catalog.answers import are_close, is_fingerprinted
from flipmap.catalog.inference import Inference
from flipmap.catalog.models import Models
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, DataError, UsageError
from flipmap.jobs.locks import Locks
from flipmap.maps import imported
from flipmap.maps.data_map import DYNAMICS_FILE
from flipmap.maps.records import imported_record, trained_records
from flipmap.maps.refits import CannotRefit
from flipmap.maps.stand_in import averaged, sharpened, sharpness
from flipmap.maps.stored_vectors import Vectors, own_source, require_labels
from flipmap.maps.training import MappedRows, MapTraining
from flipmap.models.abilities import Trainable
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.kinds import ModelSpec
from flipmap.records import HANDED_OFF, Predictions, Progress
from flipmap.store import maps
from flipmap.store.database import Store
from flipmap.store.layout import Layout
from flipmap.store.maps import Dynamics, MapRecord
from flipmap.training.cost import Cost
from flipmap.training.fine_tuning import TrainingSettings
from flipmap.training.vectors import classifier_source
from flipmap.wording import counted

_log = logging.getLogger("flipmap")


@dataclass(eq=False)
class MapMaker:
    _store: Store
    _layout: Layout
    _locks: Locks
    _inference: Inference
    _models: Models
    _training: MapTraining
    _vectors: Vectors

    def trained(
        self,
        dataset: Dataset,
        model: ModelSpec,
        recipe: TrainingSettings,
        full: bool,
        fresh: bool,
        progress: Progress,
    ) -> MapRecord:
        classifier, rows = self._to_map(dataset, model)
        if unlabelled := len(dataset) - len(rows.positions):
            _log.info("%s no label, and so no region.", counted(unlabelled, "row has", "rows have"))
        records = trained_records(rows, classifier, recipe, full)
        older = maps.format_1_proxies(self._store, records[-1], rows.dataset)
        stored = [record for record in records + older if not fresh and self.is_finished(record)]
        try:
            return self._train((stored or records)[0], rows, classifier, fresh, progress)
        except CannotRefit as error:
            _log.warning("%s A proxy is mapped in its place.", error)
            self.remove(records[0])
            return self._train(records[1], rows, classifier, fresh, progress)

    def imported(
        self, dataset: Dataset, whole: Dataset, model: ModelSpec | None, source: Path, progress: Progress
    ) -> MapRecord:
        """`dataset` may be a sample of `whole`, the data that the dynamics were recorded on."""
        files = imported.dynamics_files(source)
        recorded = imported.read_dynamics(files, progress)
        everywhere = dataset.frame.index.get_indexer(pd.Index(imported.join(recorded.guids, whole)))
        kept = np.argsort(everywhere)[(everywhere < 0).sum() :]
        if not len(kept):
            raise DataError(
                f"{source} records none of the chosen rows. Leave out {OPTION.sample} and {OPTION.limit}."
            )
        if left_out := len(dataset) - len(kept):
            _log.warning(
                "%s not in the dynamics, so not on the map.", counted(left_out, "row is", "rows are")
            )
        positions, gold = everywhere[kept], recorded.gold[kept]
        probabilities, known = recorded.probabilities[:, kept], dataset.frame["label"].iloc[positions]
        labels = imported.class_names(gold, known, probabilities.shape[2], dataset.label_names)
        rows = MappedRows(dataset, positions, gold, labels)
        classifier = None if model is None else self._models.model_or_base(dataset, model, labels)
        record = imported_record(rows, classifier, probabilities, imported.incomplete(list(files)))
        with self._making(record, False, progress):
            if not self._holds(record, rows, classifier, progress):
                self._finish(record, rows, classifier, probabilities, progress)
        return record

    def full_cost(self, dataset: Dataset, model: ModelSpec, recipe: TrainingSettings) -> Cost:
        classifier, rows = self._to_map(dataset, model)
        return self._training.cost(rows.labelled, own_source(classifier), rows.labels, recipe)

    def is_finished(self, record: MapRecord) -> bool:
        return (self._layout.map(record.id) / DYNAMICS_FILE).exists()

    def remove(self, record: MapRecord) -> None:
        with self._locks.turn(record.id):
            shutil.rmtree(self._layout.map(record.id), ignore_errors=True)
            maps.delete(self._store, record.id)

    def _to_map(self, dataset: Dataset, model: ModelSpec) -> tuple[Classifier, MappedRows]:
        require_labels(dataset, "A map shows how well each row's label is learnt")
        classifier = self._models.model_or_base(dataset, model, dataset.labels)
        has_head = classifier.can(Trainable) and classifier.ability(Trainable).has_head
        if not has_head and len(dataset.labels) < 2:
            raise DataError(
                f"{dataset.name} has one label, so there is nothing to learn. Add rows with another."
            )
        positions = np.flatnonzero(dataset.frame["label"].notna())
        gold = pd.Index(classifier.labels).get_indexer(pd.Index(dataset.frame["label"].iloc[positions]))
        return classifier, MappedRows(dataset, positions, gold, classifier.labels)

    def _train(
        self, record: MapRecord, rows: MappedRows, classifier: Classifier, fresh: bool, progress: Progress
    ) -> MapRecord:
        recipe = TrainingSettings(record.epochs, record.seed)
        with self._making(record, fresh, progress) as folder:
            if not self._holds(record, rows, classifier, progress):
                if record.base is None:
                    if self.is_finished(record):  # These are refits of the model as it was.
                        shutil.rmtree(folder)
                    probabilities = self._training.refits(rows, classifier, recipe, folder, progress)
                else:
                    train = self._training.whole if record.full else self._training.head
                    probabilities = train(rows, record.base, recipe, folder, progress)
                self._finish(record, rows, classifier, probabilities, progress)
        return record

    def _holds(
        self, record: MapRecord, rows: MappedRows, classifier: Classifier | None, progress: Progress
    ) -> bool:
        """Whether the map is finished, and the model still answers its rows as it did then."""
        if not self.is_finished(record):
            return False
        if classifier is None or is_fingerprinted(classifier):
            return True
        then = Dynamics.load(self._layout.map(record.id) / DYNAMICS_FILE).answers
        now = self._predicted(rows, classifier, progress)
        return np.array_equal(now.chosen, then.chosen) and are_close(now.probabilities, then.probabilities)

    def _predicted(self, rows: MappedRows, classifier: Classifier, progress: Progress) -> Predictions:
        return self._inference.predictions(rows.dataset, classifier, progress)[rows.positions]

    def _finish(
        self,
        record: MapRecord,
        rows: MappedRows,
        classifier: Classifier | None,
        probabilities: Floats,
        progress: Progress,
    ) -> None:
        predicted, chosen = (
            np.empty((len(rows.positions), 0), np.float32),
            np.full(len(rows.positions), HANDED_OFF),
        )
        if classifier and record.model_labels:
            if classifier.can(Trainable):  # Neighbours will need the vectors, and this pass gives both.
                self._vectors.of(rows.dataset, classifier_source(classifier), progress)
            answers = self._predicted(rows, classifier, progress)
            predicted, chosen = answers.probabilities, answers.chosen
        if record.with_model:
            probabilities = averaged(probabilities, sharpened(predicted, sharpness(predicted, rows.gold)))
        labels = rows.labelled.frame["label"].fillna("")
        made_with = np.array(labels.tolist(), np.str_)
        dynamics = Dynamics(labels.index.to_numpy(), rows.gold, made_with, probabilities, predicted, chosen)
        dynamics.save(self._layout.map(record.id) / DYNAMICS_FILE)

    @contextmanager
    def _making(self, record: MapRecord, fresh: bool, progress: Progress) -> Iterator[Path]:
        """The map's folder, which no other process is writing to. A second one waits, and finds it done."""
        folder = self._layout.map(record.id)
        # The processes that torchrun starts train one map together, and the first is its owner.
        rank = int(os.environ.get("RANK", 0)) if record.full and "LOCAL_RANK" in os.environ else None
        if fresh and rank is not None:
            raise UsageError(
                f"{OPTION.fresh} cannot be used under torchrun. Remove the map with `flipmap delete`."
            )
        with nullcontext() if rank else self._locks.turn(record.id, progress):
            if fresh:
                shutil.rmtree(folder, ignore_errors=True)
            maps.use(self._store, record)
            yield folder
