"""Disk use, what depends on what, and deleting runs and datasets."""

from dataclasses import dataclass

import pandas as pd

from flipmap.audit.suites.service import Suites
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.inference import word_scores_of
from flipmap.catalog.sources import Sources
from flipmap.errors import UsageError
from flipmap.generate.runs import Runs
from flipmap.jobs.locks import Locks
from flipmap.maps.service import Maps
from flipmap.maps.stored_vectors import Vectors
from flipmap.store import datasets, dependents, entries, evaluations, jobs, maps, runs
from flipmap.store.database import Store
from flipmap.store.files import digest, size_of
from flipmap.store.layout import Layout
from flipmap.store.runs import Run
from flipmap.wording import counted


@dataclass(eq=False)
class Housekeeping:
    _store: Store
    _layout: Layout
    _locks: Locks
    _sources: Sources
    _catalog: Catalog
    _maps: Maps
    _runs: Runs
    _suites: Suites
    _vectors: Vectors

    def disk_use(self) -> pd.DataFrame:
        """`part, bytes`: the database and each folder beside it, largest first."""
        parts = [(path.name, size_of(path)) for path in self._layout.folder.iterdir()]
        return pd.DataFrame(
            sorted((p for p in parts if p[1]), key=lambda p: -p[1]), columns=["part", "bytes"]
        )

    def dependents(self, kind: str, name: str) -> list[str]:
        """What refers to a dataset, run, checkpoint, suite or evaluation, as phrases. Ask before deleting."""
        match kind:
            case "dataset":
                entry = self._catalog.named(name)
                own_maps = [f'the map "{record.name}"' for record in maps.records(self._store, entry.version)]
                entered = [f"your {counted(n, kind)}" for kind, n in entries.counts(self._store, entry.id)]
                return list(dict.fromkeys([*dependents.of_id(self._store, entry.id), *own_maps, *entered]))
            case "run":
                return dependents.of_id(self._store, self._runs.run(name).id)
            case "suite":
                return dependents.of_id(self._store, self._suites.id_of(name))
            case "checkpoint":
                key = self._maps.record(name).id
                return dependents.of_folder(self._store, self._layout.map(key), key)
            case "evaluation":
                return dependents.of_folder(self._store, self._layout.augmented(name), name)
        raise UsageError(f'There is no kind "{kind}". Choose dataset, run, checkpoint, suite or evaluation.')

    def delete_run(self, run: str | Run) -> None:
        """Remove a run with its candidates and verdicts."""
        run = self._runs.run(run)
        if (lock := self._locks.claim(run.id)) is None:
            raise UsageError(f"{run.id} is running. Stop it first.")
        try:
            runs.delete(self._store, run.id)
        finally:
            lock.release()
        jobs.outdate(self._store, run.id, f'The run "{run.name}" was deleted.')
        self._sources.release(run.snapshot)
        self._sources.release(run.recipe.whole)

    def delete_dataset(self, name: str) -> None:
        """Forget a name, with its upload, predictions and vectors. Runs and your own file are untouched."""
        entry = self._catalog.named(name)
        datasets.delete(self._store, entry)
        jobs.outdate(self._store, entry.id, f'The dataset "{name}" was deleted.')
        others = datasets.named(self._store)
        upload = self._catalog.upload_of(entry)
        if upload and all(other.source != entry.source for other in others):
            upload.unlink(missing_ok=True)
        if all(other.version != entry.version for other in others):
            for path in self._layout.all_predictions(entry.version):
                path.unlink(missing_ok=True)
            evaluations.forget_measure(self._store, digest(*word_scores_of(entry.version)))
            self._vectors.forget(entry.version)
        self._sources.release(entry.snapshot)
