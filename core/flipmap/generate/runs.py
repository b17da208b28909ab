"""Verbs for finished and unfinished runs: listing, reading, exporting and naming them."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from flipmap.catalog.models import Models
from flipmap.catalog.provenance import Provenance
from flipmap.catalog.sources import Sources
from flipmap.catalog.tables import at_rows, with_data_columns
from flipmap.data.dataset import Dataset
from flipmap.errors import UsageError
from flipmap.generate.metrics.results import with_gold
from flipmap.jobs.locks import Locks
from flipmap.models.classifier import Classifier
from flipmap.models.prompted import without_settings
from flipmap.records import Counterfactual
from flipmap.store import results
from flipmap.store import runs as table
from flipmap.store.database import Store
from flipmap.store.exports import write_table
from flipmap.store.files import checked_name
from flipmap.store.layout import Layout
from flipmap.store.runs import Run
from flipmap.store.snapshots import Snapshots

_RUN_COLUMNS = [
    "id",
    "name",
    "status",
    "data",
    "model",
    "method",
    "aim",
    "rows",
    "total",
    "flip_rate",
    "distance",
    "judge",
    "seconds",
    "bytes",
    "created",
    "skipped",
]
_FOUND_IN_DATA = ["source_row", "similarity", "source_text", "source_pair"]


@dataclass(eq=False)
class Runs:
    _store: Store
    _layout: Layout
    _snapshots: Snapshots
    _locks: Locks
    _sources: Sources
    _models: Models
    _provenance: Provenance

    def runs(self) -> pd.DataFrame:
        """Newest first. `status` is finished, running or stopped; `distance` is the mean over flips.

        `stale` is None, or says how the run's data or model has changed since.
        """
        listed = [run for run in table.every(self._store) if run.done or run.total]
        frame = pd.DataFrame(map(self._summary, listed), columns=_RUN_COLUMNS)
        now = self._provenance.present()
        frame["stale"] = pd.Series([now.why_stale(run.id) for run in listed], dtype=object)
        return frame.astype({"total": "Int64", "flip_rate": float, "distance": float})

    def run(self, run: str | Run) -> Run:
        """A run as it is now, by its id or its name."""
        wanted = run.id if isinstance(run, Run) else run
        if found := table.find(self._store, wanted):
            return found[0]
        raise UsageError(f'There is no run "{wanted}" in {self._layout.folder}. `flipmap runs` lists them.')

    def dataset(self, run: Run) -> Dataset | None:
        """The rows that a run was made on. A run of typed text may have none."""
        return self._snapshots.load(run.snapshot, run.recipe.owner) if run.snapshot else None

    def rows(self, run: str | Run) -> pd.DataFrame:
        """The winner for each row, target and field, as `generate` gives them. `item` numbers them."""
        run = self.run(run)
        frame = results.table(self._store, run).assign(original_correct=None)
        if run.settings.method != "dataset" and frame["source_row"].isna().all():
            frame = frame.drop(columns=_FOUND_IN_DATA)
        frame = with_gold(self._beside_data(run, frame), run.labels)
        frame.attrs = {"run": run.id}
        return frame

    def _beside_data(self, run: Run, frame: pd.DataFrame) -> pd.DataFrame:
        """With each row's gold label, which may have been corrected since, and the data's other columns."""
        frame = frame.astype({name: "Int64" for name in ("row", "distance", "source_row") if name in frame})
        if (dataset := self.dataset(run)) is None:
            return frame.assign(label=None)
        gold = at_rows(self._sources.corrected(dataset).frame[["label"]], frame["row"])
        return with_data_columns(frame.assign(label=gold["label"]), dataset)

    def run_record(self, run: str | Run, item: int) -> Counterfactual:
        """A row of `export` as a record, with its probabilities, candidates and prompt."""
        run = self.run(run)
        if found := results.records(self._store, run, [item]):
            return found[item]
        raise UsageError(f"{run.id} has no item {item}. Its export lists them, in the column item.")

    def classifier(self, run: str | Run) -> Classifier:
        """The classifier that a run explains, if it is still the same one."""
        run = self.run(run)
        identity = run.recipe.revisions["classifier"]
        return self._models.again(
            run.model, identity, run.labels, run.recipe.reading, run.id, self.dataset(run)
        )

    def export(
        self, run: str | Run, out: str | Path | None = None, *, candidates: bool = False
    ) -> pd.DataFrame:
        """A run's rows, or all its candidates, written to `out` if that is given.

        Candidates were labelled in batches. Only a winner is scored again alone.
        """
        run = self.run(run)
        frame = (
            self._beside_data(run, results.candidate_table(self._store, run.id))
            if candidates
            else self.rows(run)
        )
        if out is not None:
            write_table(frame, out)
        return frame

    def rename_run(self, run: str | Run, name: str) -> None:
        """The name then serves wherever the run's id does."""
        run, name = self.run(run), checked_name(name)
        self.refuse_taken(name, run)
        table.rename(self._store, run.id, name)

    def refuse_taken(self, name: str, own: Run | None) -> None:
        for other in table.find(self._store, name):
            if own and other.id == own.id:
                continue
            if other.name == name != other.id and not other.done and not self._locks.busy(other.id):
                table.rename(self._store, other.id, other.id)  # It failed before its first row.
            else:
                raise UsageError(
                    f'"{name}" already names {other.id}. Choose another name, or delete that run.',
                    option="name",
                )

    def _summary(self, run: Run) -> dict[str, object]:
        return {
            **vars(run),
            **vars(run.settings),
            "status": "finished" if run.finished else "running" if self._locks.busy(run.id) else "stopped",
            "data": run.recipe.data,
            "model": without_settings(run.model),
            "rows": run.done,
            "flip_rate": run.flip_rate,
            "distance": run.distance,
            "judge": run.judge and run.judge.name,
        }
