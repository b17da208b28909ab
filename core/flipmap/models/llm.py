"""The LLM interface."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from flipmap.models.caps import Caps
from flipmap.records import OK, Usage

CUT_OFF = "cut off"
REFUSED = "refused"
EMPTY = "empty"

TIMED_OUT = "timeout"
UNREACHABLE = "no connection"
BROKEN = "server error"
PASSING_FAULTS = (TIMED_OUT, UNREACHABLE, BROKEN)
"""A status that starts with one of these blames the server, so the prompt is worth sending again later."""
SERVER_FAILED = "The LLM server failed to send drafts for this row. Repeating the command asks it again."


Preference = Callable[[Sequence[str]], Iterable[float]]
"""For words that an LLM might write, a bonus in nats for each."""


def no_preference(words: Sequence[str]) -> list[float]:
    return [0.0] * len(words)


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Sampling:
    """How to answer: `n` times, each ending with `stop`.

    Some hints serve a local model: its answers are begun for it with `start`, and go faster where they
    copy `source`. With `places` in the source, each answer is one edit, at one of them in turn: it copies the
    source up to there, begins with another word, likely one that you `prefer`, and copies the rest as soon as
    it is back in the source's words.

    A completion's text includes `start` and `stop`. With `logprobs`, a server is asked for the completion's
    `tokens`, and with `choices`, to answer with one of them, as `{"label": ...}`.
    """

    n: int = 1
    temperature: float = 1.0
    max_tokens: int = 256
    seed: int = 0
    stop: str | None = None
    source: str | None = None
    start: str = ""
    places: tuple[int, ...] = ()
    prefer: Preference = no_preference
    logprobs: bool = False
    choices: tuple[str, ...] = ()
    caps: Caps = field(default_factory=Caps, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Token:
    """A token that was written, with its probability and those of the likeliest others in its place."""

    text: str
    probability: float
    others: Sequence[tuple[str, float]]


@dataclass(frozen=True, slots=True)
class Completion:
    """One answer. A status other than `ok` says why it is unusable."""

    text: str
    status: str = OK
    tokens: tuple[Token, ...] = ()


@dataclass(frozen=True, slots=True)
class Reply:
    completions: tuple[Completion, ...]
    usage: Usage


class LLM(Protocol):
    """Safe to call from `concurrency` threads at once."""

    @property
    def identity(self) -> str: ...

    @property
    def concurrency(self) -> int: ...

    def complete(self, messages: Sequence[Message], sampling: Sampling) -> Reply:
        """Exactly `n` completions. Raises `ContextOverflow` for this prompt, `LLMError` for all of them."""


@runtime_checkable
class ScoresAnswers(Protocol):
    """An LLM that can say how likely any answer is, as one in this process can."""

    def log_probabilities(
        self, messages: Sequence[Message], answers: Sequence[str], caps: Caps
    ) -> list[float]:
        """Of the reply beginning with each answer, and with no longer one of them."""


def guess_tokens(text: str) -> int:
    """Without a tokenizer: four letters a token, but one for each digit or character outside ASCII."""
    common = sum(character.isascii() and not character.isdigit() for character in text)
    return common // 4 + len(text) - common + 1


def guess_prompt_tokens(messages: Sequence[Message]) -> int:
    return sum(guess_tokens(message.content) + 4 for message in messages)


def guess_usage(questions: Sequence[str], answer_tokens: int) -> Usage:
    """Of one request for each question. A few hundred stand for the rest."""
    some = questions[:: len(questions) // 200 + 1]
    tokens = guess_prompt_tokens([Message("user", question) for question in some])
    count = len(questions)
    return Usage(0, 0, count, round(tokens * count / max(len(some), 1)), answer_tokens * count)


def through_stop(text: str, stop: str | None) -> str | None:
    """The text up to the end of the first `stop`, if it has one."""
    return text[: text.index(stop) + len(stop)] if stop and stop in text else None
