"""From a table and the chosen columns to a dataset."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, astuple
from functools import cache
from itertools import chain

import pandas as pd

from flipmap.data.classes import label_key, majority, split_votes, unlabelled_keys
from flipmap.data.columns import is_header
from flipmap.data.dataset import Dataset
from flipmap.data.labelling import FORMULA, UNSAVED, LabelColumn, read_labels
from flipmap.data.limits import check_limit
from flipmap.data.nested import parsed
from flipmap.data.options import ReadOptions
from flipmap.data.table import Table
from flipmap.errors import OPTION, DataError

Ballots = list[tuple[str, ...]]

_FIRST_OPTIONS = 5


def build(table: Table, digest: str, chosen: ReadOptions, options: ReadOptions, notes: list[str]) -> Dataset:
    """`chosen` names every column; `options` tells which of them the user named."""
    cells = table.frame
    if cells.empty:
        raise DataError(f"{table.name} has no rows. Add at least one under the header.")
    _check_texts(table, chosen, notes)
    is_pair = bool(chosen.pair) and bool((cells[chosen.pair] != "").any())
    gold: list[str] = cells[chosen.label].tolist() if chosen.label else [""] * len(cells)
    _check_header(table, chosen, notes)
    ballots = _ballots(cells, chosen.votes or ())
    if options.votes is None and "votes" not in table.hints and not _are_votes(ballots, gold):
        ballots = []
    votes = frozenset(chain.from_iterable(ballots))
    if ballots and not chosen.label and options.label is None:
        missing = unlabelled_keys(votes, chosen.label_names or ())
        gold = list(map(cache(lambda ballot: majority(ballot, missing)), ballots))
        notes.append(f"{table.name} has no label column, so each row has the label with the most votes.")
    subject = f'The column "{chosen.label or "votes"}" of {table.name}'
    column = LabelColumn(
        table.name, subject, Counter(gold), votes, table.class_names.get(chosen.label or "", ())
    )
    classes, name_of = read_labels(column, chosen, notes)
    named_votes = cache(lambda ballot: [name for vote in ballot if (name := name_of[vote])] or None)
    nothing = [None] * len(cells)
    own = {
        "text": cells[chosen.text].tolist(),
        "pair": cells[chosen.pair].tolist() if is_pair else nothing,
        "label": [name_of[cell] for cell in gold],
        "votes": list(map(named_votes, ballots)) or nothing,
    }
    # Object columns, because pandas' own strings would turn None into NaN.
    frame = pd.DataFrame({column: pd.Series(values, dtype=object) for column, values in own.items()})
    used = [chosen.text, chosen.pair, chosen.label, *(chosen.votes or () if ballots else ())]
    frame = pd.concat([frame, _other_columns(cells.drop(columns=list(filter(None, used))))], axis=1)
    return Dataset(
        table.name,
        _version(digest, chosen, [bool(ballots), any(gold), classes.label_names], table.revised),
        frame.rename_axis("row"),
        classes.labels,
        is_pair,
        classes.label_names,
        classes.file_labels,
        chosen.label or "",
        chosen.class_name or None,
        text_columns=(str(chosen.text),),
        pair_column=str(chosen.pair) if is_pair else "",
        cell_labels={} if chosen.class_name else name_of,
    )


def _version(digest: str, chosen: ReadOptions, found: list[object], revised: Collection[str]) -> str:
    """Later options and rules count only where they apply, so that stored results keep their dataset."""
    later = [option for option in list(asdict(chosen).items())[_FIRST_OPTIONS:] if option[1]]
    if chosen.text in revised or chosen.pair in revised:
        later.append(("revised", True))
    identity = json.dumps([digest, astuple(chosen)[:_FIRST_OPTIONS], *found, *later])
    return hashlib.sha256(identity.encode()).hexdigest()[:32]


def _check_header(table: Table, chosen: ReadOptions, notes: list[str]) -> None:
    """A column's name that comes again among its cells shows that the first row is data."""
    again = [name for name in (chosen.text, chosen.label) if name and (table.frame[name] == name).any()]
    if not (table.has_header and again) or is_header(list(table.frame.columns), ReadOptions()):
        return
    if len(str(chosen.text).split()) > 3:
        raise DataError(f"The first row of {table.name} is data, not a header. Add {OPTION.no_header}.")
    notes.append(
        f'"{again[0]}" is both a column and a cell of {table.name}. '
        f"If it has no header, add {OPTION.no_header}."
    )


def _check_texts(table: Table, chosen: ReadOptions, notes: list[str]) -> None:
    columns = [column for column in (chosen.text, chosen.pair) if column]
    for column in columns:
        lengths = table.frame[column].str.len()
        check_limit("characters", lengths.max(), f'{table.place(lengths.idxmax())}, column "{column}",')
        if all(FORMULA.match(cell) for cell in table.frame[column]):
            notes.append(f'The column "{column}" of {table.name} holds only formulas. {UNSAVED}')
        if all(isinstance(parsed(cell), dict) for cell in table.frame[column].head(20)):
            notes.append(f'The column "{column}" of {table.name} holds objects. Choose {column}.FIELD.')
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
    if all(len(ballot) < 2 for ballot in ballots):
        return False
    labels = set(map(key, set(gold))) - unlabelled_keys(set(gold), ())
    return not labels or sum(key(vote) in labels for vote in cast) * 2 > len(cast)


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
