"""A base model that can be trained again and again from the same start. `augment` and `repair` share it."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from flipmap.data.dataset import Dataset
from flipmap.generate.metrics.summary import originals
from flipmap.models.abilities import Refittable, Trainable
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import reads_data, reference
from flipmap.models.one_class import split_class
from flipmap.records import Progress
from flipmap.training.fine_tuning import TrainingSettings, fine_tune

LINEAR = "linear"


@dataclass(frozen=True)
class Trained:
    """`save` writes the model into a folder, as `model/` or `model.joblib`."""

    classifier: Classifier
    save: Callable[[Path], object]


@dataclass(frozen=True)
class Base:
    """`name` is `LINEAR`, or the model's reference. `labels` names its outputs.

    A scikit-learn estimator or a SetFit head is `refitted` from nothing. Any other model is fine-tuned.
    """

    name: str
    identity: str
    labels: tuple[str, ...]
    recipe: TrainingSettings
    refitted: Classifier | None = None

    @classmethod
    def of(cls, classifier: Classifier, recipe: TrainingSettings) -> "Base | None":
        """None for a model that Flipmap cannot train. Of a multi-label one, it would keep only one class."""
        name = reference(classifier)
        if reads_data(name):
            return cls(LINEAR, LINEAR, classifier.labels, recipe)
        if split_class(name)[1] or not (classifier.can(Refittable) or classifier.can(Trainable)):
            return None
        refitted = classifier if classifier.can(Refittable) else None
        return cls(name, classifier.identity, classifier.labels, recipe, refitted)

    @property
    def is_fine_tuned(self) -> bool:
        return self.name != LINEAR and self.refitted is None

    def train(
        self,
        rows: pd.DataFrame,
        seed: int,
        folder: Path,
        progress: Progress,
        teacher: Classifier | None = None,
    ) -> Trained:
        """A fine-tuning continues from what `folder` holds.

        With a `teacher`, rows with one source and label are trained to get the same answer, which is
        the teacher's own for the source wherever that is right.
        """
        if self.is_fine_tuned:
            return self._fine_tuned(rows, seed, folder, progress, teacher)
        from flipmap.models.linear import save_linear, train_linear
        from flipmap.models.refitting import refit

        examples = originals(rows)
        progress("Training", 0, 1)
        if self.refitted:
            trained = Trained(*refit(self.refitted, examples, list(rows["label"]), seed))
        else:
            linear = train_linear(
                Dataset("the training rows", "", rows, self.labels, examples[0].pair is not None)
            )
            trained = Trained(linear, lambda into: save_linear(linear, into / "model.joblib"))
        progress("Training", 1, 1)
        return trained

    def saved_as(self, folder: Path) -> str:
        """The name of the model in a folder. A linear one is its data, which always trains the same model."""
        if self.name == LINEAR:
            return f"{LINEAR}:{folder / 'train.jsonl'}"
        if (folder / "model.joblib").exists():
            return f"sklearn:{folder / 'model.joblib'}"
        return f"{'setfit:' if self.refitted else ''}{folder / 'model'}"

    def _fine_tuned(
        self, rows: pd.DataFrame, seed: int, folder: Path, progress: Progress, teacher: Classifier | None
    ) -> Trained:
        from flipmap.models.checkpoint import load_huggingface
        from flipmap.training.twins import twins_of

        examples, gold, twins = originals(rows), list(rows["label"]), None
        if teacher:
            sources = rows[["source_text", "source_pair"]].set_axis(["text", "pair"], axis=1)
            twins = twins_of(
                originals(sources.where(sources["text"].notna(), rows[["text", "pair"]])), gold, teacher
            )
        recipe = replace(self.recipe, seed=seed)
        path = fine_tune(
            self.name, examples, gold, self.labels, folder, recipe, twins=twins, progress=progress
        )
        return Trained(
            Classifier(load_huggingface(str(path)), str(path)).renamed(self.labels),
            lambda into: shutil.copytree(path, into / "model", dirs_exist_ok=True),
        )
