"""A base model that can be trained again and again from the same start."""

import copy
import functools
import pickle
import shutil
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from flipmap.models.abilities import Derived, Refittable, Trainable
from flipmap.models.classifier import Classifier
from flipmap.models.fingerprint import fingerprint
from flipmap.models.kinds import reads_data, reference
from flipmap.models.one_class import split_class
from flipmap.records import Example, Predictions, Progress, no_progress
from flipmap.training.fine_tuning import fine_tune
from flipmap.training.rows import Row
from flipmap.training.settings import TrainingSettings
from flipmap.training.twins import twins_of


@dataclass(frozen=True)
class Trained:
    """`content` is what its files hold: an estimator, a SetFit model or a network.

    `save` writes them into a folder, as `model/` or `model.joblib`.
    """

    classifier: Classifier
    content: Any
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

    @property
    def is_setfit(self) -> bool:
        return hasattr(getattr(self.classifier.model, "function", None), "model_head")

    def train(
        self,
        rows: Sequence[Row],
        progress: Progress = no_progress,
        changes: Sequence[Callable[[Any], object]] = (),
    ) -> Trained:
        """Each of the `changes` alters a scikit-learn estimator before it is fitted."""
        from flipmap.models.refitting import fitted_clone

        if self.is_fine_tuned:
            return self._fine_tuned(rows, progress)
        progress("Training", 0, 0)
        features, labels = self.features([row.example for row in rows]), [row.label for row in rows]
        return self.around(fitted_clone(self.classifier, features, labels, self.settings.seed, changes))

    @functools.cached_property
    def features(self) -> Callable[[Sequence[Example]], Any]:
        """What the estimator takes for some examples. SetFit's cost an encoder's pass, and are kept."""
        from flipmap.training.remembered import Remembered

        own = self.classifier.ability(Refittable).features
        return Remembered(own, np.vstack).transform if self.is_setfit else own

    def around(self, estimator: Any) -> Trained:
        """The user's model, with this fitted estimator in the place of its own."""
        from flipmap.models.refitting import clone_predictions

        original: Any = self.classifier.model

        def classify(examples: Sequence[Example]) -> Predictions:
            return clone_predictions(original, estimator, self.features(examples))

        model = Derived(original, self.classifier.labels, uuid.uuid4().hex, classify)
        classifier = Classifier(model, self.classifier.name)
        if self.is_setfit:
            whole = copy.copy(original.function)
            whole.model_head = estimator
            return Trained(classifier, whole, lambda folder: whole.save_pretrained(folder / "model"))
        encoder = getattr(original, "label_encoder", None)
        saved = estimator if encoder is None else {"model": estimator, "label_encoder": encoder}
        return Trained(classifier, estimator, functools.partial(_dump, saved))

    def saved_as(self, folder: Path) -> str:
        """The name of the model in a folder."""
        if self.is_fine_tuned or self.is_setfit:
            return f"{'setfit:' * self.is_setfit}{folder / 'model'}"
        return f"sklearn:{folder / 'model.joblib'}{split_class(self.classifier.name)[1] or ''}"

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
        model = load_huggingface(str(path))
        return Trained(
            classifier=Classifier(model, str(path)).renamed(labels),
            content=model.network,
            save=lambda into: shutil.copytree(path, into / "model"),
        )


def _dump(saved: Any, folder: Path) -> None:
    import cloudpickle
    import joblib

    try:
        joblib.dump(saved, folder / "model.joblib")
    except pickle.PicklingError:  # It holds a lambda or a notebook's function, as MLflow saves them.
        (folder / "model.joblib").write_bytes(cloudpickle.dumps(saved))


def can_train(classifier: Classifier) -> bool:
    """Not one of several classes against the rest: the new model would have lost the other classes."""
    from flipmap.models.estimator import is_binary

    is_whole = reads_data(classifier.name) or split_class(reference(classifier))[1] is None
    if classifier.can(Refittable):
        return is_whole or is_binary(classifier.ability(Refittable).estimator)
    return is_whole and classifier.can(Trainable)
