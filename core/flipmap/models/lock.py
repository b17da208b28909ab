"""A lock that serves threads in turn."""

import threading
from collections import deque


class FairLock:
    """Re-entrant and first come, first served.

    A plain lock goes straight back to the batch job that released it, and a single-row request starves.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[int] = deque()
        self._depth = 0

    def __enter__(self) -> None:
        me = threading.get_ident()
        with self._changed:
            if me not in self._queue:
                self._queue.append(me)
                try:
                    self._changed.wait_for(lambda: self._queue[0] == me)
                except BaseException:
                    self._queue.remove(me)
                    self._changed.notify_all()
                    raise
            self._depth += 1

    def __exit__(self, *error: object) -> None:
        with self._changed:
            self._depth -= 1
            if not self._depth:
                self._queue.popleft()
                self._changed.notify_all()
