"""Where vectors come from: a classifier's [CLS] position, or a sentence encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from flipmap.errors import ModelError
from flipmap.models.abilities import Trainable
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.defaults import default_model
from flipmap.models.one_class import split_class
from flipmap.records import Example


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
