"""Training a map's checkpoints. Each way keeps what it has done in the map's folder, so it can be stopped."""

import logging
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flipmap.catalog.inference import Inference
from flipmap.catalog.models import Models
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, StoreError
from flipmap.maps.dynamics import Ints
from flipmap.maps.refits import Refitter
from flipmap.maps.stored_vectors import Vectors
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Progress, within
from flipmap.store.files import atomic, size_of
from flipmap.store.layout import Layout
from flipmap.training.copies import record_rows
from flipmap.training.cost import Cost, full_cost
from flipmap.training.fine_tuning import TrainingSettings, fine_tune, model_checkpoints
from flipmap.training.vectors import VectorSource, classifier_source, load_base
from flipmap.wording import counted


@dataclass(frozen=True, eq=False)
class MappedRows:
    """The `positions` of a dataset's labelled rows, and each one's `gold` position in the `labels`."""

    dataset: Dataset
    positions: Ints
    gold: Ints
    labels: tuple[str, ...]

    @property
    def labelled(self) -> Dataset:
        return replace(self.dataset, frame=self.dataset.frame.iloc[self.positions])


@dataclass(eq=False)
class MapTraining:
    """Each way gives probabilities of shape (epochs, labelled rows, labels)."""

    _layout: Layout
    _inference: Inference
    _models: Models
    _vectors: Vectors

    def head(
        self,
        rows: MappedRows,
        base: VectorSource,
        recipe: TrainingSettings,
        folder: Path,
        progress: Progress,
    ) -> Floats:
        from flipmap.training.quick import head_probabilities, train_head

        vectors = self._vectors.of(rows.dataset, base, progress)
        record_rows(folder, base.name, rows.labelled.examples())
        train_head(base, len(rows.labels), vectors, rows.positions, rows.gold, folder, recipe, progress)
        return head_probabilities(folder, recipe.epochs, vectors)[:, rows.positions]

    def whole(
        self,
        rows: MappedRows,
        base: VectorSource,
        recipe: TrainingSettings,
        folder: Path,
        progress: Progress,
    ) -> Floats:
        data, checkpoints = rows.labelled, model_checkpoints(folder, recipe.epochs)
        if not checkpoints[-1].exists():
            cost = self.cost(data, base, rows.labels, recipe)
            logging.getLogger("flipmap").info(
                f"A full map of {counted(len(data), 'row')} needs {cost}. It can be stopped and continued."
            )
            if (free := shutil.disk_usage(self._layout.folder).free) + size_of(folder) < cost.disk_bytes:
                raise StoreError(
                    f"A full map needs {cost}, and {self._layout.folder} has {free / 1e9:.1f} GB free. "
                    f"Free some space, choose another folder with {OPTION.workspace}, or make a quick map."
                )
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

    def refits(
        self,
        rows: MappedRows,
        model: Classifier,
        recipe: TrainingSettings,
        folder: Path,
        progress: Progress,
    ) -> Floats:
        """Only their answers are kept, since a stored estimator would be a pickle."""
        refitter = Refitter(model, rows.labelled.examples(model.columns), rows.gold, recipe.seed)
        paths = [folder / f"refit-{number + 1}.npy" for number in range(recipe.epochs)]
        for number, path in enumerate(paths):
            if not path.exists():
                progress("Refitting", number, len(paths))
                answers = refitter.refit(number).of_rows
                with atomic(path) as draft, draft.open("wb") as file:
                    np.save(file, answers)
        progress("Refitting", len(paths), len(paths))
        return np.stack([np.load(path, allow_pickle=False) for path in paths])

    def cost(
        self, rows: Dataset, base: VectorSource, labels: tuple[str, ...], recipe: TrainingSettings
    ) -> Cost:
        trained = load_base(base.name, labels) if base.kind == "encoder" else base.classifier()
        return full_cost(trained, rows.examples(), recipe)
