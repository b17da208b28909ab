"""Functions, estimators and pipelines as classifiers: passed as objects, or named as `python:module:name`."""

import importlib
import sys
import time
import weakref
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from flipmap.errors import ModelError
from flipmap.models.classifier import Classifier
from flipmap.models.estimator import EstimatorModel
from flipmap.models.fingerprint import fingerprint
from flipmap.models.function import FunctionModel
from flipmap.models.kinds import Context
from flipmap.models.one_class import ClassChoice
from flipmap.models.watch import Watch
from flipmap.records import Example

_QUICK_SECONDS = 0.2
_TIME_SHARE = 0.05

_object_watches: weakref.WeakKeyDictionary[Any, Watch] = weakref.WeakKeyDictionary()
_named_watches: dict[str, tuple[object, Watch]] = {}
_slow: dict[str, tuple[object, FunctionModel, float]] = {}


class PipelineModel(FunctionModel):
    """A transformers pipeline for text classification."""

    batch_rows = 32

    def _names(self) -> Sequence[str]:
        from flipmap.models.huggingface import label_names

        return label_names(self.function.model.config)

    def _ask(self, examples: Sequence[Example]) -> Any:
        texts = [e.text if e.pair is None else {"text": e.text, "text_pair": e.pair} for e in examples]
        answers = self.function(texts, top_k=None, truncation=True)
        return [scores[0]["score"] if len(scores) == 1 else scores for scores in answers]


def load(name: str, context: Context) -> Classifier:
    """The working folder is searched for the module too."""
    module, _, attribute = name.removeprefix("python:").partition(":")
    if not module or not attribute:
        raise ModelError(f'"{name}" does not have the form python:package.module:function.', option="model")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    watch = Watch(module.partition(".")[0])
    try:
        with watch.reading():
            found: Any = importlib.import_module(module)
        for part in attribute.split("."):
            found = getattr(found, part)
    except (Exception, SystemExit) as error:
        raise ModelError(
            f"{name} cannot be imported ({type(error).__name__}: {error}). "
            "Run the command in the module's folder, or add that to PYTHONPATH.",
            option="model",
        ) from error
    if name not in _named_watches or _owner(_named_watches[name][0]) is not _owner(found):
        _named_watches[name] = found, watch
    file = getattr(sys.modules[module], "__file__", None)
    version = fingerprint(Path(file).read_bytes()) if file else ""
    return watched(found, name, version, context, _named_watches[name][1])


def from_object(model: Any, context: Context) -> Classifier:
    """No other process can load it, so it counts as new in each."""
    try:
        watch = _object_watches.setdefault(_owner(model), Watch())
    except TypeError:  # It cannot be a weak key.
        watch = _named_watches.setdefault(str(id(_owner(model))), (model, Watch()))[1]
    name = getattr(model, "__name__", type(model).__name__)
    return watched(model, name, watch.token, context, watch)


def as_it_is_now(classifier: Classifier, choice: ClassChoice | None = None) -> Classifier:
    """The same classifier, or another if the function behind it has changed since it was loaded."""
    old = classifier.model
    if not isinstance(old, FunctionModel) or old.watch is None:
        return classifier
    if choice and not old.context.choice:
        choice = replace(choice, output=choice.position(classifier.labels, old.name))
        return watched(old.function, old.name, old.version, replace(old.context, choice=choice), old.watch)
    new = watched(old.function, old.name, old.version, old.context, old.watch).model
    assert isinstance(new, FunctionModel)
    if (new.first_identity, new.state) == (old.first_identity, old.state):
        return classifier
    changed = classifier.around(new)
    return changed.renamed(classifier.labels) if new.labels == old.labels else changed


def watched(function: Any, name: str, version: str, context: Context, watch: Watch) -> Classifier:
    """Every load asks the fixed texts again, but a slow model that looks unchanged is asked less often."""
    with watch.lock:
        key, start = (watch.token, name, version, context.labels, context.choice), time.monotonic()
        known, model, until = _slow.get(name, (None, None, 0.0))
        if model is None or known != key or start > until or model.state != watch.state(function):
            model = _class_for(function, name)(function, name, version, context, watch)
            if (seconds := time.monotonic() - start) > _QUICK_SECONDS and model.reference is None:
                _slow[name] = key, model, time.monotonic() + seconds / _TIME_SHARE
    classifier = Classifier(model, f"{name}{context.choice or ''}")
    classifier.lock = watch.lock
    return classifier


def _class_for(model: Any, name: str) -> type[FunctionModel]:
    ancestors = {base.__name__ for base in type(model).__mro__}
    if "TextClassificationPipeline" in ancestors:
        return PipelineModel
    if "SetFitModel" in ancestors:
        from flipmap.models.few_shot import SetFitClassifier

        return SetFitClassifier
    if ancestors & {"PreTrainedModel", "PeftModel"} or type(model).__module__.startswith("transformers.pipe"):
        raise ModelError(
            f'{name} is a {type(model).__name__}. Give a pipeline("text-classification"), or the folder '
            "that save_pretrained() wrote.",
            option="model",
        )
    if callable(model):
        return FunctionModel
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        return EstimatorModel
    raise ModelError(f"{name} is not a function, an estimator or a pipeline.", option="model")


def _owner(function: Any) -> Any:
    """A bound method is a new object each time that it is looked up."""
    return getattr(function, "__self__", function)
