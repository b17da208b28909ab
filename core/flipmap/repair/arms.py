"""The training rows of each arm of a retraining experiment, with the test rows kept out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from flipmap import data as datasets
from flipmap.audit.suites.service import Suites
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.sources import Data, Sources, stamp
from flipmap.data.classes import label_key, listing
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, DataError, UsageError
from flipmap.generate.flip_cases import Trust, all_flips, meaning_changed
from flipmap.generate.metrics.reading import ResultReader, Results
from flipmap.records import Progress
from flipmap.repair import augmentation
from flipmap.store import runs
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.training.copies import without_test_rows
from flipmap.wording import counted

_HELD_OUT = 5
_HELD_OUT_SEED = 1  # Not that of --sample, or the rows held out would be the very ones that a run has edited.


@dataclass(frozen=True, eq=False)
class Plan:
    """`spare` are the data's rows that were not chosen, from which the control arm takes its originals."""

    originals: pd.DataFrame
    spare: pd.DataFrame
    arms: dict[str, pd.DataFrame]
    tests: dict[str, pd.DataFrame]
    notes: list[str]

    @property
    def digest(self) -> str:
        tables = [self.originals, self.spare, *self.arms.values(), *self.tests.values()]
        return digest([*self.arms, *self.tests], [table.to_numpy().tolist() for table in tables])


@dataclass(eq=False)
class Arms:
    _store: Store
    _sources: Sources
    _catalog: Catalog
    _reader: ResultReader
    _suites: Suites

    def plan(
        self,
        dataset: Dataset,
        labels: Sequence[str],
        add: Mapping[str, Results | Dataset],
        tests: Mapping[str, Data],
        trust: Trust,
        progress: Progress,
    ) -> Plan:
        if not add:
            raise UsageError(
                f"There is nothing to add. Name a run, a suite or a labelled file with {OPTION.add}."
            )
        if taken := {augmentation.BASELINE, augmentation.MORE_ORIGINALS} & set(add):
            raise UsageError(f'"{taken.pop()}" names an arm that is always there. Give yours another name.')
        notes: list[str] = []
        held = {name: self._other_data(source, dataset, progress).frame for name, source in tests.items()}
        if not held:
            held["held-out"] = datasets.select(
                dataset, sample=max(len(dataset) // _HELD_OUT, 1), seed=_HELD_OUT_SEED
            ).frame
            count = counted(len(held["held-out"]), "row")
            notes.append(f"No test set was named, so the test is on {count} held out of {dataset.name}.")
        held = {name: _training_rows(rows, name, dataset, labels) for name, rows in held.items()}

        def clean(rows: pd.DataFrame, name: str, edits: bool) -> pd.DataFrame:
            rows = _training_rows(rows, name, dataset, labels)
            kept = without_test_rows(rows, list(held.values()), edits=edits)
            if kept.empty:
                raise DataError(f"Every row of {name} is a test row or an edit of one. Test on other data.")
            if len(kept) < len(rows):
                count = counted(
                    len(rows) - len(kept), "test row or edit of one is", "test rows or their edits are"
                )
                notes.append(f"{name}: {count} not trained on.")
            return kept

        originals = clean(dataset.frame, dataset.name, edits=False)
        spare = self._sources.corrected(self._sources.whole(dataset)).frame.drop(dataset.frame.index)
        spare = (
            _training_rows(spare, dataset.name, dataset, labels)
            if spare["label"].notna().any()
            else originals[:0]
        )
        arms: dict[str, pd.DataFrame] = {}
        for name, source in add.items():
            if isinstance(source, Dataset) or not self._holds_results(source):
                added = {name: self._other_data(source, dataset, progress).frame}
            else:
                added, left_out = self._flip_arms(name, source, trust)
                notes += left_out
            arms |= {arm: clean(rows, arm, edits=True) for arm, rows in added.items()}
        return Plan(
            originals,
            without_test_rows(spare, list(held.values()), edits=False),
            arms,
            held,
            notes,
        )

    def _flip_arms(
        self, name: str, source: Results, trust: Trust
    ) -> tuple[dict[str, pd.DataFrame], list[str]]:
        """All flips, and those that change the meaning, with notes on the flips that are left out."""
        table = self._reader.read(source, {}).table
        arms = {
            f"{name}: all flips": all_flips(table, trust),
            f"{name}: meaning changed": meaning_changed(table, trust),
        }
        notes = [note for arm, flips in arms.items() for note in flips.notes(arm)]
        if added := {arm: flips.cases for arm, flips in arms.items() if len(flips.cases)}:
            return added, notes
        advice = notes[0] if notes else "Name a run, or the export of one, that has some."
        raise DataError(f"{name} has no flips to add. {advice}")

    def _holds_results(self, source: Results) -> bool:
        if isinstance(source, str) and runs.find(self._store, source):
            return True
        is_table = isinstance(source, pd.DataFrame) or stamp(source) is not None
        try:
            return is_table and "counterfactual" in datasets.read_table(source)
        except DataError:  # It may need the data's own reading options, such as their encoding.
            return False

    def _other_data(self, source: Data, like: Dataset, progress: Progress) -> Dataset:
        """A suite in the workspace, or data, read with the column choices of `like` if they fit it."""
        if isinstance(source, str | Path) and source in self._suites.suites():
            return replace(self._catalog.dataset(self._suites.suite(source)), name=str(source))
        return self._catalog.dataset_like(source, like, progress)


def _training_rows(rows: pd.DataFrame, name: str, like: Dataset, labels: Sequence[str]) -> pd.DataFrame:
    """The labelled rows in the columns of training, with the labels spelt as the model's are."""
    rows = rows[rows["label"].notna()].reindex(columns=augmentation.COLUMNS).astype(object)
    if rows.empty:
        raise DataError(f"{name} has no labels. Give it a label column like that of {like.name}.")
    if rows["pair"].notna().any() != like.is_pair:
        raise DataError(f"Of {like.name} and {name}, only one has pairs. Use data of the same task.")
    spelt = {label_key(label): label for label in labels}
    names = {label: spelt.get(label_key(label)) for label in rows["label"].unique()}
    if strange := [label for label, known in names.items() if known is None]:
        raise DataError(
            f"{name} has labels ({listing(strange)}) that are not among {listing(labels)}. Rename them."
        )
    extra = ["label_source", "source_text", "source_pair"]
    rows[extra] = rows[extra].mask(rows[extra] == "")
    rows = rows.assign(label=rows["label"].map(names)).fillna({"label_source": "dataset"}).astype(object)
    return rows.where(rows.notna(), None)
