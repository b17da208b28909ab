"""Repairing a model: choosing the rows that help, training on them, proving the result and saving it."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import pandas as pd

from flipmap.audit.check import AuditInput
from flipmap.audit.checks.suite_cases import finding_cases
from flipmap.audit.finding import Finding
from flipmap.audit.inputs import AuditInputs
from flipmap.catalog.commands import command
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.models import Models
from flipmap.catalog.sources import Data
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.jobs.locks import Locks
from flipmap.models.kinds import ModelSpec, reference
from flipmap.records import Progress, no_progress, within
from flipmap.repair import files as repair_files
from flipmap.repair import proof, selection
from flipmap.repair.plans import Plan, RepairPlans, training_rows
from flipmap.repair.rows import COLUMNS, ROUNDS
from flipmap.repair.selection import Choice
from flipmap.store.files import digest
from flipmap.store.layout import Layout
from flipmap.store.snapshots import fingerprint
from flipmap.training.retraining import Base, Trained


@dataclass(eq=False)
class Repairs:
    _layout: Layout
    _locks: Locks
    _catalog: Catalog
    _models: Models
    _plans: RepairPlans
    _inputs: AuditInputs
    _evaluations: Evaluations

    def repair(
        self,
        train: Data,
        model: ModelSpec,
        *,
        test: Data | None = None,
        checks: Sequence[str] | None = None,
        findings: Sequence[str] | None = None,
        leave_out: Collection[str] = (),
        save: str | Path | None = None,
        seed: int = 0,
        progress: Progress = no_progress,
        **options: Unpack[DataOptions],
    ) -> pd.DataFrame:
        """Mend a model's findings with new training rows, and prove it on `test` or on rows held out.

        Gives `finding, check, subject, before, after, low, high, outcome`. `findings` are ids from an audit,
        and `leave_out` ids from `repair_rows`. `attrs["model"]` names the new model, if there is one.
        `attrs["folder"]` has it, its rows, a suite and a report. The same call continues a stopped repair.
        """
        dataset = self._catalog.dataset(train, progress=progress, **options)
        tested = None if test is None else self._inputs.like(test, dataset, "test", progress)
        progress("Loading the model", 0, 0)
        classifier = self._models.classifier(model, dataset)
        made_from = self._evaluations.inputs(dataset, classifier, tested)
        settings = {
            **{"data": dataset.name, "rows": fingerprint(dataset), "test": tested and fingerprint(tested)},
            **{"model": reference(classifier), "identity": classifier.identity, "seed": seed},
            **{"checks": checks and sorted(checks), "findings": findings and sorted(findings)},
            **{"left_out": digest(sorted(leave_out)), "tests": [tested.name] if tested else []},
        }
        key = digest("repair", settings)
        folder = self._layout.augmented(key)
        place = Path(save).expanduser().absolute() if save else folder
        if save:
            repair_files.refuse_occupied(place, key)
        with self._locks.turn(f"repair-{key}", progress):
            plan = self._plans.plan(dataset, classifier, tested, checks, findings, seed, progress)
            plan = replace(
                plan, added={f: rows[~rows["id"].isin(list(leave_out))] for f, rows in plan.added.items()}
            )
            choices = self._chosen(plan, folder / "training", seed, progress)
            rows = _to_train_on(plan.originals, _kept(plan, choices))
            is_trained = plan.base is not None and rows["finding"].notna().any()
            trained = _train(plan, rows, folder / "training", seed, progress) if is_trained else None
            before = self._before(plan, seed, within(progress, "proof"))
            after = self._inputs.with_model(before, trained.classifier) if trained else before
            table = proof.proof(list(plan.added), before, after if plan.base or not plan.added else None)
            table["rows_added"] = table["finding"].map(rows["finding"].value_counts()).fillna(0).astype(int)
            suite = finding_cases([proof.on_test_rows(finding, before) for finding in plan.added])
            repair_files.write(folder, key, rows, suite, trained)
            if save:
                repair_files.copy(folder, place)
            name = plan.base.saved_as(place) if plan.base and trained else None
            notes = [*plan.parts.notes, *self._flattered(plan, table, before, after)]
            notes += _notes(plan, choices, name, place, test)
            repair_files.write_report({folder, place}, plan, table, rows, notes)
            shutil.rmtree(folder / "training", ignore_errors=True)
        title = f"{dataset.name}, {classifier.name}"
        outcome = pd.DataFrame([{"model": name, "folder": str(place)}])
        self._evaluations.keep(
            "repair", title, settings, notes, made_from=made_from, summary=table, saved=outcome
        )
        table.attrs = {
            "evaluation": key,
            "model": name,
            "folder": str(place),
            "verdict": proof.verdict(table),
        }
        return table

    def repair_rows(
        self,
        train: Data,
        model: ModelSpec,
        *,
        test: Data | None = None,
        checks: Sequence[str] | None = None,
        findings: Sequence[str] | None = None,
        seed: int = 0,
        progress: Progress = no_progress,
        **options: Unpack[DataOptions],
    ) -> pd.DataFrame:
        """The rows that `repair` would choose from, to read first. Give it the `id` of any to leave out."""
        dataset = self._catalog.dataset(train, progress=progress, **options)
        tested = None if test is None else self._inputs.like(test, dataset, "test", progress)
        plan = self._plans.plan(
            dataset, self._models.classifier(model, dataset), tested, checks, findings, seed, progress
        )
        rows = pd.concat([plan.originals[:0].assign(id=""), *plan.added.values()], ignore_index=True)
        return rows.drop_duplicates("id", ignore_index=True)[["id", *COLUMNS]]

    def _chosen(self, plan: Plan, folder: Path, seed: int, progress: Progress) -> dict[Finding, Choice]:
        parts, added = plan.parts, {finding: rows for finding, rows in plan.added.items() if len(rows)}
        empty = {
            finding: Choice(0, "It has no rows to train on.")
            for finding in plan.added
            if finding not in added
        }
        if plan.base is None or not added:
            return dict.fromkeys(added, Choice(ROUNDS)) | empty
        watch = within(progress, "validation")
        start = self._plans.on(parts.validation, plan.classifier, parts.fit, seed, watch)
        if stripped := proof.without_shortcuts(added, parts.validation):
            start = self._inputs.with_model(replace(start, dataset=stripped), plan.classifier)

        def unseen(rows: pd.DataFrame) -> pd.DataFrame:
            return rows[rows["source_row"].isna() | rows["source_row"].isin(parts.fit.frame.index)]

        def trial(rows: pd.DataFrame) -> AuditInput:
            trained = _train(plan, _to_train_on(unseen(plan.originals), [unseen(rows)]), folder, seed, watch)
            return self._inputs.with_model(start, trained.classifier)

        if plan.base.is_fine_tuned:
            return selection.by_fine_tuning(added, trial, start) | empty
        return selection.by_refitting(added, trial) | empty

    def _before(self, plan: Plan, seed: int, progress: Progress) -> AuditInput:
        """The user's model on the test rows. If it may have learnt them, a refit without them stands in."""
        parts = plan.parts
        before = self._plans.on(parts.test, plan.classifier, parts.train, seed, progress)
        if not parts.is_held_out or plan.base is None or plan.base.is_fine_tuned:
            return before
        twin = plan.base.train(training_rows(parts.train), seed, Path(), progress)
        return self._inputs.with_model(before, twin.classifier)

    def _flattered(self, plan: Plan, table: pd.DataFrame, before: AuditInput, after: AuditInput) -> list[str]:
        """A note, where accuracy fell on test rows that hold a shortcut too."""
        stripped = table["change"].iloc[0] < 0 and proof.without_shortcuts(plan.added, plan.parts.test)
        if not stripped:
            return []
        wrong = proof.mistakes(
            *(self._inputs.with_model(replace(s, dataset=stripped), s.classifier) for s in (before, after))
        )
        return [
            "The test rows hold the shortcut too, which flatters the old model. With it taken out of them, "
            f"accuracy goes from {1 - wrong.before.mean():.1%} to {1 - wrong.after.mean():.1%}."
        ]


