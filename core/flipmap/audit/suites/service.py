"""Verbs that build, split and run test suites."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flipmap.audit.finding import Finding
from flipmap.audit.suites.cases import COLUMNS, checked, data_cases, merged, read_suite
from flipmap.audit.suites.check import SuiteCheck
from flipmap.audit.suites.from_findings import finding_cases
from flipmap.audit.suites.runs import SuiteRuns
from flipmap.audit.suites.split import moved, split
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.policies import with_options
from flipmap.catalog.policy import Policy
from flipmap.catalog.policy_options import PolicyOptions
from flipmap.catalog.provenance import Provenance
from flipmap.catalog.trained_on import TrainedOn
from flipmap.data import read_table
from flipmap.data.classes import by_key, label_key, listing
from flipmap.data.dataset import OWN_NAMES, Dataset, examples_in
from flipmap.data.table import cell_text
from flipmap.errors import OPTION, DataError, UsageError, check_choice, logger, worded
from flipmap.generate.flip_cases import FlipCases, Trust, settled
from flipmap.generate.metrics.reading import ResultReader
from flipmap.generate.runs import Runs
from flipmap.maps.submissions import Submissions
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import ModelSpec
from flipmap.records import Example, Progress, no_progress
from flipmap.store import inputs, jobs, names
from flipmap.store.database import Store
from flipmap.store.exports import write_table
from flipmap.store.files import checked_name
from flipmap.store.inputs import Input
from flipmap.store.layout import Layout
from flipmap.store.runs import Run

Suite = str | Path | pd.DataFrame
"""A name in the workspace, a file of labelled rows, or a DataFrame of cases."""


@dataclass(eq=False)
class Suites:
    _store: Store
    _layout: Layout
    _catalog: Catalog
    _provenance: Provenance
    _reader: ResultReader
    _runs: Runs
    _scoring: SuiteRuns
    _submissions: Submissions
    _trained_on: TrainedOn

    def build_suite(
        self,
        *,
        runs: Sequence[str] = (),
        collections: Sequence[str] = (),
        findings: Sequence[Finding] = (),
        name: str | None = None,
        keep_garbled: bool = False,
        trust_judge: bool = False,
    ) -> pd.DataFrame:
        """The runs' judged flips, the collections' examples and the findings' cases.

        `name` keeps it in the workspace. With `findings`, the cases are added to any that have this name.
        Garbled flips, and the verdicts of a judge that failed its check, are left out unless they are asked
        for. `attrs["notes"]` says how many flips were left out, and why.
        """
        if not runs and not collections and not findings:
            raise UsageError(
                "A suite needs cases. "
                f"Name a judged run with {OPTION.run}, or a collection with {OPTION.collection}."
            )
        now = self._provenance.present()
        made_from = [now.input("collection", collection) for collection in collections]
        parts = [self._submissions.cases(collection).reindex(columns=COLUMNS) for collection in collections]
        notes: list[str] = []
        for run in map(self._runs.run, runs):
            flips, versions = self._judged_flips(run, Trust(keep_garbled, trust_judge))
            parts.append(flips.cases)
            made_from += versions
            notes += flips.notes(run.name)
        if findings:
            parts.append(finding_cases(findings))
            if parts[-1].empty:
                raise UsageError("These findings have no example whose right answer is known. Choose others.")
            if name is not None and (name := checked_name(name)) in self.suites():
                parts.insert(0, self.suite(name))
                made_from += now.recorded.get(self.id_of(name), [])
        if len({example.pair is None for part in parts for example in examples_in(part)}) > 1:
            raise UsageError("Some of these cases are pairs and some are single texts. Make a suite of each.")
        if notes and all(part.empty for part in parts):
            raise DataError(f"The suite would have no cases. {' '.join(notes)}")
        cases = self._saved(merged(parts), name, made_from)
        for note in notes:
            logger.warning(note)
        cases.attrs = {"notes": list(map(worded, notes)), "note_templates": notes}
        return cases

    def _judged_flips(self, run: Run, trust: Trust) -> tuple[FlipCases, list[Input]]:
        made = self._reader.read(run.id, {})
        verdicts = made.table["verdict"]
        if run.flips and verdicts.isna().all():
            raise UsageError(
                f"The flips of {run.id} have no verdicts. Judge them first: flipmap judge {run.id}"
            )
        # A flip that changed the meaning expects its target, whatever the gold label.
        kinds = ("verdicts", "labels") if verdicts.isin(["model_fooled", "unclear"]).any() else ("verdicts",)
        flips = settled(made.table, trust)
        return replace(flips, cases=made.cases_with_cells(flips.cases)), [
            each for each in made.inputs if each.kind in kinds
        ]

    def suite(self, suite: Suite) -> pd.DataFrame:
        """`text, pair, label, category, label_source`, and each case's source row where it has one.

        A case with no label must get the answer that its `source_text` gets. In a suite of the workspace,
        `attrs["stale"]` is None, or says what has changed since it was built or split.
        """
        if isinstance(suite, pd.DataFrame):
            return checked(suite.set_axis(range(1, len(suite) + 1)), "The suite")
        cases = read_suite(self._source(suite))
        if cases is None:
            cases = data_cases(self._catalog.dataset(suite)).reset_index(drop=True)
        if self._is_kept(suite):
            key = self.id_of(str(suite))
            cases.attrs["stale"] = self._provenance.present().why_stale(key)
        return cases

    def add_suite(self, suite: Suite, name: str) -> pd.DataFrame:
        """Keep a file's or a DataFrame's cases in the workspace, where the app finds them."""
        return self._saved(self.suite(suite), name, [])

    def suites(self) -> list[str]:
        """The names of the suites in the workspace."""
        return self._layout.suite_names()

    def delete_suite(self, name: str) -> None:
        """Remove a suite from the workspace. Its runs and collections stay."""
        key = self.id_of(name)
        self._layout.suite(name).unlink()
        with self._store.transaction() as connection:
            names.retire(connection, key)
            inputs.note(connection, key, None)
        jobs.outdate(self._store, key, f'The suite "{name}" was deleted.')

    def split_suite(
        self, suite: Suite, *, share: float = 0.5, seed: int = 0
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A training part, and a held-out part with `share` of the source rows.

        Cases that a model in the workspace was trained on are not held out. `attrs["notes"]` has warnings.
        The parts of a suite in the workspace are kept there too, as `NAME-train` and `NAME-held-out`.
        """
        train, held_out, notes = split(self.suite(suite), share, seed, self._training_texts())
        if self._is_kept(suite):
            whole = [self._provenance.suite(str(suite))]
            parts = [checked_name(f"{suite}-{part}") for part in ("train", "held-out")]
            if self._is_kept(parts[0]):
                notes += moved(self.suite(parts[0]), held_out)
            train, held_out = self._saved(train, parts[0], whole), self._saved(held_out, parts[1], whole)
        for note in notes:
            logger.warning(note)
        train.attrs = held_out.attrs = {"notes": list(map(worded, notes))}
        return train, held_out

    def run_suite(
        self,
        /,
        suite: Suite,
        model: ModelSpec,
        *,
        against: ModelSpec | None = None,
        baseline: ModelSpec | None = None,
        label_source: str | None = None,
        label_names: Sequence[str] | None = None,
        progress: Progress = no_progress,
        **reading: Any,
    ) -> pd.DataFrame:
        """Accuracy overall, by the source of the labels and by category. The part `rows` has every case.

        `fixed` and `broken` count what `against` changes from `model`, or `model` from `baseline`. With a
        baseline, `regression` is true where `model` is worse beyond chance, and `attrs["gate"]` the verdict.
        `label_source` scores those cases alone, and `reading` takes the options of data and policy.
        """
        if against is not None and baseline is not None:
            raise UsageError(
                f"Give {OPTION.baseline}, the old model, or {OPTION.against}, a new one. Not both."
            )
        if reading.get("suites"):
            raise UsageError("This runs one suite. To run several as checks, give them to `audit`.")
        policy = with_options(Policy(), reading)
        reading = {
            name: value for name, value in reading.items() if name not in PolicyOptions.__annotations__
        }
        is_kept = self._is_kept(suite)
        source = suite if isinstance(suite, pd.DataFrame) else self._source(suite)
        made_from = [self._provenance.suite(str(suite))] if is_kept else self._provenance.inputs([source])
        cases = self.suite(source) if isinstance(source, pd.DataFrame) else read_suite(source)
        if cases is None or reading:
            data = self._catalog.dataset(source if is_kept else suite, label_names=label_names, **reading)
            cases = data_cases(data)
        else:
            data = self._labelled(cases, label_names)
        if label_source:
            cases = cases[cases["label_source"] == label_source]
            if cases.empty:
                raise UsageError(
                    f'No case has the label_source "{label_source}". Leave {OPTION.label_source} out.'
                )
        title = "DataFrame" if isinstance(suite, pd.DataFrame) else str(suite)
        settings = {"suite": title, "version": data.version, "label_source": label_source, **reading}
        given = {"model": model, "against": against, "baseline": baseline}
        models = {role: each for role, each in given.items() if each is not None}
        data = replace(data, frame=data.frame.loc[cases.index])
        return self._scoring.run(cases, data, models, policy, settings | policy.decision, made_from, progress)

    def as_checks(self, policy: Policy, dataset: Dataset, models: Sequence[Classifier]) -> list[SuiteCheck]:
        """The policy's suites as one check. With several, each category is named with its suite."""
        labels = [*(label for each in models for label in each.labels), *filter(None, [policy.unknown])]
        spelt, parts = by_key(labels), []
        for suite in policy.suites:
            cases = self.suite(suite)
            if strange := [label for label in cases["label"].dropna() if label_key(label) not in spelt]:
                raise DataError(
                    f'{suite} has the label "{strange[0]}", and the model only {listing(labels)}.'
                )
            if cases["pair"].notna().any() != dataset.is_pair:
                raise DataError(f"Of {dataset.name} and {suite}, only one has pairs.")
            cases["label"] = pd.Series(
                [label and spelt[label_key(label)] for label in cases["label"]], dtype=object
            )
            parts.append(
                cases.assign(category=f"{Path(suite).stem}: " * (len(policy.suites) > 1) + cases["category"])
            )
        if not parts:
            return []
        cases = pd.concat(parts, ignore_index=True)
        seen = np.any([self._trained_on.mask(model, examples_in(cases), dataset) for model in models], axis=0)
        return [SuiteCheck(cases[~seen], left_out=int(seen.sum()))]

    def id_of(self, name: str) -> str:
        check_choice("suite", name, self.suites())
        return self._provenance.suite(name).thing

    def _labelled(self, cases: pd.DataFrame, label_names: Sequence[str] | None) -> Dataset:
        """The cases as data, so that their labels are read as any data's are."""
        data = self._catalog.dataset(cases[["text", "pair", "label"]], label_names=label_names)
        if len(odd := cases["label"][data.frame["label"].isna()].dropna()):
            raise UsageError(
                f'The suite has the label "{odd.iloc[0]}", which means unlabelled. Mend or remove its lines.'
            )
        others = cases.drop(columns=[*COLUMNS, *OWN_NAMES], errors="ignore").map(
            cell_text, na_action="ignore"
        )
        return replace(data, frame=data.frame.join(others.set_axis(data.frame.index)))

    def _training_texts(self) -> set[Example]:
        seen: set[Example] = set()
        for path in self._layout.training_rows():
            with suppress(DataError):  # It may be going with its result.
                rows = read_table(path).reindex(columns=["text", "pair"], fill_value="")
                seen.update(Example(text, pair or None) for text, pair in rows.to_numpy())
        return seen

    def _is_kept(self, suite: Suite) -> bool:
        return isinstance(suite, str) and suite in self.suites()

    def _source(self, suite: str | Path) -> Path:
        return self._layout.suite(str(suite)) if self._is_kept(suite) else Path(suite).expanduser()

    def _saved(self, cases: pd.DataFrame, name: str | None, made_from: Sequence[Input]) -> pd.DataFrame:
        if name is not None:
            write_table(cases, self._layout.suite(name := checked_name(name)))
            with self._store.transaction() as connection:
                inputs.note(connection, names.claim(connection, "suite", name), made_from)
        cases.attrs = {}
        return cases
