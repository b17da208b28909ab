"""Any Python function as a classifier."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from flipmap.data.classes import label_key
from flipmap.errors import ModelError
from flipmap.models.answers import Answers
from flipmap.models.classifier import Floats
from flipmap.models.fingerprint import fingerprint
from flipmap.models.kinds import UNLOADABLE, Context, prefix_of
from flipmap.records import Example

_PROBES = ("This is good.", "This is not what I asked for.", "Two dogs run on the beach.")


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
        self.function, self.name, self.version, self.context = function, name, version, context
        self.reference = None if prefix_of(name) else f"{UNLOADABLE}{name}"
        probe, examples = self._probe()
        self._answers = answers = Answers(name, probe, self._names(), context)
        self.labels: tuple[str, ...] = answers.labels
        self.bare_labels = answers.bare
        seen: list[object] = [self._table(probe, examples).round(5).tolist()]
        if answers.kept is not None:
            seen.append((answers.kept, answers.outputs[answers.kept]))
        if answers.is_told:
            seen.append([label_key(label) for label in self.labels])
        self.identity = f"{self._title()}@{fingerprint(version, *seen)}"

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        try:
            rows = self._call(examples)
        except ModelError as error:
            raise self._culprit(examples) or error from error.__cause__
        return self._table(rows, examples)

    def __getstate__(self) -> dict[str, Any]:
        """A worker only answers: it has no workspace to read from."""
        return vars(self) | {"context": Context()}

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

    def _call(self, examples: Sequence[Example]) -> list[Any]:
        try:
            rows = self._ask(examples)
            rows = rows.to_dict("records") if hasattr(rows, "columns") else rows
            rows = list(rows.tolist() if hasattr(rows, "tolist") else rows)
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

    def _table(self, rows: list[Any], examples: Sequence[Example]) -> Floats:
        table, unusable = self._answers.table(rows)
        if unusable:
            raise _failed(
                examples[unusable[0]],
                f"{self.name} answered {rows[unusable[0]]!r:.150}, "
                f"but must give each text {self._answers.expected()}.",
            )
        return table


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
