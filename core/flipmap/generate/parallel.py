"""Rows worked on at once, and handed over in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TypeVar

from flipmap.models.threads import in_background

Item = TypeVar("Item")
Result = TypeVar("Result")

# Finished rows that wait behind a slow one are lost in a crash, so they are kept few.
_MOST_PENDING = 50


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], width: Callable[[Item], int]
) -> Iterator[Result]:
    """Like `map`. An item starts when fewer than its `width` are running, or none, and none has failed."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        while True:
            running = [future for future in pending if not future.done()]
            while pending and pending[0].done():
                yield pending.popleft().result()
            failed = any(future.done() and future.exception() for future in pending)
            if not pending or (not failed and len(running) < width(item) and len(pending) < _MOST_PENDING):
                break
            wait(running, return_when=FIRST_COMPLETED)
        pending.append(in_background(work, item))
    while pending:
        yield pending.popleft().result()
