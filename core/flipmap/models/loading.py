"""From what the user typed to a classifier."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from flipmap.errors import ModelError
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import LINEAR_KINDS
from flipmap.models.function import FunctionModel, import_function

ModelSpec = str | Path | Callable[..., Any] | Classifier


def load_classifier(spec: ModelSpec, *, labels: Sequence[str] | None = None) -> Classifier:
    """A model id, a folder, `linear:DATA`, `linear-reversed:DATA`, `python:module:function`, or a function.

    `labels` names the model's outputs, in order.
    """
    classifier = _load(spec)
    if labels is None:
        return classifier
    if len(labels) != len(classifier.labels):
        raise ModelError(
            f"{classifier.name} has {len(classifier.labels)} outputs, but {len(labels)} names were given."
        )
    return classifier.renamed(labels)


def _load(spec: ModelSpec) -> Classifier:
    if isinstance(spec, Classifier):
        return spec
    if callable(spec):
        name = getattr(spec, "__name__", type(spec).__name__)
        return Classifier(FunctionModel(spec, name), name)
    spec = str(spec)
    kind, _, rest = spec.partition(":")
    if kind == "python":
        function = import_function(spec)
        return cached((spec, id(function)), lambda: Classifier(FunctionModel(function, spec), spec))
    if kind in LINEAR_KINDS:
        from flipmap.datasets import load
        from flipmap.models.linear import train_linear

        dataset = load(rest)
        return cached((kind, dataset.version), lambda: train_linear(dataset, reverse=kind != "linear"))
    from flipmap.models import hub

    # Before torch is imported, so that a mistyped name is reported at once.
    identity = hub.identity(spec)
    from flipmap.models.huggingface import load_huggingface

    return cached(("classifier", spec, identity), lambda: Classifier(load_huggingface(spec), spec))
