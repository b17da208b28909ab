"""From a table and the chosen columns to a dataset."""

import hashlib
import json
from collections import Counter
from dataclasses import asdict, astuple
from functools import cache, partial
from itertools import chain

import pandas as pd

from flipmap.data.classes import label_key, label_keys, majority, split_votes, unlabelled_keys
from flipmap.data.columns import is_header, text_columns
from flipmap.data.dataset import OWN_NAMES, Dataset
from flipmap.data.labelling import FORMULA, UNSAVED, LabelColumn, read_labels
from flipmap.data.limits import check_limit
from flipmap.data.nested import parsed
from flipmap.data.notes import note
from flipmap.data.options import ReadOptions
from flipmap.data.table import Cells, Names, Table, no_rows
from flipmap.errors import OPTION, DataError

_BALLOTS_JUDGED = 10_000
_FIRST_OPTIONS = 5


def build(table: Table, digest: str, chosen: ReadOptions, options: ReadOptions) -> Dataset:
    """`chosen` names every column; `options` tells which of them the user named."""
    if table.frame.empty:
        raise no_rows(table.name)
    text, pair, label = str(chosen.text), str(chosen.pair), str(chosen.label)
    given, parts = chosen.label_names or (), text_columns(table, text)
    _check_texts(table, [*parts, pair] if pair else parts)
    if len(parts) > 1:
        table = table.with_column(
            text, (" ".join(filter(None, row)) for row in table.frame[parts].to_numpy())
        )
    cells = table.frame
    if len(empty := cells.index[cells[text].str.strip() == ""]):
        note(f"{table.place(empty[0])} has an empty text ({len(empty):,} in all). Such rows are kept.")
    is_pair = bool(pair and cells[pair].any())
    gold = cells[label].tolist() if label else [""] * len(cells)
    _check_header(table, text, label)
    if chosen.class_name and "annotation_id" in cells and "annotator" in cells:
        # In Label Studio's flat exports, an annotation that ticks nothing has an empty cell.
        gold = [cell or (done and "[]") for cell, done in zip(gold, cells["annotation_id"], strict=True)]
    voting = list(chosen.votes or ())
    ballots = _ballots(cells, voting)
    if options.votes is None and "votes" not in table.hints and not _are_votes(ballots, gold):
        voting, ballots = [], []
    votes = set[str]().union(*set(ballots))
    if ballots and not label and options.label is None:
        gold = list(map(cache(partial(majority, missing=unlabelled_keys(votes, given))), ballots))
        note(f"{table.name} has no label column, so each row has the label with the most votes.")
    subject = f'The column "{label or "votes"}" of {table.name}'
    column = LabelColumn(subject, Counter(gold), votes, table.class_names.get(label, ()))
    classes, name_of = read_labels(column, given, chosen.class_name)
    named_votes = cache(lambda ballot: list(filter(None, map(name_of.get, ballot))) or None)
    own = {
        "text": cells[text].tolist(),
        "pair": cells[pair].tolist() if is_pair else None,
        "label": list(map(name_of.get, gold)),
        "votes": list(map(named_votes, ballots)) or None,
    }
    others = _other_columns(cells.drop(columns=[text, pair, label, *voting], errors="ignore"))
    minus_ones = {cell for cell in name_of if label_key(cell) == "-1" and name_of[cell] is None}
    is_named = classes.label_names or given
    return Dataset(
        name=table.name,
        version=_version(digest, chosen, [bool(ballots), any(gold), classes.label_names], table.revised),
        # Object columns, because pandas' own strings would turn None into NaN.
        frame=pd.DataFrame(own, dtype=object).join(others).rename_axis("row"),
        labels=classes.labels,
        is_pair=is_pair,
        label_names=classes.label_names,
        file_labels=classes.file_labels,
        label_column=label,
        class_name=chosen.class_name or None,
        text_columns=tuple(parts),
        pair_column=pair if is_pair else "",
        cell_labels=name_of,
        minus_one_rows=tuple(row for row, cell in enumerate(gold) if cell in minus_ones and not is_named),
    )


def _version(digest: str, chosen: ReadOptions, found: list[object], revised: Names) -> str:
    """Later options and rules count only where they apply, so that stored results keep their dataset."""
    later = [option for option in list(asdict(chosen).items())[_FIRST_OPTIONS:] if option[1]]
    if chosen.text in revised or chosen.pair in revised:
        later.append(("revised", True))
    identity = json.dumps([digest, astuple(chosen)[:_FIRST_OPTIONS], *found, *later])
    return hashlib.sha256(identity.encode()).hexdigest()[:32]


def _check_header(table: Table, text: str, label: str) -> None:
    """A column's name that comes again among its cells shows that the first row is data."""
    again = [name for name in (text, label) if name and table.frame[name].eq(name).any()]
    if table.has_header and again and not is_header(table.columns):
        if len(text.split()) > 3:
            raise DataError(f"The first row of {table.name} is data, not a header. Add {OPTION.no_header}.")
        note(
            f'"{again[0]}" is both a column and a cell of {table.name}. '
            f"If it has no header, add {OPTION.no_header}."
        )


def _check_texts(table: Table, columns: Names) -> None:
    for column in columns:
        cells, subject = table.frame[column], f'The column "{column}" of {table.name}'
        lengths = cells.str.len()
        check_limit("characters", lengths.max(), f'{table.place(lengths.idxmax())}, column "{column}",')
        if all(map(FORMULA.match, cells)):
            note(f"{subject} holds only formulas. {UNSAVED}")
        if all(isinstance(parsed(cell), dict) for cell in cells.head(20)):
            note(f"{subject} holds objects. Choose {column}.FIELD.")
    short, last = table.short_rows, max(map(table.columns.index, columns))
    for line, count in short.items():
        if count <= last:
            raise DataError(
                f"{table.place(line)} ends before its text: it has {count} of {len(table.columns)} cells. "
                "Complete or remove it, or put quotes around a text that has line breaks."
            )
    if short:
        note(
            f"{table.place(min(short))} has fewer cells than the header ({len(short):,} in all). "
            "The missing cells were read as empty."
        )


def _ballots(cells: pd.DataFrame, columns: Names) -> list[Cells]:
    """Each row's votes."""
    if len(columns) == 1:
        return list(map(cache(lambda cell: tuple(split_votes(cell))), cells[columns[0]]))
    return list(zip(*(cells[column].tolist() for column in columns), strict=True))


def _are_votes(ballots: list[Cells], gold: Names) -> bool:
    """A usual name is not enough: `votes` may count likes, and `annotator1` may hold a person's name."""
    if all(len(ballot) < 2 for ballot in ballots):
        return False
    cast = list(filter(None, map(label_key, chain(*ballots[:_BALLOTS_JUDGED]))))
    labels = label_keys(set(gold)) - unlabelled_keys(set(gold))
    return not labels or sum(key in labels for key in cast) * 2 > len(cast)


def _other_columns(cells: pd.DataFrame) -> pd.DataFrame:
    """Under names that clash with none of Flipmap's, in any case. What an export adds is not added twice."""
    taken, names = set(OWN_NAMES), {}
    for column in cells.columns:
        is_numbering = column == "row" and cells[column].tolist() == list(map(str, range(len(cells))))
        if is_numbering or (column in taken and not cells[column].any()):
            continue
        name = column
        while name.casefold() in taken:
            name = f"file_{name}"
        taken.add(name.casefold())
        names[column] = name
    return cells[list(names)].rename(columns=names).reset_index(drop=True)
