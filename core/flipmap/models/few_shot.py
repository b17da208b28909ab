"""A SetFit model (Tunstall et al. 2022): a sentence encoder and a small head. And `setfit:MODEL`."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from flipmap.errors import ModelError
from flipmap.models import hub
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier
from flipmap.models.estimator import answers_of
from flipmap.models.fingerprint import file_digest
from flipmap.models.function import FunctionModel, wrapped
from flipmap.models.kinds import Context
from flipmap.records import Example


class SetFitClassifier(FunctionModel):
    batch_rows = 32

    @property
    def estimator(self) -> Any:
        if not hasattr(self.function.model_head, "get_params"):
            raise AttributeError("A torch head is not an estimator.")
        return self.function.model_head

    def features(self, examples: Sequence[Example]) -> Any:
        """A pair is read as one text."""
        return self.function.encode([e.joined for e in examples], show_progress_bar=False)

    def _names(self) -> Any:
        """A head fitted on names has them in its own order. One fitted on numbers indexes `labels`."""
        labels, classes = self.function.labels, getattr(self.function.model_head, "classes_", [None])
        if isinstance(classes[0], Integral) and labels:
            return [labels[number] for number in classes]
        return classes if isinstance(classes[0], str | Integral) else labels

    def _ask(self, examples: Sequence[Example]) -> Any:
        if not hasattr(self, "estimator"):
            return self.function.predict_proba([e.joined for e in examples], show_progress_bar=False)
        answers = answers_of(self.estimator, self.features(examples))
        labels = self.function.labels
        return [replace(a, label=labels[a.label]) if labels and type(a.label) is int else a for a in answers]


def load(name: str, context: Context) -> Classifier:
    model = name.removeprefix("setfit:")
    hub.require_extra("setfit", name)
    if not (head := file_digest(hub.fetch(model, is_encoder=True) / hub.SETFIT_HEAD)):
        raise ModelError(
            f"{model} has no {hub.SETFIT_HEAD}, so it is no trained SetFit model.", option="model"
        )
    version = f"{hub.identity(model)} {head}"
    return wrapped(
        SetFitClassifier, cached(("setfit", version), lambda: _opened(model)), name, version, context
    )


def _opened(name: str) -> Any:
    from setfit import SetFitModel

    from flipmap.models import pretrained
    from flipmap.models.device import device

    with pretrained.opening(name) as folder:
        return SetFitModel.from_pretrained(str(folder), device=str(device()), local_files_only=True)
