"""Model work cut into pieces that are small enough to lose."""

import bisect
import functools
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from flipmap.records import Example

Item = TypeVar("Item")
Result = TypeVar("Result")
Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[tuple[int, Any]]]

CHUNK_ROWS = 100
CHUNK_SECONDS = 10.0
_COMMIT_SECONDS = 4.0
_GROWTH = 4
"""How many times larger than the last one a piece may be."""


def characters(example: Example) -> int:
    return len(example.joined)


def paced(
    work: Callable[[list[Item]], Result],
    items: Sequence[Item],
    most: Callable[[], int],
    spread: Spread = lambda work, pieces: enumerate(map(work, pieces)),
    length: Callable[[Item], int] = lambda item: 1,
    room: float = 0,
) -> Iterator[tuple[list[int], Result]]:
    """`work` on pieces of at `most` so many items, which take about ten seconds at the latest pace.

    Gives each piece's positions and result. Items of like `length` go together, which saves padding.
    `room` is the length in all that the first piece may have, where the pace is known.
    """
    lengths = [length(item) or 1 for item in items]
    order = sorted(range(len(items)), key=lengths.__getitem__)
    handed_out: list[list[int]] = []

    def pieces() -> Iterator[list[Item]]:
        first = 0
        while some := order[first : first + most()]:
            totals = list(itertools.accumulate(lengths[position] for position in some))
            handed_out.append(piece := some[: bisect.bisect(totals, room) or 1])
            first += len(piece)
            yield [items[position] for position in piece]

    for number, (result, seconds) in spread(functools.partial(_timed, work), pieces()):
        piece = handed_out[number]
        room = sum(lengths[at] for at in piece) * CHUNK_SECONDS / max(seconds, CHUNK_SECONDS / _GROWTH)
        yield piece, result


def _timed(work: Callable[[Item], Result], piece: Item) -> tuple[Result, float]:
    start = time.monotonic()
    return work(piece), time.monotonic() - start


def commit_as_they_come(
    results: Iterable[tuple[int, Result]],
    commit: Callable[[dict[int, Result]], None],
    counted: Callable[[int], None],
) -> None:
    """Half of the hundred rows that a kill may cost wait here, and their maker holds the other half."""
    waiting: dict[int, Result] = {}
    committed = time.monotonic()
    try:
        for count, (number, result) in enumerate(results, 1):
            waiting[number] = result
            if len(waiting) >= CHUNK_ROWS // 2 or time.monotonic() - committed >= _COMMIT_SECONDS:
                batch, waiting = waiting, {}
                commit(batch)
                committed = time.monotonic()
            counted(count)
    finally:  # Ctrl-C, cancel and a dead server lose nothing that was finished.
        if waiting:
            commit(waiting)
