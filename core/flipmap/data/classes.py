"""From the cells of the label and vote columns to classes."""

import ast
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import multimode

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.data.table import Names
from flipmap.errors import OPTION, DataError

Keys = set[str]
"""Labels as `label_key` gives them."""

Renames = Mapping[str, str | None]
"""The class for each label, and None for one that means unlabelled."""

_SET_ASIDE = {"", "-", "-1"}
# How pandas, databases and spreadsheets write a missing value.
_MISSING = {"nan", "<na>", "null", "\\n", "n/a", "#n/a", "#value!", "#ref!", "#div/0!", "#name?", "#num!"}
_MAYBE_MISSING = {"na", "none", "?"}  # Among words, these may be classes.
_SIGNED = re.compile(r"-?\d{1,18}")
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,18})(?:[.,]0+)?")
_NUMBERED = re.compile(r"(?:label )?(\d{1,18})")


def label_key(label: str) -> str:
    """What two spellings of one label share: `Not_Spam ` and `not spam`, or `1.0` and `1`."""
    key = " ".join(unicodedata.normalize("NFKC", label).replace("_", " ").split()).casefold()
    whole = _WHOLE_NUMBER.fullmatch(key)
    return str(int(whole[1])) if whole else key


def label_keys(labels: Iterable[str]) -> Keys:
    return set(map(label_key, labels))


def by_key(labels: Iterable[str]) -> dict[str, str]:
    return {label_key(label): label for label in labels}


def label_positions(labels: Names, names: Iterable[object]) -> NDArray[np.intp]:
    """Each name's position among the labels, and -1 for any other value."""
    return pd.Index(labels).get_indexer(pd.Index(list(names)))


def named_keys(given: Names) -> Keys:
    """The labels that the user's names speak of: each name, or the `old` of `old=new`."""
    return label_keys(entry.rsplit("=", 1)[0] for entry in given)


def label_number(label: str) -> int | None:
    """The number of a label that has no real name: `2` or `LABEL_2`."""
    match = _NUMBERED.fullmatch(label_key(label))
    return int(match[1]) if match else None


def unlabelled_keys(cells: Iterable[str], given: Names = (), own_names: Names = ()) -> Keys:
    """What means "no label" among these cells. A value that is given a name is a class.

    Where the source has its `own_names` for its classes, -1 is not among them.
    """
    keys, missing = label_keys(cells), _SET_ASIDE | _MISSING
    words = keys - missing - _MAYBE_MISSING
    if words and all(map(_SIGNED.fullmatch, words)):
        missing |= _MAYBE_MISSING
    numbers = sorted(map(int, filter(_SIGNED.fullmatch, keys)))
    is_scale = numbers == [-1, 1] or (len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1)
    has_a_name_each = len(given) == len(numbers) and "=" not in "".join(given)
    leaves_one_class = len(keys - missing) == 1 and not own_names and all("=" in name for name in given)
    if min(numbers, default=0) < -1 or (is_scale and has_a_name_each) or leaves_one_class:
        missing.remove("-1")
    if keys & {"+", "++", "--"}:
        missing.remove("-")
    return missing - (keys & named_keys(given) - {""})


@dataclass(frozen=True)
class Classes:
    """`names` are by `label_key`. The other fields are those of a `Dataset`."""

    names: Renames
    labels: tuple[str, ...]
    label_names: tuple[str, ...]
    file_labels: Mapping[str, str]

    def of(self, cell: str) -> str | None:
        """A vote for something that is no row's label keeps its own name."""
        return self.names.get(label_key(cell), label_key(cell))


def spellings(counts: Counter[str]) -> dict[str, int]:
    """The rows of each label, in its commonest spelling: numbers in their order, then names in theirs."""
    variants: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, count in counts.items():
        key = label_key(cell)
        variants[key][key if re.fullmatch(r"-?\d+[.,]0+", cell.strip()) else " ".join(cell.split())] += count
    # On a tie the greater string wins, which is the one in lower case.
    found = {
        max(sorted(seen, reverse=True), key=seen.__getitem__): seen.total() for seen in variants.values()
    }
    return {x: found[x] for x in sorted(found, key=lambda x: (_signed(x) is None, _signed(x), label_key(x)))}


