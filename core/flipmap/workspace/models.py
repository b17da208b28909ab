"""From M to a Classifier whose labels have the data's names."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from flipmap.datasets.dataset import Dataset
from flipmap.errors import DataError
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier
from flipmap.models.loading import load_classifier
from flipmap.store.snapshots import fingerprint
from flipmap.workspace.sources import DataOptions

Model = str | Path | Callable[..., Any] | Classifier
"""A model id or folder, `linear:DATA`, `python:module:function`, a function, or a loaded Classifier."""


def load_model(
    model: Model, labels: Sequence[str] | None, read: Callable[..., Dataset], reading: DataOptions
) -> Classifier:
    """`read` resolves the DATA of a linear model, with the same column choices as the data if they fit it."""
    spec = str(model) if isinstance(model, Path) else model
    if isinstance(spec, str) and spec.startswith(("linear:", "linear-reversed:")):
        kind, _, data = spec.partition(":")
        try:
            training = read(data, **reading)
        except DataError:
            if not reading:
                raise
            training = read(data)
        name = spec
        spec = cached((name, fingerprint(training)), lambda: _linear(training, name, kind != "linear"))
    return load_classifier(spec, labels=labels)


def _linear(training: Dataset, name: str, reverse: bool) -> Classifier:
    from flipmap.models.linear import train_linear

    return Classifier(train_linear(training, reverse=reverse).model, name)


def match(classifier: Classifier, dataset: Dataset) -> Classifier:
    names = {label.casefold(): label for label in dataset.labels}
    return classifier.renamed([names.get(label.casefold(), label) for label in classifier.labels])
