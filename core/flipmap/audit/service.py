"""Running an audit check by check, and finding it again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.audit.checks.custom import Custom
from flipmap.audit.checks.drift.timeline import shuffled
from flipmap.audit.comparison import aligned, compare, unchecked
from flipmap.audit.finding import Finding
from flipmap.audit.inputs import AuditInputs
from flipmap.audit.own_entries import OwnEntries
from flipmap.audit.result import Audit
from flipmap.audit.row_comparison import changed_answers
from flipmap.audit.running import Wanted, budget_for_each, chosen_checks, run_check
from flipmap.audit.stored import audit_record, stored_audit
from flipmap.audit.suites.service import Suites
from flipmap.catalog.answers import is_fingerprinted
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.policies import Policies, refuse_slips, with_options
from flipmap.catalog.policy import Policy
from flipmap.catalog.policy_options import DataAndPolicy, PolicyOptions
from flipmap.catalog.sources import Data
from flipmap.changes.custom import CustomTest
from flipmap.data.dataset import Dataset
from flipmap.data.dates import seconds_of
from flipmap.jobs.locks import Locks
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import default_model
from flipmap.models.fingerprint import code_version
from flipmap.models.kinds import ModelSpec, reference
from flipmap.records import Progress, no_progress
from flipmap.store.files import digest
from flipmap.store.snapshots import fingerprint

_COMPARISON = "baseline"


@dataclass(eq=False)
class Audits:
    _locks: Locks
    _catalog: Catalog
    _inputs: AuditInputs
    _evaluations: Evaluations
    _policies: Policies
    _suites: Suites
    _entries: OwnEntries

    def audit(
        self,
        data: Data,
        model: ModelSpec,
        *,
        train: Data | None = None,
        time: str | None = None,
        checks: Wanted = None,
        budget: int | None = None,
        baseline: ModelSpec | None = None,
        seed: int = 0,
        fresh: bool = False,
        progress: Progress = no_progress,
        **options: Unpack[DataAndPolicy],
    ) -> pd.DataFrame:
        """What is wrong with a model: a row for each finding, the worst first. `find_audit` has the evidence.

        `train` is the model's training data, `time` a column of dates, and `budget` the edited texts that the
        checks may try in all.
        `checks` takes names, and any `Check` of your own. With a `baseline` model, the column `change`
        compares the two, and `attrs["gate"]` says whether the model is safe to ship. The same call continues
        an audit that was stopped.
        """
        dataset, policy = self._policies.read(data, options, progress)
        times = seconds_of(dataset, time, shuffled(dataset).index) if time else None
        progress("Loading the model", 0, 0)
        models, policy = self._inputs.models(
            dataset, policy, model, *([] if baseline is None else [baseline])
        )
        refuse_slips(policy, dataset, models, has_file=bool(options.get("policy")))
        suites = self._suites.as_checks(policy, dataset, models)
        chosen = chosen_checks(checks, [*Custom.of(policy.tests), *suites])
        if checks is None and not policy.groups:
            del chosen["groups"]
        # A gate or a policy file is never passed by leaving the user's own tests out.
        always = Custom.of(policy.tests) if baseline is not None or options.get("policy") else []
        chosen |= {check.name: check for check in (*always, *suites)}
        calls = budget_for_each(list(chosen.values()), budget)
        given = None if train is None else self._inputs.like(train, dataset, "train", progress)
        training = [given or self._inputs.training_rows(each, dataset, progress) for each in models]
        if checks is None and dataset.labels and not (time or training[0]):
            del chosen["drift"]
        files = (
            [self._inputs.like(each, dataset, "train", progress) for each in train]
            if isinstance(train, list)
            else [given]
        )
        names = [each and (each.owner if Path(each.owner).is_absolute() else each.name) for each in files]
        made_from = self._evaluations.inputs(
            dataset, *models, *files, training[0], *policy.suites, options.get("policy")
        )
        kept = self._policies.policy(dataset)
        call = {
            "baseline": None if baseline is None else reference(models[1]),
            "train": names if names[1:] else names[0],
            "time": time,
            "checks": checks and list(chosen),
            "budget": budget,
            "seed": seed,
            **self._flags(policy, options),
        }
        settings = {
            "call": {name: value for name, value in call.items() if value is not None},
            "code": [code_version(), default_model("encoder")],
            "kept_policy": _without_dismissals(kept),
            **_subject(dataset, models[0]),
            "data": dataset.name,
            "model": reference(models[0]),
            "train": training[0] and fingerprint(training[0]),
            "checks": list(chosen),
            "tests": [test.to_dict() for test in policy.tests if Custom.name in chosen],
            "baseline": None if baseline is None else [models[1].identity, list(models[1].labels)],
            "policy": policy.decision,
            "accepted": dict(sorted(policy.accepted.items() - kept.accepted.items()))
            if options.get("policy")
            else None,
            "suites": [digest(check.cases.to_numpy().tolist()) for check in suites],
        }
        if marks := self._entries.marks(dataset):
            settings["marks"] = sorted([*pattern, mark] for pattern, mark in marks.items())
        # A user's own check is code, which can change as a function can.
        is_reusable = all(map(is_fingerprinted, models)) and all(
            type(check).__module__.startswith("flipmap.") for check in chosen.values()
        )
        with self._locks.turn(f"audit-{digest(settings)}", progress):
            new, *old = (
                self._inputs.make(dataset, each, policy, rows, calls, seed, progress, fresh)
                for each, rows in zip(models, training, strict=True)
            )
            before, new = aligned(old[0], new) if old else (None, new)
            new = replace(new, times=times)
            audit = self._carry_out(settings, made_from, chosen, before, new, is_reusable and not fresh)
        audit = replace(audit, dismissals=policy.accepted)
        table = audit.table()
        table.attrs = {
            "evaluation": audit.id,
            "model_calls": audit.model_calls,
            "regressions": [finding.id for finding in audit.regressions],
            "gate": audit.gate("regression" if old else "high"),
        }
        return table

    def find_audit(
        self, data: Data, model: ModelSpec, *, audit_id: str | None = None, outdated: bool = False
    ) -> Audit | None:
        """The newest audit of these rows, labels and model, finished or not, with each finding's evidence.

        Its `stale` is None, or says why it is out of date. Where there is none, `outdated` gives the last one
        from before the data or the model changed.
        """
        dataset = self._catalog.dataset(data)
        listed = {
            key: then
            for key, then in self._evaluations.evaluations("audit")[["id", "settings"]].to_numpy()
            if then["version"] == dataset.version or then["data"] == dataset.name
        }
        if not listed:  # Said before the model is loaded.
            return None
        classifier = self._inputs.partly_matched(model, dataset)
        subject = _subject(dataset, classifier).items()
        same = [key for key in listed if key == audit_id or (not audit_id and subject <= listed[key].items())]
        for key in same or (
            key for key in listed if outdated and listed[key]["model"] == reference(classifier)
        ):
            audit = _under(self._policies.policy(dataset), self.stored_audit(key), listed[key])
            stale = audit.stale or (None if same else "The rows or the model have changed.")
            return replace(audit, data=dataset.name, stale=stale)
        return None

    def stored_audit(self, evaluation: str) -> Audit:
        """The audit that an evaluation holds, such as a repair's comparison of the new model with the old."""
        return stored_audit(self._evaluations, evaluation)

    def _flags(self, policy: Policy, options: Mapping[str, Any]) -> dict[str, Any]:
        """The policy's flags that were given, as JSON that serves from any working folder."""
        values = vars(policy) | {"suites": list(map(_from_anywhere, policy.suites))}
        if isinstance(file := options.get("policy"), Policy):
            file = self._catalog.save_upload("policy.toml", file.to_toml().encode())
        values["policy"] = file and _from_anywhere(file)
        return {name: values[name] for name in PolicyOptions.__annotations__ if options.get(name) is not None}

    def findings_of(self, classifier: Classifier) -> list[Finding]:
        """Those of every audit of this model, on any data, the newest last."""
        listed = self._evaluations.evaluations("audit").to_dict("records")[::-1]
        own = [line["id"] for line in listed if line["settings"]["identity"] == classifier.identity]
        findings = (finding for key in own for finding in stored_audit(self._evaluations, key).findings)
        return [each for finding in findings for each in finding.members or [finding]]

    def _carry_out(
        self,
        settings: Mapping[str, Any],
        made_from: Sequence[object],
        checks: Mapping[str, Check],
        old: AuditInput | None,
        new: AuditInput,
        reuse: bool,
    ) -> Audit:
        """Stored after each check, so that a page shows findings as they come and a stop loses none."""
        key = digest("audit", settings)
        if reuse and key in set(self._evaluations.evaluations("audit")["id"]):
            earlier = self.stored_audit(key)
        else:
            earlier = replace(
                unchecked(checks.values(), old or new, new),
                id=key,
                required=tuple(settings["call"].get("checks", ())),
                truncated=self._inputs.truncated(new),
            )
        done = {result.name: result for result in earlier.checks if not result.broken}
        pending, last = [name for name in checks if name not in done], [_COMPARISON] * bool(old)
        audit = replace(
            earlier, stale=None, comparison=None, checks=tuple(done.values()), pending=(*pending, *last)
        )

        def keep(audit: Audit, **parts: pd.DataFrame) -> Audit:
            title, parts["record"] = f"{audit.data}, {audit.model}", audit_record(audit)
            self._evaluations.keep(
                "audit", title, settings, [], made_from=made_from, summary=audit.table(), **parts
            )
            return audit

        for name in pending:
            keep(audit)
            new.progress(f"Checking {name}", 0, 0)
            checked = (*audit.checks, run_check(checks[name], new))
            audit = replace(audit, checks=checked, pending=audit.pending[1:])
        audit = replace(audit, model_calls=self._inputs.calls(new) if pending else earlier.model_calls)
        if old is None:
            return keep(audit)
        if pending or not (comparison := earlier.comparison):
            keep(audit)
            new.progress("Comparing with the baseline", 0, 0)
            comparison = compare(list(checks.values()), old, new, audit=audit)
        return keep(replace(audit, comparison=comparison, pending=()), changed=changed_answers(old, new))


