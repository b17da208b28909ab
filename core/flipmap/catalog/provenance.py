"""What a result is made from, and whether it is still current."""

import functools
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from flipmap.catalog.answers import is_fingerprinted
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.sources import Sources, data_stamp, stamp
from flipmap.data import is_known
from flipmap.data.dataset import Dataset
from flipmap.errors import FlipmapError
from flipmap.models import kinds
from flipmap.models.classifier import Classifier
from flipmap.models.fingerprint import file_digest
from flipmap.store import datasets, inputs, names, runs
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.inputs import Input, Kind
from flipmap.store.layout import Layout

UNKNOWN = "What this was made from was not recorded, so it may be out of date. Make it again to be sure."
OTHER_ANSWERS = "The model answers differently now."
_ALREADY_OLD = "older than the result"
_OF_A_RUN: tuple[Kind, ...] = ("run", "verdicts")
_CHANGES: dict[Kind, tuple[str, str | None]] = {
    "answers": (OTHER_ANSWERS, None),
    "dataset": ('The dataset "{}" has changed.', 'The dataset "{}" was deleted.'),
    "file": ("The file {} has changed.", None),  # Nothing has taken the place of a file that was moved.
    "labels": ("Corrections of the data's labels have changed.", None),
    "model": ("The model {} has changed.", None),
    "model file": ("The model in {} has changed.", "The model in {} is gone."),
    "run": ('The run "{}" has other results now.', 'The run "{}" was deleted.'),
    "verdicts": ('The verdicts of the run "{}" have changed.', None),
    "collection": ('The collection "{}" has changed.', None),
    "suite": ('The suite "{}" has changed.', 'The suite "{}" was deleted.'),
}
"""What to say of each kind of input when it has changed, and when it is gone."""


class Present:
    """The workspace's inputs as they are now. Each kind is read once, so make one for each question."""

    def __init__(self, store: Store, layout: Layout) -> None:
        self._store, self._layout = store, layout
        self._versions = functools.cache(functools.partial(inputs.versions, store))

    @functools.cached_property
    def names(self) -> names.Names:
        return names.read(self._store)

    @functools.cached_property
    def recorded(self) -> dict[str, list[Input]]:
        return inputs.every(self._store)

    def why_stale(self, result: str) -> str | None:
        """Why a run, an evaluation or a suite is out of date, or None if it is current."""
        is_suite = result in self.names.last
        if result not in self.recorded:
            return None if is_suite else UNKNOWN
        for kind, thing, then in self.recorded[result]:
            now, (changed, gone) = self.version(kind, thing), _CHANGES[kind]
            if now is None:
                if gone and not is_suite:  # A suite holds its own cases, and outlives their sources.
                    return gone.format(self._name(kind, thing))
            elif now != then:
                return changed.format(self._name(kind, thing))
            elif kind in ("run", "suite") and thing in self.recorded and (why := self.why_stale(thing)):
                return f'The {kind} "{self._name(kind, thing)}" is out of date. {why}'
        return None

    def version(self, kind: Kind, thing: str) -> str | None:
        """None where the thing is gone."""
        match kind:
            case "answers":  # A change is marked on the results themselves, when a command notices it.
                return ""
            case "dataset":
                return self._datasets.get(thing)
            case "file" if Path(thing).is_dir():
                return data_stamp(thing, {})
            case "file" | "model file":
                return _content(Path(thing))
            case "suite":
                name = self.names.present.get(thing)
                return _content(self._layout.suite(name)) if name else None
            case "model":  # Asking would load it. So it has the identity with which it was last used.
                used = [each for made in self.recorded.values() for each in made if each[:2] == (kind, thing)]
                return used[-1].version if used else None
        return self._versions(kind).get(thing, "" if kind == "labels" else None)

    def input(self, kind: Kind, thing: str) -> Input:
        return Input(kind, thing, self.version(kind, thing) or "")

    @functools.cached_property
    def _datasets(self) -> dict[str, str]:
        return {
            entry.id: entry.snapshot if state in (None, entry.stamp) else "to be read again"
            for entry in datasets.named(self._store)
            for state in [data_stamp(entry.source, entry.options)]
        }

    def _name(self, kind: Kind, thing: str) -> str:
        if kind in _OF_A_RUN:
            return next((run.name for run in runs.find(self._store, thing)), thing)
        return self.names.last.get(thing, thing)


