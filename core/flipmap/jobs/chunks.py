"""Model work cut into pieces that are small enough to lose."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from flipmap.models.classifier import Classifier
from flipmap.records import Example

Result = TypeVar("Result")

CHUNK_ROWS = 100
_COMMIT_SECONDS = 4.0
_CHUNK_TOKENS = 8192
_MEASURED_AT_ONCE = 2048


def chunks_by_length(
    classifier: Classifier, examples: Sequence[Example], most: int = CHUNK_ROWS
) -> list[list[int]]:
    """Positions in chunks of a few seconds' work. Rows of one length go together, to save padding."""
    lengths = _lengths(classifier, examples)
    chunks: list[list[int]] = []
    for position in sorted(range(len(examples)), key=lengths.__getitem__):
        if chunks and len(chunks[-1]) < min(most, _CHUNK_TOKENS // max(lengths[position], 1)):
            chunks[-1].append(position)
        else:
            chunks.append([position])
    return chunks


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
    if not classifier.is_neural:
        return [1] * len(examples)
    lengths = []
    for first in range(0, len(examples), _MEASURED_AT_ONCE):
        with classifier.lock:
            lengths += classifier.neural.lengths(examples[first : first + _MEASURED_AT_ONCE])
    return [min(length, classifier.neural.max_tokens) for length in lengths]
