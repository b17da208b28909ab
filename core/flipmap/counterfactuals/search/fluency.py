"""How much less natural an edit makes a text."""

from collections.abc import Callable, Sequence

from rapidfuzz.distance import Postfix

Reading = tuple[list[int], list[float]]
Reader = Callable[[Sequence[str]], list[Reading]]
"""Each text's tokens, and a language model's surprise at each."""

# Bounds the square attention mask of one call.
_CHARACTERS_PER_CALL = 3000


class Fluency:
    """For the edits of one row. `lead` is read first: the end of a pair's first text, for its second."""

    def __init__(self, reader: Reader, lead: str = "", strictness: float = 1.0) -> None:
        self._reader, self._strictness = reader, strictness
        self._lead = f"{lead[-200:]} " if lead else ""
        self._read: dict[str, Reading] = {}

    def awkwardness(self, edits: Sequence[tuple[str, str]]) -> list[float]:
        """For each (before, after), in nats: 0 if the edit reads as well, 10 or more if it is broken."""
        new = sorted({text for edit in edits for text in edit} - self._read.keys())
        size = max(1, _CHARACTERS_PER_CALL // max(map(len, ["-", *new])))
        for first in range(0, len(new), size):
            texts = new[first : first + size]
            self._read.update(zip(texts, self._reader([self._lead + t for t in texts]), strict=True))
        return [self._strictness * _cost(self._read[before], self._read[after]) for before, after in edits]


def _cost(before: Reading, after: Reading) -> float:
    (old_ids, old), (new_ids, new) = before, after
    if not old or not new:
        return 0.0
    overall = sum(new) - sum(old) / len(old) * len(new)
    # A common word in the place of a rare one always looks good overall. Bad grammar shows in what follows.
    kept = Postfix.similarity(old_ids, new_ids)
    following = sum(new[len(new) - kept :][:3]) - sum(old[len(old) - kept :][:3])
    return max(0.0, overall, following, (overall + following) * 0.7)
