"""From a table and the chosen columns to a dataset."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, astuple
from functools import cache
from itertools import chain

import pandas as pd

from flipmap.data.classes import label_key, majority, split_votes, unlabelled_keys
from flipmap.data.columns import is_header, text_columns
from flipmap.data.dataset import Dataset
from flipmap.data.labelling import FORMULA, UNSAVED, LabelColumn, read_labels
from flipmap.data.limits import check_limit
from flipmap.data.nested import parsed
from flipmap.data.options import ReadOptions
from flipmap.data.table import Table, strings
from flipmap.errors import OPTION, DataError

Ballots = list[tuple[str, ...]]

_FIRST_OPTIONS = 5


def build(table: Table, digest: str, chosen: ReadOptions, options: ReadOptions, notes: list[str]) -> Dataset:
    """`chosen` names every column; `options` tells which of them the user named."""
    cells = table.frame
    if cells.empty:
        raise DataError(f"{table.name} has no rows. Add at least one under the header.")
    parts = text_columns(table, str(chosen.text))
    if len(parts) > 1:
        joined = (" ".join(filter(None, texts)) for texts in cells[parts].itertuples(index=False))
        cells = cells.assign(**{str(chosen.text): strings(joined).set_axis(cells.index)})
    _check_texts(table, [*parts, *filter(None, [chosen.pair])], notes)
    if len(empty := cells.index[cells[chosen.text].str.strip() == ""]):
        notes.append(
            f"{table.place(empty[0])} has an empty text ({len(empty):,} in all). Such rows are kept."
        )
    is_pair = bool(chosen.pair) and bool((cells[chosen.pair] != "").any())
    gold: list[str] = cells[chosen.label].tolist() if chosen.label else [""] * len(cells)
    _check_header(table, chosen, notes)
    if chosen.class_name and {"annotation_id", "annotator"} <= set(cells):
        # In Label Studio's flat exports, an annotation that ticks nothing has an empty cell.
        gold = [
            cell or ("[]" if done else "") for cell, done in zip(gold, cells["annotation_id"], strict=True)
        ]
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
    is_named = classes.label_names or chosen.label_names
    return Dataset(
        name=table.name,
        version=_version(digest, chosen, [bool(ballots), any(gold), classes.label_names], table.revised),
        frame=frame.rename_axis("row"),
        labels=classes.labels,
        is_pair=is_pair,
        label_names=classes.label_names,
        file_labels=classes.file_labels,
        label_column=chosen.label or "",
        class_name=chosen.class_name or None,
        text_columns=tuple(parts),
        pair_column=str(chosen.pair) if is_pair else "",
        cell_labels=name_of,
        minus_one_rows=() if is_named else _minus_one_rows(gold, name_of),
    )


def _minus_one_rows(gold: list[str], name_of: Mapping[str, str | None]) -> tuple[int, ...]:
    marks = {cell for cell, name in name_of.items() if name is None and label_key(cell) == "-1"}
    return tuple(row for row, cell in enumerate(gold) if cell in marks)


def _version(digest: str, chosen: ReadOptions, found: list[object], revised: Collection[str]) -> str:
    """Later options and rules count only where they apply, so that stored results keep their dataset."""
    later = [option for option in list(asdict(chosen).items())[_FIRST_OPTIONS:] if option[1]]
    if chosen.text in revised or chosen.pair in revised:
        later.append(("revised", True))
    identity = json.dumps([digest, astuple(chosen)[:_FIRST_OPTIONS], *found, *later])
    return hashlib.sha256(identity.encode()).hexdigest()[:32]


def _check_header(table: Table, chosen: ReadOptions, notes: list[str]) -> None:
    """A column's name that comes again among its cells shows that the first row is data."""
    again = [
        name
        for name in (chosen.text, chosen.label)
        if name in table.frame and (table.frame[name] == name).any()
    ]
    if not (table.has_header and again) or is_header(list(table.frame.columns), ReadOptions()):
        return
    if len(str(chosen.text).split()) > 3:
        raise DataError(f"The first row of {table.name} is data, not a header. Add {OPTION.no_header}.")
    notes.append(
        f'"{again[0]}" is both a column and a cell of {table.name}. '
        f"If it has no header, add {OPTION.no_header}."
    )


def _check_texts(table: Table, columns: Sequence[str], notes: list[str]) -> None:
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
