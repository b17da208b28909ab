"""Repairing a model: trying remedies, proving the best against the user's own model, and saving it."""

import shutil
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.audit.checks.custom import Custom
from flipmap.audit.inputs import AuditInputs
from flipmap.audit.row_comparison import changed_answers
from flipmap.audit.running import Wanted, chosen_checks
from flipmap.audit.service import Audits
from flipmap.audit.stored import audit_record
from flipmap.audit.suites.from_findings import finding_cases
from flipmap.audit.suites.service import Suites
from flipmap.catalog.commands import command
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.policies import Policies, known_rows, with_options
from flipmap.catalog.policy import Policy
from flipmap.catalog.policy_options import DataAndPolicy
from flipmap.catalog.sources import Data
from flipmap.catalog.trained_on import TrainedOn
from flipmap.data.dataset import Dataset
from flipmap.data.selection import select
from flipmap.errors import DataError, check_choice, worded
from flipmap.jobs.locks import Locks
from flipmap.maps.stored_vectors import require_labels
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import ModelSpec, reference
from flipmap.models.names import model_name, name_saved_model
from flipmap.records import Progress, no_progress
from flipmap.repair.baseline import choose_baseline
from flipmap.repair.experiment import Split, folds, split
from flipmap.repair.findings import audited, checks_to_mend, named
from flipmap.repair.outcome import carry_out
from flipmap.repair.problem import Problem, Steps, with_model
from flipmap.repair.remedies import REMEDIES
from flipmap.repair.remedies.rows import offer
from flipmap.repair.result import Repair, RepairReport
from flipmap.repair.saving import mark_as_own, refuse_occupied, save_model, whole_folder
from flipmap.store.exports import write_table
from flipmap.store.files import digest
from flipmap.store.layout import Layout
from flipmap.store.snapshots import fingerprint
from flipmap.training.retraining import Base, can_train
from flipmap.training.rows import rows_table
from flipmap.training.settings import TrainingSettings

_FEWEST_ROWS = 40
# One gentle pass, over batches of this many sets of twins.
_TUNING = TrainingSettings(epochs=1, learning_rate=3e-5, batch_size=8)
_MOST_TRIAL_ROWS, _MOST_TUNED_VALIDATION_ROWS = 20_000, 300
_TESTED_ROWS = 150
# A fit takes time for each character and label. The folds of one trial may take this much in all.
_WORK_FOR_A_TRIAL = 12_000_000
_TRIALS = "trials"
_GATE_FLAGS = ("policy", "metric", "min_confidence", "unknown")


@dataclass(frozen=True, eq=False)
class _Request:
    """A call's arguments, read and checked. `base` is None for a model that Flipmap cannot train.

    `gated` are the checks by which the two models are compared.
    `problem` audits the model, and `audit_input` puts it on some rows, beside some training rows.
    """

    given: Dataset
    parts: Split
    classifier: Classifier
    base: Base | None
    gated: Sequence[Check]
    remedies: list[str]
    settings: dict[str, object]
    audit_input: Callable[[Dataset, Dataset], AuditInput]
    problem: Callable[[], Problem]


