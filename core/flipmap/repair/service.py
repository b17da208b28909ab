"""Repairing a model: trying new rows, proving the result against the user's own model, and saving it."""

import shutil
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Unpack

import pandas as pd

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.audit.checks.custom import Custom
from flipmap.audit.inputs import AuditInputs
from flipmap.audit.running import Wanted, chosen_checks
from flipmap.audit.service import Audits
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
from flipmap.errors import DataError, ModelError
from flipmap.jobs.locks import Locks
from flipmap.maps.stored_vectors import require_labels
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import ModelSpec, reference
from flipmap.records import Progress, no_progress, within
from flipmap.repair.baseline import choose_baseline
from flipmap.repair.experiment import Split, held_out, split, without
from flipmap.repair.findings import audited, checks_to_mend, named
from flipmap.repair.new_rows import offer, with_new_rows
from flipmap.repair.problem import Problem, with_model
from flipmap.repair.proof import Proof, measure, prove
from flipmap.repair.result import Repair, RepairReport
from flipmap.repair.saving import mark_as_own, refuse_occupied, save_model, whole_folder
from flipmap.store.exports import write_table
from flipmap.store.files import digest
from flipmap.store.layout import Layout
from flipmap.store.snapshots import fingerprint
from flipmap.training.copies import without_test_rows
from flipmap.training.retraining import Base, Trained, can_train
from flipmap.training.rows import rows_in, rows_table
from flipmap.training.settings import TrainingSettings

_FEWEST_ROWS = 40
# One gentle pass, over batches of this many sets of twins.
_TUNING = TrainingSettings(epochs=1, learning_rate=3e-5, batch_size=8)
_VALIDATION_SEED = 2
_MOST_VALIDATION_ROWS, _MOST_TUNED_VALIDATION_ROWS = 2000, 100
_TRAINING = "training"
_GATE_FLAGS = ("policy", "metric", "min_confidence", "unknown")


