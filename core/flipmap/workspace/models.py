"""From M to a Classifier whose labels have the data's names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from flipmap.datasets.classes import label_key
from flipmap.datasets.dataset import Dataset
from flipmap.datasets.labels import (
    LabelMismatch,
    Predict,
    check_mapping,
    lacks_only_names,
    match_labels,
    mismatch,
)
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import LINEAR_KINDS
from flipmap.models.loading import load_classifier
from flipmap.store.snapshots import fingerprint
from flipmap.workspace.sources import read_like, stamp

ModelSpec = str | Path | Callable[..., Any] | Classifier
"""A model id or folder, `linear:DATA`, `python:module:function`, a function, or a loaded Classifier."""

LINEAR = tuple(f"{kind}:" for kind in LINEAR_KINDS)
UNLOADABLE = "function:"
"""What stands before the name of a model that was passed as an object, and that no other process can load."""


def is_checkpoint(model: ModelSpec) -> bool:
    """Whether M names a Hugging Face model or folder."""
    return isinstance(model, str | Path) and not str(model).startswith(("python:", *LINEAR))


def load_model(
    model: ModelSpec, labels: Sequence[str] | None, read: Callable[..., Dataset], reading: Mapping[str, Any]
) -> Classifier:
    """`read` resolves the DATA of a linear model, with the same column choices as the data if they fit it."""
    spec = str(model) if isinstance(model, Path) else model
    if isinstance(spec, str) and spec.startswith(LINEAR):
        kind, _, data = spec.partition(":")
        # The data may be read without labels, but never the training rows.
        reading = {role: choice for role, choice in reading.items() if (role, choice) != ("label", "")}
        training = read_like(read, data, reading)
        name = spec
        spec = cached((name, fingerprint(training)), lambda: _linear(training, name, kind != "linear"))
    return load_classifier(spec, labels=labels)


def _linear(training: Dataset, name: str, reverse: bool) -> Classifier:
    from flipmap.models.linear import train_linear

    return Classifier(train_linear(training, reverse=reverse).model, name)


def match(classifier: Classifier, dataset: Dataset, strict: bool = True) -> Classifier:
    """The classifier, with the data's spelling of its labels.

    Unless `strict`, the data's labels may be those of another task.
    """
    try:  # With no rows there is nothing to rename, so that a match costs the same for data of any size.
        names = match_labels(replace(dataset, frame=dataset.frame.iloc[:0]), classifier.labels).labels
    except LabelMismatch:
        names = classifier.labels
        if strict or lacks_only_names(dataset, names):
            advice = _mismatch(classifier, dataset)
            other_cure = "" if strict else ' (if they belong to another task, leave them out with --label "")'
            raise LabelMismatch(f"{advice}{other_cure}", advice.suggestion) from None
    spelling = {label_key(label): label for label in dataset.labels}
    return classifier.renamed([spelling.get(label_key(name), name) for name in names])


def mapping_advice(classifier: Classifier, dataset: Dataset) -> str | None:
    if not dataset.labels:
        return None
    try:
        matched = match_labels(dataset, classifier.labels)
    except LabelMismatch as error:
        # With more classes than the model has, a best fit is rarely worth its predictions.
        few = len(dataset.labels) <= len(classifier.labels)
        return f"Going on without matching the labels. {_mismatch(classifier, dataset) if few else error}"
    return check_mapping(matched, _top_outputs(classifier))


def _mismatch(classifier: Classifier, dataset: Dataset) -> LabelMismatch:
    return mismatch(dataset, classifier.labels, _top_outputs(classifier))


def _top_outputs(classifier: Classifier) -> Predict:
    return lambda examples: classifier.probabilities(examples).argmax(axis=1).tolist()


def reference(classifier: Classifier) -> str:
    """The M that loads this model again, from any working folder."""
    kind, colon, rest = classifier.name.partition(":")
    if classifier.name.startswith(LINEAR):
        return f"{kind}:{_absolute(rest)}"
    if classifier.is_neural:
        return _absolute(classifier.name)
    return classifier.name if kind == "python" and colon else f"{UNLOADABLE}{classifier.name}"


def _absolute(name: str) -> str:
    return str(Path(name).expanduser().absolute()) if stamp(name) else name
