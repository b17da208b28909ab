"""The policy that applies to a call: the stored one or a file's, and the flags on top."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from flipmap.catalog.datasets import Catalog
from flipmap.catalog.policy import Policy
from flipmap.catalog.policy_options import PolicyOptions
from flipmap.catalog.sources import Data
from flipmap.changes.custom import CustomTest
from flipmap.data.classes import listing
from flipmap.data.corrections import cells_of, present_names
from flipmap.data.dataset import Dataset
from flipmap.errors import UsageError
from flipmap.models.classifier import Classifier
from flipmap.records import Progress, finding_id
from flipmap.store import entries
from flipmap.store.database import Store


@dataclass(eq=False)
class Policies:
    _store: Store
    _catalog: Catalog

    def policy(self, data: Data) -> Policy:
        """The policy that is kept under the data's name or path, with its tests and dismissed findings."""
        dataset, tests = self._catalog.dataset(data), []
        for stored in entries.read(self._store, dataset.owner, "test").values():
            label, *more = present_names(stored["label"], stored.pop("label_cells", ()), dataset)
            is_renamed = stored["label"] and label and not more
            tests.append(CustomTest.from_dict(stored | {"label": label} if is_renamed else stored))
        kept = Policy(tests=tuple(tests), accepted=entries.read(self._store, dataset.owner, "dismissal"))
        return kept.changed(entries.read(self._store, dataset.owner, "setting"))

    def set_policy(self, data: Data, policy: Policy | str | Path) -> None:
        """Replace the data's settings with the policy's, and add its tests and accepted findings."""
        dataset, policy = (
            self._catalog.dataset(data),
            policy if isinstance(policy, Policy) else Policy.read(policy),
        )
        tests = {
            test.name: test.to_dict() | {"label_cells": cells_of(test.label, dataset)}
            for test in policy.tests
        }
        dismissals = dict.fromkeys(_replaced(self.policy(dataset), policy)) | dict(policy.accepted)
        with self._store.transaction() as connection:
            entries.put(connection, dataset.owner, "setting", dict.fromkeys(vars(policy)) | policy.decision)
            entries.put(connection, dataset.owner, "test", tests)
            entries.put(connection, dataset.owner, "dismissal", dismissals)

    def read(self, data: Data, options: Mapping[str, Any], progress: Progress) -> tuple[Dataset, Policy]:
        """The data and its policy, from a verb's keywords."""
        reading = {
            name: value for name, value in options.items() if name not in PolicyOptions.__annotations__
        }
        dataset = self._catalog.dataset(data, progress=progress, **reading)
        return dataset, with_options(self.policy(dataset), options)


def with_options(stored: Policy, options: Mapping[str, Any]) -> Policy:
    """A file's settings replace the stored ones. Its tests and accepted findings are added to theirs."""
    flags = {name: options[name] for name in PolicyOptions.__annotations__ if options.get(name) is not None}
    if (given := flags.pop("policy", None)) is None:
        return stored.changed(flags)
    policy = given if isinstance(given, Policy) else Policy.read(given)
    others = (test for test in stored.tests if test.name not in {own.name for own in policy.tests})
    kept = {key: reason for key, reason in stored.accepted.items() if key not in _replaced(stored, policy)}
    return replace(
        policy.changed(flags), tests=(*policy.tests, *others), accepted={**kept, **policy.accepted}
    )


def _replaced(stored: Policy, given: Policy) -> list[str]:
    """The findings of tests whose name passes to another test. Their dismissals were not meant for it."""
    named = {test.name: test for test in given.tests}
    return [finding_id("custom", test.name) for test in stored.tests if named.get(test.name, test) != test]


def checked_policy(policy: Policy, dataset: Dataset, models: Sequence[Classifier]) -> Policy:
    """The policy as these models and the data spell it. Refused where a model has no scores for it."""
    needs_scores = policy.threshold or policy.min_confidence or "average_precision" in (policy.metric or "")
    if bare := [each.name for each in models if needs_scores and not each.gives_probabilities]:
        raise UsageError(f"A threshold or a ranking needs probabilities, and {bare[0]} gives bare labels.")
    return policy.spelt_for(
        dataset, list(dict.fromkeys(label for each in models[::-1] for label in each.labels))
    )


def refuse_slips(
    policy: Policy, dataset: Dataset, models: Sequence[Classifier], has_file: bool = False
) -> None:
    """Labels that nothing has. A stored test may be meant for another model, so only a file's are refused."""
    labels = list(dict.fromkeys([*(label for each in models for label in each.labels), *dataset.labels]))
    named = [policy.unknown] * bool(dataset.labels) + [test.label for test in policy.tests if has_file]
    if strange := [label for label in named if label and label not in labels]:
        raise UsageError(f'The policy names the label "{strange[0]}". There are only: {listing(labels)}.')


def known_rows(dataset: Dataset, policy: Policy) -> Dataset:
    """The data, in which the rows that fit no class are unlabelled."""
    if policy.unknown not in dataset.labels:
        return dataset
    labels = dataset.frame["label"].astype(object)
    frame = dataset.frame.assign(label=labels.where(labels != policy.unknown, None))
    return replace(
        dataset, frame=frame, labels=tuple(each for each in dataset.labels if each != policy.unknown)
    )
