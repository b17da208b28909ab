"""Running an audit check by check, and finding it again."""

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
from flipmap.audit.own_entries import OwnEntries
from flipmap.audit.result import Audit
from flipmap.audit.running import budget_for_each, chosen_checks, run_check
from flipmap.catalog.answers import is_fingerprinted
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.models import Models
from flipmap.catalog.sources import Data
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.jobs.locks import Locks
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import ModelSpec, reads_data, reference
from flipmap.models.one_class import split_class
from flipmap.records import Progress, no_progress
from flipmap.store.files import digest
from flipmap.store.snapshots import fingerprint

_COMPARISON = "baseline"


@dataclass(eq=False)
class Audits:
    _locks: Locks
    _catalog: Catalog
    _models: Models
    _inputs: AuditInputs
    _evaluations: Evaluations
    _entries: OwnEntries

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
        tests = self._entries.tests(dataset)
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
        table = replace(audit, dismissals=self._entries.dismissals(dataset)).table()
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
                dismissals = self._entries.dismissals(dataset)
                return replace(self._stored(key), data=dataset.name, dismissals=dismissals)
        return None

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