@dataclass(eq=False)
class Provenance:
    _store: Store
    _layout: Layout
    _sources: Sources
    _catalog: Catalog

    def present(self) -> Present:
        return Present(self._store, self._layout)

    def inputs(self, things: Iterable[object]) -> list[Input]:
        """The present versions of datasets, classifiers, and the runs, suites, data or files that are named.

        What cannot change, such as a DataFrame, gives none.
        """
        things, now = list(things), self.present()
        data = next((thing for thing in things if isinstance(thing, Dataset)), None)
        return [each for thing in things for each in self._of(thing, data, now)]

    def suite(self, name: str) -> Input:
        """A suite that was copied into the folder by hand gets its id here."""
        if (key := names.read(self._store).id_of("suite", name)) is None:
            with self._store.transaction() as connection:
                key = names.claim(connection, "suite", name)
        return Input("suite", key, _content(self._layout.suite(name)) or "")

    def _of(self, thing: object, data: Dataset | None, now: Present) -> Iterator[Input]:
        match thing:
            case Input():
                yield thing
            case Dataset():
                yield from self._of_data(thing, now)
            case Classifier():
                yield from self._of_model(thing, data, now)
            case str() if (found := runs.find(self._store, thing)) or thing in self._layout.suite_names():
                # A suite is often named after its run, and then the name could mean either.
                yield from (now.input(kind, run.id) for run in found[:1] for kind in _OF_A_RUN)
                yield from (self.suite(name) for name in self._layout.suite_names() if name == thing)
            case str() if self._sources.entry(thing) or is_known(thing):
                yield from self._of_rows_in(thing, data, now)
            case str() | Path() if stamp(thing):
                path = Path(thing).expanduser().absolute()
                yield now.input("model file" if path.is_dir() else "file", str(path))

    def _of_data(self, dataset: Dataset, now: Present) -> Iterator[Input]:
        """An object can be older than what its name or its file now holds."""
        if entry := self._sources.entry(dataset.name):
            copy = entry.snapshot if entry.version == dataset.version else None
            yield Input("dataset", entry.id, copy or self._sources.reread.get(dataset.version, _ALREADY_OLD))
        elif file := self._sources.files.get((dataset.name, dataset.version)):
            path, state = file
            yield (
                now.input("file", path)
                if data_stamp(path, {}) == state
                else Input("file", path, _ALREADY_OLD)
            )
            if dataset.label_file:
                yield now.input("file", dataset.label_file)
        labels = now.input("labels", dataset.owner)
        is_current = self._sources.corrected(dataset).frame["label"].equals(dataset.frame["label"])
        yield labels if is_current else labels._replace(version=_ALREADY_OLD)

    def _of_rows_in(self, name: str, like: Dataset | None, now: Present) -> Iterator[Input]:
        with suppress(FlipmapError):  # A model that was trained in Python may bear the name of no data.
            rows = self._catalog.dataset(name) if like is None else self._catalog.dataset_like(name, like)
            yield from self._of_data(rows, now)

    def _of_model(self, classifier: Classifier, data: Dataset | None, now: Present) -> Iterator[Input]:
        if not is_fingerprinted(classifier):
            yield Input("answers", classifier.identity, "")
        name = kinds.reference(classifier)
        kind = kinds.KINDS.get(kinds.prefix_of(name))
        if kind is None:  # An object of one process, which nothing can ask again.
            return
        rest = kinds.location(classifier)
        if kind.follows == "DATA":
            yield from self._of_rows_in(rest, data, now)
        elif Path(rest).is_absolute():
            yield from (now.input("model file", path) for path in kinds.paths_in(rest))
        elif not kind.takes_labels:  # Those have another identity for each set of labels.
            yield Input("model", name, classifier.identity)
            module = sys.modules.get(rest.partition(":")[0]) if kind.follows == "module:name" else None
            if source := getattr(module, "__file__", None):
                yield now.input("file", source)


def _content(path: Path) -> str | None:
    """A file's hash. A folder of weights is too large to read for this, so sizes and times stand for it."""
    try:
        if not path.is_dir():
            return file_digest(path)[:16] or None
        files = sorted((file.name, file.stat()) for file in path.iterdir() if file.is_file())
        return digest([(name, status.st_size, status.st_mtime_ns) for name, status in files])
    except OSError:
        return None
