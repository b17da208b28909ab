"""The ways to name a model. A new kind is a file with a `load` function, and an entry in `KINDS`."""

from __future__ import annotations

import os
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from flipmap.errors import ModelError
from flipmap.models.classifier import Classifier
from flipmap.models.one_class import ClassChoice, split_class

if TYPE_CHECKING:
    from flipmap.data.dataset import Dataset


class Estimator(Protocol):
    def predict(self, texts: Any, /) -> Any: ...


ModelSpec = str | Path | Callable[..., Any] | Estimator | Classifier
"""A name of one of the `KINDS`, a function, an estimator, a transformers pipeline, or a loaded Classifier."""

UNLOADABLE = "function:"
"""Stands before the name of a model that was passed as an object, which no other process can load."""

_PREFIX = re.compile(r"([A-Za-z][\w-]+):")  # One letter before a colon is a Windows drive.


@dataclass(frozen=True)
class Context:
    """What a kind may need besides its name."""

    labels: tuple[str, ...] = ()
    """The labels to answer in, for a model that has none of its own: the user's, or else the data's."""
    choice: ClassChoice | None = None
    """The class to keep, for a multi-label model."""
    read: Callable[[str], Dataset] | None = None
    """Finds DATA by the names that a workspace knows."""
    dataset: Dataset | None = None
    """The data that the model is to answer for."""


@dataclass(frozen=True)
class Kind:
    loader: str
    """A function of the whole name and a `Context`, as `module:function`. It is imported on first use."""
    follows: Literal["MODEL", "FILE", "FOLDER", "DATA", "NAME", "COLUMN", "module:name"]
    """What stands after the prefix."""
    runs_code: bool = False
    """Loading it can run any code, so it is never named in a browser."""
    takes_labels: bool = False
    """It is told the labels, so they need no matching, and every call may cost money."""
    is_large: bool = False
    """Ray's workers load it by name, and are not sent a copy."""

    def load(self, name: str, context: Context) -> Classifier:
        classifier: Classifier = pkgutil.resolve_name(f"flipmap.models.{self.loader}")(name, context)
        return classifier


CHECKPOINT = Kind("checkpoint:load", "MODEL", is_large=True)
KINDS = {
    "": CHECKPOINT,
    "linear": Kind("linear:load", "DATA"),
    "linear-reversed": Kind("linear:load", "DATA"),
    "sklearn": Kind("estimator_files:load", "FILE", runs_code=True),
    "setfit": Kind("few_shot:load", "MODEL", runs_code=True, is_large=True),
    "spacy": Kind("spacy_model:load", "FOLDER", runs_code=True),
    "python": Kind("objects:load", "module:name", runs_code=True),
    "saved": Kind("saved:load", "COLUMN"),
    "llm": Kind("prompted:load", "NAME", takes_labels=True),
    "zero-shot": Kind("prompted:load", "MODEL", takes_labels=True),
}


def prefix_of(name: str) -> str:
    """The key in `KINDS` of a model's name, or the unknown prefix that stands in its place."""
    found = _PREFIX.match(name)
    if found is None or (found[1] not in KINDS and _exists(split_class(name)[0])):
        return ""
    return found[1]


def kind_of(name: str) -> Kind:
    if (prefix := prefix_of(name)) not in KINDS:
        forms = ", ".join(f"{key}:{kind.follows}" for key, kind in KINDS.items() if key)
        raise ModelError(
            f'"{prefix}:" is no kind of model. Name a Hugging Face id or folder, or one of: {forms}.',
            option="model",
        )
    return KINDS[prefix]


def is_checkpoint(model: ModelSpec) -> bool:
    """Whether this names a transformers model, by id or folder."""
    return isinstance(model, str | Path) and not prefix_of(str(model))


def reads_data(name: str) -> bool:
    """Whether this names a model that is trained on DATA when it is loaded."""
    return prefix_of(name) in DATA_KINDS


def reference(classifier: Classifier) -> str:
    """The name that loads this model again, from any working folder."""
    if classifier.reference:
        return classifier.reference
    prefix = prefix_of(classifier.name)
    if prefix not in KINDS:
        return f"{UNLOADABLE}{classifier.name}"
    if KINDS[prefix].follows not in ("MODEL", "FILE", "FOLDER", "DATA"):
        return classifier.name
    name, choice = split_class(classifier.name)
    start = f"{prefix}:" if prefix else ""
    paths = [Path(p).expanduser().absolute() if _exists(p) else p for p in paths_in(name.removeprefix(start))]
    return f"{start}{','.join(map(str, paths))}{choice or ''}"


def location(classifier: Classifier) -> str:
    """What follows the kind in the name that loads this model again, without its class."""
    name = split_class(reference(classifier))[0]
    return name.removeprefix(f"{prefix_of(name)}:")


def paths_in(text: str) -> list[str]:
    """The paths in `A,B`. A comma may also be part of a path that exists."""
    pieces = text.split(",")
    end = next((end for end in range(len(pieces), 0, -1) if _exists(",".join(pieces[:end]))), 1)
    rest = ",".join(pieces[end:])
    return [",".join(pieces[:end]), *(paths_in(rest) if rest else [])]


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111  # Path raises on odd names.


DATA_KINDS = tuple(prefix for prefix, kind in KINDS.items() if kind.follows == "DATA")
