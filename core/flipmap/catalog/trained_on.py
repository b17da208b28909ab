"""Which rows a model is known to have been trained on. A score on them says nothing about new rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flipmap.catalog.datasets import Catalog
from flipmap.data.dataset import Dataset
from flipmap.errors import DataError
from flipmap.models.classifier import Classifier
from flipmap.models.fingerprint import file_digest
from flipmap.models.kinds import location, reads_data
from flipmap.records import Example
from flipmap.store.layout import Layout
from flipmap.training.copies import recorded_rows, row_hashes


@dataclass(eq=False)
class TrainedOn:
    """`like` is data of the model's task, whose column choices also serve for the DATA of `linear:DATA`.

    A `neighbors:` judge needs nothing of this, since a row has no vote on its own copies.
    """

    _layout: Layout
    _catalog: Catalog

    def mask(self, classifier: Classifier, examples: Sequence[Example], like: Dataset) -> NDArray[np.bool_]:
        """Whether each example is a copy of a training row, whatever its case and punctuation."""
        path = _path(classifier)
        known = set(recorded_rows(path) if path else ())
        if (rows := self.rows(classifier, like)) is not None:
            known.update(np.array(row_hashes(rows.examples()))[rows.frame["label"].notna()])
        if not known:
            return np.zeros(len(examples), bool)
        return np.array([each in known for each in row_hashes(examples)], bool)

    def rows(self, classifier: Classifier, like: Dataset) -> Dataset | None:
        """The DATA of `linear:DATA`, or the `train.jsonl` of a model that `repair` or `augment` saved."""
        path = _path(classifier)
        with suppress(DataError):  # A model that was trained in Python may bear the name of no data.
            if reads_data(classifier.name):
                return self._catalog.dataset_like(location(classifier), like)
            for file in self._training_files(path) if path else ():
                rows = self._catalog.dataset(
                    file, text="text", pair="pair" if like.is_pair else None, label="label"
                )
                if "label_source" in rows.frame:  # Else the file is not Flipmap's.
                    return rows
        return None

    def _training_files(self, model: Path) -> list[Path]:
        """The one beside the model, and those in the workspace beside the file that it is a copy of."""
        beside = model.parent / "train.jsonl"
        found = [beside] if model.name in ("model", "model.joblib") and beside.is_file() else []
        if content := file_digest(model):
            kept = self._layout.training_rows()
            found += [file for file in kept if file_digest(file.with_name("model.joblib")) == content]
        return found


def _path(classifier: Classifier) -> Path | None:
    path = Path(location(classifier))
    return path if path.is_absolute() else None
