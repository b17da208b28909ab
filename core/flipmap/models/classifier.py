"""The one wrapper round every model, which adds locking, batching, caching and counting."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np
from more_itertools import sliced

from flipmap.errors import ModelError
from flipmap.models.abilities import (
    Differentiable,
    Embedding,
    Model,
    Quantizable,
    Tokenized,
    answered,
)
from flipmap.models.abilities import Floats as Floats
from flipmap.models.lock import FairLock
from flipmap.models.memory import halving, memory_advice
from flipmap.records import Example, Field, Prediction, Predictions, Progress, no_progress

Ability = TypeVar("Ability")

_ROWS_PER_TURN = 4096
_CACHED_PREDICTIONS = 4096


class Classifier:
    """A model that threads can share. Copies made by `counted` and `renamed` share its lock and cache."""

    def __init__(self, model: Model, name: str, lock: FairLock | None = None) -> None:
        self.model, self.name, self.lock = model, name, lock or FairLock()
        self.labels, self.identity = model.labels, model.identity
        self.gives_probabilities = not getattr(model, "bare_labels", False)
        """False for a model that answers with a label alone, whose probabilities are all 0 or 1."""
        self.from_margins = getattr(model, "from_margins", False)
        """True where the probabilities only rank the answers, as an SVM's scores do."""
        self.answers_new_texts = not getattr(model, "only_saved", False)
        """False for saved predictions, which cover the data's own rows and no edit of them."""
        self.columns: tuple[str, ...] = getattr(model, "columns", ())
        """The columns of a dataset's frame that the model reads beside the texts. Pass them to `examples`."""
        self.layout = getattr(model, "layout", "")
        """How an example becomes a row, for a model that takes a table. Its answers depend on that too."""
        self.reference: str | None = getattr(model, "reference", None)
        """The name that loads it again, where that does not follow from `name`."""
        self._calls = [0]
        self._has = functools.cache(functools.partial(isinstance, model))  # A Protocol is slow to check.
        self._alone = functools.lru_cache(_CACHED_PREDICTIONS)(self._score_alone)

    @property
    def calls(self) -> int:
        return self._calls[0]

    @calls.setter
    def calls(self, count: int) -> None:
        self._calls[0] = count

    def can(self, ability: type) -> bool:
        """Whether the model has one of the Protocols in `abilities`."""
        if ability is Differentiable and self._has(ability):
            with self.lock:
                return cast(Differentiable, self.model).gradients_work
        return self._has(ability)

    def ability(self, ability: Callable[..., Ability]) -> Ability:
        """The model as one of the Protocols in `abilities`. Hold `lock` while using it."""
        if not self.can(cast(type, ability)):
            raise ModelError(f"This needs a model that is {ability.__name__.lower()}, unlike {self.name}.")
        return cast(Ability, self.model)

    @functools.cached_property
    def is_fingerprinted(self) -> bool:
        """Whether its identity covers all that its answers depend on. A user's code may call anything."""
        return self.can(Tokenized) or getattr(self.model, "is_fingerprinted", False)

    @functools.cached_property
    def has_gradients(self) -> bool:
        return self.can(Differentiable)

    def around(self, model: Model) -> Classifier:
        """A classifier for a model that stands on this one's, and so must take turns with it."""
        return Classifier(model, self.name, self.lock)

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

        def work(batch: Sequence[Example]) -> Any:
            found = answered(self.model, batch)
            return found.probabilities, found.chosen

        chosen = np.empty(len(examples), np.intp)
        return Predictions(self._run(work, examples, chosen, "Predicting", progress), chosen)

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
        model = self.ability(Embedding)
        vectors = np.empty((len(examples), model.width), np.float32)
        return self._run(model.embed, examples, vectors, "Encoding", progress), vectors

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
        work: Callable[..., Any],
        examples: Sequence[Example],
        beside: Any,
        stage: str,
        progress: Progress,
    ) -> Floats:
        """`work` gives a batch's probabilities, and its rows of `beside`. Threads take turns by batch."""
        self.calls += len(examples)
        probabilities, done = np.empty((len(examples), len(self.labels)), np.float32), 0

        def in_turn(rows: list[int]) -> None:
            with self.lock:
                probabilities[rows], beside[rows] = work([examples[row] for row in rows])

        for batch in self._batches(examples):
            for rows, _ in halving(in_turn, batch, self.name):
                done += len(rows)
                progress(stage, done, len(examples))
        return probabilities

    def _batches(self, examples: Sequence[Example]) -> list[list[int]]:
        """Positions grouped by length, so that little work goes into padding."""
        if not self.can(Tokenized):
            return length_batches([1] * len(examples), getattr(self.model, "batch_rows", 256))
        lengths = [length for batch in sliced(examples, _ROWS_PER_TURN) for length in self.tokens_read(batch)]
        return length_batches(lengths, self.ability(Tokenized).batch_tokens)


def length_batches(lengths: Sequence[int], batch_tokens: int) -> list[list[int]]:
    """Positions sorted by length and cut into batches of at most `batch_tokens`, padding included."""
    batches: list[list[int]] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batches and (len(batches[-1]) + 1) * lengths[position] <= batch_tokens:
            batches[-1].append(position)
        else:
            batches.append([position])
    return batches
