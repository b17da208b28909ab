"""The records that every part of Flipmap shares."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from typing import Literal

Field = Literal["text", "pair"]
Verdict = Literal["meaning_changed", "model_fooled", "unclear"]

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and their total (0 if unknown). It may raise `Cancelled`."""

OK = "ok"
"""The status of a row or a candidate that gave a text. Any other status says why it gave none."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The `Progress` of a caller who does not watch."""


def within(progress: Progress, part: str) -> Progress:
    """For one part of a longer work, whose stages are those of every other part."""
    return lambda stage, done, total: progress(f"{stage} ({part})", done, total)


@dataclass(frozen=True, slots=True)
class Example:
    """One text, or a pair of texts."""

    text: str
    pair: str | None = None

    @property
    def fields(self) -> tuple[Field, ...]:
        return ("text",) if self.pair is None else ("text", "pair")

    @property
    def joined(self) -> str:
        return self.text if self.pair is None else f"{self.text} {self.pair}"

    def get(self, field: Field) -> str:
        return self.text if field == "text" else self.pair or ""

    def with_field(self, field: Field, value: str) -> Example:
        return replace(self, text=value) if field == "text" else replace(self, pair=value)


@dataclass(frozen=True, slots=True)
class Prediction:
    """A classifier's probability for each of its labels."""

    labels: tuple[str, ...]
    probabilities: tuple[float, ...]
    truncated: bool = False

    @property
    def ranking(self) -> list[str]:
        order = sorted(range(len(self.labels)), key=lambda i: -self.probabilities[i])
        return [self.labels[i] for i in order]

    @property
    def label(self) -> str:
        return self.labels[self.probabilities.index(self.probability)]

    @property
    def probability(self) -> float:
        return max(self.probabilities)

    @property
    def runner_up(self) -> str:
        return self.ranking[1]

    def of(self, label: str) -> float:
        return self.probabilities[self.labels.index(label)]


@dataclass(frozen=True, slots=True)
class WordScore:
    """The importance of the word at `[start:end]` of a field."""

    field: Field
    start: int
    end: int
    word: str
    score: float


@dataclass(frozen=True, slots=True)
class Request:
    """An example to change, the labels wanted for it, and the field that may change.

    Generating methods aim at the first target; the `dataset` method accepts any of them.
    `row` is the example's position in its dataset, and None for typed text.
    """

    example: Example
    original: Prediction
    targets: tuple[str, ...]
    field: Field
    row: int | None = None

    @property
    def target(self) -> str:
        return self.targets[0]

    @property
    def text(self) -> str:
        """The text that may change."""
        return self.example.get(self.field)

    def edited(self, text: str) -> Example:
        return self.example.with_field(self.field, text)


@dataclass(frozen=True, slots=True)
class Candidate:
    """One try at the edited field. A failed try has a reason as its status, and no scores."""

    text: str
    status: str = OK
    label: str | None = None
    target_probability: float | None = None
    distance: int | None = None


@dataclass(frozen=True, slots=True)
class Usage:
    """What a result cost."""

    seconds: float = 0.0
    model_calls: int = 0
    llm_requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True, slots=True)
class Counterfactual:
    """A method's answer to a request. Without an example, `status` says why there is none.

    `kinds` names the kinds of edit in it, such as "negate" or "borrow", and `garbled` says that it
    reads badly. A method that cannot tell leaves both unset.
    """

    request: Request
    method: str
    example: Example | None = None
    prediction: Prediction | None = None
    distance: int | None = None
    status: str = OK
    candidates: tuple[Candidate, ...] = ()
    prompt: str | None = None
    notes: tuple[str, ...] = ()
    usage: Usage = Usage()
    source_row: int | None = None
    similarity: float | None = None
    kinds: tuple[str, ...] = ()
    garbled: bool = False

    @property
    def skipped(self) -> bool:
        """The original already has the target, so this is neither a flip nor a failure."""
        return self.request.original.label in self.request.targets

    @property
    def flipped(self) -> bool:
        reached = self.prediction is not None and self.prediction.label in self.request.targets
        return reached and not self.skipped

    @property
    def text(self) -> str | None:
        """The edited field alone."""
        return None if self.example is None else self.example.get(self.request.field)


@dataclass(frozen=True, slots=True)
class Shot:
    """A worked example for a prompt. Both labels are the classifier's, not the gold ones."""

    before: Example
    after: Example
    field: Field
    label_before: str
    label_after: str
