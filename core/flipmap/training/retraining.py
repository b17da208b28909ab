"""A base model that can be trained again and again from the same start."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from flipmap.models.abilities import Refittable, Trainable
from flipmap.models.classifier import Classifier
from flipmap.models.fingerprint import fingerprint
from flipmap.models.kinds import reads_data, reference
from flipmap.models.one_class import split_class
from flipmap.records import Progress, no_progress
from flipmap.training.fine_tuning import fine_tune
from flipmap.training.rows import Row
from flipmap.training.settings import TrainingSettings
from flipmap.training.twins import twins_of


@dataclass(frozen=True)
class Trained:
    """`save` writes the model into a folder, as `model/` or `model.joblib`."""

    classifier: Classifier
    save: Callable[[Path], object]


@dataclass(frozen=True)
class Base:
    """A scikit-learn estimator or a SetFit head is fitted from nothing, and a transformer is fine-tuned.

    A fine-tuning keeps its steps in `folder`, and continues from them. With `pairs_twins`, rows with one
    source and label are trained to get the same answer: the base's own, wherever that is right.
    """

    classifier: Classifier
    settings: TrainingSettings
    folder: Path
    pairs_twins: bool = False

    @property
    def is_fine_tuned(self) -> bool:
        return not self.classifier.can(Refittable)

    def train(self, rows: Sequence[Row], progress: Progress = no_progress) -> Trained:
        from flipmap.models.refitting import refit

        if self.is_fine_tuned:
            return self._fine_tuned(rows, progress)
        progress("Training", 0, 0)
        examples, labels = [row.example for row in rows], [row.label for row in rows]
        return Trained(*refit(self.classifier, examples, labels, self.settings.seed))

    def saved_as(self, folder: Path) -> str:
        """The name of the model in a folder. A linear one is its data, which always trains the same model."""
        if reads_data(self.classifier.name):
            return f"linear:{folder / 'train.jsonl'}"
        if (folder / "model.joblib").exists():
            return f"sklearn:{folder / 'model.joblib'}"
        return f"{'' if self.is_fine_tuned else 'setfit:'}{folder / 'model'}"

    def _fine_tuned(self, rows: Sequence[Row], progress: Progress) -> Trained:
        from flipmap.models.checkpoint import load_huggingface

        labels = self.classifier.labels
        # The code that serves the model knows its outputs by the model's own names, and not by the data's.
        own = dict(zip(labels, self.classifier.model.labels, strict=True))
        path = fine_tune(
            reference(self.classifier),
            [row.example for row in rows],
            [own[row.label] for row in rows],
            list(own.values()),
            self.folder / fingerprint([row.id for row in rows], self.settings),
            self.settings,
            twins=twins_of(rows, self.classifier) if self.pairs_twins else None,
            progress=progress,
        )
        return Trained(
            Classifier(load_huggingface(str(path)), str(path)).renamed(labels),
            lambda into: shutil.copytree(path, into / "model"),
        )


def can_train(classifier: Classifier) -> bool:
    """Not one class against the rest: the new model would have lost the other classes."""
    is_whole = reads_data(classifier.name) or split_class(reference(classifier))[1] is None
    return is_whole and (classifier.can(Refittable) or classifier.can(Trainable))
