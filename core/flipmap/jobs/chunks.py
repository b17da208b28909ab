"""Model work cut into pieces that are small enough to lose."""

import functools
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from flipmap.models.abilities import Tokenized
from flipmap.models.classifier import Classifier
from flipmap.records import Example

Item = TypeVar("Item")
Result = TypeVar("Result")
Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[tuple[int, Any]]]

CHUNK_ROWS = 100
CHUNK_SECONDS = 10.0
_COMMIT_SECONDS = 4.0
_CHUNK_TOKENS = 8192
_MEASURED_AT_ONCE = 2048


def chunks_by_length(
    classifier: Classifier, examples: Sequence[Example], most: int = CHUNK_ROWS
) -> list[list[int]]:
    """Positions in chunks of limited rows and tokens. Rows of one length go together, to save padding."""
    lengths = _lengths(classifier, examples)
    most = min(most, getattr(classifier.model, "batch_rows", most))  # So that a cap loses no paid answer.
    chunks: list[list[int]] = []
    for position in sorted(range(len(examples)), key=lengths.__getitem__):
        if chunks and len(chunks[-1]) < min(most, _CHUNK_TOKENS // max(lengths[position], 1)):
            chunks[-1].append(position)
        else:
            chunks.append([position])
    return chunks


def paced(
    work: Callable[[list[Item]], Result],
    items: Sequence[Item],
    chunks: Iterable[Sequence[int]],
    spread: Spread = lambda work, pieces: enumerate(map(work, pieces)),
    size: int = 1,
) -> Iterator[tuple[list[int], Result]]:
    """`work` on the items at each chunk's positions, in pieces of about ten seconds at the latest pace.

    Gives each piece's positions and result. The first has `size` rows: one, unless the pace is known.
    """
    handed_out: list[list[int]] = []

    def pieces() -> Iterator[list[Item]]:
        for chunk in chunks:
            rest = list(chunk)
            while rest:
                handed_out.append(rest[:size])
                del rest[:size]
                yield [items[position] for position in handed_out[-1]]

    for number, (result, seconds) in spread(functools.partial(_timed, work), pieces()):
        fitting = math.ceil(len(handed_out[number]) * CHUNK_SECONDS / max(seconds, 1e-6))
        size = min(fitting, 4 * size)
        yield handed_out[number], result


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


def _lengths(classifier: Classifier, examples: Sequence[Example]) -> list[int]:
    if not classifier.can(Tokenized):
        return [1] * len(examples)
    windows = (
        examples[first : first + _MEASURED_AT_ONCE] for first in range(0, len(examples), _MEASURED_AT_ONCE)
    )
    return [length for window in windows for length in classifier.tokens_read(window)]
