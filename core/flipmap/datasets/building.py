"""From a table and the chosen columns to a dataset."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, astuple
from functools import cache

import pandas as pd

from flipmap.datasets.classes import (
    Classes,
    find_classes,
    is_unlabelled,
    label_key,
    listing,
    majority,
    spellings,
    split_votes,
)
from flipmap.datasets.dataset import Dataset
from flipmap.datasets.limits import check_limit
from flipmap.datasets.options import ReadOptions
from flipmap.datasets.table import Table
from flipmap.errors import DataError

Ballots = list[tuple[str, ...]]

_LIST = re.compile(r"""\[["'\d].*\]""")


def build(table: Table, digest: str, chosen: ReadOptions, options: ReadOptions, notes: list[str]) -> Dataset:
    """`chosen` names every column; `options` tells which of them the user named."""
    cells = table.frame
    if cells.empty:
        raise DataError(f"{table.name} has no rows. Add at least one under the header.")
    _check_texts(table, chosen, notes)
    is_pair = bool(chosen.pair) and bool((cells[chosen.pair] != "").any())
    gold: list[str] = cells[chosen.label].tolist() if chosen.label else [""] * len(cells)
    ballots = _ballots(cells, chosen.votes or ())
    if options.votes is None and not _are_votes(ballots, gold):
        ballots = []
    if ballots and not chosen.label and options.label is None:
        gold = list(map(cache(majority), ballots))
        notes.append(f"{table.name} has no label column, so each row has the label with the most votes.")
    classes = _classes(table, chosen, gold, notes)
    name_of = cache(classes.of)
    named_votes = cache(lambda ballot: [name for vote in ballot if (name := name_of(vote))] or None)
    nothing = [None] * len(cells)
    own = {
        "text": cells[chosen.text].tolist(),
        "pair": cells[chosen.pair].tolist() if is_pair else nothing,
        "label": list(map(name_of, gold)),
        "votes": list(map(named_votes, ballots)) or nothing,
    }
    # Object columns, because pandas' own strings would turn None into NaN.
    frame = pd.DataFrame({column: pd.Series(values, dtype=object) for column, values in own.items()})
    used = [chosen.text, chosen.pair, chosen.label, *(chosen.votes or () if ballots else ())]
    frame = pd.concat([frame, _other_columns(cells.drop(columns=list(filter(None, used))))], axis=1)
    first, later = astuple(chosen)[:5], {k: v for k, v in list(asdict(chosen).items())[5:] if v}
    # Later options count only where they are given, so that stored results keep their dataset.
    identity = json.dumps([digest, first, bool(ballots), any(gold), classes.label_names, *later.items()])
    return Dataset(
        table.name,
        hashlib.sha256(identity.encode()).hexdigest()[:32],
        frame.rename_axis("row"),
        classes.labels,
        is_pair,
        classes.label_names,
        classes.file_labels,
        chosen.label or "",
    )


def _check_texts(table: Table, chosen: ReadOptions, notes: list[str]) -> None:
    columns = [column for column in (chosen.text, chosen.pair) if column]
    for column in columns:
        lengths = table.frame[column].str.len()
        check_limit("characters", lengths.max(), f'{table.place(lengths.idxmax())}, column "{column}",')
    needed = max(map(list(table.frame.columns).index, columns)) + 1
    for line, count in table.short_rows.items():
        if count < needed:
            raise DataError(
                f"{table.place(line)} ends before its text: it has {count} of {table.frame.shape[1]} cells. "
                "Complete or remove it, or put quotes around a text that has line breaks."
            )
    if table.short_rows:
        notes.append(
            f"{table.place(min(table.short_rows))} has fewer cells than the header "
            f"({len(table.short_rows):,} in all). The missing cells were read as empty."
        )
    empty = table.frame.index[table.frame[chosen.text].str.strip() == ""]
    if len(empty):
        notes.append(
            f"{table.place(empty[0])} has an empty text ({len(empty):,} in all). Such rows are kept."
        )


def _ballots(cells: pd.DataFrame, columns: Sequence[str]) -> Ballots:
    if len(columns) == 1:
        return list(map(cache(lambda cell: tuple(split_votes(cell))), cells[columns[0]].tolist()))
    return list(zip(*(cells[column].tolist() for column in columns), strict=True))


def _are_votes(ballots: Ballots, gold: list[str]) -> bool:
    """A usual name is not enough: `votes` may count likes, and `annotator1` may hold a person's name."""
    key = cache(label_key)
    cast = [vote for ballot in ballots[:10_000] for vote in ballot if key(vote)]
    labels = {key(cell) for cell in set(gold) if not is_unlabelled(cell)}
    several = any(len(ballot) > 1 for ballot in ballots)
    return several and (not labels or sum(key(vote) in labels for vote in cast) * 2 > len(cast))


def _classes(table: Table, chosen: ReadOptions, gold: list[str], notes: list[str]) -> Classes:
    subject = f'The column "{chosen.label or "votes"}" of {table.name}'
    counts = Counter(gold)
    # Spellings are merged below, which is too slow for a column of texts chosen by mistake.
    check_limit("classes", len(counts) // 100, subject)
    found = spellings(counts)
    check_limit("classes", len(found), subject)
    if listed := next((label for label in found if _LIST.fullmatch(label)), None):
        raise DataError(
            f"{subject} holds lists such as {listed[:60]}, but a row has one label. "
            "If they are annotators' votes, name the column with --votes; else choose another with --label."
        )
    if len(found) == 1 and any(label_key(cell) == "-1" for cell in counts):
        notes.append(
            f"{subject} has only {found[0]} and -1, which means unlabelled. If it is a class, rename it."
        )
    if len(found) > max(20, len(gold) / 2):
        notes.append(
            f"{subject} has {len(found):,} classes, such as {listing(found, 3)}. Is it the right one?"
        )
    keys = set(map(label_key, found))
    if typo := next((x for x in found if x[-1] in ".,;" and label_key(x[:-1]) in keys), None):
        notes.append(
            f'{subject} has both "{typo}" and "{typo[:-1]}". If they are one class, correct the file.'
        )
    given = chosen.label_names or table.class_names.get(chosen.label or "", ())
    return find_classes(table.name, found, given)


def _other_columns(cells: pd.DataFrame) -> pd.DataFrame:
    """Under names that clash with none of Flipmap's, in any case. What an export adds is not added twice."""
    taken = {"row", "text", "pair", "label", "votes"}
    columns = {}
    for column, values in cells.reset_index(drop=True).items():
        name = str(column)
        if name in taken and (values == "").all():
            continue
        if name == "row" and values.tolist() == list(map(str, range(len(values)))):
            continue
        while name.casefold() in taken:
            name = f"file_{name}"
        taken.add(name.casefold())
        columns[name] = values
    return pd.DataFrame(columns, index=pd.RangeIndex(len(cells)))
