"""Loading a model, and matching its labels to the data's."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from flipmap.cartography.vectors import absolute, load_base
from flipmap.datasets.classes import label_key
from flipmap.datasets.dataset import Dataset
from flipmap.datasets.labels import (
    LabelMismatch,
    LabelWarning,
    Predict,
    check_mapping,
    lacks_only_names,
    match_labels,
    mismatch,
)
from flipmap.errors import OPTION, ModelError
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import LINEAR_KINDS
from flipmap.models.loading import load_classifier
from flipmap.services.catalog import Catalog
from flipmap.services.sources import Data, Sources, read_like, stamp
from flipmap.store.snapshots import fingerprint

ModelSpec = str | Path | Callable[..., Any] | Classifier
"""A model id or folder, `linear:DATA`, `python:module:function`, a function, or a loaded Classifier."""

LINEAR = tuple(f"{kind}:" for kind in LINEAR_KINDS)
UNLOADABLE = "function:"
"""What stands before the name of a model that was passed as an object, and that no other process can load."""


@dataclass(eq=False)
class Models:
    _sources: Sources
    _catalog: Catalog
    functions: dict[str, Classifier] = field(default_factory=dict, init=False)
    """The models that were passed as objects, by identity, which their runs could not load again."""
    _label_warnings: dict[object, str | None] = field(default_factory=dict, init=False)

    def classifier(
        self,
        model: ModelSpec,
        dataset: Dataset | None = None,
        *,
        labels: Sequence[str] | None = None,
        strict: bool = True,
    ) -> Classifier:
        """The model, loaded once. `labels` names its outputs. With a dataset, they are matched to its labels.

        Work that needs no gold labels is not `strict`: those of another task then bring only a warning.
        """
        reading = self._sources.readings.get(dataset.version, {}) if dataset is not None else {}
        classifier = load_model(model, labels, self._catalog.dataset, reading)
        if reference(classifier).startswith(UNLOADABLE):
            self.functions[classifier.identity] = classifier
        if dataset is None:
            return classifier
        # Whoever gives label names wants them to match.
        matched = match(classifier, dataset, strict or bool(reading.get("label_names")))
        self.label_warning(dataset, classifier)
        return matched

    def label_warning(self, dataset: Dataset, classifier: Classifier) -> str | None:
        """Advice, logged once, where the labels do not match, or another mapping fits far better."""
        key = (dataset.version, dataset.labels, len(dataset), classifier.identity)
        if key not in self._label_warnings:
            self._label_warnings[key] = warning = mapping_advice(classifier, dataset)
            if warning:
                logging.getLogger("flipmap").warning(warning)
        return self._label_warnings[key]

    def classifier_for(self, model: ModelSpec, data: Data | None) -> Classifier:
        return self.classifier(model, None if data is None else self._catalog.dataset(data), strict=False)

    def model_or_base(self, dataset: Dataset, model: ModelSpec, labels: tuple[str, ...]) -> Classifier:
        """For work that trains. Everywhere else, a model with no head is refused."""
        try:
            classifier = self.classifier(model, dataset)
        except ModelError:
            if not is_checkpoint(model):
                raise
            classifier = load_base(absolute(str(model)), labels)
            if classifier.neural.has_head:
                raise
        return classifier


def is_checkpoint(model: ModelSpec) -> bool:
    """Whether this names a Hugging Face model or folder."""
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
            other_cure = (
                "" if strict else f' (if they belong to another task, leave them out with {OPTION.label} "")'
            )
            raise LabelMismatch(advice.cause, advice.suggestion, advice.advice + other_cure) from None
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
        intro, why = "Going on without matching the labels.", _mismatch(classifier, dataset) if few else error
        return LabelWarning.of(f"{intro} {why.template}", f"{intro} {why.cause}")
    return check_mapping(matched, _top_outputs(classifier))


def _mismatch(classifier: Classifier, dataset: Dataset) -> LabelMismatch:
    return mismatch(dataset, classifier.labels, _top_outputs(classifier))


def _top_outputs(classifier: Classifier) -> Predict:
    return lambda examples: classifier.probabilities(examples).argmax(axis=1).tolist()


def reference(classifier: Classifier) -> str:
    """The name that loads this model again, from any working folder."""
    kind, colon, rest = classifier.name.partition(":")
    if classifier.name.startswith(LINEAR):
        return f"{kind}:{_absolute(rest)}"
    if classifier.is_neural:
        return _absolute(classifier.name)
    return classifier.name if kind == "python" and colon else f"{UNLOADABLE}{classifier.name}"


def _absolute(name: str) -> str:
    return str(Path(name).expanduser().absolute()) if stamp(name) else name
