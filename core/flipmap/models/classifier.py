"""The one wrapper round every model, which adds locking, batching, caching and counting."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np

from flipmap.errors import ModelError
from flipmap.models.abilities import (
    Differentiable,
    Embedding,
    Model,
    Quantizable,
    Tokenized,
    Trainable,
    answered,
)
from flipmap.models.abilities import Floats as Floats
from flipmap.models.lock import FairLock
from flipmap.models.memory import halving, memory_advice
from flipmap.records import Example, Field, Prediction, Predictions, Progress, no_progress

Ability = TypeVar("Ability")
Result = TypeVar("Result")

_SORT_WINDOW = 4096
_CACHED_PREDICTIONS = 4096


class Classifier:
    """A model that threads can share. Copies made by `counted` and `renamed` share its lock and cache."""

    def __init__(self, model: Model, name: str) -> None:
        self.model = model
        self.name = name
        self.labels = model.labels
        self.identity = model.identity
        self.lock = FairLock()
        self._calls = [0]
        self._abilities: dict[type, bool] = {}
        self._alone = functools.lru_cache(_CACHED_PREDICTIONS)(self._score_alone)

    @property
    def calls(self) -> int:
        return self._calls[0]

    @calls.setter
    def calls(self, count: int) -> None:
        self._calls[0] = count

    def can(self, ability: type) -> bool:
        """Whether the model has one of the Protocols in `abilities`."""
        if ability not in self._abilities:  # Checking a Protocol takes longer than a small model's answer.
            with self.lock if ability is Differentiable else nullcontext():
                self._abilities[ability] = isinstance(self.model, ability) and (
                    ability is not Differentiable or cast(Differentiable, self.model).gradients_work
                )
        return self._abilities[ability]

    def ability(self, ability: Callable[..., Ability]) -> Ability:
        """The model as one of the Protocols in `abilities`. Hold `lock` while using it."""
        if not self.can(cast(type, ability)):
            raise ModelError(f"This needs a model that is {ability.__name__.lower()}, unlike {self.name}.")
        return cast(Ability, self.model)

    @property
    def has_gradients(self) -> bool:
        return self.can(Differentiable)

    @property
    def gives_probabilities(self) -> bool:
        """False for a model that answers with a label alone, whose probabilities are all 0 or 1."""
        return not getattr(self.model, "bare_labels", False)

    @property
    def from_margins(self) -> bool:
        """True where the probabilities only rank the answers, as an SVM's scores do."""
        return bool(getattr(self.model, "from_margins", False))

    @property
    def answers_new_texts(self) -> bool:
        """False for saved predictions, which cover the data's own rows and no edit of them."""
        return not getattr(self.model, "only_saved", False)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of a dataset's frame that the model reads beside the texts. Pass them to `examples`."""
        return getattr(self.model, "columns", ())

    @property
    def layout(self) -> str:
        """How an example becomes a row, for a model that takes a table. Its answers depend on that too."""
        return getattr(self.model, "layout", "")

    @property
    def neural(self) -> Any:
        """The transformer itself. Hold `lock` while using it."""
        return self.ability(Trainable)

    def around(self, model: Model) -> Classifier:
        """A classifier for a model that stands on this one's, and so must take turns with it."""
        other = Classifier(model, self.name)
        other.lock = self.lock
        return other

    def counted(self) -> Classifier:
        """The same classifier with a count of calls that starts at 0 and that no other thread moves."""
        view = copy.copy(self)
        view._calls = [0]
        return view

    def renamed(self, labels: Sequence[str]) -> Classifier:
        """The same classifier with other names for its outputs."""
        view = copy.copy(self)
        view.labels, view._calls = tuple(labels), [self.calls]
        return view

    def quick(self) -> Classifier:
        """For ranking and screening: a view of the model's int8 copy, or this classifier if it has none.

        Its calls count as this one's, and its `verify` still asks the model itself. Padding can tip its
        rounding, so for repeatable results ask it about the same batches.
        """
        if not self.can(Quantizable):
            return self
        with self.lock, memory_advice(self.name):
            model = self.ability(Quantizable).quantized()
        if model is self.model:
            return self
        view = copy.copy(self)
        view.model = model
        return view

    def probabilities(self, examples: Sequence[Example], progress: Progress = no_progress) -> Floats:
        """Shape (examples, labels). The answers are those of `classify`, and not always the highest here."""
        return self.classify(examples, progress).probabilities

    def classify(self, examples: Sequence[Example], progress: Progress = no_progress) -> Predictions:
        """The model's own answers, with its probabilities."""
        probabilities = np.empty((len(examples), len(self.labels)), np.float32)
        chosen = np.empty(len(examples), np.intp)
        for rows, batch in self._run(
            functools.partial(answered, self.model), examples, "Predicting", progress
        ):
            probabilities[rows], chosen[rows] = batch.probabilities, batch.chosen
        return Predictions(probabilities, chosen)

    def predict(self, examples: Sequence[Example], progress: Progress = no_progress) -> list[Prediction]:
        """`classify`, as a record for each example."""
        each = self.classify(examples, progress).each(self.labels)
        return [replace(one, truncated=cut) for one, cut in zip(each, self.truncated(examples), strict=True)]

    def verify(self, example: Example) -> Prediction:
        """The prediction for an example scored alone, so that no batch has a say in it."""
        self.calls += 1
        answer, truncated = self._alone(example)
        return replace(answer.each(self.labels)[0], truncated=truncated)

    def embed(self, examples: Sequence[Example], progress: Progress = no_progress) -> tuple[Floats, Floats]:
        """Probabilities (examples, labels) and [CLS] vectors (examples, width), from one pass."""
        probabilities = np.empty((len(examples), len(self.labels)), np.float32)
        model = self.ability(Embedding)
        vectors = np.empty((len(examples), model.width), np.float32)
        for rows, batch in self._run(model.embed, examples, "Encoding", progress):
            probabilities[rows], vectors[rows] = batch
        return probabilities, vectors

    def truncated(self, examples: Sequence[Example]) -> list[bool]:
        """Whether each example is longer than the model reads."""
        if not self.can(Tokenized):  # One that stands on another classifier may ask that.
            own = getattr(self.model, "truncated", None)
            return own(examples) if own else [False] * len(examples)
        model = self.ability(Tokenized)
        with self.lock:
            return [length > model.max_tokens for length in model.lengths(examples)]

    def readable(self, example: Example, field: Field) -> int:
        """How many characters of the field the model reads."""
        if not self.can(Tokenized) or not self.truncated([example])[0]:
            return len(example.get(field))
        with self.lock:
            return self.ability(Tokenized).readable(example, field)

    def tokens_read(self, examples: Sequence[Example]) -> list[int]:
        """How many tokens of each example a `Tokenized` model reads."""
        model = self.ability(Tokenized)
        with self.lock:
            return [min(length, model.max_tokens) for length in model.lengths(examples)]

    def _score_alone(self, example: Example) -> tuple[Predictions, bool]:
        # `verify` has counted this call.
        return self.counted().classify([example]), self.truncated([example])[0]

    def _run(
        self,
        work: Callable[[Sequence[Example]], Result],
        examples: Sequence[Example],
        stage: str,
        progress: Progress,
    ) -> Iterator[tuple[list[int], Result]]:
        """`work` on each batch, with the batch's positions. The lock is free between batches."""
        self.calls += len(examples)
        done = 0

        def in_turn(rows: list[int]) -> Result:
            with self.lock:
                return work([examples[row] for row in rows])

        for batch in self._batches(examples):
            for rows, result in halving(in_turn, batch, self.name):
                yield rows, result
                done += len(rows)
                progress(stage, done, len(examples))

    def _batches(self, examples: Sequence[Example]) -> list[list[int]]:
        """Positions grouped by length, so that little work goes into padding."""
        batches: list[list[int]] = []
        for first in range(0, len(examples), _SORT_WINDOW):
            window = examples[first : first + _SORT_WINDOW]
            if not self.can(Tokenized):
                rows, size = range(first, first + len(window)), getattr(self.model, "batch_rows", 256)
                batches += [list(rows[i : i + size]) for i in range(0, len(rows), size)]
                continue
            lengths, most = self.tokens_read(window), self.ability(Tokenized).batch_tokens
            batches += [[first + i for i in b] for b in length_batches(lengths, most)]
        return batches


def length_batches(lengths: Sequence[int], batch_tokens: int) -> list[list[int]]:
    """Positions sorted by length and cut into batches of at most `batch_tokens`, padding included."""
    batches: list[list[int]] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batches and (len(batches[-1]) + 1) * lengths[position] <= batch_tokens:
            batches[-1].append(position)
        else:
            batches.append([position])
    return batches
