"""Verbs that find shortcuts, show the evidence for one, and keep a person's opinion of it."""

from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from flipmap.audit.checks.shortcut.counting import associations, index_patterns
from flipmap.audit.checks.shortcut.patterns import Pattern, kind_named
from flipmap.audit.checks.shortcut.ranking import ranked
from flipmap.catalog.answers import Answers
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.models import Models
from flipmap.catalog.sources import Data
from flipmap.catalog.tables import with_data_columns
from flipmap.data.dataset import Dataset, examples_in
from flipmap.data.options import DataOptions
from flipmap.errors import OPTION, DataError, UsageError, check_choice
from flipmap.generate.metrics import summary as metrics
from flipmap.generate.runs import Runs
from flipmap.language import language_of
from flipmap.maps.dccs import Dccs
from flipmap.maps.service import Maps
from flipmap.maps.stored_vectors import require_labels
from flipmap.models.kinds import ModelSpec, reference
from flipmap.records import Progress, no_progress
from flipmap.store import entries, runs
from flipmap.store.database import Store
from flipmap.store.snapshots import Snapshots
from flipmap.wording import counted

MARKS = ("real", "spurious")
_LEADS = 20


@dataclass(frozen=True, eq=False)
class Evidence:
    """The rows that hold a pattern, the DCCs that hold it with another label, and the edits that use it.

    `dccs` is None where the data has no map. `edits` come from every judged run of the same model.
    """

    rows: pd.DataFrame
    dccs: pd.DataFrame | None
    edits: pd.DataFrame


