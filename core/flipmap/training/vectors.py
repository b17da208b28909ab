"""Where vectors come from: a classifier's [CLS] position, a sentence encoder, or both."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from flipmap.errors import OPTION, ModelError, UsageError
from flipmap.models.abilities import Trainable
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.defaults import default_model
from flipmap.models.one_class import split_class
from flipmap.records import Example

LookAlike = Literal["model", "text", "both"]
"""Whose vectors say that two rows are alike: the classifier's, a sentence encoder's, or both."""

MODEL_WEIGHT = 0.3
"""Of the classifier's cosine in `both`, where the encoder's weighs 1."""


@dataclass(frozen=True, slots=True)
class VectorSource:
    """A model by name, loaded only when a vector is missing. A `base` is a model with no head of its own."""

    kind: Literal["classifier", "base", "encoder"]
    name: str
    identity: str
    labels: tuple[str, ...] = ()

    def classifier(self) -> Classifier:
        """For every kind but an encoder. A base gets an untrained head for `labels`."""
        from flipmap.models.loading import load_classifier

        loaded = load_base(self.name, self.labels) if self.kind == "base" else load_classifier(self.name)
        self.check(loaded.identity)
        return loaded

    def vectors(self, examples: Sequence[Example]) -> Floats:
        if self.kind != "encoder":
            return self.classifier().embed(examples)[1]
        from flipmap.models.encoder import load_encoder

        encoder = load_encoder(self.name)
        self.check(encoder.identity)
        return encoder.embed(examples)

    def check(self, identity: str) -> None:
        if identity != self.identity:
            raise ModelError(f"{self.name} has changed since the map was made. Make the map again.")


@dataclass(frozen=True, slots=True)
class Space:
    """Where neighbours are sought: in one source's vectors, or in an encoder's and then a classifier's."""

    sources: tuple[VectorSource, ...]

    @property
    def look_alike(self) -> LookAlike:
        return "both" if len(self.sources) > 1 else "text" if self.sources[0].kind == "encoder" else "model"

    @property
    def key(self) -> tuple[object, ...]:
        parts = tuple(part for s in self.sources for part in (s.kind == "encoder", s.identity))
        return (*parts, MODEL_WEIGHT) if self.look_alike == "both" else parts


def checked_look_alike(look_alike: LookAlike | None, encoder: str | None) -> LookAlike:
    """By default the model's, or the text's where an encoder is named."""
    if look_alike not in (None, *get_args(LookAlike)):
        raise UsageError(f'{OPTION.look_alike} is model, text or both, not "{look_alike}".')
    if look_alike == "model" and encoder:
        raise UsageError(f"{OPTION.look_alike} model uses no {OPTION.encoder}. Choose text or both.")
    return look_alike or ("text" if encoder else "model")


def blended(text: Floats, model: Floats) -> Floats:
    """Vectors whose cosine is the weighted mean of the two cosines."""
    from sklearn.preprocessing import normalize

    return np.hstack([normalize(text), np.float32(MODEL_WEIGHT**0.5) * normalize(model)])


def classifier_source(classifier: Classifier) -> VectorSource:
    name = absolute(classifier.name)
    if classifier.ability(Trainable).has_head:
        return VectorSource("classifier", name, classifier.identity)
    return VectorSource("base", name, classifier.identity, classifier.labels)


def encoder_source(name: str | None = None) -> VectorSource:
    from flipmap.models import hub

    name = absolute(name or default_model("encoder"))
    return VectorSource("encoder", name, hub.identity(name))


def load_base(name: str, labels: tuple[str, ...]) -> Classifier:
    from flipmap.models import hub
    from flipmap.models.checkpoint import load_huggingface

    key = ("base", name, hub.identity(name), labels)
    return cached(key, lambda: Classifier(load_huggingface(name, labels), name))


def absolute(name: str) -> str:
    """A model's name that holds in any working directory."""
    plain, choice = split_class(name)
    folder = Path(plain).expanduser()
    return f"{folder.resolve()}{choice or ''}" if plain and folder.is_dir() else name
