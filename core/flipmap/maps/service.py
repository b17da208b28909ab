"""Verbs that make, find and delete data maps."""

import functools
import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from flipmap.catalog.datasets import Catalog
from flipmap.catalog.models import Models
from flipmap.catalog.policies import Policies, known_rows, refuse_slips
from flipmap.catalog.policy import Policy
from flipmap.catalog.policy_options import DataAndPolicy
from flipmap.catalog.provenance import OTHER_ANSWERS, Provenance
from flipmap.catalog.sources import Data, Sources
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, ModelError, UsageError, logger
from flipmap.jobs.locks import Locks
from flipmap.maps.data_map import DYNAMICS_FILE, DataMap
from flipmap.maps.dynamics import Thresholds
from flipmap.maps.imported import DYNAMICS_NAME
from flipmap.maps.making import MapMaker
from flipmap.maps.stored_vectors import own_source, require_labels
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import DATA_KINDS, ModelSpec, is_checkpoint
from flipmap.models.names import name_saved_model
from flipmap.models.one_class import split_class
from flipmap.records import Progress, no_progress
from flipmap.store import dependents, jobs, maps
from flipmap.store.database import Store
from flipmap.store.files import checked_name, digest, size_of, write_whole
from flipmap.store.layout import Layout
from flipmap.store.maps import MapRecord
from flipmap.training.cost import Cost, full_cost
from flipmap.training.fine_tuning import TrainingSettings, model_checkpoints
from flipmap.training.vectors import absolute

_LISTED = ["id", "name", "kind", "model", "rows", "epochs", "finished", "bytes", "created"]