@dataclass(eq=False)
class Shortcuts:
    _store: Store
    _snapshots: Snapshots
    _catalog: Catalog
    _dccs: Dccs
    _answers: Answers
    _evaluations: Evaluations
    _maps: Maps
    _models: Models
    _runs: Runs

    def shortcuts(
        self,
        data: Data,
        model: ModelSpec,
        *,
        alpha: float = 0.05,
        patterns: int = 100,
        leads: bool = False,
        seed: int = 0,
        progress: Progress = no_progress,
        **options: Unpack[DataOptions],
    ) -> pd.DataFrame:
        """`pattern, field, label, rows, z, effect` and more, strongest first.

        The model is tried on the `patterns` with the largest z among those significant at `alpha`. `leads`
        appends the 20 that come closest without being significant, for data with few rows.
        """
        if not 0 < alpha < 1 or patterns < 1:
            raise UsageError(f"{OPTION.alpha} must be between 0 and 1, and {OPTION.patterns} at least 1.")
        dataset = self._catalog.dataset(data, progress=progress, **options)
        require_labels(dataset, "Shortcuts are patterns that go with a label")
        classifier = self._models.classifier(model, dataset)
        inputs = self._evaluations.inputs(dataset, classifier)
        labelled = replace(dataset, frame=dataset.frame.dropna(subset="label"))
        examples, gold = labelled.examples(classifier.columns), labelled.frame["label"]
        codes, labels = pd.factorize(gold, sort=True)
        if len(labels) < 2:
            raise DataError(
                f"Shortcuts need rows of two labels or more. Use {OPTION.label}, or {OPTION.sample} for "
                f"{OPTION.limit}."
            )
        progress("Counting patterns", 0, 0)
        index = index_patterns(dict(enumerate(examples)), language_of(labelled.frame["text"].tolist()))
        found = associations(index, codes, list(labels))
        significant = [item for item in found if item.q <= alpha]
        tested = significant[:patterns] + [item for item in found if leads and item.q > alpha][:_LEADS]
        ask = self._answers.of(classifier, dataset)
        table = ranked(
            tested, examples, gold.tolist(), lambda texts: ask(texts, progress).each(ask.labels), alpha, seed
        )
        notes = []
        if len(significant) > patterns:
            notes.append(
                f"{len(significant):,} patterns are significant. The top {patterns:,} by z are ranked."
            )
        if not significant:
            advice = (
                "These may be chance."
                if leads
                else f"Use more rows, or {OPTION.leads} for those that come closest."
            )
            rows = counted(len(gold), "row")
            notes.append(f"No pattern in {rows} is significant after the correction. {advice}")
        settings = {
            "data": dataset.name,
            "version": dataset.version,
            "snapshot": self._snapshots.save(dataset),
            "model": reference(classifier),
            "identity": classifier.identity,
            "alpha": alpha,
            "patterns": patterns,
            "leads": leads,
            "seed": seed,
            "owner": dataset.owner,
        }
        return self._evaluations.keep(
            "shortcuts",
            f"{dataset.name}, {classifier.name}",
            settings,
            notes,
            made_from=inputs,
            summary=table,
        )

    def shortcut_evidence(self, evaluation: str, pattern: str, field: str | None = None) -> Evidence:
        """The evidence for a finding. `evaluation` is `attrs["evaluation"]` of the table of shortcuts."""
        settings, finding = self._finding(evaluation, pattern, field)
        dataset = self._catalog.dataset(self._snapshots.load(settings["snapshot"], settings["owner"]))
        language, label = language_of(dataset.frame["text"].tolist()), finding["label"]
        rule = kind_named(finding["pattern"])(
            finding["pattern"], finding["field"], finding["limit"], language
        )
        rows = _holding(rule, dataset.frame[["text", "pair", "label"]].reset_index())
        rows = with_data_columns(rows.assign(agrees=rows["label"] == label), dataset)
        dccs = self._known_dccs(dataset, settings["identity"])
        if dccs is not None:
            dccs = _holding(rule, dccs[dccs["label"] != label])
        # The data's own columns follow `label`, and could pass for a run's.
        edits = [
            _exploits(rule, label, self._runs.rows(run.id).loc[:, :"label"].assign(run=run.id))
            for run in runs.every(self._store)
            if run.recipe.revisions["classifier"] == settings["identity"] and run.settings.method != "dataset"
        ]
        return Evidence(rows, dccs, pd.concat(edits, ignore_index=True) if edits else pd.DataFrame())

    def mark_shortcut(
        self, evaluation: str, pattern: str, mark: str | None, field: str | None = None
    ) -> None:
        """Call a finding a `real` cue, `spurious`, or neither. The mark holds for any model of the data."""
        if mark is not None:
            check_choice("mark", mark, MARKS)
        settings, finding = self._finding(evaluation, pattern, field)
        key = entries.mark_key(finding["field"], finding["pattern"])
        entries.write(self._store, settings["owner"], "mark", {key: mark})

    def _finding(
        self, evaluation: str, pattern: str, field: str | None
    ) -> tuple[dict[str, Any], dict[Any, Any]]:
        table = self._evaluations.evaluation(evaluation)
        if table.attrs["kind"] != "shortcuts":
            raise UsageError(f'The evaluation "{evaluation}" is not a table of shortcuts.')
        found = table[(table["pattern"] == pattern.lower()) & (table["field"] == (field or table["field"]))]
        if len(found) > 1:
            raise UsageError(f'"{pattern}" is a finding in both texts. Choose one with {OPTION.field}.')
        if found.empty:
            raise UsageError(f'"{pattern}" is not among the findings. Give a pattern as the table has it.')
        return table.attrs["settings"], found.iloc[0].to_dict()

    def _known_dccs(self, dataset: Dataset, identity: str) -> pd.DataFrame | None:
        for made in self._maps.maps(dataset):
            if made.record.identity in (identity, None) and self._dccs.is_encoded(made):
                return self._dccs.map_view(made).dccs
        return None


def _holding(pattern: Pattern, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[np.array([pattern.holds(example) for example in examples_in(rows)], bool)].reset_index(
        drop=True
    )


def _exploits(pattern: Pattern, label: str, results: pd.DataFrame) -> pd.DataFrame:
    """The `model_fooled` edits that reach the label by adding the pattern, or leave it by removing it."""
    fooled = results[results["verdict"].isin(["model_fooled"])]
    before, after = (
        np.array([pattern.holds(example) for example in side(fooled)], bool)
        for side in (examples_in, metrics.edited)
    )
    reach, leave = (fooled[column].isin([label]) for column in ("target_label", "original_label"))
    return pd.DataFrame(fooled[(after & ~before & reach) | (before & ~after & leave)])
