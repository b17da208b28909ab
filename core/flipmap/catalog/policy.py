"""The decision that a user ships and judges by: a metric, thresholds, floors, tests and accepted findings."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from more_itertools import always_iterable

from flipmap.changes.custom import CustomTest
from flipmap.data.classes import by_key, label_key, listing
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, UsageError, checked_fields
from flipmap.records import HANDED_OFF, Predictions
from flipmap.stats.metrics import OF_A_LABEL, OVERALL

TOLERANCE = 0.05
"""The largest fall in a metric that a gate may leave unnoticed, unless the policy says otherwise."""


@dataclass(frozen=True)
class Policy:
    """What a team keeps in one TOML file. Each field but the last three has a flag of its name.

    `floors` are the least values of metrics, and `accepted` has the reason for each finding's id.
    """

    metric: str | None = None
    threshold: Mapping[str, float] = field(default_factory=dict)
    min_confidence: float | None = None
    unknown: str | None = None
    groups: tuple[str, ...] = ()
    suites: tuple[str, ...] = ()
    tolerance: float = TOLERANCE
    floors: Mapping[str, float] = field(default_factory=dict)
    tests: tuple[CustomTest, ...] = ()
    accepted: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        shares = {"min_confidence": self.min_confidence or 0, "tolerance": self.tolerance}
        for name, value in (shares | {**self.threshold, **self.floors}).items():
            if not 0 <= value <= 1:
                raise UsageError(f"The value for {name} must be from 0 to 1, such as 0.05, and not {value}.")
        for name in filter(None, (self.metric, *self.floors)):
            kind, _, label = name.partition(":")
            if kind not in (OF_A_LABEL if label else OVERALL):
                known = [*OVERALL, *(f"{kind}:LABEL" for kind in OF_A_LABEL)]
                raise UsageError(
                    f'There is no metric "{name}". Choose from: {", ".join(known)}.', option="metric"
                )

    @classmethod
    def read(cls, path: str | Path) -> "Policy":
        """Its suites are found from the file's own folder."""
        path = Path(path).expanduser()
        try:
            policy = cls.from_toml(path.read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeError, UsageError) as error:
            raise UsageError(f"Cannot use the policy {path}. {error}", option="policy") from None
        beside = (path.parent / suite for suite in policy.suites)
        return replace(
            policy,
            suites=tuple(
                str(file) if file.exists() else name for file, name in zip(beside, policy.suites, strict=True)
            ),
        )

    @classmethod
    def from_toml(cls, text: str) -> "Policy":
        try:
            values = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"It is not valid TOML: {error}.") from None
        accepted = values.pop("accepted", [])
        if not all(isinstance(each, dict) and each.keys() == {"id", "reason"} for each in accepted):
            raise UsageError(f'Each [[accepted]] has just an "id" and a "reason", unlike one of {accepted}.')
        tests = tuple(map(CustomTest.from_dict, values.pop("tests", [])))
        return cls(tests=tests).changed(
            values | {"accepted": {each["id"]: each["reason"] for each in accepted}}
        )

    def to_toml(self) -> str:
        import tomli_w

        tests = [{key: value for key, value in test.to_dict().items() if value} for test in self.tests]
        accepted = [{"id": finding, "reason": reason} for finding, reason in self.accepted.items()]
        return tomli_w.dumps(
            self.decision | {key: some for key, some in (("tests", tests), ("accepted", accepted)) if some}
        )

    @property
    def decision(self) -> dict[str, Any]:
        """What differs from the defaults, but for tests and accepted findings."""
        defaults = vars(Policy(tests=self.tests, accepted=self.accepted))
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    def changed(self, values: Mapping[str, Any]) -> "Policy":
        """With these values, which are checked by name and type."""
        values = dict(values)
        for name in values.keys() & {"groups", "suites"}:
            if isinstance(values[name], str | Path | list | tuple):
                values[name] = list(map(str, always_iterable(values[name])))
        return replace(self, **checked_fields("A policy", Policy, values))

    def spelt_for(self, dataset: Dataset, labels: Sequence[str]) -> "Policy":
        """With its labels and columns as the model and the data spell them. One that they lack is refused."""

        def label(name: str, option: str, among: Sequence[str] = labels) -> str:
            if (found := by_key(among).get(label_key(name))) is None:
                raise UsageError(f'"{name}", in {getattr(OPTION, option)}, is none of: {listing(among)}.')
            return found

        def metric(name: str, option: str) -> str:
            kind, _, of = name.partition(":")
            return f"{kind}:{label(of, option)}" if of else kind

        spelt = by_key((*dataset.labels, *labels))

        def if_known(name: str | None) -> str | None:
            return name and spelt.get(label_key(name), name)

        columns = [column for column in dataset.frame if column not in ("text", "pair", "label", "votes")]
        return replace(
            self,
            metric=self.metric and metric(self.metric, "metric"),
            threshold={label(name, "threshold"): least for name, least in self.threshold.items()},
            groups=tuple(label(column, "groups", list(map(str, columns))) for column in self.groups),
            floors={metric(name, "policy"): least for name, least in self.floors.items()},
            unknown=if_known(self.unknown),
            tests=tuple(replace(test, label=if_known(test.label)) for test in self.tests),
        )

    @property
    def named_label(self) -> str:
        """The label that the metric names, if it names one. Other classes may then be traded for it."""
        return (self.metric or "").partition(":")[2]

    def decide(self, own: Predictions, labels: Sequence[str]) -> Predictions:
        """The answers that the user ships, from the model's own. The scores stay as they are."""
        # Cut-offs are rounded as the scores are, or a score of 0.7 would miss a threshold of 0.7.
        scores, chosen = own.probabilities, own.chosen
        if self.threshold:
            least = np.array([self.threshold.get(label, np.nan) for label in labels], np.float32)
            reached, is_free = scores >= least, np.isnan(least)
            # Where the model's own answer is below its threshold, the best label that has none takes over.
            fallback = np.where(is_free, scores, -1).argmax(axis=1) if is_free.any() else HANDED_OFF
            chosen = np.where((chosen == HANDED_OFF) | is_free[chosen], chosen, fallback)
            chosen = np.where(reached.any(axis=1), np.where(reached, scores, -1).argmax(axis=1), chosen)
        is_unsure = Predictions(scores, chosen).probability < np.float32(self.min_confidence or 0)
        says_unknown = np.array([label == self.unknown for label in labels])[chosen]
        return Predictions(own.probabilities, np.where(is_unsure | says_unknown, HANDED_OFF, chosen))
