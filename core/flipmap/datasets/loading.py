"""Loading a dataset, and looking at one before loading it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from flipmap.datasets.building import build
from flipmap.datasets.columns import choose_columns
from flipmap.datasets.dataset import Dataset
from flipmap.datasets.known import is_known
from flipmap.datasets.options import ReadOptions
from flipmap.datasets.sources import Source, open_table
from flipmap.errors import DataError
from flipmap.records import Progress, no_progress

_USUAL = ReadOptions()
_PREVIEW_ROWS = 20


def load(source: Source, options: ReadOptions = _USUAL, progress: Progress = no_progress) -> Dataset:
    """Reads a path, a known dataset's name, a `File`, a DataFrame or a Hugging Face dataset."""
    notes: list[str] = []
    table, digest = open_table(source, options, notes, progress)
    chosen = choose_columns(table.name, list(table.frame.columns), options, notes)
    dataset = build(table, digest, chosen, options, notes)
    if table.skipped:
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in table.skipped.items())
        notes.append(f"Skipped in {table.name}: {reasons}.")
    for note in notes:
        logging.getLogger("flipmap").warning(note)
    return replace(dataset, name=source) if isinstance(source, str) and is_known(source) else dataset


@dataclass(frozen=True, eq=False)
class Preview:
    """What `load` would do with a source."""

    columns: tuple[str, ...]
    head: pd.DataFrame
    """The first rows, as the file has them."""
    options: ReadOptions
    """The columns as chosen or recognised, empty where there is none and None where the user must choose."""
    kept: int
    skipped: Mapping[str, int]
    """The number of rows for each reason."""
    unlabelled: int = 0
    label_counts: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    problem: str | None = None
    """Why the source cannot be loaded with these options."""


def preview(source: Source, options: ReadOptions = _USUAL, progress: Progress = no_progress) -> Preview:
    """Raises `DataError` only where there is no table to show."""
    notes: list[str] = []
    table, digest = open_table(source, options, notes, progress)
    head = table.frame.head(_PREVIEW_ROWS).reset_index(drop=True)
    shown = Preview(tuple(table.frame.columns), head, options, len(table.frame), table.skipped)
    chosen = options
    try:
        chosen = choose_columns(table.name, shown.columns, options, notes)
        dataset = build(table, digest, chosen, options, notes)
    except DataError as error:
        return replace(shown, options=chosen, warnings=tuple(notes), problem=str(error))
    if dataset.frame["votes"].isna().all():
        chosen = replace(chosen, votes=())
    elif not chosen.label and dataset.labels:
        chosen = replace(chosen, label=None)  # The votes decide.
    counts = dataset.frame["label"].value_counts()
    return replace(
        shown,
        options=chosen,
        unlabelled=len(dataset) - int(counts.sum()),
        label_counts={label: int(counts[label]) for label in dataset.labels},
        warnings=tuple(notes),
    )