@dataclass(eq=False)
class Repairs:
    _layout: Layout
    _locks: Locks
    _audits: Audits
    _policies: Policies
    _suites: Suites
    _inputs: AuditInputs
    _evaluations: Evaluations
    _trained_on: TrainedOn
    _report: RepairReport

    def repair(
        self,
        train: Data,
        model: ModelSpec,
        *,
        test: Data | None = None,
        remedies: Sequence[str] | None = None,
        choose: str | None = None,
        checks: Wanted = None,
        findings: Sequence[str] | None = None,
        leave_out: Collection[str] = (),
        save: str | Path | None = None,
        seed: int = 0,
        progress: Progress = no_progress,
        **options: Unpack[DataAndPolicy],
    ) -> pd.DataFrame:
        """Try remedies alone and together, and prove the best on `test` or on rows held out.

        Gives `finding, check, subject, before, after, low, high, outcome`. The evaluation's part `remedies`
        has all that were tried, and `choose` takes one of them by name. `findings` are ids from an audit, and
        `leave_out` ids from `repair_rows`. `attrs["model"]` names the new model. It is None if none was
        trained, or if `attrs["gate"]` shows a loss. `attrs["folder"]` has the model, its rows, a suite and a
        report. The same call continues a stopped repair.
        """
        asked = self._request(
            train, model, test, remedies, checks, findings, leave_out, seed, progress, options
        )
        given, classifier, (test_rows,) = asked.given, asked.classifier, asked.parts.tests
        settings = asked.settings | {"choose": choose}
        key = digest("repair", settings)
        files = train if isinstance(train, list) and train[1:] else []
        made_from = self._evaluations.inputs(given, *files, classifier, None if test is None else test_rows)
        folder = self._layout.augmented(key)
        place = Path(save).expanduser().absolute() if save else folder
        if save:
            refuse_occupied(place, key)
        with self._locks.turn(f"repair-{digest(asked.settings)}", progress):
            known = self._trained_on.mask(classifier, test_rows.examples(), given)
            baseline = choose_baseline(given, asked.parts.train, test_rows, known, asked.base, progress)
            problem = asked.problem()
            old = asked.audit_input(baseline.test, problem.own.train or given)
            old = with_model(old, baseline.stand_in) if baseline.stand_in else old
            problem.notes[:0] = [*asked.parts.notes, *baseline.notes]
            result = carry_out(problem, asked.remedies, choose, baseline, old, asked.gated, bool(files))
            problem.notes += result.proof.notes
            with whole_folder(folder, key) as draft:
                self._write(draft, key, result)
            if save:
                with whole_folder(place, key) as draft:
                    shutil.copytree(folder, draft, ignore=shutil.ignore_patterns(_TRIALS), dirs_exist_ok=True)
                    refuse_occupied(place, key)  # Another repair may have finished meanwhile.
            if asked.remedies == ["rows"]:  # There is no other row to choose later.
                shutil.rmtree(folder / _TRIALS, ignore_errors=True)
        progress(problem.progress.step, 1, 1)  # It ends the bar, before the notes.
        new = asked.base.saved_as(place) if asked.base and result.trained else None
        has_rows = not asked.base and len(result.rows) > len(problem.rows)
        problem.notes += [f"The new model is {new}."] * bool(new)
        problem.notes += [f"Flipmap cannot train this model. Train it on {place / 'train.jsonl'}."] * has_rows
        gate = command(
            "audit",
            str(test) if isinstance(test, str | Path) else "TEST",
            model=new or "NEW",
            baseline=reference(classifier),
            fail_on="regression",
            **{name: options.get(name) for name in _GATE_FLAGS},
            threshold=old.policy.threshold or None,
        )
        saved: dict[Hashable, object] = {
            "model": new,
            "folder": str(place),
            "verdict": worded(result.verdict),
            "gate": result.proof.gate and result.proof.gate.verdict,
            "is_kept": result.proof.is_kept,
            "metric": problem.validation.policy.metric,
            # The gate puts one threshold to both models.
            "gate_command": gate if has_rows or (new and not result.threshold) else None,
        }
        table, compared = result.table(), {}
        if result.proof.audit and result.new:
            audit = replace(result.proof.audit, model=new or "the repaired one, not saved")
            compared = {"record": audit_record(audit), "changed": changed_answers(old, result.new)}
        self._evaluations.keep(
            "repair",
            f"{given.name}, {classifier.name}",
            settings,
            problem.notes,
            made_from=made_from,
            summary=table,
            saved=pd.DataFrame([saved]),
            remedies=result.remedies(),
            **compared,
        )
        table.attrs = {"evaluation": key, **saved}
        return table

    def repair_rows(
        self,
        train: Data,
        model: ModelSpec,
        *,
        test: Data | None = None,
        checks: Wanted = None,
        findings: Sequence[str] | None = None,
        seed: int = 0,
        progress: Progress = no_progress,
        **options: Unpack[DataAndPolicy],
    ) -> pd.DataFrame:
        """The rows that `repair` would choose from, to read first. Give it the `id` of any to leave out."""
        asked = self._request(train, model, test, ["rows"], checks, findings, (), seed, progress, options)
        rows = offer(asked.problem())
        table = rows_table(rows)
        table.insert(0, "id", [row.id for row in rows])
        return table.drop_duplicates("id", ignore_index=True)

    def _write(self, folder: Path, key: str, result: Repair) -> None:
        mark_as_own(folder, key)
        save_model(folder, result.rows, result.trained)
        name_saved_model(folder, f"{model_name(reference(result.problem.own.classifier))}, repaired")
        failed = (
            replace(finding, cases=check.using("test").evidence(result.old, finding.subject)[1])
            for finding, check in result.problem.findings.items()
            if check.can_repair
        )
        write_table(finding_cases(failed), folder / "suite.jsonl")
        write_table(result.remedies(), folder / "remedies.csv")
        if result.threshold and result.new:
            (folder / "policy.toml").write_text(result.new.policy.to_toml(), "utf-8")
        (folder / "report.html").write_text(self._report.html(result), "utf-8", errors="replace")

    def _request(
        self,
        train: Data,
        model: ModelSpec,
        test: Data | None,
        remedies: Sequence[str] | None,
        checks: Wanted,
        finding_ids: Sequence[str] | None,
        leave_out: Collection[str],
        seed: int,
        progress: Progress,
        options: Mapping[str, Any],
    ) -> _Request:
        dataset, policy = self._policies.read(train, options, progress)
        ids, is_targeted = finding_ids or (), checks is not None or bool(finding_ids)
        names = _remedies(remedies or (["rows"] if is_targeted else REMEDIES))
        chosen = checks_to_mend(checks, ids)
        require_labels(dataset, "A repair trains on labelled rows")
        tests = [] if test is None else [self._inputs.like(test, dataset, "test", progress)]
        for each in tests:
            require_labels(each, "A repair is proved on labelled rows")
            # The test rows' own policy counts too: the app keeps it under the data that was audited.
            kept = self._policies.policy(each)
            if not options.get("policy"):
                policy = policy.changed(kept.decision | policy.decision)
            policy = with_options(kept, {"policy": policy})
        progress("Loading the model", 0, 0)
        (classifier,), policy = self._inputs.models((*tests, dataset)[0], policy, model)
        if policy.unknown not in classifier.labels:
            dataset = known_rows(dataset, policy)
        (classifier,), _ = self._inputs.models(dataset, Policy(), classifier)
        parts = split(dataset, tests, classifier)
        if len(parts.train) < _FEWEST_ROWS:
            raise DataError(
                f"A repair needs {_FEWEST_ROWS} labelled rows that are not test rows, and {dataset.name} has "
                f"{len(parts.train)}. Give it the rows that the model was trained on."
            )
        suites = self._suites.as_checks(policy, dataset, [classifier])
        every = chosen_checks(None, [*Custom.of(policy.tests), *suites]) | chosen
        gated = {name: check for name, check in every.items() if not check.is_about_data}
        if not policy.groups:
            del gated["groups"]
        settings: dict[str, object] = {
            "data": dataset.name,
            "rows": fingerprint(dataset),
            "tests": [each.name for each in tests],
            "test": fingerprint(parts.tests[0]),
            "model": reference(classifier),
            "identity": classifier.identity,
            "seed": seed,
            "remedies": names,
            "checks": checks and sorted(chosen),
            "findings": finding_ids and sorted(ids),
            "leave_out": sorted(leave_out),
            "entries": digest(policy.to_toml()),
        }
        work = self._layout.augmented(digest("repair", settings | {"choose": None})) / _TRIALS
        base = (
            Base(classifier, replace(_TUNING, seed=seed), work, pairs_twins=True)
            if can_train(classifier)
            else None
        )

        steps = Steps(progress)

        def audit_input(rows: Dataset, train: Dataset) -> AuditInput:
            own = replace(policy, groups=tuple(column for column in policy.groups if column in rows.frame))
            audit = self._inputs.make(rows, classifier, own, train, seed=seed, progress=steps)
            # The baseline has dealt with the rows that the model has seen.
            return replace(audit, is_known_training_row=False)

        def problem() -> Problem:
            """With the findings to mend. The test rows have no say."""
            if not base:  # A function may have changed since its answers were kept.
                shutil.rmtree(work, ignore_errors=True)
            some, is_tuned = select(parts.train, sample=_MOST_TRIAL_ROWS), base and base.is_fine_tuned
            fit_work = sum(len(example.joined) for example in some.examples()) * len(classifier.labels)
            count = 1 if is_tuned else max(_WORK_FOR_A_TRIAL // fit_work, 1)
            cut = folds(some, count, _MOST_TUNED_VALIDATION_ROWS if is_tuned else len(some), seed)
            enough = 1 + _TESTED_ROWS // len(cut[0].held)
            tested = [audit_input(fold.held, fold.fit) for fold in cut[:enough]]
            made = Problem(base, parts.train, cut, tested, work, steps, leave_out)
            counted = chosen if is_targeted or is_tuned or names == ["rows"] else gated
            known = {f.id: f for f in self._audits.findings_of(classifier) if f.ids.intersection(ids)}
            if not ids or set(ids).difference(*(f.ids for f in known.values())):
                is_enough = is_tuned and not any(check.corrects_answers for check in chosen.values())
                # A model is steadier on rows that it has learnt, but those are more.
                audits = [made.starts[0], *([] if is_enough else [audit_input(some, some)])]
                found, made.notes = audited(counted.values(), audits)
                known = {finding.id: finding for finding in found} | known
            wanted = named(ids, known) or [
                finding
                for finding in known.values()
                if (is_targeted or finding.severity != "low") and finding.ids.isdisjoint(policy.accepted)
            ]
            made.findings = {f: every[f.check] for f in sorted(wanted, key=lambda finding: finding.rank)}
            return made

        return _Request(
            dataset, parts, classifier, base, list(gated.values()), names, settings, audit_input, problem
        )


def _remedies(asked: Sequence[str]) -> list[str]:
    """In the order in which they are applied."""
    names = {name.strip().lower() for name in (asked.split(",") if isinstance(asked, str) else asked)}
    for name in names:
        check_choice("remedy", name, REMEDIES, "remedies")
    return [name for name in REMEDIES if name in names]
