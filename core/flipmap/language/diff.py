"""Token distance, and the edits that lead from one text to another."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import Levenshtein

from flipmap.language.words import UNSPACED, pieces

_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|[^\w\s]")


@dataclass(frozen=True, slots=True, order=True)
class Change:
    """Put `text` in the place of `[start:end]` of the original."""

    start: int
    end: int
    text: str


def tokens(text: str) -> list[str]:
    """The cased tokens that distance counts."""
    return _TOKEN.findall(text)


def distance(before: str, after: str) -> int:
    """Levenshtein distance over tokens."""
    return int(Levenshtein.distance(tokens(before), tokens(after)))


def apply(text: str, edits: Iterable[Change]) -> str:
    """The text with edits that do not overlap. Every other character is kept."""
    parts, position = [], 0
    for edit in sorted(edits):
        parts += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*parts, text[position:]])


def changes(before: str, after: str) -> list[Change]:
    """Edits of whole words, in order, such that `apply(before, changes(before, after)) == after`."""
    old, new = pieces(before), pieces(after)
    kept = [
        (old[i + k].start, old[i + k].end, new[j + k].start, new[j + k].end)
        for tag, i, stop, j, _ in Levenshtein.opcodes([p.text for p in old], [p.text for p in new])
        if tag == "equal"
        for k in range(stop - i)
    ]
    found = []
    old_from = new_from = 0
    for old_to, old_next, new_to, new_next in [*kept, (len(before), 0, len(after), 0)]:
        if before[old_from:old_to] != after[new_from:new_to]:
            found.append(_trimmed(before, Change(old_from, old_to, after[new_from:new_to])))
        old_from, new_from = old_next, new_next
    return found


def _trimmed(before: str, change: Change) -> Change:
    """The change without the white space that both sides share at its ends."""
    start, end, text = change.start, change.end, change.text
    while start < end and before[start].isspace() and text[:1] == before[start]:
        start, text = start + 1, text[1:]
    while start < end and before[end - 1].isspace() and text[-1:] == before[end - 1]:
        end, text = end - 1, text[:-1]
    return Change(start, end, text)
