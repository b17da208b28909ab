"""Test suites: examples with the label that any good model should give them.

A case with no label must not change the answer: the model must say of it what it says of its `source_text`.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from flipmap.data import read_table
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, DataError, logger

COLUMNS = ["text", "pair", "label", "category", "label_source", "source_row", "source_text", "source_pair"]
LABEL_SOURCES = ("person", "dataset", "model")
"""In falling order of trust."""


def merged(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One case for each example. Of two, the more trusted label stays."""
    cases = pd.concat(
        [pd.DataFrame(columns=COLUMNS), *(part.astype(object) for part in parts)], ignore_index=True
    )
    by_trust = cases.sort_values("label_source", key=lambda s: s.map(LABEL_SOURCES.index), kind="stable")
    # A text that must agree with two sources is two cases.
    tested = by_trust[["text", "pair"]].join(
        by_trust[["source_text", "source_pair"]][by_trust["label"].isna()]
    )
    return checked(by_trust[~tested.duplicated()].sort_index(), "The suite")


def read_suite(path: Path) -> pd.DataFrame | None:
    """The cases of a file that has a suite's own fields. None for any other, which is to be read as data."""
    if _is_json_suite(path):
        try:
            lines = path.read_text(encoding="utf-8-sig").split("\n")
        except UnicodeError:
            raise DataError(f"Cannot read the suite {path}: it is not UTF-8 text.") from None
        cases = {number: _parsed(line, number, path) for number, line in enumerate(lines, 1) if line.strip()}
        return checked(pd.DataFrame(list(cases.values()), list(cases), dtype=object), str(path))
    try:
        table = read_table(path)
    except DataError:  # As data it may be read with options, and else its fault is named then.
        return None
    is_suite = {"text", "source_text"} <= set(table.columns)
    return checked(table.set_axis(range(2, len(table) + 2)), str(path)) if is_suite else None


def _is_json_suite(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8-sig") as lines:
            first = json.loads(next(filter(str.strip, lines)))
    except StopIteration:
        return True
    except (OSError, ValueError):
        return False
    if not isinstance(first, dict):
        return False
    has_label = isinstance(first.get("label"), str | int | float)
    if first.keys() <= {"text", "pair"}:  # Read as a suite, so that the error names the line and the field.
        return True
    return "source_text" in first or (has_label and ("label_source" in first or first.keys() <= set(COLUMNS)))


def data_cases(dataset: Dataset) -> pd.DataFrame:
    """The rows of any data that have a label or a source text, as cases under their row numbers."""
    frame = dataset.frame.drop(columns="votes")
    rows = frame[
        frame["label"].notna() | (frame["source_text"].fillna("") != "" if "source_text" in frame else False)
    ]
    if rows.empty:
        raise DataError(f"{dataset.name} has no labelled rows. Choose their column with {OPTION.label}.")
    if left_out := len(dataset) - len(rows):
        logger.warning(f"Unlabelled rows of {dataset.name} are left out: {left_out:,}.")
    return checked(rows, dataset.name).set_axis(rows.index)


def _parsed(line: str, number: int, path: Path) -> dict[str, Any]:
    try:
        case = json.loads(line)
    except ValueError:
        case = None
    if not isinstance(case, dict):
        raise DataError(
            f'Line {number} of {path} is not a JSON object such as {{"text": "...", "label": "..."}}.'
        )
    return case


def checked(cases: pd.DataFrame, name: str) -> pd.DataFrame:
    """The cases with every column of a suite, then any others. The index numbers the lines in messages."""
    if cases.empty:
        raise DataError(
            f"{name} has no cases. Judge a run or submit examples, then use `flipmap suite build`."
        )
    cases = cases.reindex(columns=[*COLUMNS, *cases.columns.difference(COLUMNS, sort=False)]).astype(object)
    blank = cases.map(lambda value: isinstance(value, str) and not value)
    is_pair = bool((cases["pair"].notna() & ~blank["pair"]).any())
    # An empty text is still a text, and a model may tell an empty cell of its own from none.
    cases = cases.mask(
        blank.assign(
            **dict.fromkeys(cases.columns.drop(COLUMNS), False),
            text=False,
            pair=blank["pair"] & (not is_pair),
        )
    )
    cases = cases.fillna({"category": "uncategorised", "label_source": "dataset"})
    is_text = cases.map(lambda value: isinstance(value, str))
    faults = {
        'has no "text"': ~is_text["text"],
        'has no "label", nor a "source_text" whose answer it must keep': cases["label"].isna()
        & ~is_text["source_text"],
        'has no "label", and no "source_pair" to go with its "source_text"': cases["label"].isna()
        & ~is_text["source_pair"]
        & is_pair,
        'has no "pair", though other lines do': ~is_text["pair"] & is_pair,
        f'needs a "label_source" of {", ".join(LABEL_SOURCES)}': ~cases["label_source"].isin(LABEL_SOURCES),
    }
    for fault, lines in faults.items():
        if lines.any():
            raise DataError(f"{name}: line {lines.idxmax()} {fault}. Mend or remove that line.")
    cases[["label", "category"]] = cases[["label", "category"]].map(str, na_action="ignore")
    if is_text["source_row"].any():  # As a CSV gives it.
        rows = [int(row) if str(row).isdecimal() else row for row in cases["source_row"]]
        cases["source_row"] = pd.Series(rows, cases.index, object)
    return cases.astype(object).where(cases.notna(), None).reset_index(drop=True)
