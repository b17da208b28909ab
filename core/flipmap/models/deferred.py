"""A classifier that is known by its stored description, and loaded only when it must be asked.

Importing a model's library takes seconds, which a command whose answers are all stored need not spend.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from flipmap.errors import ModelError
from flipmap.models.classifier import Classifier

_DESCRIBED = (
    "name",
    "labels",
    "identity",
    "reference",
    "gives_probabilities",
    "from_margins",
    "answers_new_texts",
    "columns",
    "layout",
    "is_fingerprinted",
)
_LOADED = ("model", "lock", "_has", "_alone")


def description(classifier: Classifier) -> dict[str, Any]:
    return {name: getattr(classifier, name) for name in _DESCRIBED}


class DeferredClassifier(Classifier):
    def __init__(self, described: Mapping[str, Any], load: Callable[[], Classifier]) -> None:
        vars(self).update(described, labels=tuple(described["labels"]), columns=tuple(described["columns"]))
        self._load, self._calls = functools.cache(load), [0]

    def __getattr__(self, name: str) -> Any:
        if name not in _LOADED:
            raise AttributeError(name)
        if self._load().identity != self.identity:
            raise ModelError(f"{self.name} has changed while it was in use. Run the command again.")
        return getattr(self._load(), name)
