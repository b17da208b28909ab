"""A cap on what a run may ask of an LLM."""

import sys
import threading

from flipmap.errors import LLMError, UsageError
from flipmap.records import Usage


class CapReached(LLMError):
    """The next request could pass the user's cap."""


class Caps:
    """Requests and tokens that threads draw on together. None stands for no cap."""

    def __init__(self, requests: int | None = None, tokens: int | None = None) -> None:
        self._caps = {"requests": requests, "tokens": tokens}
        self._spent = {"requests": 0, "tokens": 0}
        self._lock = threading.Lock()
        for unit, cap in self._caps.items():
            if cap is not None and cap < 1:
                raise UsageError(f"The cap on LLM {unit} must be at least 1, not {cap}.")

    def take(self, tokens: int) -> None:
        """Count one request that may use up to `tokens`, before it is sent."""
        with self._lock:
            for unit, wanted in (("requests", 1), ("tokens", tokens)):
                if self._left(unit) < wanted:
                    raise CapReached(
                        f"Stopped at the cap of {self._caps[unit]:,} LLM {unit}. The finished rows are kept: "
                        "run it again to go on, with a higher cap if you like."
                    )
            self._spent["requests"] += 1
            self._spent["tokens"] += tokens

    def refund(self, tokens: int) -> None:
        """Give back what a request did not use."""
        with self._lock:
            self._spent["tokens"] -= tokens

    def room(self, requests: int, tokens: int) -> int:
        """How many times this much still fits."""
        with self._lock:
            return min(self._left("requests") // requests, self._left("tokens") // max(tokens, 1))

    def _left(self, unit: str) -> int:
        return (self._caps[unit] or sys.maxsize) - self._spent[unit]


def describe_cost(usage: Usage, caveat: str = "") -> str:
    if not usage.llm_requests:
        return "This asks nothing of an LLM server."
    expected = (
        f"Expect about {usage.llm_requests:,} LLM requests, {usage.prompt_tokens:,} prompt tokens and "
        f"{usage.completion_tokens:,} completion tokens."
    )
    return " ".join(filter(None, [expected, caveat, "Cap them with --max-requests and --max-tokens."]))