@dataclass(frozen=True, eq=False)
class _Request:
    """A call's arguments, read and checked. `base` is None for a model that Flipmap cannot train.

    `checks` are those to mend, and `gated` those by which the two models are compared.
    """

    given: Dataset
    parts: Split
    classifier: Classifier
    base: Base | None
    checks: Mapping[str, Check]
    gated: Sequence[Check]
    policy: Policy
    settings: dict[str, object]
    finding_ids: Sequence[str]
    leave_out: Collection[str]
    also_low: bool
    seed: int
    progress: Progress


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
        checks: Wanted = None,
        findings: Sequence[str] | None = None,
        leave_out: Collection[str] = (),
        save: str | Path | None = None,
        seed: int = 0,
        progress: Progress = no_progress,
        **options: Unpack[DataAndPolicy],
    ) -> pd.DataFrame:
        """Mend a model's findings with new training rows, and prove it on `test` or on rows held out.

        Gives `finding, check, subject, before, after, low, high, outcome`. `findings` are ids from an audit,
        and `leave_out` ids from `repair_rows`. `attrs["model"]` names the new model. It is None if none was
        trained, or if `attrs["gate"]` shows a loss. `attrs["folder"]` has the model, its rows, a suite and a
        report. The same call continues a stopped repair.
        """
        dataset, policy = self._policies.read(train, options, progress)
        asked = self._request(dataset, policy, model, test, checks, findings, leave_out, seed, progress)
        classifier, key = asked.classifier, digest("repair", asked.settings)
        made_from = self._evaluations.inputs(
            dataset, classifier, None if test is None else asked.parts.tests[0]
        )
        folder = self._layout.augmented(key)
        place = Path(save).expanduser().absolute() if save else folder
        if save:
            refuse_occupied(place, key)
        with self._locks.turn(f"repair-{key}", progress):
            result, trained, suite = self._carry_out(asked)
            with whole_folder(folder, key) as draft:
                mark_as_own(draft, key)
                save_model(draft, result.rows, trained)
                write_table(suite, draft / "suite.jsonl")
                (draft / "report.html").write_text(self._report.html(result), "utf-8", errors="replace")
            if save:
                with whole_folder(place, key) as draft:
                    shutil.copytree(
                        folder, draft, ignore=shutil.ignore_patterns(_TRAINING), dirs_exist_ok=True
                    )
                    refuse_occupied(place, key)  # Another repair may have finished meanwhile.
            shutil.rmtree(folder / _TRAINING, ignore_errors=True)
        new = asked.base.saved_as(place) if asked.base and trained else None
        notes, gate = list(result.notes), None
        if new or (asked.base is None and result.findings):
            notes.append(
                f"The new model is {new}."
                if new
                else f"Flipmap cannot train this model. Train it on {place / 'train.jsonl'}."
            )
            data = str(test) if isinstance(test, str | Path) else "TEST"
            gate = command(
                "audit",
                data,
                model=new or "NEW",
                baseline=reference(classifier),
                fail_on="regression",
                **{name: options.get(name) for name in _GATE_FLAGS},
                threshold=asked.policy.threshold or None,
            )
        saved: dict[Hashable, object] = {
            "model": new,
            "folder": str(place),
            "verdict": result.verdict,
            "gate": result.proof.gate and result.proof.gate.verdict,
            "gate_command": gate,
        }
        table = result.table()
        self._evaluations.keep(
            "repair",
            f"{dataset.name}, {classifier.name}",
            asked.settings,
            notes,
            made_from=made_from,
            summary=table,
            saved=pd.DataFrame([saved]),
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
        dataset, policy = self._policies.read(train, options, progress)
        asked = self._request(dataset, policy, model, test, checks, findings, (), seed, progress)
        _, rounds = offer(self._start(asked)[0])
        rows = list(chain.from_iterable(chain(*rounds.values())))
        table = rows_table(rows)
        table.insert(0, "id", [row.id for row in rows])
        return table.drop_duplicates("id", ignore_index=True)

    def _request(
        self,
        dataset: Dataset,
        policy: Policy,
        model: ModelSpec,
        test: Data | None,
        checks: Wanted,
        findings: Sequence[str] | None,
        leave_out: Collection[str],
        seed: int,
        progress: Progress,
    ) -> _Request:
        chosen = checks_to_mend(checks, findings or ())
        require_labels(dataset, "A repair trains on labelled rows")
        tests = [] if test is None else [self._inputs.like(test, dataset, "test", progress)]
        for each in tests:
            require_labels(each, "A repair is proved on labelled rows")
            # The test rows' own tests and dismissals count too.
            policy = with_options(self._policies.policy(each), {"policy": policy})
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
        gated = chosen_checks(None, [*Custom.of(policy.tests), *suites]) | chosen
        settings: dict[str, object] = {
            "data": dataset.name,
            "rows": fingerprint(dataset),
            "tests": [each.name for each in tests],
            "test": fingerprint(parts.tests[0]),
            "model": reference(classifier),
            "identity": classifier.identity,
            "seed": seed,
            "checks": checks and sorted(chosen),
            "findings": findings and sorted(findings),
            "left_out": digest(sorted(leave_out)),
            "entries": digest(policy.to_toml()),
        }
        work = self._layout.augmented(digest("repair", settings)) / _TRAINING
        base = Base(classifier, replace(_TUNING, seed=seed), work, pairs_twins=True)
        return _Request(
            given=dataset,
            parts=parts,
            classifier=classifier,
            base=base if can_train(classifier) else None,
            checks=chosen,
            gated=[check for check in gated.values() if not check.is_about_data],
            policy=policy,
            settings=settings,
            finding_ids=findings or (),
            leave_out=leave_out,
            also_low=checks is not None,
            seed=seed,
            progress=progress,
        )

    def _start(self, asked: _Request) -> tuple[Problem, list[str]]:
        """The problem, and the notes of its audit. The test rows have no say."""
        base, train = asked.base, asked.parts.train
        is_tuned = base is not None and base.is_fine_tuned
        most = _MOST_TUNED_VALIDATION_ROWS if is_tuned else _MOST_VALIDATION_ROWS
        validation = held_out(train, _VALIDATION_SEED, most)
        fit = without(train, [validation])
        rows = rows_in(train.frame, asked.classifier.columns)
        audit = self._input(asked, validation, fit, "validation")
        problem = Problem(base, rows, fit, audit, findings={}, leave_out=asked.leave_out)
        ids = set(asked.finding_ids)
        known = {f.id: f for f in self._audits.findings_of(asked.classifier) if f.ids & ids}
        notes: list[str] = []
        if not ids or ids.difference(*(f.ids for f in known.values())):
            is_enough = is_tuned and not any(check.corrects_answers for check in asked.checks.values())
            audits = [audit if is_enough else self._input(asked, train, train, "audit")]
            if base and not is_tuned:
                # A model is steadier on rows that it has learnt, so a refit is audited on new rows too.
                audits.append(problem.tried(base, rows, audit))
            found, notes = audited(asked.checks.values(), audits)
            known = {finding.id: finding for finding in found} | known
        wanted = named(asked.finding_ids, known) or [
            f
            for f in known.values()
            if (asked.also_low or f.severity != "low") and f.ids.isdisjoint(asked.policy.accepted)
        ]
        findings = {f: asked.checks[f.check] for f in sorted(wanted, key=lambda finding: finding.rank)}
        return replace(problem, findings=findings), notes

    def _carry_out(self, asked: _Request) -> tuple[Repair, Trained | None, pd.DataFrame]:
        """The result, the new model if it is to be saved, and the suite."""
        given, train, (test,), watch = asked.given, asked.parts.train, asked.parts.tests, asked.progress
        known = self._trained_on.mask(asked.classifier, test.examples(), given)
        baseline = choose_baseline(given, train, test, known, asked.base, watch)
        problem, notes = self._start(asked)
        mended, rejections = with_new_rows(problem)
        # An edit can turn a training row into a test row.
        rows = without_test_rows(mended or problem.rows, rows_in(test.frame))
        base, findings = asked.base, problem.findings
        old = self._input(asked, baseline.test, train, "proof")
        if baseline.stand_in:
            old = with_model(old, baseline.stand_in)
        trained = None
        if base and mended:
            trained = base.train(rows, watch)
            new = with_model(old, trained.classifier)
            proof = prove(findings, asked.gated, old, new, doubt=baseline.doubt, is_slow=base.is_fine_tuned)
            if proof.is_kept and baseline.stand_in:
                rows += rows_in(given.frame.drop(train.frame.index), asked.classifier.columns)
                trained = base.train(rows, watch)
        else:
            proof = Proof(measure(findings, old, old if base or not findings else None))
        result = Repair(
            classifier=asked.classifier,
            train=given,
            test=baseline.test,
            findings=list(findings),
            rows=rows,
            proof=proof,
            notes=[*asked.parts.notes, *baseline.notes, *notes, *rejections, *proof.notes],
        )
        failed = [
            replace(f, cases=check.using("test").evidence(old, f.subject)[1]) for f, check in findings.items()
        ]
        return result, trained if proof.is_kept else None, finding_cases(failed)

    def _input(self, asked: _Request, rows: Dataset, train: Dataset, stage: str) -> AuditInput:
        policy = replace(asked.policy, groups=tuple(c for c in asked.policy.groups if c in rows.frame))
        audit = self._inputs.make(
            rows, asked.classifier, policy, train, seed=asked.seed, progress=within(asked.progress, stage)
        )
        # The baseline has dealt with the rows that the model has seen. Nobody reads look-alikes here.
        return replace(audit, is_known_training_row=False, map_table=_no_map)


def _no_map() -> pd.DataFrame:
    raise ModelError("A repair makes no map.")
