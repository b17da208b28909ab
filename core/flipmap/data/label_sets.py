"""Label cells that may hold several labels: lists, objects of scores, and labels joined by a sign."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain
from typing import Any, NamedTuple

from flipmap.data.classes import label_key, label_keys, split_votes
from flipmap.data.nested import parsed
from flipmap.data.table import Names
from flipmap.errors import OPTION, DataError

HALF = 0.5
"""The score from which a row has a label."""

_BRACKETED = re.compile(r"(?s)\s*[\[(].*[\])]\s*")
_LIST = re.compile(r"""\[(?:\s*|["'\d{\[].*|.*,.*)\]|\(["'].*\)""", re.DOTALL)
_QUOTED = re.compile(r"""\s*(["'])([^"']*)\1\s*""")
_SIGNS = re.compile(r"[#|;,+]")
_DECIMAL = re.compile(r"\s*-?\d+,(?:0+|50*)\s*")
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class LabelSet(NamedTuple):
    """The labels that a row has. `scored` is every label that its cell speaks of, if it holds scores."""

    labels: Names
    scored: Names = ()


LabelSets = dict[str, LabelSet]
"""By cell."""


def label_sets(cells: Collection[str], subject: str) -> LabelSets:
    """What each distinct cell holds, for the cells that are lists, objects or quoted."""
    has_lists = any(_LIST.fullmatch(cell.strip()) for cell in cells)
    lists = {cell: split_votes(cell) for cell in cells if has_lists and _BRACKETED.fullmatch(cell)}
    widths = set(map(len, lists.values()))
    if len(widths) == 1 < min(widths) and label_keys(chain(*lists.values())) <= {"0", "1"}:  # One-hot.
        lists = {
            cell: [str(place) for place, flag in enumerate(flags) if label_key(flag) == "1"]
            for cell, flags in lists.items()
        }
    sets = {}
    for cell in cells:
        if quoted := _QUOTED.fullmatch(cell):  # Quotes that the file's own quoting left behind.
            sets[cell] = LabelSet([quoted[2]])
        elif isinstance(value := lists.get(cell, parsed(cell)), dict | list | set):
            if (found := _label_set(value)) is None:
                raise DataError(
                    f"{subject} holds nested values such as {cell[:60]}. "
                    f"Name the field with {OPTION.label}, as COLUMN.FIELD."
                )
            sets[cell] = found
    return sets


def _label_set(value: Any) -> LabelSet | None:
    """None where the items are neither labels nor scores."""
    if isinstance(value, dict) and len(value) == 1 and isinstance(inner := value[min(value)], dict | list):
        value = inner  # {"cats": {...}} and {"choices": [...]}
    labels = [str(label).strip() for label in value]
    if not isinstance(value, dict):
        return None if any(label.startswith(("[", "{")) for label in labels) else LabelSet(labels)
    scores: list[Any] = [score(str(raw)) for raw in value.values()]
    if None in scores:
        return None
    if len(scores) > 1 and abs(sum(scores) - 1) < 0.02:  # Shares of one label: the greatest wins.
        scores = [found == max(scores) and scores.count(found) == 1 for found in scores]
    return LabelSet([label for label, found in zip(labels, scores, strict=True) if found >= HALF], labels)


def score(cell: str) -> float | None:
    """A number from 0 to 1, where yes and true are 1. None for anything else."""
    key = label_key(cell)
    try:
        number = _TRUTH[key] if key in _TRUTH else float(key.removeprefix("label "))
    except ValueError:
        return None
    return number if 0 <= number <= 1 else None


def joined_labels(cells: Names) -> Mapping[str, Names]:
    """The cells that could be several labels: parts between signs, or words that are each a label."""
    alone, joined = label_keys(cells), {}
    for cell in cells:
        parts = list(filter(None, map(str.strip, _SIGNS.split(cell))))
        words = re.findall(r"[^\s/&]+", cell)
        if len(parts) == 1 and label_keys(words) <= alone:
            parts = words
        if len(parts) > 1:
            joined[cell] = parts
    return joined


def joined_evidence(cells: Names) -> dict[str, bool]:
    """The cells that look like several labels, and whether that is sure.

    A part of such a cell is a label too, or comes first in one cell and last in another, or is a number.
    But "Arts, Crafts" may well be one class beside "Arts", and "3,5" a rating.
    """
    joined = {
        cell: tuple(map(label_key, parts))
        for cell, parts in joined_labels(cells).items()
        if not _DECIMAL.fullmatch(cell)
    }
    lists = set(joined.values())
    free = label_keys(cells - joined.keys()) | {parts[0] for parts in lists} & {parts[-1] for parts in lists}
    uses = Counter(chain(free, *lists))
    return {
        cell: bool(re.search("[#|;]", cell)) or ("," in cell and min(map(uses.__getitem__, parts)) > 1)
        for cell, parts in joined.items()
        if free.intersection(parts) or "".join(parts).isdecimal()
    }
