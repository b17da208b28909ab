"""The steps that make a map of each kind. Each step keeps its results, so any of them can be stopped."""

import os
import shutil
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from flipmap.catalog.answers import are_close, is_fingerprinted
from flipmap.catalog.inference import Inference
from flipmap.catalog.models import Models
from flipmap.data.classes import label_positions
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, DataError, StoreError, UsageError, logger
from flipmap.jobs.locks import Locks
from flipmap.maps import imported
from flipmap.maps.data_map import DYNAMICS_FILE
from flipmap.maps.records import MappedRows, imported_record, trained_records
from flipmap.maps.refits import CannotRefit, Refitter
from flipmap.maps.stand_in import averaged
from flipmap.maps.stored_vectors import Vectors, require_labels
from flipmap.models.abilities import Trainable
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.kinds import ModelSpec
from flipmap.records import HANDED_OFF, Predictions, Progress, within
from flipmap.store import inputs, maps
from flipmap.store.database import Store
from flipmap.store.files import atomic, size_of
from flipmap.store.inputs import Input
from flipmap.store.layout import Layout
from flipmap.store.maps import Dynamics, MapRecord
from flipmap.training.copies import record_rows
from flipmap.training.cost import full_cost
from flipmap.training.fine_tuning import fine_tune, model_checkpoints
from flipmap.training.settings import TrainingSettings
from flipmap.training.vectors import VectorSource, classifier_source
from flipmap.wording import counted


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
    ) -> MapRecord:
        require_labels(dataset, "A map shows how well each row's label is learnt")
        classifier = self._models.model_or_base(dataset, model, dataset.labels)
        has_head = classifier.can(Trainable) and classifier.ability(Trainable).has_head
        if not has_head and len(dataset.labels) < 2:
            raise DataError(
                f"{dataset.name} has one label, so there is nothing to learn. Add rows with another."
            )
        gold = label_positions(classifier.labels, dataset.frame["label"])
        if unlabelled := int(sum(gold < 0)):
            logger.info("%s no label, and so no region.", counted(unlabelled, "row has", "rows have"))
        rows = MappedRows(dataset, np.flatnonzero(gold >= 0), gold[gold >= 0], classifier.labels)
        records = trained_records(rows, classifier, recipe, full)
        older = maps.format_1_proxies(self._store, records[-1], dataset)
        stored = [record for record in records + older if not fresh and self.is_finished(record)]
        try:
            return self._made((stored or records)[0], rows, classifier, progress, fresh)
        except CannotRefit as error:
            logger.warning("%s It needs a proxy map.", error)
            self.remove(records[0])
            [proxy] = trained_records(rows, classifier, recipe, full, refits=False)
            return self._made(proxy, rows, classifier, progress, fresh)

    def imported(
        self, dataset: Dataset, whole: Dataset, model: ModelSpec | None, source: Path, progress: Progress
    ) -> MapRecord:
        """`dataset` may be a sample of `whole`, the data that the dynamics were recorded on."""
        files = imported.dynamics_files(source)
        guids, gold, probabilities = imported.read_dynamics(files, progress)
        positions = dataset.frame.index.get_indexer(pd.Index(imported.join(guids, whole)))
        kept = np.argsort(positions)[(positions < 0).sum() :]
        if not len(kept):
            raise DataError(
                f"{source} records none of the chosen rows. Leave out {OPTION.sample} and {OPTION.limit}."
            )
        if left_out := len(dataset) - len(kept):
            logger.warning(
                "%s not in the dynamics, so not on the map.", counted(left_out, "row is", "rows are")
            )
        positions, gold, probabilities = positions[kept], gold[kept], probabilities[:, kept]
        known = dataset.frame["label"].iloc[positions]
        labels = imported.class_names(gold, known, probabilities.shape[2], dataset.label_names)
        rows = MappedRows(dataset, positions, gold, labels)
        classifier = None if model is None else self._models.model_or_base(dataset, model, labels)
        record = imported_record(rows, classifier, probabilities, list(files))
        return self._made(record, rows, classifier, progress, recorded=probabilities)

    def is_finished(self, record: MapRecord) -> bool:
        return (self._layout.map(record.id) / DYNAMICS_FILE).exists()

    def remove(self, record: MapRecord) -> None:
        with self._locks.turn(record.id):
            shutil.rmtree(self._layout.map(record.id), ignore_errors=True)
            maps.delete(self._store, record.id)

    def _made(
        self,
        record: MapRecord,
        rows: MappedRows,
        model: Classifier | None,
        progress: Progress,
        fresh: bool = False,
        recorded: Floats | None = None,
    ) -> MapRecord:
        """Finish the map, unless it is finished and the model still answers its rows as it did then."""
        path = self._layout.map(record.id) / DYNAMICS_FILE
        # The processes that torchrun starts train one map together, and the first is its owner.
        rank = int(os.environ.get("RANK", 0)) if record.full and "LOCAL_RANK" in os.environ else None
        if fresh and rank is not None:
            raise UsageError(
                f"{OPTION.fresh} cannot be used under torchrun. Remove the map with `flipmap delete`."
            )

        def answers() -> Predictions:
            if not (model and record.model_labels):
                return Predictions(np.empty((record.rows, 0), np.float32), np.full(record.rows, HANDED_OFF))
            if model.can(Trainable):  # Neighbours will need the vectors, and this pass gives both.
                self._vectors.of(rows.dataset, classifier_source(model), progress)
            return self._inference.predictions(rows.dataset, model, progress)[rows.positions]

        with nullcontext() if rank else self._locks.turn(record.id, progress):
            if path.exists() and model and not is_fingerprinted(model):
                then, now = Dynamics.load(path).answers, answers()
                if (now.chosen != then.chosen).any() or not are_close(now.probabilities, then.probabilities):
                    path.unlink()
                    fresh |= record.kind == "refit"  # The refits are of the model as it was.
            if fresh:
                shutil.rmtree(path.parent, ignore_errors=True)
            maps.use(self._store, record)
            if not path.exists():
                probabilities = self._trained(record, rows, model, progress) if recorded is None else recorded
                now, labels = answers(), rows.labelled.frame["label"].fillna("")
                if record.with_model:
                    probabilities = averaged(probabilities, now.probabilities, now.probabilities, rows.gold)
                Dynamics(
                    rows=labels.index.to_numpy(),
                    gold=rows.gold,
                    made_with=labels.to_numpy(np.str_),
                    probabilities=probabilities,
                    predicted=now.probabilities,
                    chosen=now.chosen,
                ).save(path)
            # A later command that sees the model answer otherwise marks this input as changed.
            with self._store.transaction() as connection:
                inputs.note(connection, record.id, [Input("answers", str(record.identity), "")])
        return record

    def _trained(
        self, record: MapRecord, rows: MappedRows, model: Classifier | None, progress: Progress
    ) -> Floats:
        """Shape (epochs, labelled rows, labels)."""
        folder, base = self._layout.map(record.id), record.base
        recipe = TrainingSettings(record.epochs, record.seed)
        if base is None:
            assert model is not None
            return _refitted(rows, model, recipe, folder, progress)
        if record.full:
            return self._fine_tuned(rows, base, recipe, folder, progress)
        from flipmap.training.quick import head_probabilities, train_head

        vectors = self._vectors.of(rows.dataset, base, progress)
        record_rows(folder, base.name, rows.labelled.examples())
        train_head(base, len(rows.labels), vectors, rows.positions, rows.gold, folder, recipe, progress)
        return head_probabilities(folder, recipe.epochs, vectors)[:, rows.positions]

    def _fine_tuned(
        self, rows: MappedRows, base: VectorSource, recipe: TrainingSettings, folder: Path, progress: Progress
    ) -> Floats:
        data, checkpoints = rows.labelled, model_checkpoints(folder, recipe.epochs)
        if not checkpoints[-1].exists():
            cost = full_cost(base, data, recipe)
            needs = f"A full map of {counted(len(data), 'row')} needs {cost}"
            if (free := shutil.disk_usage(self._layout.folder).free) + size_of(folder) < cost.disk_bytes:
                raise StoreError(
                    f"{needs}, and {self._layout.folder} has {free / 1e9:.1f} GB free. "
                    f"Free some space, choose another folder with {OPTION.workspace}, or make a quick map."
                )
            logger.info(f"{needs}. It can be stopped and continued.")
        examples, names = data.examples(), data.frame["label"].tolist()
        fine_tune(
            base.name, examples, names, rows.labels, folder, recipe, every_epoch=True, progress=progress
        )
        epochs = []
        for epoch, checkpoint in enumerate(checkpoints, 1):
            classifier, stage = self._models.classifier(checkpoint), within(progress, f"epoch {epoch}")
            if epoch == 1 and base.kind == "base":
                self._vectors.of(rows.dataset, classifier_source(classifier), stage)
            epochs.append(self._inference.predictions(data, classifier, stage).probabilities)
        return np.stack(epochs)


def _refitted(
    rows: MappedRows, model: Classifier, recipe: TrainingSettings, folder: Path, progress: Progress
) -> Floats:
    """Only the refits' answers are kept, since a stored estimator would be a pickle."""
    refitter = Refitter(model, rows.labelled.examples(model.columns), rows.gold, recipe.seed)
    paths = [folder / f"refit-{number + 1}.npy" for number in range(recipe.epochs)]
    for number, path in enumerate(paths):
        if not path.exists():
            progress("Refitting", number, len(paths))
            answers = refitter.refit(number)(None)
            with atomic(path) as draft, draft.open("wb") as file:
                np.save(file, answers)
    progress("Refitting", len(paths), len(paths))
    return np.stack([*map(np.load, paths)])