@dataclass(eq=False)
class Maps:
    _store: Store
    _layout: Layout
    _locks: Locks
    _sources: Sources
    _catalog: Catalog
    _maker: MapMaker
    _models: Models
    _policies: Policies
    _provenance: Provenance

    def map(
        self,
        data: Data,
        model: ModelSpec | None = None,
        *,
        full: bool = False,
        epochs: int = 6,
        seed: int = 0,
        dynamics: str | Path | None = None,
        thresholds: Thresholds | None = None,
        fresh: bool = False,
        progress: Progress = no_progress,
        **options: Unpack[DataAndPolicy],
    ) -> pd.DataFrame:
        """`row, label, confidence, variability, correctness, region` and more, for each row.

        The map is quick, `full`, or imported from the folder `dynamics`. `attrs["map"]` is its id.
        `attrs["summary"]` has the model's own accuracy and the size of each region.
        A row with no label or the policy's unknown one, or that the dynamics lack, has no place.
        """
        dataset = self.dataset(data, progress, **options)
        made = self.make(dataset, model, progress, full, TrainingSettings(epochs, seed), dynamics, fresh)
        for note in made.notes:
            logger.warning(note)
        limits = thresholds or Thresholds()
        return made.export(made.every_row(limits), limits)

    def find_map(
        self, data: Data, model: ModelSpec | None = None, *, map_id: str | None = None
    ) -> DataMap | None:
        """The map with this id, else the last one made of these rows with this model or with none."""
        dataset = self.dataset(data)
        for found in self._finished(dataset):
            if found.record.id == map_id if map_id else self._made_with(found.record, dataset, model):
                return found
        return None

    def maps(self, data: Data, model: ModelSpec | None = None) -> list[DataMap]:
        """Every map that `find_map` could give, the most recent first."""
        dataset = self.dataset(data)
        return [found for found in self._finished(dataset) if self._made_with(found.record, dataset, model)]

    def full_map_cost(self, data: Data, model: ModelSpec, *, epochs: int = 6) -> Cost:
        """Roughly the time and disk that `map(full=True)` needs here. It loads the model and times it."""
        dataset = self.dataset(data)
        require_labels(dataset, "A map shows how well each row's label is learnt")
        base = own_source(self._models.model_or_base(dataset, model, dataset.labels))
        return full_cost(base, dataset, TrainingSettings(epochs))

    def save_dynamics(self, files: Mapping[str, bytes]) -> Path:
        """Keep uploaded `dynamics_epoch_N.jsonl` files in one folder, to pass to `map` as `dynamics`."""
        key = digest({name: hashlib.sha256(content).hexdigest() for name, content in files.items()})
        folder = self._layout.uploads / f"dynamics-{key}"
        if odd := [name for name in files if not DYNAMICS_NAME.fullmatch(name)]:
            raise UsageError(f'"{odd[0]}" is not named dynamics_epoch_N.jsonl. Remove it, or rename it.')
        for name, content in files.items():
            write_whole(folder / name, content)
        return folder

    def last_checkpoint(self, map_id: str) -> Path:
        """The folder of a map's last checkpoint, which serves as a model anywhere."""
        record = self.record(map_id)
        folder = self._layout.map(record.id)
        if record.kind == "refit":
            raise ModelError(
                f"A refit map keeps no model. Make the map with {OPTION.full} to get a classifier."
            )
        if record.base is None:
            raise UsageError("An imported map has no checkpoints. Use the model that your training saved.")
        if not self._maker.is_finished(record):
            raise UsageError(f'"{record.name}" is unfinished. Repeat its `flipmap map` command to finish it.')
        name_saved_model(folder, f"last checkpoint of {record.name},")
        if record.full:
            return model_checkpoints(folder, record.epochs)[-1]
        from flipmap.training.quick import head_checkpoints, save_with_head

        with self._locks.turn(record.id):
            if not (folder / "classifier").exists():
                head = head_checkpoints(folder, record.epochs)[-1]
                save_with_head(record.base, record.labels, head, folder / "classifier")
        return folder / "classifier"

    def save_checkpoint(self, map_id: str, folder: str | Path) -> None:
        """Copy a map's last checkpoint to a new folder, whole or not at all."""
        from flipmap.training.snapshot import whole

        checkpoint = self.last_checkpoint(map_id)
        with whole(Path(folder).expanduser()) as scratch:
            shutil.copytree(checkpoint, scratch, dirs_exist_ok=True)

    def checkpoints(self) -> pd.DataFrame:
        """Each map, finished or not: `id, name, kind, model, rows, epochs, finished, bytes, created`."""
        rows = []
        for record in maps.records(self._store):
            folder, finished = self._layout.map(record.id), self._maker.is_finished(record)
            created = pd.Timestamp((folder / DYNAMICS_FILE).stat().st_mtime_ns) if finished else None
            rows.append(asdict(record) | {"finished": finished, "bytes": size_of(folder), "created": created})
        return pd.DataFrame(rows, columns=_LISTED)

    def rename_checkpoint(self, map_id: str, name: str) -> None:
        """The name then serves wherever a map's id does."""
        maps.rename(self._store, self.record(map_id).id, checked_name(name))

    def delete_checkpoint(self, map_id: str) -> None:
        """Delete a map and its checkpoints."""
        record = self.record(map_id)
        if self._locks.busy(record.id):
            raise UsageError(f'"{record.name}" is being made. Cancel that job first.')
        if users := dependents.of_folder(self._store, self._layout.map(record.id), record.id):
            logger.warning(f"Its model is used by {', '.join(users)}, now out of date.")
        self._maker.remove(record)
        jobs.outdate(self._store, record.id, f'The map "{record.name}" was deleted.')

    def dataset(self, data: Data, progress: Progress = no_progress, **options: Any) -> Dataset:
        """The data as a map sees it: a row that fits no class has no label to learn."""
        dataset, policy = self._policies.read(data, options, progress)
        if options.get("unknown"):
            refuse_slips(Policy(unknown=policy.unknown).spelt_for(dataset, ()), dataset, [])
        return _known_rows(dataset, policy.unknown)

    def make(
        self,
        dataset: Dataset,
        model: ModelSpec | None,
        progress: Progress,
        full: bool = False,
        recipe: TrainingSettings | None = None,
        dynamics: str | Path | None = None,
        fresh: bool = False,
    ) -> DataMap:
        if dynamics is not None and full:
            raise UsageError(
                f"{OPTION.dynamics} imports a map and {OPTION.full} trains one. Choose one of them."
            )
        if dynamics is not None:
            whole = self._sources.whole(dataset)
            record = self._maker.imported(dataset, whole, model, Path(dynamics).expanduser(), progress)
        elif model is None:
            raise UsageError(
                f"A map needs a model. Name one with {OPTION.model}, or import a map with {OPTION.dynamics}."
            )
        else:
            record = self._maker.trained(dataset, model, recipe or TrainingSettings(), full, fresh, progress)
        [made] = (found for found in self._finished(dataset) if found.record.id == record.id)
        jobs.finished_elsewhere(self._store, record.id, made.attrs)
        return made

    def _model_of(self, record: MapRecord, dataset: Dataset) -> Classifier:
        name, identity = str(record.model), str(record.identity)
        if self._is_trained_on(record, dataset):
            return self._models.classifier(name, dataset)
        reading = self._sources.readings.get(dataset.version, {})
        return self._models.again(name, identity, record.model_labels, reading, "The map", dataset)

    def _is_trained_on(self, record: MapRecord, dataset: Dataset) -> bool:
        """Such a model changes with every corrected label, and the map that is being read must not vanish."""
        is_named = record.model in [f"{kind}:{dataset.name}" for kind in DATA_KINDS]
        return is_named and self._catalog.dataset(dataset.name).version == dataset.version

    def _finished(self, dataset: Dataset) -> list[DataMap]:
        """The maps of these very rows, the most recent first. None whose model's answers have changed."""
        selection, present = maps.rows_key(dataset.frame.index.to_numpy()), self._provenance.present()
        return [
            DataMap(
                record=record,
                dataset=dataset,
                folder=self._layout.map(record.id),
                stamp=(self._layout.map(record.id) / DYNAMICS_FILE).stat().st_mtime_ns,
                corrected_rows=tuple(row for row, _ in dataset.uncorrected),
                _model=functools.partial(self._model_of, record, dataset),
            )
            for record in maps.records(self._store, dataset.version)
            if record.selection == selection and self._maker.is_finished(record)
            if present.why_stale(record.id) != OTHER_ANSWERS
            # A map that was made before a label became the unknown one has learnt it as a class.
            if record.rows <= dataset.frame["label"].count() or record.kind == "imported"
        ]

    def _made_with(self, record: MapRecord, dataset: Dataset, model: ModelSpec | None) -> bool:
        """A transformer is known by its name and files, so that asking loads and downloads nothing."""
        from flipmap.models import hub

        if (
            model is None
            or record.model is None
            or (model == record.model and self._is_trained_on(record, dataset))
        ):
            return True
        # A class is part of a model's name and identity.
        if is_checkpoint(model) and not dataset.class_name and split_class(record.model)[1] is None:
            name = absolute(str(model))
            return name == absolute(record.model) and hub.identity(name) == record.identity
        classifier = self._models.classifier(model, dataset)
        return (classifier.identity, classifier.labels) == (record.identity, record.model_labels)

    def record(self, key: str) -> MapRecord:
        found = [record for record in maps.records(self._store) if key in (record.id, record.name)]
        if len(found) != 1:
            problem = "Several maps are" if found else "No map is"
            raise UsageError(f'{problem} called "{key}". `flipmap checkpoints` lists their ids.')
        return found[0]


@functools.lru_cache(8)  # What is computed for a map is cached by its dataset's identity.
def _known_rows(dataset: Dataset, unknown: str | None) -> Dataset:
    return known_rows(dataset, Policy(unknown=unknown).spelt_for(dataset, ()))
