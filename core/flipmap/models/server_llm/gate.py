"""How many requests a server gets at once."""

import threading
import time


class Gate:
    """Half as many when the server is overwhelmed, and slowly more again as it answers."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._inside = 0
        self._opens = 0.0
        self._changed = threading.Condition()

    def __enter__(self) -> None:
        with self._changed:
            while (pause := self._opens - time.monotonic()) > 0 or self._inside >= int(self._limit):
                self._changed.wait(pause if pause > 0 else None)
            self._inside += 1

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
