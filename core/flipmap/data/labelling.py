"""The one label of each cell, and what the user should know about how it was found."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from flipmap.data.classes import Classes, find_classes, label_key, listing, spellings, unlabelled_keys
from flipmap.data.label_sets import LabelSet, joined_evidence, joined_sets, label_sets, score
from flipmap.data.limits import check_limit
from flipmap.data.options import ReadOptions
from flipmap.errors import OPTION, DataError
from flipmap.wording import counted

FORMULA = re.compile(r"=(?:[A-Z_][\w.]*\(|.*\b[A-Z]{1,3}\$?\d+\b)")
UNSAVED = "Open the file in a spreadsheet program and save it, so that it holds their results."


@dataclass(frozen=True)
class LabelColumn:
    """`counts` has the rows for each distinct cell, and `subject` names the column in messages."""

    source: str
    subject: str
    counts: Counter[str]
    votes: frozenset[str]
    own_names: Sequence[str]
    """The names that the source gives to the integers."""


def read_labels(
    column: LabelColumn, options: ReadOptions, notes: list[str]
) -> tuple[Classes, Mapping[str, str | None]]:
    """The classes, and the class of each cell and vote: None where it is unlabelled."""
    if formula := next(filter(FORMULA.match, column.counts), None):
        raise DataError(f"{column.subject} holds formulas such as {formula[:60]}. {UNSAVED}")
    if options.class_name:
        return _against_the_rest(column, options.class_name, options.label_names or (), notes)
    # Spellings are merged below, which is too slow for a column of texts chosen by mistake.
    check_limit("classes", len(column.counts) // 100, column.subject)
    sets = label_sets(column.counts, column.subject)
    _refuse_several(column, sets, options.label_names or (), notes)
    single = {cell: "".join(sets[cell].labels) if cell in sets else cell for cell in column.counts}
    classes = _classes(column, {cell: (x,) for cell, x in single.items()}, options.label_names or (), notes)
    if rows := sum(column.counts[cell] for cell, found in sets.items() if found.scored and not found.labels):
        notes.append(
            f"{column.subject} only rules labels out in {counted(rows, 'row')}, left unlabelled. "
            f'With {OPTION.class_name} NAME, such a row is "not NAME".'
        )
    return classes, {cell: classes.of(single.get(cell, cell)) for cell in (*single, *column.votes)}


def _refuse_several(
    column: LabelColumn, sets: Mapping[str, LabelSet], given: Sequence[str], notes: list[str]
) -> None:
    cure = f"Choose one with {OPTION.class_name} NAME, which reads it against the rest"
    if listed := [cell for cell, found in sets.items() if len(found.labels) > 1]:
        raise DataError(
            f"{column.subject} holds lists such as {listed[0][:60]}, so rows have several labels. {cure}. "
            f"If they are annotators' votes, name the column with {OPTION.votes}."
        )
    named = {label_key(entry.rsplit("=", 1)[0]) for entry in given}
    joined = joined_evidence([cell for cell in column.counts if cell not in sets])
    if not joined or named.intersection(map(label_key, joined)):
        return
    cell = max(joined, key=joined.__getitem__)
    if joined[cell]:
        raise DataError(
            f'{column.subject} has rows with several labels, such as "{cell[:60]}". {cure}. '
            f"If that is one class, name it with {OPTION.label_names}, as old=new."
        )
    notes.append(f'{column.subject} has the class "{cell[:60]}". Are those several labels? {cure}.')


def _classes(
    column: LabelColumn, labels_of: Mapping[str, Sequence[str]], given: Sequence[str], notes: list[str]
) -> Classes:
    subject, counts = column.subject, Counter[str]()
    for cell, labels in labels_of.items():
        counts.update(dict.fromkeys(labels, column.counts[cell]))
    missing = unlabelled_keys([*counts, *column.votes], given, is_named=bool(column.own_names))
    found = spellings(counts, missing)
    check_limit("classes", len(found), subject)
    _note_unlabelled(subject, counts, found, notes)
    if not given and (mark := next((label for label in found if label in ("NA", "None", "?")), "")):
        notes.append(
            f"{subject} has the class {mark}. If it means no label, add {OPTION.label_names} {mark}=-."
        )
    if len(found) > max(20, column.counts.total() / 2):
        notes.append(
            f"{subject} has {len(found):,} classes, such as {listing(found, 3)}. Is it the right one?"
        )
    keys = set(map(label_key, found))
    if typo := next((x for x in found if x[-1] in ".,;" and label_key(x[:-1]) in keys), None):
        notes.append(
            f'{subject} has both "{typo}" and "{typo[:-1]}". If they are one class, correct the file.'
        )
    return find_classes(column.source, found, given or column.own_names, missing)


def _note_unlabelled(subject: str, counts: Counter[str], kept: Iterable[str], notes: list[str]) -> None:
    for mark in spellings(counts, {"", "-", *map(label_key, kept)}):
        rows = sum(count for cell, count in counts.items() if label_key(cell) == label_key(mark))
        notes.append(
            f"{subject} has {mark}, which leaves {counted(rows, 'row')} unlabelled. "
            f"If it is a class, name it with {OPTION.label_names} {mark}=NAME."
            + " A model that has the class -1 is measured on them all the same."
            * (mark == "-1")
        )


def _against_the_rest(
    column: LabelColumn, name: str, given: Sequence[str], notes: list[str]
) -> tuple[Classes, Mapping[str, str | None]]:
    """`name` and `not name`. Label names apply to the file's labels, unless they speak of these two."""
    rest, cells = f"not {name}", [*column.counts, *column.votes]
    joined = {
        c: found
        for c, found in joined_sets(cells).items()
        if label_key(c) not in map(label_key, (name, rest))
    }
    sets = {cell: LabelSet((cell,)) for cell in cells} | joined
    sets |= label_sets(cells, column.subject)
    raw = {label_key(label) for found in sets.values() for label in (*found.labels, *found.scored)}
    olds = {label_key(entry.rsplit("=", 1)[0]) for entry in given}
    afterwards = label_key(rest) in olds and (label_key(name) in raw or "=" in given[0])
    values = raw - unlabelled_keys(raw, given)
    plain = all(found.labels == (cell,) for cell, found in sets.items())
    if plain and (afterwards or not given) and label_key(name) not in raw and _are_scores(values, column):
        sides = {c: None if (s := score(c)) is None else name if s >= 0.5 else rest for c in cells}
        notes.append(f'{column.subject} was read as "{name}" where it is true, or 0.5 or more.')
        _note_unlabelled(column.subject, column.counts, values, notes)
    else:
        spoken = {cell: (*sets[cell].labels, *sets[cell].scored) for cell in column.counts}
        classes = _classes(column, spoken, () if afterwards else given, notes)
        known = set(map(label_key, (*classes.labels, *classes.label_names)))
        if known and known.isdisjoint((label_key(name), label_key(rest))):
            absent = f'{column.subject} has no label "{name}". It has: {listing(classes.labels)}.'
            if len(known) > 2 or not plain:
                raise DataError(f"{absent} Choose one with {OPTION.class_name}.")
            notes.append(f"{absent} They stay as they are; {OPTION.label_names} can rename one to it.")
            return classes, {cell: classes.of(cell) for cell in cells}
        sides = {cell: _side(sets[cell], classes, name) for cell in cells}
    found = [side for side in (rest, name) if side in map(sides.get, column.counts)]
    two = find_classes(column.source, found, given if afterwards else (rest, name), {""})
    if label_key(rest) in olds and not afterwards:
        two = replace(two, label_names=tuple(given))
    return two, {cell: side and two.of(side) for cell, side in sides.items()}


def _are_scores(values: set[str], column: LabelColumn) -> bool:
    return bool(values) and not column.own_names and all(score(value) is not None for value in values)


def _side(found: LabelSet, classes: Classes, name: str) -> str | None:
    """An empty list is "not name". Scores that leave the name out say nothing about it."""
    has, scored = ({label_key(classes.of(x) or "") for x in xs} for xs in (found.labels, found.scored))
    if label_key(name) in has:
        return name
    return None if has == {""} or (scored and label_key(name) not in scored) else f"not {name}"
