"""From the cells of the label and vote columns to classes."""

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from flipmap.errors import OPTION, DataError

_SET_ASIDE = frozenset({"", "-", "-1"})
# How pandas, databases and spreadsheets write a missing value.
_MISSING = frozenset(
    {"nan", "<na>", "null", "\\n", "n/a", "#n/a", "#value!", "#ref!", "#div/0!", "#name?", "#num!"}
)
_SIGNED = re.compile(r"-?\d{1,18}")
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,18})(?:[.,]0+)?")
_NUMBERED = re.compile(r"(?:label )?(\d{1,18})")


def label_key(label: str) -> str:
    """What two spellings of one label share: `Not_Spam ` and `not spam`, or `1.0` and `1`."""
    key = " ".join(unicodedata.normalize("NFKC", label).replace("_", " ").split()).casefold()
    whole = _WHOLE_NUMBER.fullmatch(key)
    return str(int(whole[1])) if whole else key


def label_number(label: str) -> int | None:
    """The number of a label that has no real name: `2` or `LABEL_2`."""
    match = _NUMBERED.fullmatch(label_key(label))
    return int(match[1]) if match else None


def unlabelled_keys(cells: Iterable[str], given: Sequence[str], *, is_named: bool = False) -> set[str]:
    """The `label_key`s that mean "no label" among these cells. A value that is given a name is a class.

    A source that `is_named` names its classes itself, and -1 is not among them.
    """
    keys = set(map(label_key, cells))
    missing = set(_SET_ASIDE | _MISSING)
    words = keys - missing - {"na", "none", "?"}
    if words and all(map(_SIGNED.fullmatch, words)):
        missing |= {"na", "none", "?"}  # Among words, these may be classes.
    numbers = sorted(int(key) for key in keys if _SIGNED.fullmatch(key))
    is_scale = numbers == [-1, 1] or (len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1)
    has_a_name_each = len(given) == len(numbers) and not any("=" in name for name in given)
    leaves_one_class = len(keys - missing) == 1 and not is_named and all("=" in name for name in given)
    if (numbers and numbers[0] < -1) or (is_scale and has_a_name_each) or leaves_one_class:
        missing.remove("-1")
    if keys & {"+", "++", "--"}:
        missing.remove("-")
    return missing - (keys & {label_key(entry.rsplit("=", 1)[0]) for entry in given} - {""})


@dataclass(frozen=True)
class Classes:
    """`names` gives the class for each `label_key`, and None for one that means unlabelled."""

    names: Mapping[str, str | None]
    labels: tuple[str, ...]
    label_names: tuple[str, ...]
    file_labels: Mapping[str, str]

    def of(self, cell: str) -> str | None:
        """A vote for something that is no row's label keeps its own name."""
        return self.names.get(label_key(cell), label_key(cell))


def spellings(counts: Mapping[str, int], missing: Collection[str]) -> list[str]:
    """Each class in its commonest spelling: numbers in their order, then names in that of the alphabet."""
    variants: dict[str, Counter[str]] = {}
    for cell, count in counts.items():
        if (key := label_key(cell)) not in missing:
            tidy = key if re.fullmatch(r"-?\d+[.,]0+", cell.strip()) else " ".join(cell.split())
            variants.setdefault(key, Counter())[tidy] += count
    # On a tie the greater string wins, which is the one in lower case.
    found = [max((count, cell) for cell, count in seen.items())[1] for seen in variants.values()]
    return sorted(found, key=lambda x: (_signed(x) is None, _signed(x) or 0, label_key(x)))


def _signed(label: str) -> int | None:
    key = label_key(label).replace("\N{MINUS SIGN}", "-")
    key = f"{key}1" if key in ("-", "+") else key
    return int(key) if _SIGNED.fullmatch(key.removeprefix("+")) else label_number(label)


def find_classes(
    source: str, found: Sequence[str], given: Sequence[str], missing: Collection[str]
) -> Classes:
    """The classes of a file whose labels are `found`, once the names `given` are applied."""
    if given and all("=" in entry for entry in given):
        renames, given = _by_entry(source, found, given)
    elif given:
        if len(set(map(label_key, given))) < len(given) or any(
            label_key(x) in _SET_ASIDE and label_key(x) in missing for x in given
        ):
            raise DataError(
                f"The label names {','.join(given)} must differ, and none may be empty, - or -1.",
                option="label_names",
            )
        renames = _by_position(source, found, given)
    else:
        renames = {}
    names = (
        dict.fromkeys(missing) | {label_key(old): renames.get(label_key(old), old) for old in found} | renames
    )
    file_labels = {name: old for old in found if (name := names[label_key(old)]) is not None}
    labels = dict.fromkeys([*(name for name in given if name in file_labels), *file_labels])
    return Classes(names, tuple(labels), tuple(given), file_labels)


def _by_entry(
    source: str, found: Sequence[str], entries: Sequence[str]
) -> tuple[dict[str, str | None], list[str]]:
    pairs = [[part.strip() for part in entry.rsplit("=", 1)] for entry in entries]
    spelt = {label_key(name): name for name in [*found, *(new for _, new in pairs)]}
    keys = [(label_key(old), label_key(new)) for old, new in pairs]
    renames = {
        old: None if new in _SET_ASIDE and (new != old or not new) else spelt[new] for old, new in keys
    }
    if found and renames.keys().isdisjoint(map(label_key, found)):
        raise DataError(
            f"{OPTION.label_names} renames none of the labels of {source}, which are {listing(found)}. "
            "Write each entry as old=new."
        )
    kept = {label_key(old): spelt[label_key(old)] for old in found}
    return kept | renames, list(dict.fromkeys(filter(None, renames.values())))


def _by_position(source: str, found: Sequence[str], given: Sequence[str]) -> dict[str, str | None]:
    by_name: dict[str, str | None] = {label_key(name): name for name in given}
    numbers = [number for label in found if (number := _signed(label)) is not None]
    if not found or (not numbers and all(label_key(label) in by_name for label in found)):
        return by_name
    first = min([0, *numbers])
    # A scale that starts below 0 has a name for each of its steps.
    if len(numbers) == len(found) and (
        max(numbers) - first + 1 == len(given) if first else max(numbers) < len(given)
    ):
        places = {str(number): name for number, name in enumerate(given, first)}
        return {**places, **{label_key(old): places[str(n)] for old, n in zip(found, numbers, strict=True)}}
    if len(numbers) == len(found) == len(given) or (not numbers and _are_booleans(found, given)):
        return {label_key(old): name for old, name in zip(found, given, strict=True)}
    if all(label_key(label) in by_name for label in found):
        return by_name
    raise DataError(
        f"The label names {','.join(given)} do not fit the labels of {source}, which are {listing(found)}. "
        f"Give one name for each integer from 0, or write each as old=new, such as {found[0]}={given[0]}.",
        option="label_names",
    )


def _are_booleans(found: Sequence[str], given: Sequence[str]) -> bool:
    return len(given) == 2 and [label_key(label) for label in found] == ["false", "true"]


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


def majority(votes: Iterable[str], missing: Collection[str]) -> str:
    """The commonest vote, or nothing on a tie."""
    cast = [vote for vote in votes if label_key(vote) not in missing]
    top = Counter(map(label_key, cast)).most_common(2)
    if not top or (len(top) == 2 and top[0][1] == top[1][1]):
        return ""
    return next(vote for vote in cast if label_key(vote) == top[0][0])


def listing(labels: Sequence[str], most: int = 10) -> str:
    shown = ", ".join(label[:40] for label in labels[:most])
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most:,} more"
