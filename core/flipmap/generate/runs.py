"""Verbs for finished and unfinished runs: listing, reading, exporting and naming them."""

import functools
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pandas as pd

from flipmap.catalog.models import Models
from flipmap.catalog.provenance import Provenance
from flipmap.catalog.sources import Sources
from flipmap.catalog.tables import at_rows, with_data_columns
from flipmap.errors import UsageError
from flipmap.generate.metrics.results import with_gold
from flipmap.jobs.locks import Locks
from flipmap.models.classifier import Classifier
from flipmap.models.prompted import without_settings
from flipmap.records import Counterfactual
from flipmap.store import results, verdicts
from flipmap.store import runs as table
from flipmap.store.database import Store
from flipmap.store.exports import write_table
from flipmap.store.files import checked_name
from flipmap.store.layout import Layout
from flipmap.store.runs import Run
from flipmap.store.snapshots import Snapshots

_RUN_COLUMNS = [
    *("id", "name", "status", "data", "model", "method", "aim", "rows", "total"),
    *("flip_rate", "distance", "judge", "seconds", "bytes", "created", "skipped"),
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
        found = table.find(self._store, wanted)
        if not found:
            raise UsageError(
                f'There is no run "{wanted}" in {self._layout.folder}. `flipmap runs` lists them.'
            )
        return next((match for match in found if match.id == wanted), found[0])

    def _run_status(self, run: Run) -> str:
        if run.finished:
            return "finished"
        return "running" if self._locks.busy(run.id) else "stopped"

    def rows(self, run: str | Run) -> pd.DataFrame:
        """The winner for each row, target and field, as `generate` gives them. `item` numbers them."""
        run = self.run(run)
        frame = _rows(self, run.id, run.created, run.done, run.seconds).copy(deep=False)
        standing = verdicts.standing(self._store, run)
        if len(standing):
            frame[["verdict", "verdict_source"]] = standing.reindex(frame["item"]).set_axis(frame.index)
            frame["weak_judge"] = frame["verdict_source"].isin(["model"]) & bool(
                run.judge and run.judge.failed
            )
        frame = with_gold(self._with_labels(run, frame), run.labels)
        frame.attrs = {"run": run.id}
        return frame

    def _run_candidates(self, run: str | Run) -> pd.DataFrame:
        """Every try, failed ones too. Their labels come from batches: only a winner is scored again alone."""
        run = self.run(run)
        tries = _beside_data(self._snapshots, run, results.candidate_table(self._store, run.id))
        return self._with_labels(run, tries)

    def _with_labels(self, run: Run, frame: pd.DataFrame) -> pd.DataFrame:
        """Gold labels may have been corrected since the run. Typed text has none."""
        if run.snapshot is None:
            return frame
        gold = self._sources.corrected(self._snapshots.load(run.snapshot, run.recipe.owner)).frame[["label"]]
        return frame.assign(label=at_rows(gold, frame["row"])["label"])

    def run_record(self, run: str | Run, item: int) -> Counterfactual:
        """A row of `export` as a record, with its probabilities, candidates and prompt."""
        run = self.run(run)
        found = results.records(self._store, run, [item])
        if not found:
            raise UsageError(f"{run.id} has no item {item}. Its export lists them, in the column item.")
        return found[item]

    def classifier(self, run: str | Run) -> Classifier:
        """The classifier that a run explains, if it is still the same one."""
        run = self.run(run)
        identity = run.recipe.revisions["classifier"]
        dataset = self._snapshots.load(run.snapshot) if run.snapshot else None
        return self._models.again(run.model, identity, run.labels, run.recipe.reading, run.id, dataset)

    def export(
        self, run: str | Run, out: str | Path | None = None, *, candidates: bool = False
    ) -> pd.DataFrame:
        """A run's rows, or all its candidates, written to `out` if that is given."""
        frame = self._run_candidates(run) if candidates else self.rows(run)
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
            if own is None or other.id != own.id:
                raise UsageError(
                    f'"{name}" already names {other.id}. Choose another name, or delete that run.',
                    option="name",
                )

    def _summary(self, run: Run) -> list[object]:
        recipe = run.recipe
        return [
            *(run.id, run.name, self._run_status(run), recipe.data, without_settings(recipe.model)),
            *(recipe.settings.method, recipe.settings.aim, run.done, run.total),
            *(run.flip_rate, run.distance),
            *(run.judge and run.judge.name, run.seconds, run.bytes, run.created, run.skipped),
        ]


@functools.lru_cache(4)
def _rows(runs: Runs, run_id: str, created: datetime, done: int, seconds: float) -> pd.DataFrame:
    """Each result adds to `done`, or to `seconds` if it replaces one, so these tell if this is stale."""
    run = runs.run(run_id)
    frame = results.table(runs._store, run.id)
    if run.settings.method != "dataset":
        frame = frame.drop(columns=_FOUND_IN_DATA)
    frame.insert(list(frame.columns).index("status"), "verdict", None)
    frame = frame.assign(verdict_source=None, weak_judge=False, original_correct=None)
    return _beside_data(runs._snapshots, run, frame)


def _beside_data(snapshots: Snapshots, run: Run, frame: pd.DataFrame) -> pd.DataFrame:
    """With a place for the gold label, and then the data's other columns."""
    frame = frame.astype({name: "Int64" for name in ("row", "distance", "source_row") if name in frame})
    frame = frame.assign(label=None)
    return frame if run.snapshot is None else with_data_columns(frame, snapshots.load(run.snapshot))
