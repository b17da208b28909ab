"""The records that every part of Flipmap shares."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:  # The command line imports this module, and starts without NumPy.
    import numpy as np
    from numpy.typing import NDArray

Field = Literal["text", "pair"]
Verdict = Literal["meaning_changed", "model_fooled", "unclear"]

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and their total (0 if unknown). It may raise `Cancelled`."""

OK = "ok"
"""The status of a row or a candidate that gave a text. Any other status says why it gave none."""

HANDED_OFF = -1
"""In place of a label's position: the model gives no answer, and leaves the text to a person."""

NO_ANSWER = "no answer"
"""What a screen or a prompt shows for a hand-off."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The `Progress` of a caller who does not watch."""


def within(progress: Progress, part: str) -> Progress:
    """For one part of a longer work, whose stages are those of every other part."""
    return lambda stage, done, total: progress(f"{stage} ({part})", done, total)


@dataclass(frozen=True, slots=True)
class Example:
    """One text, or a pair of texts.

    `columns` are the row's other cells, by name, for a model that reads them. They are empty for any other
    model, and for a text that is no row: the model then gets the data's usual values.
    """

    text: str
    pair: str | None = None
    columns: tuple[tuple[str, str], ...] = ()

    def __repr__(self) -> str:
        """Stored results are found by it."""
        columns = f", columns={self.columns!r}" if self.columns else ""
        return f"Example(text={self.text!r}, pair={self.pair!r}{columns})"

    @property
    def without_columns(self) -> Example:
        """For comparing texts, whatever rows they stand in."""
        return Example(self.text, self.pair)

    @property
    def fields(self) -> tuple[Field, ...]:
        return ("text",) if self.pair is None else ("text", "pair")

    @property
    def joined(self) -> str:
        return self.text if self.pair is None else f"{self.text} {self.pair}"

    def get(self, field: Field) -> str:
        return self.text if field == "text" else self.pair or ""

    def with_field(self, field: Field, value: str) -> Example:
        text, pair = (value, self.pair) if field == "text" else (self.text, value)
        return Example(text, pair, self.columns)


@dataclass(frozen=True, slots=True)
class Prediction:
    """A classifier's answer, with its probability for each of its labels.

    `label` is the model's own choice, which need not have the highest probability. None is a hand-off.
    """

    labels: tuple[str, ...]
    probabilities: tuple[float, ...]
    label: str | None
    truncated: bool = False

    @property
    def ranking(self) -> list[str]:
        """The answer, and then the other labels from the most probable down."""
        return sorted(self.labels, key=lambda label: (label != self.label, -self.of(label)))

    @property
    def probability(self) -> float:
        """That of the answer, or the highest for a hand-off."""
        return self.of(self.ranking[0])

    @property
    def runner_up(self) -> str:
        """The most probable label that is not the answer."""
        return self.ranking[self.label is not None]

    def of(self, label: str) -> float:
        return self.probabilities[self.labels.index(label)]


@dataclass(frozen=True, slots=True, eq=False)
class Predictions:
    """A classifier's answers for many examples: `probabilities` (rows, labels), and `chosen` (rows).

    `chosen` is the position of the model's own label, or `HANDED_OFF`. Read answers from it alone.
    """

    probabilities: NDArray[np.float32]
    chosen: NDArray[np.intp]

    @classmethod
    def highest(cls, probabilities: NDArray[np.float32]) -> Predictions:
        """The answers of a model that makes no decision of its own."""
        return cls(probabilities, probabilities.argmax(axis=1))

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[float]], classes: int) -> Predictions:
        """The reverse of `rows`."""
        import numpy as np

        table = np.array(list(rows), np.float32).reshape(-1, classes + 1)
        return cls(table[:, :-1], table[:, -1].astype(np.intp))

    def rows(self) -> list[list[float]]:
        """Plain numbers, to store or to gather: each row's probabilities, and then its choice."""
        return [[*row, at] for row, at in zip(self.probabilities.tolist(), self.chosen.tolist(), strict=True)]

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, positions: Any) -> Predictions:
        """By a slice, a list of positions or a mask."""
        return Predictions(self.probabilities[positions], self.chosen[positions])

    @property
    def probability(self) -> NDArray[np.float32]:
        """That of each answer, or the highest for a hand-off."""
        probability: NDArray[np.float32] = self.probabilities[range(len(self)), self.chosen]
        handed_off = self.chosen == HANDED_OFF
        probability[handed_off] = self.probabilities[handed_off].max(axis=1)
        return probability

    def names(self, labels: Sequence[str]) -> list[str | None]:
        """Each answer's label, and None for a hand-off."""
        return [None if at == HANDED_OFF else labels[at] for at in self.chosen.tolist()]

    def each(self, labels: tuple[str, ...]) -> list[Prediction]:
        rows = zip(self.probabilities.tolist(), self.names(labels), strict=True)
        return [Prediction(labels, tuple(row), label) for row, label in rows]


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

    `targets` holds one label, or none.
    `row` is the example's position in its dataset, and None for typed text.
    """

    example: Example
    original: Prediction
    targets: tuple[str, ...]
    field: Field
    row: int | None = None

    @property
    def target(self) -> str:
        """Empty where the row's cell of a target column was."""
        return self.targets[0] if self.targets else ""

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
    reads badly. A method that cannot tell leaves both unset. `window` is how much an LLM was given at a time.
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
    window: str | None = None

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


def finding_id(check: str, subject: str) -> str:
    return f"{check}-{hashlib.sha256(subject.encode()).hexdigest()[:6]}"
