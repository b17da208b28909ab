"""The one label of each cell, and what the user should know about how it was found."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from flipmap.data.classes import (
    Classes,
    Keys,
    Renames,
    find_classes,
    label_key,
    label_keys,
    listing,
    named_keys,
    spellings,
    unlabelled_keys,
)
from flipmap.data.label_sets import (
    HALF,
    LabelSet,
    LabelSets,
    joined_evidence,
    joined_labels,
    label_sets,
    score,
)
from flipmap.data.limits import check_limit
from flipmap.data.notes import note
from flipmap.data.table import Names
from flipmap.errors import OPTION, DataError
from flipmap.wording import counted

FORMULA = re.compile(r"=(?:[A-Z_][\w.]*\(|.*\b[A-Z]{1,3}\$?\d+\b)")
UNSAVED = "Open the file in a spreadsheet program and save it, so that it holds their results."


class LabelColumn(NamedTuple):
    """`counts` has the rows for each distinct cell, and `subject` names the column in messages."""

    subject: str
    counts: Counter[str]
    votes: set[str]
    own_names: Names
    """The names that the source gives to the integers."""


def read_labels(column: LabelColumn, given: Names, class_name: str | None) -> tuple[Classes, Renames]:
    """The classes under the names `given`, and the class of each cell and vote."""
    subject, counts, votes, _ = column
    if formula := next(filter(FORMULA.match, counts), None):
        raise DataError(f"{subject} holds formulas such as {formula[:60]}. {UNSAVED}")
    if class_name:
        return _against_the_rest(column, given, class_name)
    # Spellings are merged below, which is too slow for a column of texts chosen by mistake.
    check_limit("classes", len(counts) // 100, subject)
    sets = label_sets(counts, subject)
    _refuse_several(subject, sets, [cell for cell in counts if cell not in sets], given)
    single = {cell: "".join(found.labels) for cell, found in sets.items()}
    classes = _classes(column, given, {cell: LabelSet([label]) for cell, label in single.items()})
    if rows := sum(counts[cell] for cell, found in sets.items() if found.scored and not found.labels):
        note(
            f"{subject} only rules labels out in {counted(rows, 'row')}, left unlabelled. "
            f'With {OPTION.class_name} NAME, such a row is "not NAME".'
        )
    return classes, {cell: classes.of(single.get(cell, cell)) for cell in (*counts, *votes)}


def _refuse_several(subject: str, sets: LabelSets, plain: Names, given: Names) -> None:
    several = joined_evidence(plain)
    if named_keys(given) & label_keys(several):
        several = {}
    several.update((cell, True) for cell, found in sets.items() if len(found.labels) > 1)
    if not several:
        return
    cell = max(several, key=several.__getitem__)
    cure = f"Choose one with {OPTION.class_name} NAME, which reads it against the rest."
    if several[cell]:
        raise DataError(
            f'{subject} holds lists of several labels, such as "{cell[:60]}". {cure} '
            f"If they are annotators' votes, name the column with {OPTION.votes}. "
            f"If that is one class, name it with {OPTION.label_names}, as old=new."
        )
    note(f'{subject} has the class "{cell[:60]}". Are those several labels? {cure}')


def _classes(column: LabelColumn, given: Names, sets: LabelSets) -> Classes:
    """Of every label that a cell speaks of. A cell that is not in `sets` is one label."""
    subject, cells, votes, own_names = column
    counts = Counter[str]()
    for cell, count in cells.items():
        counts.update(dict.fromkeys(chain(*sets.get(cell, [[cell]])), count))
    missing = unlabelled_keys([*counts, *votes], given, own_names)
    found = _labelled(subject, counts, missing)
    check_limit("classes", len(found), subject)
    keys = label_keys(found)
    if not given and (mark := min({"NA", "None", "?"}.intersection(found), default="")):
        note(f"{subject} has the class {mark}. If it means no label, add {OPTION.label_names} {mark}=-.")
    if typo := next((x for x in found if x[-1] in ".,;" and label_key(x[:-1]) in keys), None):
        note(f'{subject} has both "{typo}" and "{typo[:-1]}". If they are one class, correct the file.')
    if len(found) > max(20, cells.total() / 2):
        note(f"{subject} has {len(found):,} classes, such as {listing(found, 3)}. Is it the right one?")
    return find_classes(subject, found, given or own_names, missing)


def _labelled(subject: str, counts: Counter[str], missing: Keys) -> Names:
    """The labels that are not `missing`. The user is told of the others, unless they are plainly none."""
    found = []
    for label, rows in spellings(counts).items():
        if label_key(label) not in missing:
            found.append(label)
        elif label_key(label) not in ("", "-"):
            note(
                f"{subject} has {label}, which leaves {counted(rows, 'row')} unlabelled. "
                f"If it is a class, name it with {OPTION.label_names} {label}=NAME."
                + " A model that has the class -1 is measured on them all the same."
                * (label == "-1")
            )
    return found


def _against_the_rest(column: LabelColumn, given: Names, name: str) -> tuple[Classes, Renames]:
    """`name` and `not name`. Label names apply to the file's labels, unless they speak of these two."""
    subject, counts, votes, own_names = column
    rest, cells, key = f"not {name}", [*counts, *votes], label_key(name)
    both = label_keys([name, rest])
    sets = {c: LabelSet(parts) for c, parts in joined_labels(cells).items() if label_key(c) not in both}
    sets |= label_sets(cells, subject)
    is_plain = not sets
    sets = {cell: LabelSet([cell]) for cell in cells} | sets
    raw = label_keys(chain(*chain(*sets.values())))
    names_the_rest = label_key(rest) in named_keys(given)
    afterwards = names_the_rest and (key in raw or "=" in given[0])
    first, missing = () if afterwards else given, unlabelled_keys(raw, given)
    scores = set(map(score, raw - missing))
    if is_plain and scores and not (first or own_names or key in raw or None in scores):
        sides = {c: None if (s := score(c)) is None else name if s >= HALF else rest for c in cells}
        note(f'{subject} was read as "{name}" where it is true, or {HALF} or more.')
        _labelled(subject, counts, missing)
    else:
        classes = _classes(column, first, sets)
        known = label_keys(classes.labels + classes.label_names)
        if known and not known & both:
            absent = f'{subject} has no label "{name}". It has: {listing(classes.labels)}.'
            if len(known) > 2 or not is_plain:
                raise DataError(f"{absent} Choose one with {OPTION.class_name}.")
            note(f"{absent} They stay as they are; {OPTION.label_names} can rename one to it.")
            return classes, {cell: classes.of(cell) for cell in cells}
        sides = {cell: _side(sets[cell], classes, name) for cell in cells}
    found = [side for side in (rest, name) if side in map(sides.get, counts)]
    two = find_classes(subject, found, given if afterwards else (rest, name), {""})
    if names_the_rest and not afterwards:
        two = replace(two, label_names=tuple(given))
    return two, {cell: side and two.of(side) for cell, side in sides.items()}


def _side(found: LabelSet, classes: Classes, name: str) -> str | None:
    """An empty list is "not name". Scores that leave the name out say nothing about it."""
    has, scored = (label_keys(classes.of(label) or "" for label in labels) for labels in found)
    if label_key(name) in has:
        return name
    return None if has == {""} or (scored and label_key(name) not in scored) else f"not {name}"
