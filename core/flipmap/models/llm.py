"""The LLM interface."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from flipmap.records import OK, Usage


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Sampling:
    """How to answer: `n` times, each ending at `stop`. `source` is a text that answers will mostly copy."""

    n: int = 1
    temperature: float = 1.0
    max_tokens: int = 256
    seed: int = 0
    stop: str | None = None
    source: str | None = None


@dataclass(frozen=True, slots=True)
class Completion:
    """One answer. A status other than `ok` says why it is unusable."""

    text: str
    status: str = OK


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
