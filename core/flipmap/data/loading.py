"""Loading a dataset, and looking at one before loading it."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from flipmap.data.annotation_tools import unpacked_export
from flipmap.data.building import build
from flipmap.data.columns import choose_columns, has_column
from flipmap.data.dataset import Dataset, LabelCounts
from flipmap.data.files import File, read_file
from flipmap.data.known import KNOWN, is_known
from flipmap.data.label_files import label_path
from flipmap.data.nested import paths, with_paths
from flipmap.data.notes import collected
from flipmap.data.options import USUAL, ReadOptions
from flipmap.data.sources import Source, open_table
from flipmap.data.table import Names, Table
from flipmap.errors import DataError, logger
from flipmap.records import Progress, no_progress

_PREVIEW_ROWS = 20


def load(
    source: Source,
    options: ReadOptions = USUAL,
    progress: Progress = no_progress,
    labels: File | None = None,
) -> Dataset:
    """Reads a path, a known dataset's name, a `File`, a DataFrame or a Hugging Face dataset.

    `labels` is a file of labels in memory. One on disk is named by `options.label`.
    """
    if isinstance(source, str) and source in KNOWN and options.split:
        source, options = f"{source}:{options.split}", replace(options, split=None)
    path = _label_file(source, options, progress)
    with collected() as notes:
        table, digest, options = _table(source, options, progress, read_file(path) if path else labels)
        dataset = build(table, digest, choose_columns(table, options), options)
    if table.skipped:
        notes.append(f"Skipped in {table.name}: {reasons(table.skipped)}.")
    for note in notes:
        logger.warning(note)
    name = source if isinstance(source, str) and is_known(source) else dataset.name
    return replace(dataset, name=name, label_file=str(path or ""))


def reasons(skipped: Counter[str]) -> str:
    return ", ".join(f"{reason} ({count:,})" for reason, count in skipped.items())


def _label_file(source: Source, options: ReadOptions, progress: Progress) -> Path | None:
    """A column of that name wins: the header of an upload must not open a file of this machine."""
    path = label_path(options.label)
    with suppress(DataError):
        if path and has_column(open_table(source, options, progress)[0], str(options.label)):
            return None
    return path


def _table(
    source: Source, options: ReadOptions, progress: Progress, labels: File | None
) -> tuple[Table, str, ReadOptions]:
    """With the options for its columns, where a file of labels has become one."""
    table, digest = open_table(source, replace(options, label=None) if labels else options, progress, labels)
    if labels:
        options = replace(options, label=labels.name)
    named = [options.text, *str(options.text).split(","), options.pair, options.label, *(options.votes or ())]
    return unpacked_export(with_paths(table, named), options), digest, options


@dataclass(eq=False)
class Preview:
    """What `load` would do with a source."""

    options: ReadOptions
    """The columns as chosen or recognised, empty where there is none and None where the user must choose."""
    notes: Names
    """The warnings as templates, for a page to word their options."""
    columns: Names = ()
    """With the dotted paths of nested fields."""
    head: pd.DataFrame | None = None
    """The first rows, as the file has them."""
    skipped: Counter[str] = field(default_factory=Counter)
    """The number of rows for each reason."""
    label_counts: LabelCounts = field(default_factory=dict)
    error: DataError | None = None
    """Why the source cannot be loaded with these options."""
    splits: Names = ()
    """The sheets or parts to choose from. If one was read, it is the first."""


def preview(source: Source, options: ReadOptions = USUAL, labels: File | None = None) -> Preview:
    """As far as reading gets. `options.label` is always a column."""
    with collected() as notes:
        shown = Preview(options, notes)
        try:
            table, digest, options = _table(source, options, no_progress, labels)
            shown.columns, shown.skipped, shown.splits = paths(table), table.skipped, table.splits
            shown.head = table.frame.head(_PREVIEW_ROWS).reset_index(drop=True)
            shown.options = chosen = choose_columns(table, options)
            dataset = build(table, digest, chosen, options)
        except DataError as error:
            return replace(shown, error=error, splits=getattr(error, "splits", shown.splits))
    if dataset.frame["votes"].isna().all():
        chosen = replace(chosen, votes=())
    elif not chosen.label and dataset.labels:
        chosen = replace(chosen, label=None)  # The votes decide.
    return replace(shown, options=chosen, label_counts=dataset.label_counts())
