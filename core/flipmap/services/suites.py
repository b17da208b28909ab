"""Verbs that build, split and run test suites."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from flipmap.datasets.dataset import Dataset
from flipmap.errors import OPTION, FlipmapError, UsageError
from flipmap.evaluation import suites
from flipmap.evaluation.metrics import originals
from flipmap.models.kinds import ModelSpec, is_checkpoint, reference
from flipmap.records import Progress, no_progress
from flipmap.services.catalog import Catalog
from flipmap.services.evaluations import Evaluations
from flipmap.services.models import Models
from flipmap.services.results import ResultReader
from flipmap.services.runs import Runs
from flipmap.services.submissions import Submissions
from flipmap.store.exports import write_table
from flipmap.store.files import checked_name
from flipmap.store.layout import Layout

Suite = str | Path | pd.DataFrame
"""A name in the workspace, a JSON Lines file, or a DataFrame of cases."""


@dataclass(eq=False)
class Suites:
    _layout: Layout
    _catalog: Catalog
    _evaluations: Evaluations
    _models: Models
    _reader: ResultReader
    _runs: Runs
    _submissions: Submissions

    def build_suite(
        self, *, runs: Sequence[str] = (), collections: Sequence[str] = (), name: str | None = None
    ) -> pd.DataFrame:
        """The runs' judged flips and the collections' examples. `name` keeps it in the workspace."""
        if not runs and not collections:
            raise UsageError(
                "A suite needs cases. "
                f"Name a judged run with {OPTION.run}, or a collection with {OPTION.collection}."
            )
        parts = [self._submitted(collection) for collection in collections]
        for run in runs:
            results = self._reader.read(self._runs.run(run).id, {}).table
            if results["flipped"].any() and results["verdict"].isna().all():
                raise UsageError(
                    f"The flips of {run} have no verdicts. Judge them first: flipmap judge {run}"
                )
            parts.append(suites.judged_cases(results))
        if len({pair is None for part in parts for pair in (e.pair for e in originals(part))}) > 1:
            raise UsageError("Some of these cases are pairs and some are single texts. Make a suite of each.")
        return self._saved(suites.merged(parts), name)

    def suite(self, suite: Suite) -> pd.DataFrame:
        """`text, pair, label, category, label_source`, and each case's source row where it has one."""
        if isinstance(suite, pd.DataFrame):
            return suites.checked(suite.set_axis(range(1, len(suite) + 1)), "The suite")
        return suites.read_suite(
            self._suite_path(suite) if suite in self.suites() else Path(suite).expanduser()
        )

    def add_suite(self, suite: Suite, name: str) -> pd.DataFrame:
        """Keep a file's or a DataFrame's cases in the workspace, where the app finds them."""
        return self._saved(self.suite(suite), name)

    def suites(self) -> list[str]:
        """The names of the suites in the workspace."""
        return sorted(path.stem for path in self._layout.suites.glob("*.jsonl"))

    def delete_suite(self, name: str) -> None:
        """Remove a suite from the workspace. Its runs and collections stay."""
        if name not in self.suites():
            raise UsageError(
                f'There is no suite "{name}". The workspace has: {", ".join(self.suites()) or "none"}.'
            )
        self._suite_path(name).unlink()

    def split_suite(
        self, suite: Suite, *, share: float = 0.5, seed: int = 0
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A training part, and a held-out part with `share` of the source rows.

        The parts of a suite in the workspace are kept there too, as `NAME-train` and `NAME-held-out`.
        """
        train, held_out = suites.split(self.suite(suite), share, seed)
        if isinstance(suite, str) and suite in self.suites():
            return self._saved(train, f"{suite}-train"), self._saved(held_out, f"{suite}-held-out")
        return train, held_out

    def run_suite(
        self,
        suite: Suite,
        model: ModelSpec,
        *,
        against: ModelSpec | None = None,
        label_source: str | None = None,
        label_names: Sequence[str] | None = None,
        progress: Progress = no_progress,
    ) -> pd.DataFrame:
        """Accuracy overall, by the source of the labels and by category; and what `against` fixes and breaks.

        `label_source` scores those cases alone. The evaluation's part `rows` has every case.
        """
        cases = self.suite(suite)
        if label_source:
            cases = cases[cases["label_source"] == label_source].reset_index(drop=True)
            if cases.empty:
                raise UsageError(
                    f'No case has the label_source "{label_source}". Leave {OPTION.label_source} out.'
                )
        title = "DataFrame" if isinstance(suite, pd.DataFrame) else Path(suite).name
        dataset = replace(
            self._catalog.dataset(cases[["text", "pair", "label"]], label_names=label_names), name=title
        )
        if dataset.frame["label"].isna().any():
            odd = cases["label"][dataset.frame["label"].isna()].iloc[0]
            raise UsageError(
                f'The suite has the label "{odd}", which means unlabelled. Mend or remove those lines.'
            )
        models = [self._labels_of(dataset, each, progress) for each in (model, against) if each is not None]
        cases = cases.assign(label=dataset.frame["label"].tolist())
        cases = suites.scored(cases, models[0][1], models[1][1] if against is not None else None)
        settings = {
            "suite": title if isinstance(suite, pd.DataFrame) else str(suite),
            "version": dataset.version,
            **dict(zip(("model", "against"), (name for name, _ in models), strict=False)),
            "label_source": label_source,
        }
        return self._evaluations.keep(
            "suite", f"{title}, {models[0][0]}", settings, [], summary=suites.scores(cases), rows=cases
        )

    def _labels_of(self, dataset: Dataset, model: ModelSpec, progress: Progress) -> tuple[str, list[str]]:
        """A model's name and predictions.

        A function can change without its identity showing it, and a gate must ask the model as it is now.
        So its answers are kept only until all are in, which lets a killed run continue.
        """
        classifier = self._models.classifier(model, dataset)
        scope = () if is_checkpoint(reference(classifier)) else ("suite", dataset.version)
        predictions = self._evaluations.predicted(classifier, dataset.examples(), progress, scope)
        if scope:
            self._evaluations.forget_predicted(classifier, scope)
        return reference(classifier), [p.label for p in predictions]

    def _submitted(self, collection: str) -> pd.DataFrame:
        """A collection's examples, with the text of each source row whose data is still at hand."""
        cases = self._submissions.submissions(collection).assign(source_text=None, source_pair=None)
        for name, part in cases.dropna(subset="source_row").groupby("dataset"):
            try:
                sources = self._catalog.dataset(str(name)).frame.reindex(part["source_row"])
            except FlipmapError:
                continue
            cases.loc[part.index, ["source_text", "source_pair"]] = sources[["text", "pair"]].to_numpy()
        return cases

    def _saved(self, cases: pd.DataFrame, name: str | None) -> pd.DataFrame:
        if name is not None:
            write_table(cases, self._suite_path(name))
        return cases

    def _suite_path(self, name: str | Path) -> Path:
        return self._layout.suites / f"{checked_name(str(name))}.jsonl"
