"""Reading data by its name or path. What was read stays in memory for as long as its file is unchanged."""

import functools
import os
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from flipmap.catalog.memo import Memo
from flipmap.data import EXTENSIONS, ReadOptions, is_known, load, select
from flipmap.data.corrections import Correction, place, with_corrections
from flipmap.data.dataset import Dataset
from flipmap.data.folders import files_in
from flipmap.data.label_files import label_path
from flipmap.data.labels import with_minus_one
from flipmap.data.options import DataOptions
from flipmap.errors import DataError, UsageError, logger
from flipmap.records import Progress
from flipmap.store import datasets as tables
from flipmap.store import entries, jobs
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.snapshots import Snapshots
from flipmap.wording import counted

Data = str | Path | pd.DataFrame | Dataset | list[Any]
"""A file, a known dataset, a name given with `add`, a DataFrame, what `Workspace.dataset` returned, or a list
of those."""

MinusOneTest = Callable[[Dataset], bool]
"""Whether a model at hand has the class -1."""

FILE_SUFFIXES = tuple(f".{extension}" for extension in EXTENSIONS)
_has_minus_one: ContextVar[MinusOneTest | None] = ContextVar("has_minus_one", default=None)
_files: Memo[Dataset] = Memo(4)
_wholes: weakref.WeakValueDictionary[str, Dataset] = weakref.WeakValueDictionary()


@dataclass(eq=False)
class Sources:
    _store: Store
    _snapshots: Snapshots
    readings: dict[str, dict[str, Any]] = field(default_factory=dict, init=False)
    """The column choices behind each version that was read."""
    files: dict[tuple[str, str], tuple[str, str]] = field(default_factory=dict, init=False)
    """The path and the stamp of each file that was read, by its data's name and version."""
    reread: dict[str, str] = field(default_factory=dict, init=False)
    """For each version that is a named dataset read with other options, that dataset's snapshot."""

    def read(self, data: Data, options: DataOptions, progress: Progress) -> Dataset:
        """The chosen rows, with the labels that the source gives them."""
        if unknown := set(options).difference(known := DataOptions.__annotations__):
            raise UsageError(f"There is no option {min(unknown)}. Data takes: {', '.join(known)}.")
        reading: Any = {
            name: str(v) if isinstance(v, Path) else v for name, v in options.items() if v is not None
        }
        sample, limit = reading.pop("sample", None), reading.pop("limit", None)
        dataset = self._resolve(data, reading, progress)
        if reading:
            self.readings[dataset.version] = reading
        if dataset.minus_one_rows and (has_minus_one := _has_minus_one.get()):
            with read_for(None):  # Loading a model may read data too.
                dataset = with_minus_one(dataset) if has_minus_one(dataset) else dataset
        if sample is None and limit is None:
            return dataset
        _wholes[dataset.version] = max(self.whole(dataset), dataset, key=len)
        return _selected(dataset, sample, limit)

    def whole(self, dataset: Dataset) -> Dataset:
        """The rows that a sample was drawn from, where this process drew it."""
        return _known_as(_wholes.get(dataset.version, dataset), dataset.name, dataset.owner)

    def remember(self, name: str, data: Data, options: DataOptions, progress: Progress) -> Dataset:
        """Copy the data into the workspace under a name."""
        chosen: Any = {key: value for key, value in options.items() if value is not None}
        origin = self.entry(data)
        if origin and origin.source and data_stamp(origin.source, origin.options):
            data, chosen = Path(origin.source), origin.options | chosen
        is_file = isinstance(data, Path) or (isinstance(data, str) and not origin and not is_known(data))
        state = data_stamp(str(data), chosen) if is_file else None
        read = self.read(data, chosen, progress)
        if read.label_file and state:  # So that it is found from any folder.
            chosen["label"] = read.label_file
        dataset = replace(read, name=name)
        source = state and _absolute(data)
        replaced, key = next(iter(tables.named(self._store, name)), None), self._snapshots.save(dataset)
        entry = tables.Named(name, dataset.version, key, source, state, len(dataset), chosen)
        owner = tables.save(self._store, entry, made_from=origin.id if origin else read.owner)
        if replaced and replaced.snapshot != key:
            jobs.outdate(self._store, replaced.id, f'The dataset "{name}" has changed.')
            self.release(replaced.snapshot)
        return _known_as(read, name, owner)

    def release(self, snapshot: str | None) -> None:
        """Delete a copy of data, unless something still needs it."""
        if snapshot is not None and snapshot in self._snapshots and not tables.in_use(self._store, snapshot):
            self._snapshots.path(snapshot).unlink(missing_ok=True)

    def corrected(self, dataset: Dataset, warn: bool = False) -> Dataset:
        """With its owner's label corrections as they now stand, whichever it held before."""
        stored = entries.corrections(self._store, dataset)
        return _corrected(dataset, self.whole(dataset), stored, warn) if stored else dataset

    def entry(self, data: Data) -> tables.Named | None:
        """A renamed dataset still answers to its former name, which links and scripts may hold."""
        if not isinstance(data, str) or data.lower().endswith(FILE_SUFFIXES) or is_known(data):
            return None
        return next(iter(tables.named(self._store, data, or_formerly=not stamp(data))), None)

    def _resolve(self, data: Data, reading: dict[str, Any], progress: Progress) -> Dataset:
        if isinstance(data, str) and data in self._snapshots:
            data = self._snapshots.load(data)
        elif entry := self.entry(data):
            if entry.name != data:
                logger.info(f'The dataset "{data}" is now called "{entry.name}".')
            dataset = self._named(entry, reading, progress)
            if reading:
                self.reread[dataset.version] = entry.snapshot
            return dataset
        options = ReadOptions(**reading)
        if isinstance(data, Dataset):
            if not reading:
                return data
            return replace(load(data.frame.dropna(axis="columns", how="all"), options), owner=data.owner)
        if not isinstance(data, str | Path):
            return load(data, options)  # type: ignore[arg-type]  # It refuses a list by name.
        state = data_stamp(data, {})
        key = data, state or os.getenv("FLIPMAP_DATA_DIR"), options, options.label and stamp(options.label)
        dataset = _files.get(key, functools.partial(load, data, options, progress))
        if state:
            self.files[dataset.name, dataset.version] = _absolute(data), state
        return _known_as(dataset, dataset.name, entries.owner_of(data))

    def _named(self, entry: tables.Named, reading: dict[str, Any], progress: Progress) -> Dataset:
        """The copy serves until its source changes, and after its source is gone."""
        state = data_stamp(entry.source, entry.options)
        if entry.source and state:
            options: Any = entry.options | reading
            if reading:
                return _known_as(self.read(Path(entry.source), options, progress), entry.name, entry.id)
            if state != entry.stamp:
                logger.info("Reading %s again: it has changed.", entry.source)
                return self.remember(entry.name, Path(entry.source), options, progress)
        copy = self._resolve(self._snapshots.load(entry.snapshot), reading, progress)
        return _known_as(copy, entry.name, entry.id)


