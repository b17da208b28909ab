"""What a model must do, and what more it may do. Ask with `classifier.can` and `classifier.ability`.

Hold the classifier's `lock` while calling a model directly.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from flipmap.records import Example, Field, Predictions

if TYPE_CHECKING:
    from torch import Tensor

Floats = NDArray[np.float32]
Offsets = Sequence[tuple[Field | None, int, int]]
Reading = tuple[list[int], list[float]]
"""A text's tokens, and a language model's surprise at each: its negative log probability."""
Reader = Callable[[Sequence[str]], list[Reading]]


class Model(Protocol):
    """A new kind of classifier has these, and one of two methods that take a sequence of examples.

    `probabilities` gives shape (examples, labels). One that chooses its own answers, or may give none, has
    `classify` instead, which gives `Predictions`.

    A slow one may set `batch_rows`. One that answers with a label alone sets `bare_labels`, and one whose
    probabilities are only scores squeezed between 0 and 1 sets `from_margins`. One that only knows its
    answers for the data's own rows sets `only_saved`.
    """

    labels: tuple[str, ...]
    identity: str


def answered(model: Any, examples: Sequence[Example]) -> Predictions:
    """A model that makes no choice of its own answers with its most probable label."""
    own: Callable[..., Predictions] | None = getattr(model, "classify", None)
    return own(examples) if own else Predictions.highest(model.probabilities(examples))


class Derived:
    """Other answers for a model's texts. It reads texts as the model does, but has no gradients or head."""

    _SHARED = (
        "max_tokens",
        "batch_tokens",
        "lengths",
        "readable",
        "batch_rows",
        "columns",
        "layout",
        "is_fingerprinted",
        "bare_labels",
        "from_margins",
    )

    def __init__(self, model: Any, labels: tuple[str, ...], identity: str, classify: Any) -> None:
        vars(self).update({name: getattr(model, name) for name in self._SHARED if hasattr(model, name)})
        self.labels, self.identity, self.classify = labels, identity, classify


@runtime_checkable
class Tokenized(Protocol):
    """Reads a limited number of tokens."""

    max_tokens: int
    batch_tokens: int

    def lengths(self, examples: Sequence[Example]) -> list[int]:
        """Tokens in each example before truncation."""

    def readable(self, example: Example, field: Field) -> int:
        """How many characters of the field are read."""


@runtime_checkable
class Embedding(Protocol):
    """Has vectors of its own."""

    width: int

    def embed(self, examples: Sequence[Example]) -> tuple[Floats, Floats]:
        """Probabilities (examples, labels), and the vectors (examples, width) that they come from."""


@runtime_checkable
class Differentiable(Tokenized, Protocol):
    """Has gradients with respect to its input embeddings."""

    pad_id: int

    @property
    def gradients_work(self) -> bool:
        """False where trying shows that this one has none after all."""

    def encode(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        """The network's inputs, each (examples, tokens)."""

    def offsets(self, example: Example) -> Offsets:
        """The field and characters of each token that is read. Special tokens have no field."""

    def first_tokens(self, words: Sequence[str]) -> list[int]:
        """The id that each word starts with inside a sentence."""

    def word_embeddings(self, ids: Tensor) -> Tensor: ...

    def logits_from(self, embeddings: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        """Logits (n, labels) for n variants (n, tokens, width) of the one example that `inputs` encodes."""


@runtime_checkable
class Trainable(Embedding, Protocol):
    """A transformers network. It is shared: to train it, give its `reference` to `fine_tune`."""

    network: Any
    tokenizer: Any
    has_head: bool


@runtime_checkable
class Quantizable(Protocol):
    """May have a quicker copy that gives nearly the same answers. `Classifier.quick` asks for it."""

    def quantized(self) -> Model:
        """That copy, made once; or the model itself."""


@runtime_checkable
class Refittable(Protocol):
    """Ends in a scikit-learn estimator: a saved pipeline, or the head of a SetFit model."""

    estimator: Any
    kept: int | None
    """The position of the one class that stands against the rest, if any does."""

    def features(self, examples: Sequence[Example]) -> Any:
        """What the estimator takes for these examples."""
