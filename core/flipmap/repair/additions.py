"""Reading what a user names for a retraining: a run's flips, a suite, or labelled data."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from flipmap.audit.suites.service import Suites
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.sources import Data, stamp
from flipmap.data import read_table
from flipmap.data.dataset import Dataset
from flipmap.errors import DataError
from flipmap.generate.flip_cases import Trust, all_flips, meaning_changed
from flipmap.generate.metrics.reading import ResultReader, Results
from flipmap.records import Progress
from flipmap.store import runs
from flipmap.store.database import Store


@dataclass(eq=False)
class Additions:
    _store: Store
    _catalog: Catalog
    _reader: ResultReader
    _suites: Suites

    def arms(
        self, name: str, source: Results | Dataset, like: Dataset, trust: Trust, progress: Progress
    ) -> tuple[list[Dataset], list[str]]:
        """Each arm's rows under its name, and notes on the flips that are left out.

        A run gives two arms: all its flips, and those that change the meaning.
        """
        if isinstance(source, Dataset) or not self._holds_results(source):
            return [self.data(name, source, like, progress)], []
        made = self._reader.read(source, {})
        arms = {
            f"{name}: all flips": all_flips(made.table, trust),
            f"{name}: meaning changed": meaning_changed(made.table, trust),
        }
        notes = [note for arm, flips in arms.items() for note in flips.notes(arm)]
        if added := [
            replace(like, name=arm, frame=made.cases_with_cells(f.cases))
            for arm, f in arms.items()
            if len(f.cases)
        ]:
            return added, notes
        advice = notes[0] if notes else "Name a run, or the export of one, that has some."
        raise DataError(f"{name} has no flips to add. {advice}")

    def data(self, name: str, source: Data, like: Dataset, progress: Progress) -> Dataset:
        """A suite in the workspace, or data, read with the column choices of `like` if they fit it."""
        if isinstance(source, str | Path) and source in self._suites.suites():
            return replace(self._catalog.dataset(self._suites.suite(source)), name=name)
        return replace(self._catalog.dataset_like(source, like, progress), name=name)

    def _holds_results(self, source: Results) -> bool:
        if isinstance(source, str) and runs.find(self._store, source):
            return True
        is_table = isinstance(source, pd.DataFrame) or stamp(source) is not None
        try:
            return is_table and "counterfactual" in read_table(source)
        except DataError:  # It may need the data's own reading options, such as their encoding.
            return False
