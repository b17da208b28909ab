"""Loading a dataset, and looking at one before loading it."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from flipmap.data.annotation_tools import unpacked_export
from flipmap.data.building import build
from flipmap.data.columns import choose_columns, column_key
from flipmap.data.dataset import Dataset
from flipmap.data.files import File, read_file
from flipmap.data.known import KNOWN, is_known
from flipmap.data.label_files import label_path
from flipmap.data.nested import paths, with_paths
from flipmap.data.options import ReadOptions
from flipmap.data.sources import Source, open_table
from flipmap.data.table import SplitNeeded, Table
from flipmap.errors import DataError
from flipmap.records import Progress, no_progress

_USUAL = ReadOptions()
_PREVIEW_ROWS = 20


def load(
    source: Source,
    options: ReadOptions = _USUAL,
    progress: Progress = no_progress,
    labels: File | None = None,
) -> Dataset:
    """Reads a path, a known dataset's name, a `File`, a DataFrame or a Hugging Face dataset.

    `labels` is a file of labels in memory. One on disk is named by `options.label`.
    """
    if isinstance(source, str) and source in KNOWN and options.split:
        source, options = f"{source}:{options.split}", replace(options, split=None)
    notes: list[str] = []
    path = _label_file(source, options, progress)
    table, digest, options = _table(source, options, notes, progress, read_file(path) if path else labels)
    chosen = choose_columns(table, options, notes)
    dataset = build(table, digest, chosen, options, notes)
    if table.skipped:
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in table.skipped.items())
        notes.append(f"Skipped in {table.name}: {reasons}.")
    for note in notes:
        logging.getLogger("flipmap").warning(note)
    name = source if isinstance(source, str) and is_known(source) else dataset.name
    return replace(dataset, name=name, label_file=str(path or ""))


def _label_file(source: Source, options: ReadOptions, progress: Progress) -> Path | None:
    """A column of that name wins: the header of an upload must not open a file of this machine."""
    if path := label_path(options.label):
        with suppress(DataError):
            columns = open_table(source, options, [], progress)[0].frame.columns
            if column_key(str(options.label)) in map(column_key, columns):
                return None
    return path


def _table(
    source: Source, options: ReadOptions, notes: list[str], progress: Progress, labels: File | None
) -> tuple[Table, str, ReadOptions]:
    """With the options for its columns, where a file of labels has become one."""
    if labels:
        options = replace(options, label=None)
    table, digest = open_table(source, options, notes, progress, labels)
    named = [
        options.text,
        *(options.text or "").split(","),
        options.pair,
        options.label,
        *(options.votes or ()),
    ]
    table = unpacked_export(with_paths(table, named), options)
    return table, digest, replace(options, label=labels.name) if labels else options


@dataclass(frozen=True, eq=False)
class Preview:
    """What `load` would do with a source."""

    columns: tuple[str, ...]
    """With the dotted paths of nested fields."""
    head: pd.DataFrame
    """The first rows, as the file has them."""
    options: ReadOptions
    """The columns as chosen or recognised, empty where there is none and None where the user must choose."""
    kept: int
    skipped: Mapping[str, int]
    """The number of rows for each reason."""
    unlabelled: int = 0
    label_counts: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """The warnings as templates, for a page to word their options."""
    error: DataError | None = None
    """Why the source cannot be loaded with these options."""
    splits: tuple[str, ...] = ()
    """The sheets or parts to choose from. If one was read, it is the first."""


def preview(
    source: Source,
    options: ReadOptions = _USUAL,
    progress: Progress = no_progress,
    labels: File | None = None,
) -> Preview:
    """Raises `DataError` only where there is no table to show. `options.label` is always a column."""
    notes: list[str] = []
    try:
        table, digest, options = _table(source, options, notes, progress, labels)
    except SplitNeeded as error:
        return Preview((), pd.DataFrame(), options, 0, {}, error=error, splits=error.splits)
    head = table.frame.head(_PREVIEW_ROWS).reset_index(drop=True)
    columns = (*table.frame.columns, *paths(table))
    shown = Preview(columns, head, options, len(table.frame), table.skipped, splits=tuple(table.splits))
    chosen = options
    try:
        chosen = choose_columns(table, options, notes)
        dataset = build(table, digest, chosen, options, notes)
    except DataError as error:
        return replace(shown, options=chosen, notes=tuple(notes), error=error)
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
        notes=tuple(notes),
    )
