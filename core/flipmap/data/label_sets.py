"""Label cells that may hold several labels: lists, objects of scores, and labels joined by a sign."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from flipmap.data.classes import label_key, split_votes
from flipmap.data.nested import parsed
from flipmap.errors import OPTION, DataError

_LIST = re.compile(r"""\[(?:\s*|["'\d{\[].*|.*,.*)\]|\(["'].*\)""", re.DOTALL)
_QUOTED = re.compile(r"""\s*(["'])([^"']*)\1\s*""")
_SIGNS = re.compile(r"[#|;,+]")
_DECIMAL = re.compile(r"-?\d+,(?:0+|50*)")
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


@dataclass(frozen=True)
class LabelSet:
    """The labels that a row has. `scored` is every label that its cell speaks of, if it holds scores."""

    labels: tuple[str, ...]
    scored: tuple[str, ...] = ()


def label_sets(cells: Collection[str], subject: str) -> dict[str, LabelSet]:
    """What each distinct cell holds, for the cells that are lists, objects or quoted."""
    sets = {cell: _from_object(cell, subject) for cell in cells if isinstance(parsed(cell), dict)}
    sets |= {
        cell: LabelSet(tuple(sorted(map(str, v)))) for cell in cells if isinstance(v := parsed(cell), set)
    }
    # Quotes that the file's own quoting left behind.
    sets |= {cell: LabelSet((quoted[2],)) for cell in cells if (quoted := _QUOTED.fullmatch(cell))}
    if not any(_LIST.fullmatch(cell.strip()) for cell in cells):
        return sets
    lists = {cell: split_votes(cell) for cell in cells if re.fullmatch(r"(?s)\s*[\[(].*[\])]\s*", cell)}
    flags = [[label_key(item) for item in items] for items in lists.values()]
    if len(set(map(len, flags))) == 1 < len(flags[0]) and all(set(row) <= {"0", "1"} for row in flags):
        ones = ([str(place) for place, flag in enumerate(row) if flag == "1"] for row in flags)
        lists = dict(zip(lists, ones, strict=True))  # One-hot: a place for each class.
    return sets | {cell: _from_list(items, cell, subject) for cell, items in lists.items()}


def _from_list(items: list[Any], cell: str, subject: str) -> LabelSet:
    labels = tuple(str(item).strip() for item in items)
    if any(label.startswith(("[", "{")) for label in labels):
        raise _nested(cell, subject)
    return LabelSet(labels)


def _from_object(cell: str, subject: str) -> LabelSet:
    value = parsed(cell)
    if len(value) == 1 and isinstance(inner := next(iter(value.values())), dict | list):
        value = inner  # {"cats": {...}} and {"choices": [...]}
    if isinstance(value, list):
        return _from_list(value, cell, subject)
    scores = {str(label): found for label, raw in value.items() if (found := score(str(raw))) is not None}
    if len(scores) < len(value):
        raise _nested(cell, subject)
    chosen = [label for label, found in scores.items() if found >= 0.5]
    if len(scores) > 1 and abs(sum(scores.values()) - 1) < 0.02:  # Shares of one label: the greatest wins.
        top = [label for label, found in scores.items() if found == max(scores.values())]
        chosen = top if len(top) == 1 else []
    return LabelSet(tuple(chosen), tuple(scores))


def _nested(cell: str, subject: str) -> DataError:
    return DataError(
        f"{subject} holds nested values such as {cell[:60]}. "
        f"Name the field with {OPTION.label}, as COLUMN.FIELD."
    )


def score(cell: str) -> float | None:
    """A number from 0 to 1, where yes and true are 1. None for anything else."""
    key = label_key(cell)
    try:
        number = _TRUTH[key] if key in _TRUTH else float(key.removeprefix("label "))
    except ValueError:
        return None
    return number if 0 <= number <= 1 else None


def joined_sets(cells: Collection[str]) -> dict[str, LabelSet]:
    """The cells that could be several labels: parts between signs, or words that are each a label."""
    alone = set(map(label_key, cells))
    sets = {}
    for cell in cells:
        parts = [part.strip() for part in _SIGNS.split(cell) if part.strip()]
        words = re.findall(r"[^\s/&]+", cell)
        if len(parts) == 1 and alone.issuperset(map(label_key, words)):
            parts = words
        if len(parts) > 1:
            sets[cell] = LabelSet(tuple(parts))
    return sets


def joined_evidence(cells: Collection[str]) -> Mapping[str, bool]:
    """The cells that look like several labels, and whether that is sure.

    A part of such a cell is a label too, or comes first in one cell and last in another, or is a number.
    But "Arts, Crafts" may well be one class beside "Arts", and "3,5" a rating.
    """
    joined = {
        cell: tuple(map(label_key, found.labels))
        for cell, found in joined_sets(cells).items()
        if not _DECIMAL.fullmatch(cell.strip())
    }
    free = {label_key(cell) for cell in cells if cell not in joined}
    free |= {parts[0] for parts in joined.values()} & {parts[-1] for parts in joined.values()}
    uses = Counter([*free, *(part for parts in set(joined.values()) for part in parts)])
    return {
        cell: bool(re.search("[#|;]", cell)) or ("," in cell and all(uses[part] > 1 for part in parts))
        for cell, parts in joined.items()
        if free.intersection(parts) or all(map(str.isdecimal, parts))
    }