@contextmanager
def read_for(has_minus_one: MinusOneTest | None) -> Iterator[None]:
    """Within the block, data is read for some models: its -1 is a label if one of them has that class."""
    token = _has_minus_one.set(has_minus_one)
    try:
        yield
    finally:
        _has_minus_one.reset(token)


def read_like(read: Callable[..., Dataset], data: Data, reading: Mapping[str, Any]) -> Dataset:
    """Other data, read with these column choices if they fit it, and else plainly."""
    if isinstance(data, Dataset):
        return read(data)
    # A split and a file of labels belong to one file: a model would be trained on the test rows.
    own = ("split", "label" if label_path(reading.get("label")) else "")
    shared = {name: choice for name, choice in reading.items() if name not in own}
    is_split = reading.get("split") and isinstance(data, str | Path) and stamp(data)
    for choices in filter(None, [shared | {"split": "train"} if is_split else {}, shared]):
        with suppress(DataError):
            return read(data, **choices)
    return read(data, class_name=reading.get("class_name"))


def data_stamp(path: str | Path | None, reading: Mapping[str, Any]) -> str | None:
    """The `stamp` of a file or of all in a folder, and of their file of labels. None if one is gone."""
    label = str(reading.get("label"))
    labels = label_path(label)
    if not path or not (state := stamp(path)) or (Path(label).is_absolute() and not labels):
        return None
    if (folder := Path(path).expanduser()).is_dir():
        state = digest([(str(file.relative_to(folder)), stamp(file)) for file in files_in(folder)])
    return f"{state} {stamp(labels)}" if labels else state


def stamp(path: str | Path) -> str | None:
    """What changes whenever a file does, or None where there is no file. No tool can set `ctime` back."""
    try:
        status = Path(path).expanduser().stat()
    except (OSError, ValueError, RuntimeError):
        return None
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _absolute(path: object) -> str:
    return str(Path(str(path)).expanduser().absolute())


# A Dataset is hashed by identity. These give the same object each time, so that what is cached on it holds.
_selected = functools.lru_cache(8)(select)


@functools.lru_cache(16)
def _known_as(dataset: Dataset, name: str, owner: str) -> Dataset:
    is_same = (dataset.name, dataset.owner) == (name, owner)
    return dataset if is_same else replace(dataset, name=name, owner=owner)


@functools.lru_cache(8)
def _corrected(dataset: Dataset, whole: Dataset, stored: tuple[Correction, ...], warn: bool) -> Dataset:
    key = digest(repr(stored))
    if dataset.corrections_key == key:
        return dataset
    placed = place(stored, whole)
    if warn and (left := sum(each.why_not is not None for each in placed)):
        logger.warning(
            f"{counted(left, 'label correction')} cannot be applied to {dataset.name} as it is now. "
            "`corrections` in Python and the app list them, with the reasons."
        )
    return replace(with_corrections(dataset, stored, placed), corrections_key=key)
