"""Datasets: adding, listing, reading rows and correcting labels."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import pandas as pd

from flipmap.catalog.sources import FILE_SUFFIXES, Data, Sources, read_like
from flipmap.catalog.tables import with_data_columns
from flipmap.data import is_known
from flipmap.data.corrections import UNDONE, Correction, Placed, anchored, file_labels, place
from flipmap.data.dataset import Dataset, examples_in
from flipmap.data.options import DataOptions
from flipmap.data.respelling import spelt_like
from flipmap.errors import UsageError, check_choice
from flipmap.records import Example, Progress, no_progress
from flipmap.store import datasets as tables
from flipmap.store import entries
from flipmap.store.database import Store
from flipmap.store.files import checked_name, digest, safe_file_name, size_of, write_whole
from flipmap.store.layout import Layout
from flipmap.store.snapshots import Snapshots, fingerprint

LABEL_SOURCES = ("person", "model")


@dataclass(eq=False)
class Catalog:
    _store: Store
    _layout: Layout
    _snapshots: Snapshots
    _sources: Sources

    def dataset(
        self, data: Data, *, progress: Progress = no_progress, **options: Unpack[DataOptions]
    ) -> Dataset:
        """DATA as every verb sees it, label corrections included. Verbs accept the result as data.

        A list of files is one dataset. The options are the first file's, and serve the others if they fit.
        """
        if isinstance(data, list) and data:
            first = self.dataset(data[0], progress=progress, **options)
            return functools.reduce(self._joined, data[1:], first)
        return self._sources.corrected(self._sources.read(data, options, progress), warn=True)

    def add(
        self, data: Data, name: str, *, progress: Progress = no_progress, **options: Unpack[DataOptions]
    ) -> pd.DataFrame:
        """Keep data and the way to read it under a name, replacing what had that name. Gives its rows.

        A new name starts with a copy of the data's tests, dismissals, corrections and marks.
        """
        return self.rows(self._sources.remember(_dataset_name(name), data, options, progress))

    def rows(
        self, data: Data, *, progress: Progress = no_progress, **options: Unpack[DataOptions]
    ) -> pd.DataFrame:
        """`row, text, pair, label`, and the data's other columns."""
        dataset = self.dataset(data, progress=progress, **options)
        table = with_data_columns(dataset.frame[["text", "pair", "label"]].reset_index(), dataset)
        if sources := {each.row: each.correction.source for each in self._placed(dataset) if each.applies}:
            table["label_source"] = table["row"].map(sources).fillna(table.get("label_source", "dataset"))
        return table

    def example(self, data: Data, row: int, columns: Sequence[str] = ()) -> Example:
        """The text or pair of one row. For a classifier to answer it, pass that one's `columns`."""
        return example_at(self.dataset(data), row, columns)

    def datasets(self) -> pd.DataFrame:
        """The named datasets: `name, rows, source, bytes`. `attrs["renamed"]` maps old names to new."""
        table = pd.DataFrame(
            [(d.name, d.rows, d.source, self._dataset_bytes(d)) for d in tables.named(self._store)],
            columns=["name", "rows", "source", "bytes"],
        )
        table.attrs["renamed"] = tables.former_names(self._store)
        return table

    def rename_dataset(self, name: str, new_name: str) -> None:
        """Its runs, maps, tests and corrections stay. The old name serves until other data takes it."""
        entry, new_name = self.named(name), _dataset_name(new_name)
        if new_name != name and tables.named(self._store, new_name):
            raise UsageError(f'A dataset is already called "{new_name}". Choose another name.', option="name")
        tables.rename(self._store, entry, new_name)

    def save_upload(self, file_name: str, content: bytes) -> Path:
        """Keep an uploaded file inside the workspace, whatever its name says. Pass the result to `add`."""
        path = self._layout.uploads / hashlib.sha256(content).hexdigest()[:16] / safe_file_name(file_name)
        if not path.exists():
            write_whole(path, content)
        return path

    def correct_label(
        self, data: Data, row: int, label: str | None, *, note: str = "", source: str = "person"
    ) -> None:
        """Give a row another gold label, leaving its file alone. None only flags the label as doubtful."""
        dataset = self.dataset(data)
        example_at(dataset, row)
        if label is not None:
            check_choice("label", label, dataset.labels)
        check_choice("source of labels", source, LABEL_SOURCES)
        original = file_labels(dataset).at[row]
        correction = Correction(dataset.version, int(row), label, original, source, note)
        self._replace_at(dataset, row, anchored(correction, self._sources.whole(dataset)))

    def undo_correction(self, data: Data, row: int | None) -> None:
        """Give a row its file's label again. None forgets the corrections that no longer have a row."""
        self._replace_at(self.dataset(data), row)

    def corrections(self, data: Data) -> pd.DataFrame:
        """Corrected and flagged rows: `row, label, source, note, text, pair, why_not`.

        A row that is only flagged has no label. After a change to the data, `why_not` says why a correction
        is not applied, and `row` is missing where its text is gone.
        """
        lines = [vars(each.correction) | vars(each) for each in self._placed(self.dataset(data))]
        table = pd.DataFrame(lines, columns=["row", "label", "source", "note", "text", "pair", "why_not"])
        return table.astype({"row": "Int64"}).sort_values("row", ignore_index=True)

    def _placed(self, dataset: Dataset) -> list[Placed]:
        return place(entries.corrections(self._store, dataset), self._sources.whole(dataset))

    def _replace_at(self, dataset: Dataset, row: int | None, *new: Correction) -> None:
        undone = [
            replace(each.correction, source=UNDONE) for each in self._placed(dataset) if each.row == row
        ]
        entries.write(self._store, dataset.owner, "correction", entries.keyed([*undone, *new]))

    def named(self, name: str) -> tables.Named:
        if found := tables.named(self._store, name):
            return found[0]
        raise UsageError(f'No dataset is called "{name}". `flipmap datasets` lists them.')

    def upload_of(self, entry: tables.Named) -> Path | None:
        """Its source, where that is the workspace's own file."""
        source = Path(entry.source or "")
        return source if source.is_relative_to(self._layout.uploads) else None

    def _dataset_bytes(self, entry: tables.Named) -> int:
        upload = self.upload_of(entry)
        return size_of(self._snapshots.path(entry.snapshot)) + (size_of(upload) if upload else 0)

    def dataset_like(self, data: Data, like: Dataset, progress: Progress = no_progress) -> Dataset:
        read = functools.partial(self.dataset, progress=progress)
        return read_like(read, data, self._sources.readings.get(like.version, {}))

    def _joined(self, first: Dataset, data: Data) -> Dataset:
        """The other rows follow the first's, and take its columns and its spelling of the labels."""
        other = spelt_like(self.dataset_like(data, first), first, "train")
        added = other.frame.reindex(columns=first.frame.columns, fill_value="")
        version = digest(fingerprint(first), fingerprint(other))
        self._sources.readings[version] = self._sources.readings.get(first.version, {})
        return replace(
            first,
            name=f"{first.name} and {other.name}",
            version=version,
            frame=pd.concat([first.frame, added.set_axis(added.index + first.frame.index.max() + 1)]),
            labels=tuple(dict.fromkeys(first.labels + other.labels)),
        )


def example_at(dataset: Dataset, row: int, columns: Sequence[str] = ()) -> Example:
    if row not in dataset.frame.index:
        raise UsageError(
            f"{dataset.name} has no row {row}. Rows are numbered from 0, as `flipmap rows` shows."
        )
    return examples_in(dataset.frame.loc[[row]], columns)[0]


def _dataset_name(name: str) -> str:
    name = checked_name(name)
    if is_known(name) or name.lower().endswith(FILE_SUFFIXES):
        raise UsageError(
            f'"{name}" would be taken for a file or a known dataset. Choose another name, with no extension.'
        )
    return name
