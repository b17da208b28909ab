"""How much less natural an edit makes a text."""

from collections import Counter
from collections.abc import Sequence

from more_itertools import chunked
from rapidfuzz.distance import Indel, Postfix

from flipmap.generate.corpus import plain_words
from flipmap.generate.search.edits import Proposal
from flipmap.generate.search.tuning import SEAM_WEIGHT, USUAL_SURPRISE
from flipmap.models.abilities import Reader, Reading

# Bounds the square attention mask of one call.
_CHARACTERS_PER_CALL = 3000


class Fluency:
    """For the edits of one row. `lead` is read first: the end of a pair's first text, for its second."""

    def __init__(self, reader: Reader, lead: str = "", strictness: float = 1.0) -> None:
        self._reader, self._strictness = reader, strictness
        self._lead = f"{lead[-200:]} " if lead else ""
        self._read: dict[str, Reading] = {}
        self._doubts: dict[tuple[frozenset[str], ...], float] = {}

    def of_proposals(self, proposals: Sequence[Proposal]) -> list[float]:
        """Their awkwardness. Each one's doubt is kept, and counts wherever the same edit is met again."""
        edits = [(proposal.place.passage.text, proposal.passage_after) for proposal in proposals]
        self._doubts |= {_swap(*edit): p.doubt for edit, p in zip(edits, proposals, strict=True)}
        return self.awkwardness(edits)

    def awkwardness(self, edits: Sequence[tuple[str, str]]) -> list[float]:
        """For each (before, after), in nats: 0 if the edit reads as well, 10 or more if it is broken."""
        self._read_all(edits)
        costs = (_cost(self._read[a], self._read[b]) + self._doubts.get(_swap(a, b), 0.0) for a, b in edits)
        return [self._strictness * max(0.0, cost) for cost in costs]

    def seam(self, before: str, donor: str, after: str) -> float:
        """How much worse the words of a splice read together than where they stood."""
        self._read_all([(before, donor, after)])
        return self._strictness * _seam(self._read[before], self._read[donor], self._read[after])

    def _read_all(self, groups: Sequence[Sequence[str]]) -> None:
        new = sorted({text for group in groups for text in group} - self._read.keys())
        size = max(1, _CHARACTERS_PER_CALL // max(map(len, ["-", *new])))
        for texts in chunked(new, size):
            self._read.update(zip(texts, self._reader([self._lead + _ended(t) for t in texts]), strict=True))


def _swap(before: str, after: str) -> tuple[frozenset[str], ...]:
    """The words taken out, and those put in."""
    old, new = Counter(plain_words(before)), Counter(plain_words(after))
    return frozenset(old - new), frozenset(new - old)


def _ended(text: str) -> str:
    """Only a full stop shows that a text breaks off."""
    return f"{text}." if text[-1:].isascii() and text[-1:].isalnum() else text


def _seam(before: Reading, donor: Reading, after: Reading) -> float:
    usual: dict[int, float] = {}
    for ids, surprises in (before, donor):
        for old, new, size in Indel.opcodes(ids, after[0]).as_matching_blocks():
            for k, surprise in enumerate(surprises[old : old + size], new):
                usual[k] = max(usual.get(k, 0.0), surprise)
    return SEAM_WEIGHT * sum(
        max(0.0, now - usual.get(k, USUAL_SURPRISE) - 1) for k, now in enumerate(after[1])
    )


def _cost(before: Reading, after: Reading) -> float:
    (old_ids, old), (new_ids, new) = before, after
    if not old or not new:
        return 0.0
    overall = sum(new) - sum(old) / len(old) * len(new)
    # A common word in the place of a rare one always looks good overall. Bad grammar shows in what follows.
    kept = Postfix.similarity(old_ids, new_ids)
    following = sum(new[len(new) - kept :][:3]) - sum(old[len(old) - kept :][:3])
    return max(0.0, overall, following, (overall + following) * 0.7)
