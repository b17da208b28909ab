"""Stored evaluations, and a cache of the costly measures behind them."""

import functools
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd
from more_itertools import sliced

from flipmap.catalog.answers import at_finish, sample
from flipmap.catalog.provenance import Provenance
from flipmap.errors import logger
from flipmap.jobs.chunks import commit_as_they_come
from flipmap.records import Progress
from flipmap.store import dependents, entries, jobs
from flipmap.store import evaluations as tables
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.inputs import Input
from flipmap.store.layout import Layout

Item = TypeVar("Item")
_CHUNK = 16


@dataclass(eq=False)
class Evaluations:
    _store: Store
    _layout: Layout
    _provenance: Provenance

    def evaluations(self, kind: str | None = None, *, data: str | None = None) -> pd.DataFrame:
        """`id, kind, title, created, settings, notes, data, stale`, newest first.

        The kinds are audit, repair, metrics, comparison, grid, faithfulness, shortcuts, suite and
        augmentation. `data` keeps those of one dataset. `stale` is None, or says why a result is out of date.
        """
        table = tables.listed(self._store, kind)
        if data is not None:
            table = table.loc[[data in _data_names(each) for each in table["settings"]]]
        added = {
            "data": [next(_data_names(each), None) for each in table["settings"]],
            "stale": list(map(self._provenance.present().why_stale, table["id"])),
        }
        return table.reset_index(drop=True).join(pd.DataFrame(added, dtype=object))

    def evaluation(self, key: str, part: str = "summary") -> pd.DataFrame:
        """The table that the verb returned. Metrics and suites also have the part `rows`.

        `attrs["stale"]` is None, or says why it is out of date.
        """
        table = tables.load(self._store, key, part)
        table.attrs["stale"] = self._provenance.present().why_stale(key)
        if table.attrs["kind"] == "shortcuts":
            marks = entries.read(self._store, table.attrs["settings"]["owner"], "mark")
            table["mark"] = [
                marks.get(key) for key in map(entries.mark_key, table["field"], table["pattern"])
            ]
        return table

    def delete_evaluation(self, key: str, *, keep_models: bool = False) -> None:
        """Forget an evaluation. The models that it trained go too, unless something uses them."""
        folder = self._layout.augmented(key)
        if not (key.isalnum() and folder.exists()):  # Else these are models that were kept the first time.
            tables.load(self._store, key, "summary")
        tables.delete(self._store, key)
        jobs.outdate(self._store, key, "Its result was deleted.")
        if users := dependents.of_folder(self._store, folder, key):
            logger.warning(f"Its models stay in {folder}, since they are used by {', '.join(users)}.")
        elif not keep_models:
            shutil.rmtree(folder, ignore_errors=True)

    def inputs(self, *things: object) -> list[Input]:
        """The versions of things as they are now, for `keep` after work during which they might change."""
        return self._provenance.inputs(things)

    def keep(
        self,
        kind: str,
        title: str,
        settings: Mapping[str, object],
        notes: Sequence[str],
        *,
        made_from: Iterable[object] | None = None,
        **parts: pd.DataFrame,
    ) -> pd.DataFrame:
        """Store the tables, tell the user the notes, and give the `summary`.

        `made_from` is whatever `inputs` takes or gives. Without it, the result is never called current.
        """
        key, notes = digest(kind, settings), list(dict.fromkeys(notes))
        versions = None if made_from is None else self.inputs(*made_from)
        for twin in tables.save(self._store, key, kind, title, settings, notes, parts, versions):
            if not self._layout.augmented(twin).exists():
                tables.delete(self._store, twin)
                jobs.outdate(self._store, twin, "Its result was made again.")
        for note in notes:
            logger.info(note)
        summary = self.evaluation(key)
        if versions and summary.attrs["stale"]:
            logger.warning(summary.attrs["stale"])
        return summary

    def once(
        self,
        measure: Sequence[object],
        items: Sequence[Item],
        take: Callable[[list[Item]], Iterable[Any]],
        stage: str,
        progress: Progress,
        chunk: int = _CHUNK,
        agree: Callable[[list[Any], list[Any]], bool] | None = None,
    ) -> list[Any]:
        """`take`'s JSON value for each item. What is not stored is computed, and saved every few seconds.

        An empty dict stands for a passing failure, and is not saved. `agree` is for a model that can change
        unseen: its values go when the command finishes, and serve after a stop only if a sample agrees.
        """
        name, keys = digest(*measure), [digest(repr(item)) for item in items]
        values, by_key = tables.measured(self._store, name, keys), dict(zip(keys, items, strict=True))
        forget = functools.partial(tables.forget_measure, self._store, name)
        if agree and at_finish(name, forget) and values:
            again = sample(sorted(values))
            if not agree([values[key] for key in again], list(take([by_key[key] for key in again]))):
                forget()
                values = {}
        # Like lengths need little padding.
        pending = sorted((key for key in by_key if key not in values), key=lambda key: len(repr(by_key[key])))

        def taken() -> Iterator[Any]:
            for batch in sliced(pending, chunk):
                yield from take([by_key[key] for key in batch])

        def save(found: dict[int, Any]) -> None:
            new = {pending[position]: value for position, value in found.items()}
            tables.save_measures(self._store, name, {k: v for k, v in new.items() if v != {}})
            values.update(new)

        if pending:
            progress(stage, 0, len(pending))
        commit_as_they_come(enumerate(taken()), save, lambda count: progress(stage, count, len(pending)))
        return [values[key] for key in keys]

    def unmeasured(self, measure: Sequence[object], items: Iterable[Item]) -> list[Item]:
        """The distinct items that `once` would compute."""
        distinct = {digest(repr(item)): item for item in items}
        stored = tables.measured(self._store, digest(*measure), list(distinct))
        return [item for key, item in distinct.items() if key not in stored]


def _data_names(settings: Mapping[str, Any]) -> Iterator[str]:
    """The datasets that a result is about, or that its runs were made on."""
    for source in settings.get("sources", [settings]):
        if isinstance(name := source.get("generation", source).get("data"), str):
            yield name
