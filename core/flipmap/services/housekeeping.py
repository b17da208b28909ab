"""Disk use, and deleting runs and datasets."""

from dataclasses import dataclass

import pandas as pd

from flipmap.errors import UsageError
from flipmap.jobs.locks import Locks
from flipmap.services.catalog import Catalog
from flipmap.services.runs import Runs
from flipmap.services.sources import Sources
from flipmap.services.vectors import Vectors
from flipmap.store import datasets, explanations, runs
from flipmap.store.database import Store
from flipmap.store.files import size_of
from flipmap.store.layout import Layout
from flipmap.store.runs import Run


@dataclass(eq=False)
class Housekeeping:
    _store: Store
    _layout: Layout
    _locks: Locks
    _sources: Sources
    _catalog: Catalog
    _runs: Runs
    _vectors: Vectors

    def disk_use(self) -> pd.DataFrame:
        """`part, bytes`: the database and each folder beside it, largest first."""
        parts = [(path.name, size_of(path)) for path in self._layout.folder.iterdir()]
        return pd.DataFrame(
            sorted((p for p in parts if p[1]), key=lambda p: -p[1]), columns=["part", "bytes"]
        )

    def delete_run(self, run: str | Run) -> None:
        """Remove a run with its candidates and verdicts."""
        run = self._runs.run(run)
        if (lock := self._locks.claim(run.id)) is None:
            raise UsageError(f"{run.id} is running. Stop it first.")
        try:
            runs.delete(self._store, run.id)
        finally:
            lock.release()
        self._sources.release(run.snapshot)

    def delete_dataset(self, name: str) -> None:
        """Forget a name, with its upload, predictions and vectors. Runs and your own file are untouched."""
        entry = self._catalog.named(name)
        datasets.delete(self._store, name)
        others = datasets.named(self._store)
        upload = self._catalog.upload_of(entry)
        if upload and all(other.source != entry.source for other in others):
            upload.unlink(missing_ok=True)
        if all(other.version != entry.version for other in others):
            for path in self._layout.all_predictions(entry.version):
                path.unlink(missing_ok=True)
            explanations.forget(self._store, entry.version)
            self._vectors.forget(entry.version)
        self._sources.release(entry.snapshot)
