"""Any Python function as a classifier."""

import uuid
import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from flipmap.data.classes import label_key
from flipmap.errors import ModelError
from flipmap.models.answers import AnswerReader, as_rows
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier
from flipmap.models.fingerprint import fingerprint
from flipmap.models.kinds import UNLOADABLE, Context, prefix_of
from flipmap.models.lock import FairLock
from flipmap.records import Example, Predictions

_PROBES = ("This is good.", "This is not what I asked for.", "Two dogs run on the beach.")
_PROBED_ROWS = 32

_seen: dict[int, tuple[str, FairLock]] = {}
"""For each live object, by its id: a version that no other shares, and the lock for calling it."""
_kept: list[object] = []


class RowFailed(ModelError):
    """The model has no answer for `example`."""

    kind = "row"
    example: Example


class FunctionModel:
    """The function takes a list of texts, or of (text, pair) tuples, and answers for each.

    Lists of probabilities are named by its `labels` attribute, else by the `classes_` of the object whose
    method it is. `version` and the answers for three fixed texts make the identity. That proves
    nothing of other texts, so a workspace asks such a model again.
    """

    def __init__(self, function: Any, name: str, version: str, context: Context) -> None:
        self.function, self.name, self.version = function, name, version
        self.context = Context(context.labels, context.choice)  # Without the workspace, which no worker has.
        prefix = prefix_of(name)
        self.reference = None if prefix else UNLOADABLE + name
        probe, examples = self._probe()
        self._answers = answers = AnswerReader(
            name, probe, self._names(), context, lambda: self._of_some_rows(context)
        )
        self.labels: tuple[str, ...] = answers.labels
        self.bare_labels, self.kept = answers.bare, answers.kept
        seen: list[object] = [self._predictions(probe, examples).probabilities.round(5).tolist()]
        if self.kept is not None:
            seen.append((self.kept, answers.outputs[self.kept]))
        if answers.is_told:
            seen.append(list(map(label_key, self.labels)))
        # A file is the same model wherever it lies.
        self.identity = f"{name if prefix in ('', 'python') else prefix}@{fingerprint(version, *seen)}"

    def classify(self, examples: Sequence[Example]) -> Predictions:
        try:
            rows = self._call(examples)
        except ModelError:
            for example in examples:
                if error := self._failure([example]):
                    raise _failed(example, error.template) from error.__cause__
            raise
        return self._predictions(rows, examples)

    def _names(self) -> Any:
        owner = getattr(self.function, "__self__", None)
        return getattr(self.function, "labels", getattr(owner, "classes_", None))

    def _ask(self, examples: Sequence[Example]) -> Any:
        return self.function([e.text if e.pair is None else (e.text, e.pair) for e in examples])

    def _probe(self) -> tuple[list[Any], list[Example]]:
        texts, pairs = ([Example(text, pair) for text in _PROBES] for pair in (None, _PROBES[0]))
        try:
            return self._call(texts), texts
        except ModelError as error:
            with suppress(ModelError):
                return self._call(pairs), pairs
            raise ModelError(
                f"{error.template} It must take a list of texts, or of (text, pair) tuples, and return a row "
                "for each.",
                option="model",
            ) from error.__cause__

    def _of_some_rows(self, context: Context) -> list[Any]:
        examples = context.dataset.examples() if context.dataset else []
        return examples and self._call(examples[:: len(examples) // _PROBED_ROWS + 1])

    def _call(self, examples: Sequence[Example]) -> list[Any]:
        try:
            rows = as_rows(self._ask(examples))
        except (Exception, SystemExit) as error:
            raise ModelError(f"{self.name} raised {type(error).__name__}: {error}.") from error
        if len(rows) != len(examples):
            raise ModelError(f"{self.name} gave {len(rows)} answers for {len(examples)} texts.")
        return rows

    def _failure(self, examples: Sequence[Example]) -> ModelError | None:
        try:
            self._call(examples)
        except ModelError as error:
            return error
        return None

    def _predictions(self, rows: list[Any], examples: Sequence[Example]) -> Predictions:
        found, unusable = self._answers.predictions(rows)
        if len(unusable):
            row, expected = unusable[0], self._answers.expected()
            raise _failed(
                examples[row], f"{self.name} answered {rows[row]!r:.150}, but must give each text {expected}."
            )
        return found


def wrapped(
    kind: type[FunctionModel], function: Any, name: str, version: str | None, context: Context
) -> Classifier:
    """Its fixed texts are asked once in a process, so one that answers at random keeps its identity.

    An object has no `version`. It counts as new in each process, and may have been fitted again at each call.
    """
    owner = getattr(function, "__self__", function)  # A bound method is a new object at each look-up.
    if id(owner) not in _seen:
        try:
            weakref.finalize(owner, _seen.pop, id(owner), None)
        except TypeError:  # It has no weak reference. While it lives, no other object gets its id.
            _kept.append(owner)
    own_version, lock = _seen.setdefault(id(owner), (uuid.uuid4().hex, FairLock()))

    def probed() -> FunctionModel:
        with lock:
            return kind(function, name, own_version if version is None else version, context)

    key = own_version, name, version, context.labels, context.choice
    return Classifier(
        probed() if version is None else cached(key, probed), f"{name}{context.choice or ''}", lock
    )


def _failed(example: Example, cause: str) -> RowFailed:
    error = RowFailed(f"{cause} The text was {example.joined[:200]!r}.", option="model")
    error.example = example
    return error
