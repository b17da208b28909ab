"""Running an audit check by check, finding it again, and what a user says about its findings."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from flipmap.audit import scores
from flipmap.audit.baseline import compare
from flipmap.audit.check import AuditInput, Check
from flipmap.audit.checks import CUSTOM
from flipmap.audit.checks.whole_model import confusion_matrix
from flipmap.audit.finding import Finding
from flipmap.audit.inputs import AuditInputs
from flipmap.audit.result import Audit
from flipmap.audit.running import budget_for_each, chosen_checks, run_check
from flipmap.catalog.answers import is_fingerprinted
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.models import Models
from flipmap.catalog.sources import Data
from flipmap.changes.custom import CustomTest
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.errors import UsageError
from flipmap.jobs.locks import Locks
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import ModelSpec, reads_data, reference
from flipmap.models.one_class import split_class
from flipmap.records import Progress, no_progress
from flipmap.store import audits as tables
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.snapshots import fingerprint

_COMPARISON = "baseline"


@dataclass(eq=False)
class Audits:
    _store: Store
    _locks: Locks
    _catalog: Catalog
    _models: Models
    _inputs: AuditInputs
    _evaluations: Evaluations

    def audit(
        self,
        data: Data,
        model: ModelSpec,
        *,
        train: Data | None = None,
        checks: Sequence[str] | None = None,
        budget: int | None = None,
        baseline: ModelSpec | None = None,
        seed: int = 0,
        fresh: bool = False,
        progress: Progress = no_progress,
        **options: Unpack[DataOptions],
    ) -> pd.DataFrame:
        """What is wrong with a model: a row for each finding, the worst first. `find_audit` has the evidence.

        `train` is the model's training data, and `budget` the edited texts that the checks may try in all.
        With a `baseline` model, the column `change` compares the two, and `attrs["regressions"]` lists the
        findings that are worse beyond chance. The same call continues an audit that was stopped.
        """
        dataset = self._catalog.dataset(data, progress=progress, **options)
        tests = self.tests(dataset)
        chosen = chosen_checks(checks, tests)
        calls = budget_for_each(list(chosen), budget)
        progress("Loading the model", 0, 0)
        models = [self._models.classifier(each, dataset) for each in (model, baseline) if each is not None]
        if train is None and reads_data(models[0].name):  # Its name says what it was trained on.
            train = split_class(models[0].name)[0].partition(":")[2]
        training = None if train is None else self._inputs.like(train, dataset, "train", progress)
        made_from = self._evaluations.inputs(dataset, *models, training)
        settings = {
            **_subject(dataset, models[0]),
            "data": dataset.name,
            "model": reference(models[0]),
            "train": training and fingerprint(training),
            "checks": list(chosen),
            "tests": [test.to_dict() for test in tests if CUSTOM in chosen],
            "budget": calls,
            "seed": seed,
            "baseline": None if baseline is None else [models[1].identity, list(models[1].labels)],
        }
        with self._locks.turn(f"audit-{digest(settings)}", progress):
            inputs = [
                self._inputs.make(dataset, each, training, calls, seed, progress, fresh) for each in models
            ]
            audit = self._carry_out(settings, made_from, chosen, inputs, fresh)
        table = replace(audit, dismissals=self.dismissals(dataset)).table()
        table.attrs = {
            "evaluation": audit.id,
            "model_calls": audit.model_calls,
            "regressions": [finding.id for finding in audit.regressions],
        }
        return table

    def find_audit(self, data: Data, model: ModelSpec, *, audit_id: str | None = None) -> Audit | None:
        """The newest audit of these rows, labels and model, finished or not, with each finding's evidence."""
        dataset = self._catalog.dataset(data)
        listed = self._evaluations.evaluations("audit")
        of_data = listed[[settings["rows"] == fingerprint(dataset) for settings in listed["settings"]]]
        if not len(of_data):  # Said before the model is loaded.
            return None
        subject = _subject(dataset, self._models.classifier(model, dataset))
        for key, settings in zip(of_data["id"], of_data["settings"], strict=True):
            if audit_id in (None, key) and subject.items() <= settings.items():
                dismissals = self.dismissals(dataset)
                return replace(self._stored(key), data=dataset.name, dismissals=dismissals)
        return None

    def dismiss_finding(self, data: Data, finding: str, reason: str | None) -> None:
        """Leave the finding with this id out of every audit of the data. A reason of None brings it back."""
        version = self._catalog.dataset(data).version
        if reason is not None and not reason.strip():
            raise UsageError("Say why the finding does not matter, for whoever reads the audit later.")
        if reason is not None and finding not in self._finding_ids(version):
            raise UsageError(
                f'No audit of this data has a finding "{finding}". Give its id, as in the table.'
            )
        tables.dismiss(self._store, version, finding, reason and reason.strip())

    def add_test(self, data: Data, test: CustomTest) -> None:
        """Add a test of your own to every later audit of the data, in the place of any with its name."""
        tables.set_test(self._store, self._catalog.dataset(data).version, test.name, test.to_dict())

    def tests(self, data: Data) -> list[CustomTest]:
        """Your own tests of the data. An audit runs them as the check `custom`."""
        found = tables.tests(self._store, self._catalog.dataset(data).version)
        return [CustomTest.from_dict(test) for test in found]

    def remove_test(self, data: Data, name: str) -> None:
        """Later audits of the data leave this test out."""
        if name not in (names := [test.name for test in self.tests(data)]):
            raise UsageError(f'The data has no test "{name}". It has: {", ".join(names) or "none"}.')
        tables.set_test(self._store, self._catalog.dataset(data).version, name, None)

    def dismissals(self, dataset: Dataset) -> dict[str, str]:
        return tables.dismissals(self._store, dataset.version)

    def findings_of(self, classifier: Classifier) -> list[Finding]:
        """Those of every audit of this model, on any data, the newest last."""
        listed = self._evaluations.evaluations("audit").to_dict("records")[::-1]
        own = [line["id"] for line in listed if line["settings"]["identity"] == classifier.identity]
        return [finding for key in own for finding in self._stored(key).findings]

    def _carry_out(
        self,
        settings: Mapping[str, Any],
        made_from: Sequence[object],
        checks: Mapping[str, Check],
        inputs: Sequence[AuditInput],
        fresh: bool,
    ) -> Audit:
        """Stored after each check, so that a page shows findings as they come and a stop loses none."""
        own, key = inputs[0], digest("audit", settings)
        counts, comparing = confusion_matrix(own), [_COMPARISON] * (len(inputs) > 1)
        audit = Audit(
            *(key, own.dataset.name, own.classifier.name, len(own.dataset)),
            *(
                scores.accuracy(counts),
                scores.macro_f1(counts),
                counts.sum(axis=1).max() / max(counts.sum(), 1),
            ),
        )
        if not fresh and key in set(self._evaluations.evaluations("audit")["id"]):
            earlier = self._stored(key)
            if all(is_fingerprinted(each.classifier) for each in inputs):
                done = tuple(result for result in earlier.checks if not result.broken)
                comparison = earlier.comparison if done == earlier.checks else None
                audit = replace(audit, checks=done, comparison=comparison, model_calls=earlier.model_calls)
        done_names = [result.name for result in audit.checks]
        pending = [name for name in checks if name not in done_names] + comparing * (not audit.comparison)
        audit, calls = replace(audit, pending=tuple(pending)), audit.model_calls
        while True:
            record = pd.DataFrame({"json": [json.dumps(asdict(audit), default=np.generic.item)]})
            title = f"{audit.data}, {audit.model}"
            self._evaluations.keep(
                "audit", title, settings, [], made_from=made_from, summary=audit.table(), record=record
            )
            if audit.finished:
                break
            name, *rest = audit.pending
            own.progress("Comparing with the baseline" if name == _COMPARISON else f"Checking {name}", 0, 0)
            if name == _COMPARISON:
                audit = replace(audit, comparison=compare(checks, audit.checks, *inputs))
            else:
                audit = replace(audit, checks=(*audit.checks, run_check(name, checks[name], own)))
            audit = replace(audit, pending=tuple(rest), model_calls=calls + self._inputs.calls(own))
        return audit

    def _stored(self, key: str) -> Audit:
        return _parsed(self._evaluations.evaluation(key, "record")["json"].iloc[0])

    def _finding_ids(self, version: str) -> set[str]:
        listed = self._evaluations.evaluations("audit").to_dict("records")
        own = [line["id"] for line in listed if line["settings"]["version"] == version]
        return {finding for key in own for finding in self._evaluations.evaluation(key)["id"]}


def _subject(dataset: Dataset, classifier: Classifier) -> dict[str, Any]:
    """What an audit is about. A corrected label changes `rows`."""
    return {
        "version": dataset.version,
        "rows": fingerprint(dataset),
        "identity": classifier.identity,
        "labels": list(classifier.labels),
    }


@functools.lru_cache(8)
def _parsed(record: str) -> Audit:
    from pydantic import TypeAdapter

    return TypeAdapter(Audit).validate_python(json.loads(record))