def _kept(plan: Plan, choices: Mapping[Finding, Choice]) -> list[pd.DataFrame]:
    return [rows[rows["round"] < choices[finding].rounds] for finding, rows in plan.added.items()]


def _to_train_on(originals: pd.DataFrame, added: Sequence[pd.DataFrame]) -> pd.DataFrame:
    new = pd.concat([originals[:0], *added]).drop_duplicates(["text", "pair", "label", "source_text"])
    return pd.concat([originals, new], ignore_index=True)[COLUMNS]


def _train(plan: Plan, rows: pd.DataFrame, folder: Path, seed: int, progress: Progress) -> Trained:
    """The same rows have the same folder, so a fine-tuning is continued or reused."""
    assert isinstance(plan.base, Base)
    own = folder / digest(rows[["text", "pair", "label"]].to_numpy().tolist())
    return plan.base.train(rows, seed, own, progress, teacher=plan.classifier)


def _notes(
    plan: Plan, choices: Mapping[Finding, Choice], new: str | None, place: Path, test: Data | None
) -> list[str]:
    # One set of rows serves both subjects of `opposites`.
    served = {finding.check for finding, choice in choices.items() if choice.rounds} & {"opposites"}
    notes = [
        f"No rows were kept for {finding.check} ({finding.subject}). {choice.why_not}"
        for finding, choice in choices.items()
        if not choice.rounds and finding.check not in served
    ]
    if plan.parts.is_held_out and plan.added:
        is_refitted = plan.base is not None and not plan.base.is_fine_tuned
        notes.append(
            '"Before" is your model fitted again without the test rows, so that neither model has seen them.'
            if is_refitted
            else 'If your model was trained on the test rows, "before" flatters it.'
        )
    data = str(test) if isinstance(test, str | Path) else test.name if isinstance(test, Dataset) else "TEST"
    old = reference(plan.classifier)
    gate = command("audit", data, model=new or "NEW", baseline=old, fail_on="regression")
    if new:
        notes.append(f"The new model is {new}. To see that nothing else got worse: {gate}")
    elif plan.base is None and plan.added:
        notes.append(
            f"Flipmap cannot train this model. Train it on {place / 'train.jsonl'}, and prove it with: {gate}"
        )
    return notes
