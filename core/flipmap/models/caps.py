"""A cap on what a run may ask of an LLM."""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from flipmap.errors import OPTION, LLMError, UsageError, logger, worded
from flipmap.records import Usage


class CapReached(LLMError):
    """The next request could pass the user's cap."""


class Caps:
    """Requests and tokens that threads draw on together. None stands for no cap."""

    def __init__(self, requests: int | None = None, tokens: int | None = None) -> None:
        self._caps = {"requests": requests, "tokens": tokens}
        self._left = Counter({unit: cap or sys.maxsize for unit, cap in self._caps.items()})
        self._lock = threading.Lock()
        self.unlimited = not (requests or tokens)
        for unit, cap in self._caps.items():
            if cap is not None and cap < 1:
                raise UsageError(
                    f"The cap on LLM {unit} must be at least 1, not {cap}.", option=f"max_{unit}"
                )

    def take(self, tokens: int) -> None:
        """Count one request that may use up to `tokens`, before it is sent."""
        with self._lock:
            self.require(1, tokens)
            self._left.subtract({"requests": 1, "tokens": tokens})

    def require(self, requests: int, tokens: int = 0) -> None:
        """Stop unless this much is left."""
        for unit, wanted in (("requests", requests), ("tokens", tokens)):
            if self._left[unit] < wanted:
                raise CapReached(
                    f"Stopped at the cap of {self._caps[unit]:,} LLM {unit}. The finished rows are kept: "
                    "run it again to go on, with a higher cap if you like.",
                    option=f"max_{unit}",
                )

    def refund(self, tokens: int) -> None:
        """Give back what a request did not use."""
        with self._lock:
            self._left["tokens"] += tokens

    def room(self, requests: int, tokens: int) -> int:
        """How many times this much still fits."""
        return min(self._left["requests"] // requests, self._left["tokens"] // max(tokens, 1))


CLASSIFIER_CAPS: ContextVar[Caps] = ContextVar("classifier_caps", default=Caps())  # noqa: B039  # No limit.
"""What an LLM that is the classifier draws on. Any verb may call a classifier, so no argument carries it."""


@contextmanager
def spending(caps: Caps) -> Iterator[None]:
    """Count the requests of an LLM classifier against these caps too, if they set a limit."""
    token = CLASSIFIER_CAPS.set(CLASSIFIER_CAPS.get() if caps.unlimited else caps)
    try:
        yield
    finally:
        CLASSIFIER_CAPS.reset(token)


def announce_cost(usage: Usage, caveat: str = "") -> None:
    """Before the first request, tell the user what a server will be asked for."""
    if usage.llm_requests:
        logger.info(describe_cost(usage, caveat, str))


def describe_cost(usage: Usage, caveat: str = "", word: Callable[[str], str] = worded) -> str:
    """For printing. To log it, pass `word=str`: the logger's handlers word the options themselves."""
    if not usage.llm_requests:
        return "This asks nothing of an LLM server."
    expected = (
        f"Expect about {usage.llm_requests:,} LLM requests, {usage.prompt_tokens:,} prompt tokens and "
        f"{usage.completion_tokens:,} completion tokens."
    )
    advice = f"Cap them with {OPTION.max_requests} and {OPTION.max_tokens}."
    return word(" ".join(filter(None, [expected, caveat, advice])))
