"""The steps that make a map of each kind. Each step keeps its results, so any of them can be stopped."""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from flipmap.cartography import imported
from flipmap.cartography.cost import Cost, full_cost
from flipmap.cartography.dynamics import Ints
from flipmap.cartography.training import TrainingSettings, fine_tune, model_checkpoints
from flipmap.cartography.vectors import VectorSource, classifier_source, encoder_source, load_base
from flipmap.datasets.dataset import Dataset
from flipmap.errors import OPTION, DataError, StoreError, UsageError
from flipmap.jobs.locks import Locks
from flipmap.models.abilities import Trainable
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.kinds import ModelSpec, reference
from flipmap.records import Progress, within
from flipmap.services.data_map import DYNAMICS_FILE, DataMap
from flipmap.services.inference import Inference
from flipmap.services.models import Models
from flipmap.services.vectors import Vectors, require_labels
from flipmap.store import maps
from flipmap.store.database import Store
from flipmap.store.files import digest, size_of
from flipmap.store.layout import Layout
from flipmap.store.maps import Dynamics, Kind, MapRecord
from flipmap.store.snapshots import fingerprint

_log = logging.getLogger("flipmap")


@dataclass(eq=False)
class MapMaker:
    _store: Store
    _layout: Layout
    _locks: Locks
    _inference: Inference
    _models: Models
    _vectors: Vectors

    def trained(
        self,
        dataset: Dataset,
        model: ModelSpec,
        recipe: TrainingSettings,
        full: bool,
        fresh: bool,
        progress: Progress,
    ) -> DataMap:
        classifier, base = self.trainable(dataset, model)
        labels = dataset.labels if base.kind == "encoder" else classifier.labels
        kind: Kind = "proxy" if base.kind == "encoder" else "full" if full else "quick"
        positions = np.flatnonzero(dataset.frame["label"].notna())
        if len(positions) < len(dataset):
            _log.info("%s rows have no label, and so no region.", f"{len(dataset) - len(positions):,}")
        gold = pd.Index(labels).get_indexer(pd.Index(dataset.frame["label"].iloc[positions]))
        key = (fingerprint(dataset), base.identity, full, recipe.epochs, recipe.seed)
        record = _record(key, dataset, classifier, kind, labels, len(positions), recipe.epochs)
        record = replace(record, base=base, full=full, seed=recipe.seed)
        with self._making(record, fresh, progress) as folder:
            if not (folder / DYNAMICS_FILE).exists():
                train = self._fine_tune if full else self._train_head
                probabilities = train(dataset, positions, gold, base, labels, recipe, folder, progress)
                self._finish(record, dataset, classifier, positions, gold, probabilities, progress)
        return self.opened(record, dataset)

    def imported(
        self, dataset: Dataset, whole: Dataset, model: ModelSpec | None, source: Path, progress: Progress
    ) -> DataMap:
        """`dataset` may be a sample of `whole`, the data that the dynamics were recorded on."""
        recorded = imported.read_dynamics(imported.dynamics_files(source), progress)
        everywhere = dataset.frame.index.get_indexer(pd.Index(imported.join(recorded.guids, whole)))
        kept = np.argsort(everywhere)[(everywhere < 0).sum() :]
        positions, gold, probabilities = (
            everywhere[kept],
            recorded.gold[kept],
            recorded.probabilities[:, kept],
        )
        if not len(kept):
            raise DataError(
                f"{source} records none of the chosen rows. Leave out {OPTION.sample} and {OPTION.limit}."
            )
        if len(kept) < len(dataset):
            _log.warning(
                "%s rows are not in the dynamics, so not on the map.", f"{len(dataset) - len(kept):,}"
            )
        known = dataset.frame["label"].iloc[positions]
        labels = imported.class_names(gold, known, probabilities.shape[2], dataset.label_names)
        classifier = None if model is None else self._models.model_or_base(dataset, model, labels)
        content = hashlib.sha256(b"".join(a.tobytes() for a in (positions, gold, probabilities))).hexdigest()
        record = _record(
            (fingerprint(dataset), content),
            dataset,
            classifier,
            "imported",
            labels,
            len(kept),
            len(probabilities),
        )
        with self._making(record, False, progress) as folder:
            if not (folder / DYNAMICS_FILE).exists():
                self._finish(record, dataset, classifier, positions, gold, probabilities, progress)
        return self.opened(record, dataset)

    def trainable(self, dataset: Dataset, model: ModelSpec) -> tuple[Classifier, VectorSource]:
        """The user's model, and what is trained: the same one, or the sentence encoder as its proxy."""
        require_labels(dataset, "A map shows how well each row's label is learnt")
        classifier = self._models.model_or_base(dataset, model, dataset.labels)
        base = classifier_source(classifier) if classifier.can(Trainable) else encoder_source()
        if base.kind != "classifier" and len(dataset.labels) < 2:
            raise DataError(
                f"{dataset.name} has one label, so there is nothing to learn. Add rows with another."
            )
        return classifier, base

    def _train_head(
        self,
        dataset: Dataset,
        positions: Ints,
        gold: Ints,
        base: VectorSource,
        labels: tuple[str, ...],
        recipe: TrainingSettings,
        folder: Path,
        progress: Progress,
    ) -> Floats:
        from flipmap.cartography.quick import head_probabilities, train_head

        vectors = self._vectors.of(dataset, base, progress)
        train_head(base, len(labels), vectors, positions, gold, folder, recipe, progress)
        return head_probabilities(folder, recipe.epochs, vectors)[:, positions]

    def _fine_tune(
        self,
        dataset: Dataset,
        positions: Ints,
        gold: Ints,
        base: VectorSource,
        labels: tuple[str, ...],
        recipe: TrainingSettings,
        folder: Path,
        progress: Progress,
    ) -> Floats:
        rows = replace(dataset, frame=dataset.frame.iloc[positions])
        checkpoints = model_checkpoints(folder, recipe.epochs)
        if not checkpoints[-1].exists():
            cost = self.cost(rows, base, labels, recipe)
            _log.info(
                "A full map of %s rows needs %s. It can be stopped and continued.", f"{len(rows):,}", cost
            )
            if (free := shutil.disk_usage(self._layout.folder).free) + size_of(folder) < cost.disk_bytes:
                raise StoreError(
                    f"A full map needs {cost}, and {self._layout.folder} has {free / 1e9:.1f} GB free. "
                    "Free some "
                    f"space, choose another folder with {OPTION.workspace}, or make a quick map."
                )
        names = rows.frame["label"].tolist()
        fine_tune(
            base.name, rows.examples(), names, labels, folder, recipe, every_epoch=True, progress=progress
        )
        epochs = []
        for epoch, checkpoint in enumerate(checkpoints, 1):
            classifier, stage = self._models.classifier(checkpoint), within(progress, f"epoch {epoch}")
            if epoch == 1 and base.kind == "base":
                self._vectors.of(dataset, classifier_source(classifier), stage)
            epochs.append(self._inference.probabilities(rows, classifier, stage))
        return np.stack(epochs)

    def cost(
        self, rows: Dataset, base: VectorSource, labels: tuple[str, ...], recipe: TrainingSettings
    ) -> Cost:
        trained = load_base(base.name, labels) if base.kind == "encoder" else base.classifier()
        return full_cost(trained, rows.examples(), recipe)

    def _finish(
        self,
        record: MapRecord,
        dataset: Dataset,
        classifier: Classifier | None,
        positions: Ints,
        gold: Ints,
        probabilities: Floats,
        progress: Progress,
    ) -> None:
        predicted = np.empty((len(dataset), 0), np.float32)
        if classifier and record.model_labels:
            if classifier.can(Trainable):  # Neighbours will need the vectors, and this pass gives both.
                self._vectors.of(dataset, classifier_source(classifier), progress)
            predicted = self._inference.probabilities(dataset, classifier, progress)
        labels = dataset.frame["label"].iloc[positions].fillna("")
        rows, made_with = labels.index.to_numpy(), np.array(labels.tolist(), np.str_)
        dynamics = Dynamics(rows, gold, made_with, probabilities, predicted[positions])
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

    def opened(self, record: MapRecord, dataset: Dataset) -> DataMap:
        folder = self._layout.map(record.id)
        return DataMap(record, dataset, folder, (folder / DYNAMICS_FILE).stat().st_mtime_ns)


def _record(
    key: tuple[object, ...],
    dataset: Dataset,
    classifier: Classifier | None,
    kind: Kind,
    labels: tuple[str, ...],
    rows: int,
    epochs: int,
) -> MapRecord:
    base = classifier_source(classifier) if classifier and classifier.can(Trainable) else None
    predicts = classifier is not None and (base is None or base.kind == "classifier")
    identity = classifier.identity if classifier else None
    model_labels = classifier.labels if classifier and predicts else ()
    return MapRecord(
        id=digest(key, kind, labels, identity, model_labels),
        name=f"{kind} map of {dataset.name}",
        version=dataset.version,
        selection=maps.rows_key(dataset.frame.index.to_numpy()),
        kind=kind,
        full=False,
        epochs=epochs,
        seed=0,
        rows=rows,
        labels=labels,
        base=base,
        model=reference(classifier) if classifier else None,
        identity=identity,
        model_labels=model_labels,
    )
