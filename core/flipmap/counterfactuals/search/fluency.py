"""How much less natural an edit makes a text."""

from collections.abc import Sequence
from os.path import commonprefix
from typing import Protocol

# Bounds the square attention mask of one call.
_CHARACTERS_PER_CALL = 3000


class Reader(Protocol):
    """A language model, left-to-right or masked."""

    def surprise(self, texts: Sequence[str]) -> list[tuple[list[int], list[float]]]: ...


def awkwardness(reader: Reader, edits: Sequence[tuple[str, str]]) -> list[float]:
    """For each (before, after), in nats: 0 for an edit that reads as well, 10 or more for a broken one."""
    texts = sorted({text for edit in edits for text in edit})
    read: dict[str, tuple[list[int], list[float]]] = {}
    size = max(1, _CHARACTERS_PER_CALL // max(map(len, texts), default=1))
    for first in range(0, len(texts), size):
        chunk = texts[first : first + size]
        read.update(zip(chunk, reader.surprise(chunk), strict=True))
    return [_cost(read[before], read[after]) for before, after in edits]


def _cost(before: tuple[list[int], list[float]], after: tuple[list[int], list[float]]) -> float:
    (old_ids, old), (new_ids, new) = before, after
    if not old or not new:
        return 0.0
    overall = sum(new) - sum(old) / len(old) * len(new)
    # A common word in the place of a rare one always looks good overall. Bad grammar shows in what follows.
    kept = len(commonprefix([old_ids[::-1], new_ids[::-1]]))
    following = sum(new[len(new) - kept :][:3]) - sum(old[len(old) - kept :][:3])
    return max(0.0, overall, following, (overall + following) * 0.7)
