"""Any Python function as a classifier."""

import inspect
import uuid
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from flipmap.data.classes import label_key
from flipmap.errors import ModelError
from flipmap.models.answers import AnswerReader, as_rows
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier, Floats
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
        self.reference = None if prefix_of(name) else f"{UNLOADABLE}{name}"
        probe, examples = self._probe()
        self._answers = answers = AnswerReader(
            name, probe, self._names(), context, lambda: self._of_some_rows(context)
        )
        self.labels: tuple[str, ...] = answers.labels
        self.bare_labels, self.kept = answers.bare, answers.kept
        seen: list[object] = [self._predictions(probe, examples).probabilities.round(5).tolist()]
        if answers.kept is not None:
            seen.append((answers.kept, answers.outputs[answers.kept]))
        if answers.is_told:
            seen.append([label_key(label) for label in self.labels])
        self.identity = f"{self._title()}@{fingerprint(version, *seen)}"

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        return self.classify(examples).probabilities

    def classify(self, examples: Sequence[Example]) -> Predictions:
        try:
            rows = self._call(examples)
        except ModelError as error:
            raise self._culprit(examples) or error from error.__cause__
        return self._predictions(rows, examples)

    def _title(self) -> str:
        return self.name

    def _names(self) -> Sequence[Any] | None:
        owner = getattr(self.function, "__self__", None)
        given = [getattr(self.function, "labels", None), getattr(owner, "classes_", None)]
        return next((names for names in given if names is not None), None)

    def _ask(self, examples: Sequence[Example]) -> Any:
        if _required_arguments(self.function) == 2:
            return self.function([e.text for e in examples], [e.pair for e in examples])
        return self.function([e.text if e.pair is None else (e.text, e.pair) for e in examples])

    def _probe(self) -> tuple[list[Any], list[Example]]:
        texts, pairs = ([Example(text, pair) for text in _PROBES] for pair in (None, _PROBES[0]))
        try:
            return self._call(texts), texts
        except ModelError as as_texts:
            try:
                return self._call(pairs), pairs
            except ModelError:
                raise ModelError(
                    f"{as_texts.template} It must take a list of texts, or of (text, pair) tuples, and "
                    "return a row for each.",
                    option="model",
                ) from as_texts.__cause__

    def _of_some_rows(self, context: Context) -> list[Any]:
        examples = [] if context.dataset is None else context.dataset.examples()
        return self._call(examples[:: len(examples) // _PROBED_ROWS + 1]) if examples else []

    def _call(self, examples: Sequence[Example]) -> list[Any]:
        try:
            rows = as_rows(self._ask(examples))
        except (Exception, SystemExit) as error:
            raise ModelError(f"{self.name} raised {type(error).__name__}: {error}.") from error
        if len(rows) != len(examples):
            raise ModelError(f"{self.name} gave {len(rows)} answers for {len(examples)} texts.")
        return rows

    def _culprit(self, examples: Sequence[Example]) -> RowFailed | None:
        """The example at fault in a batch that failed, found by halving."""
        while len(examples) > 1:
            first, rest = examples[: len(examples) // 2], examples[len(examples) // 2 :]
            examples = first if self._failure(first) else rest
        error = self._failure(examples)
        return _failed(examples[0], error.template) if error else None

    def _failure(self, examples: Sequence[Example]) -> ModelError | None:
        try:
            self._call(examples)
        except ModelError as error:
            return error
        return None

    def _predictions(self, rows: list[Any], examples: Sequence[Example]) -> Predictions:
        found, unusable = self._answers.predictions(rows)
        if unusable:
            raise _failed(
                examples[unusable[0]],
                f"{self.name} answered {rows[unusable[0]]!r:.150}, "
                f"but must give each text {self._answers.expected()}.",
            )
        return found


def named(kind: type[FunctionModel], function: Any, name: str, version: str, context: Context) -> Classifier:
    """Its fixed texts are asked once in a process, so one that answers at random keeps its identity."""
    key = _known(function)[0], name, version, context.labels, context.choice
    return _classifier(cached(key, lambda: _probed(kind, function, name, version, context)))


def unnamed(kind: type[FunctionModel], function: Any, name: str, context: Context) -> Classifier:
    """No other process can load it, so it counts as new in each. It may have been fitted again since."""
    return _classifier(_probed(kind, function, name, _known(function)[0], context))


def _probed(
    kind: type[FunctionModel], function: Any, name: str, version: str, context: Context
) -> FunctionModel:
    with _known(function)[1]:
        return kind(function, name, version, context)


def _classifier(model: FunctionModel) -> Classifier:
    classifier = Classifier(model, f"{model.name}{model.context.choice or ''}")
    classifier.lock = _known(model.function)[1]
    return classifier


def _known(function: Any) -> tuple[str, FairLock]:
    owner = getattr(function, "__self__", function)  # A bound method is a new object at each look-up.
    if id(owner) not in _seen:
        try:
            weakref.finalize(owner, _seen.pop, id(owner), None)
        except TypeError:  # It has no weak reference. While it lives, no other object gets its id.
            _kept.append(owner)
    return _seen.setdefault(id(owner), (uuid.uuid4().hex, FairLock()))


def _failed(example: Example, cause: str) -> RowFailed:
    error = RowFailed(f"{cause} The text was {example.joined[:200]!r}.", option="model")
    error.example = example
    return error


def _required_arguments(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return 1
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
