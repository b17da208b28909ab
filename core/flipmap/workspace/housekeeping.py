"""Disk use, and deleting runs and datasets."""

import pandas as pd

from flipmap.errors import UsageError
from flipmap.store import datasets, explanations, runs
from flipmap.store.files import digest, size_of
from flipmap.store.runs import Run
from flipmap.workspace.data import DataVerbs
from flipmap.workspace.runs import RunVerbs
from flipmap.workspace.vectors import VectorVerbs


class HousekeepingVerbs(DataVerbs, VectorVerbs, RunVerbs):
    def disk_use(self) -> pd.DataFrame:
        """`part, bytes`: the database and each folder beside it, largest first."""
        parts = [(path.name, size_of(path)) for path in self.folder.iterdir()]
        return pd.DataFrame(
            sorted((p for p in parts if p[1]), key=lambda p: -p[1]), columns=["part", "bytes"]
        )

    def delete_run(self, run: str | Run) -> None:
        """Remove a run with its candidates and verdicts."""
        run = self.run(run)
        if (lock := self._locks.claim(run.id)) is None:
            raise UsageError(f"{run.id} is running. Stop it first.")
        try:
            runs.delete(self._store, run.id)
        finally:
            lock.release()
        self._sources.release(run.snapshot)

    def delete_dataset(self, name: str) -> None:
        """Forget a name, with its upload, predictions and vectors. Runs and your own file are untouched."""
        entry = self._named(name)
        datasets.delete(self._store, name)
        others = datasets.named(self._store)
        upload = self._upload_of(entry)
        if upload and all(other.source != entry.source for other in others):
            upload.unlink(missing_ok=True)
        if all(other.version != entry.version for other in others):
            for path in self.folder.glob(f"predictions/{digest(entry.version)}-*"):
                path.unlink(missing_ok=True)
            explanations.forget(self._store, entry.version)
            self._forget_vectors(entry.version)
        self._sources.release(entry.snapshot)
