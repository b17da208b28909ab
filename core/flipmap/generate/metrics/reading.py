"""Reading a run, a file or a DataFrame as one table of counterfactuals."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from flipmap.catalog.provenance import Provenance
from flipmap.catalog.sources import stamp
from flipmap.catalog.tables import at_rows
from flipmap.data import read_table
from flipmap.data.dataset import Dataset, examples_in
from flipmap.errors import UsageError
from flipmap.generate.metrics.result_files import read_results
from flipmap.generate.metrics.results import with_flips
from flipmap.generate.metrics.summary import ceval_distance, diversity
from flipmap.generate.runs import Runs
from flipmap.language import distance
from flipmap.models.classifier import Classifier
from flipmap.models.columns import case_fields
from flipmap.records import Example
from flipmap.run_settings import Settings
from flipmap.store import results, runs
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.inputs import Input
from flipmap.store.runs import Run

Results = str | Path | pd.DataFrame
"""A run's id or name, or a file or a DataFrame of counterfactuals."""

_DIVERSE_CANDIDATES = 10


@dataclass
class ResultSet:
    """A table of counterfactuals on its way to the metrics. `origin` holds what reproduces it."""

    title: str
    table: pd.DataFrame
    origin: dict[str, Any]
    run: Run | None = None
    classifier: Classifier | None = None
    notes: list[str] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    dataset: Dataset | None = None

    @property
    def settings(self) -> Settings:
        return self.run.settings if self.run else Settings()

    @property
    def written(self) -> pd.DataFrame:
        """The results that have a counterfactual."""
        return self.table[self.table["counterfactual"].notna()]

    @property
    def labels(self) -> Sequence[str]:
        """Those of the classifier whose predictions the table holds. Of a file, those that it names."""
        if known := self.classifier or self.run:
            return known.labels
        named = (self.table[f"{which}_label"].dropna() for which in ("original", "new", "target"))
        return sorted({label for labels in named for label in labels})

    def cases_with_cells(self, cases: pd.DataFrame) -> pd.DataFrame:
        """Cases made from a run's flips, with the cells of their source row that its model reads."""
        if self.run is None or self.dataset is None:
            return cases
        names = [name for name in self.run.recipe.columns if name not in cases]
        cells = at_rows(self.dataset.frame[names], cases["source_row"])
        return cases.join(cells).assign(**case_fields(self.dataset))

    def with_cells(self, columns: Sequence[str], examples: list[Example], rows: pd.Series) -> list[Example]:
        """Examples with the other cells of these rows of the run's data, for a model that reads any."""
        if self.dataset is None or not columns:
            return examples
        cells = examples_in(at_rows(self.dataset.frame, rows), columns)
        return [replace(example, columns=row.columns) for example, row in zip(examples, cells, strict=True)]


@dataclass(eq=False)
class ResultReader:
    _store: Store
    _provenance: Provenance
    _runs: Runs

    def read(self, source: Results, columns: dict[str, str | None], ceval: bool = False) -> ResultSet:
        measure = ceval_distance if ceval else distance
        if not self._names_run(source):
            inputs = [] if isinstance(source, pd.DataFrame) else self._provenance.inputs([Path(source)])
            cells = read_table(source)
            if isinstance(source, pd.DataFrame):
                title, where = "DataFrame", digest(cells.to_numpy().tolist())
            else:
                title, where = Path(source).name, str(Path(source).expanduser().absolute())
            origin = {"source": where, "columns": {role: name for role, name in columns.items() if name}}
            table = with_flips(read_results(cells, title, columns, measure, ceval), ceval)
            return ResultSet(title, table, origin, inputs=inputs)
        run = self._runs.run(str(source))
        inputs = self.inputs_of(run)
        # The data's own columns follow `label`, and could pass for measures.
        table = self._runs.rows(run).loc[:, :"label"]
        if table.empty:
            raise UsageError(f"{run.id} has no results yet. `flipmap resume {run.id}` makes them.")
        tries = results.tries(self._store, run.id)
        spread = [diversity(tries.get(item, [])[:_DIVERSE_CANDIDATES], measure) for item in table["item"]]
        table = table.assign(diversity=pd.Series(spread, table.index, float))
        generation = {"data": run.recipe.data, "model": run.model, **asdict(run.settings)}
        notes = [] if run.finished else [f"{run.id} is unfinished: {len(table):,} of {run.total:,} results."]
        origin = {"source": run.id, "generation": generation}
        return ResultSet(
            run.name, table, origin, run, notes=notes, inputs=inputs, dataset=self._runs.dataset(run)
        )

    def inputs_of(self, run: Run) -> list[Input]:
        """Gold labels say which originals were wrong, and so bear on the verdicts."""
        inputs = self._provenance.inputs([run.id])
        if (dataset := self._runs.dataset(run)) is not None:
            inputs.append(self._provenance.present().input("labels", dataset.owner))
        return inputs

    def _names_run(self, source: Results) -> bool:
        """A word that is neither a file nor like one is taken for a run, so that the error speaks of runs."""
        return isinstance(source, str) and bool(
            runs.find(self._store, source) or not (stamp(source) or "." in source)
        )
