"""How many requests a server gets at once, and how long each may wait."""

import threading
import time
from concurrent.futures import Future, wait
from typing import TypeVar

from flipmap.models.threads import obey_cancel

Result = TypeVar("Result")

MOST_AHEAD = 64
"""A request that has seen this many others answered is no longer taken to be in the server's queue."""
_CANCEL_SECONDS = 1.0
_answers: dict[str, tuple[int, float]] = {}
"""For each server, how many answers it has given this process, and when it gave the last."""


def await_turn(url: str, request: Future[Result], timeout: float) -> Result:
    """The request's result, or `TimeoutError`. Time spent in the server's queue does not count.

    Ollama takes 16 requests and answers them one by one, so the clock starts again with each answer.
    """
    first, since = _answers.get(url, (0, 0))[0], time.monotonic()
    while not wait([request], min(since + timeout - time.monotonic(), _CANCEL_SECONDS)).done:
        obey_cancel.get()()
        if time.monotonic() < since + timeout:
            continue
        count, last = _answers.get(url, (0, 0))
        if last <= since or count - first > MOST_AHEAD:
            raise TimeoutError
        since = last
    result = request.result()
    _answers[url] = _answers.get(url, (0, 0))[0] + 1, time.monotonic()
    return result


class RequestGate:
    """Half as many when the server is overwhelmed, and slowly more again as it answers."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._inside = 0
        self._opens = 0.0
        self._changed = threading.Condition()

    def __enter__(self) -> None:
        while True:
            obey_cancel.get()()
            with self._changed:
                if (pause := self._opens - time.monotonic()) <= 0 and self._inside < int(self._limit):
                    self._inside += 1
                    return
                self._changed.wait(min(pause, _CANCEL_SECONDS) if pause > 0 else _CANCEL_SECONDS)

    def __exit__(self, *error: object) -> None:
        with self._changed:
            self._inside -= 1
            self._changed.notify_all()

    def widen(self) -> None:
        with self._changed:
            self._limit = min(self._most, self._limit + 1 / self._limit)

    def narrow(self, pause: float) -> None:
        """Also let no thread in for `pause` seconds."""
        with self._changed:
            self._limit = max(1, self._limit / 2)
            self._opens = max(self._opens, time.monotonic() + pause)
