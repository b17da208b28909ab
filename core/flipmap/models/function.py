"""Any Python function as a classifier."""

import importlib
import inspect
import sys
import uuid
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flipmap.errors import ModelError
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.fingerprint import fingerprint
from flipmap.models.kinds import UNLOADABLE, Context
from flipmap.records import Example

_anonymous: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
_PROBES = ("This is good.", "This is not what I asked for.", "Two dogs run on the beach.")


class FunctionModel:
    """The function takes a list of texts, or of (text, pair) tuples, and gives probabilities for each.

    A row of probabilities is a dict by label or a list. Lists are named by `labels`, else by the function's
    `labels` attribute, else by the `classes_` of the object whose method it is.
    """

    def __init__(self, function: Callable[..., Any], name: str, labels: Sequence[str] | None = None) -> None:
        self._function, self._name = function, name
        self.reference = name if name.startswith("python:") else f"{UNLOADABLE}{name}"
        self._two_lists = _required_arguments(function) == 2
        probe = self._probe()
        owner = getattr(function, "__self__", None)
        given = [labels, getattr(function, "labels", None), getattr(owner, "classes_", None)]
        names = next((found for found in given if found is not None), None)
        if isinstance(probe[0], Mapping):
            names = sorted(probe[0], key=str)
        elif names is None:
            names = [f"LABEL_{i}" for i in range(max(2, np.size(probe[0])))]
        self.labels = tuple(str(label) for label in names)
        answers = self._table(probe, len(_PROBES)).round(5).tolist()
        self.identity = f"{name}@{fingerprint(_version(function, name), answers)}"

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        return self._table(self._call(examples), len(examples))

    def _probe(self) -> list[Any]:
        """Answers for fixed texts: they show the labels, and change when the model behind them does."""
        try:
            return self._call([Example(text) for text in _PROBES])
        except ModelError as as_texts:
            try:
                return self._call([Example(text, _PROBES[0]) for text in _PROBES])
            except ModelError:
                raise as_texts from as_texts.__cause__

    def _call(self, examples: Sequence[Example]) -> list[Any]:
        try:
            if self._two_lists:
                rows = self._function([e.text for e in examples], [e.pair for e in examples])
            else:
                rows = self._function([e.text if e.pair is None else (e.text, e.pair) for e in examples])
            rows = rows.to_dict("records") if hasattr(rows, "columns") else rows
            rows = list(rows.tolist() if hasattr(rows, "tolist") else rows)
        except Exception as error:
            raise ModelError(
                f"{self._name} raised {type(error).__name__}: {error}. "
                "It must take a list of texts, or of (text, pair) tuples, and return a row for each."
            ) from error
        if len(rows) != len(examples):
            raise ModelError(f"{self._name} gave {len(rows)} answers for {len(examples)} texts.")
        return rows

    def _table(self, rows: list[Any], count: int) -> Floats:
        try:
            if isinstance(rows[0], Mapping):
                named = [{str(label): p for label, p in row.items()} for row in rows]
                rows = [[row[label] for label in self.labels] for row in named]
            table = np.asarray(rows, np.float32).reshape(count, -1)
        except (AttributeError, KeyError, TypeError, ValueError):
            table = np.empty((count, 0), np.float32)
        if table.shape[1] == 1:
            table = np.hstack([1 - table, table])
        fits = table.shape[1] == len(self.labels) > 1
        if not (fits and (table >= 0).all() and np.allclose(table.sum(1), 1, atol=0.02)):
            raise ModelError(
                f"{self._name} must give each text one probability for each of {', '.join(self.labels)}, "
                f"adding up to 1. Its answers began with {str(rows[0])[:100]}."
            )
        return table


def load(name: str, context: Context) -> Classifier:
    function = import_function(name)
    return cached((name, id(function)), lambda: Classifier(FunctionModel(function, name), name))


def from_object(function: Any, context: Context) -> Classifier:
    name = getattr(function, "__name__", type(function).__name__)
    return Classifier(FunctionModel(function, name), name)


def import_function(spec: str) -> Callable[..., Any]:
    """The function that `python:package.module:function` names. The working folder is searched too."""
    module, _, attribute = spec.removeprefix("python:").partition(":")
    if not module or not attribute:
        raise ModelError(f'"{spec}" does not have the form python:package.module:function.')
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found: Any = importlib.import_module(module)
        for part in attribute.split("."):
            found = getattr(found, part)
    except Exception as error:
        raise ModelError(
            f"{spec} cannot be imported ({type(error).__name__}: {error}). "
            "Run the command in the module's folder, or add that to PYTHONPATH."
        ) from error
    if not callable(found):
        raise ModelError(f"{spec} is not a function.")
    return found  # type: ignore[no-any-return]


def _required_arguments(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return 1
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def _version(function: Callable[..., Any], name: str) -> str:
    """The source of a named module. A function passed as an object may close over anything, so it is new."""
    if name.startswith("python:"):
        file = getattr(sys.modules[name.split(":")[1]], "__file__", None)
        return fingerprint(Path(file).read_bytes()) if file else ""
    try:
        return _anonymous.setdefault(getattr(function, "__self__", function), uuid.uuid4().hex)
    except TypeError:
        return uuid.uuid4().hex