def _signed(label: str) -> int | None:
    key = label_key(label).replace("\N{MINUS SIGN}", "-")
    key = f"{key}1" if key in ("-", "+") else key
    return int(key) if _SIGNED.fullmatch(key.removeprefix("+")) else label_number(label)


def find_classes(subject: str, found: Names, given: Names, missing: Keys) -> Classes:
    """The classes of a column whose labels are `found`, once the names `given` are applied."""
    names: Renames = dict.fromkeys(missing) | by_key(found)
    if given and all("=" in entry for entry in given):
        pairs = [list(map(str.strip, entry.rsplit("=", 1))) for entry in given]
        spelt = by_key([*found, *(new for _, new in pairs)])
        renames: Renames = {
            old: None if new in _SET_ASIDE and (new != old or not new) else spelt[new]
            for old, new in (map(label_key, pair) for pair in pairs)
        }
        fits = not found or not label_keys(found).isdisjoint(renames)
        names = {**names, **{key: spelt[key] for key in label_keys(found)}, **renames}
        order = list(dict.fromkeys(filter(None, renames.values())))
    else:
        renames, order = _by_position(found, given), list(given)
        fits = not given or (bool(renames) and len(label_keys(given) - (_SET_ASIDE & missing)) == len(given))
        names = {**names, **renames}
    if not fits:
        raise DataError(
            f"{subject} has the labels {listing(found)}, which {OPTION.label_names} {','.join(given)} "
            "does not fit. Give one name for each integer from 0, or write each as old=new. "
            "Names for integers must differ, and none may be empty, - or -1."
        )
    file_labels = {name: old for old in found if (name := names[label_key(old)]) is not None}
    labels = dict.fromkeys([*filter(file_labels.__contains__, order), *file_labels])
    return Classes(names, tuple(labels), tuple(order), file_labels)


def _by_position(found: Names, given: Names) -> Renames:
    """Names for integers, or for false and true; or the labels themselves, in order. Empty if they misfit."""
    keys = list(map(label_key, found))
    numbers = [number for number in map(_signed, found) if number is not None]
    are_numbers = len(numbers) == len(found) > 0
    first = min([0, *numbers])
    # A scale that starts below 0 has a name for each of its steps.
    if are_numbers and (max(numbers) - first + 1 == len(given) if first else max(numbers) < len(given)):
        places = {str(number): name for number, name in enumerate(given, first)}
        return places | {key: given[number - first] for key, number in zip(keys, numbers, strict=True)}
    are_known = label_keys(given).issuperset(keys)
    if len(found) == len(given) and (are_numbers or (keys == ["false", "true"] and not are_known)):
        return dict(zip(keys, given, strict=True))
    return by_key(given) if are_known else {}


def split_votes(cell: str) -> list[str]:
    """The items of a list as JSON, Python or NumPy writes it, or of `a|b`, `a;b` or `a,b`."""
    cell = cell.strip()
    if not (cell.startswith(("[", "(")) and cell.endswith(("]", ")"))):
        return re.split("[|;]" if re.search("[|;]", cell) else ",", cell)
    quoted = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
    items = re.findall(quoted + (r"|[^,\s][^,]*" if "," in cell else r"|\S+"), cell[1:-1])
    return [_unquoted(item) for item in items if item.strip() not in ("null", "None", "nan", "NaN")]


def _unquoted(item: str) -> str:
    try:
        return str(ast.literal_eval(item)) if item[0] in "'\"" else item
    except (SyntaxError, ValueError):
        return item


def majority(votes: Iterable[str], missing: Keys) -> str:
    """The commonest vote, or nothing on a tie."""
    cast = [vote for vote in votes if label_key(vote) not in missing]
    top = multimode(map(label_key, cast))
    return next((vote for vote in cast if [label_key(vote)] == top), "")


def listing(labels: Names, most: int = 10) -> str:
    shown = ", ".join(label[:40] for label in labels[:most])
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most:,} more"