def _under(policy: Policy, audit: Audit, settings: Mapping[str, Any]) -> Audit:
    """The audit with the dismissals of the day, and without the findings of tests that were deleted since."""
    deleted = {test["name"] for test in settings["tests"]} - {test.name for test in policy.tests}
    dismissals = policy.accepted
    if (accepted := settings.get("accepted")) is not None:  # A policy file gave tests and dismissals too.
        file = Policy(tests=tuple(map(CustomTest.from_dict, settings["tests"])), accepted=accepted)
        deleted, dismissals = set(), with_options(policy, {"policy": file}).accepted
    checks = tuple(
        replace(result, findings=tuple(each for each in result.findings if each.subject not in deleted))
        if result.name == Custom.name
        else result
        for result in audit.checks
    )
    is_changed = deleted or settings.get("kept_policy") not in (None, _without_dismissals(policy))
    call = settings.get("call") or {"baseline": audit.baseline}
    # The user's own tests and suites are run as they are now.
    named = [name for name in audit.required if name not in (Custom.name, "suite")]
    named += [Custom.name] * bool(audit.required and policy.tests)
    return replace(
        audit,
        call=call | {"checks": named or None},
        checks=checks,
        dismissals=dismissals,
        stale="This audit was made under another policy." if is_changed else audit.stale,
    )


def _without_dismissals(policy: Policy) -> str:
    return replace(policy, accepted={}).to_toml()


def _from_anywhere(name: str | Path) -> str:
    """A file's absolute path, or the name of something in the workspace."""
    path = Path(name).expanduser()
    return str(path.absolute() if path.exists() else name)


def _subject(dataset: Dataset, classifier: Classifier) -> dict[str, Any]:
    """What an audit is about. A corrected label changes `rows`."""
    return {
        "version": dataset.version,
        "rows": fingerprint(dataset),
        "identity": classifier.identity,
        "labels": list(classifier.labels),
    }
