"""Functions, estimators and pipelines as classifiers: passed as objects, or named as `python:module:name`."""

import importlib
import operator
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from flipmap.errors import ModelError
from flipmap.models.classifier import Classifier
from flipmap.models.estimator import EstimatorModel
from flipmap.models.few_shot import SetFitClassifier
from flipmap.models.fingerprint import fingerprint
from flipmap.models.function import FunctionModel, wrapped
from flipmap.models.kinds import Context
from flipmap.models.one_class import ClassChoice
from flipmap.models.spacy_model import SpacyModel
from flipmap.records import Example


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
    search_for_modules(Path.cwd())
    try:
        found = operator.attrgetter(attribute)(importlib.import_module(module))
    except (Exception, SystemExit) as error:
        raise ModelError(
            f"{name} cannot be imported ({type(error).__name__}: {error}). "
            "Run the command in the module's folder, or add that to PYTHONPATH.",
            option="model",
        ) from error
    file = getattr(sys.modules[module], "__file__", None)
    version = fingerprint(Path(file).read_bytes()) if file else ""
    return wrapped(_class_for(found, name), found, name, version, context)


def search_for_modules(folder: Path) -> None:
    if (path := str(folder.absolute())) not in sys.path:
        sys.path.append(path)


def from_object(model: Any, context: Context) -> Classifier:
    name = getattr(model, "__name__", type(model).__name__)
    return wrapped(_class_for(model, name), model, name, None, context)


def with_class(classifier: Classifier, choice: ClassChoice | None) -> Classifier:
    """A function is asked for the class itself, since its answers may be multi-label."""
    old = classifier.model
    if not choice or not isinstance(old, FunctionModel) or old.context.choice:
        return classifier
    choice = replace(choice, output=choice.position(classifier.labels, old.name))
    return wrapped(type(old), old.function, old.name, old.version, replace(old.context, choice=choice))


def _class_for(model: Any, name: str) -> type[FunctionModel]:
    ancestors = {base.__name__ for base in type(model).__mro__}
    if "TextClassificationPipeline" in ancestors:
        return PipelineModel
    if hasattr(model, "pipe_factories"):
        return SpacyModel
    if "SetFitModel" in ancestors:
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
