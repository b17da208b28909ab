"""What a repair starts from, and how a model made with some remedies does on the validation rows."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.audit.finding import Finding
from flipmap.audit.row_comparison import RowComparison
from flipmap.catalog.scorecard import leading_metric
from flipmap.data.dataset import Dataset
from flipmap.errors import ModelError
from flipmap.models.abilities import Refittable
from flipmap.models.classifier import Classifier
from flipmap.records import Predictions, Progress
from flipmap.repair.experiment import Fold
from flipmap.stats import ranking
from flipmap.stats.metrics import MetricChange, title
from flipmap.stats.paired import Paired
from flipmap.store.files import atomic, digest
from flipmap.training.retraining import Base, Trained
from flipmap.training.rows import Row, rows_in

TOLERATED_LOSS = 0.015
"""What mending a finding may cost in the metric."""
LEANS = 0.16
"""The p-value of one standard error. Two models that differ by less are equals."""
CLEAR = 0.05
_MOST_MOVED_SHARE = 0.15
_RECIPES_IN_MEMORY = 3


@dataclass
class Steps:
    """A `Progress` that shows a repair's hundreds of short stages as ticks of the step that holds them."""

    shown: Progress
    step: str = "Auditing"
    ticks: int = 0

    def __call__(self, stage: str, done: int, total: int) -> None:
        self.ticks += 1
        if total and stage in ("Encoding", "Fine-tuning"):
            self.shown(f"{stage} ({self.step.lower()})", done, total)
        else:
            self.shown(self.step, self.ticks, 0)


class NoRemedy(ModelError):
    """Why a remedy does not apply to this model or these rows."""


@dataclass(frozen=True, eq=False)
class Remedy:
    """One remedy, in one of its settings. The `setting` tells it from the others, in any process."""

    remedy: str
    setting: object = None
    of_rows: Callable[[list[Row]], list[Row]] = list
    of_estimator: Callable[[Any], object] = lambda estimator: None
    """It alters a scikit-learn estimator, before that is fitted."""
    memory: Callable[[Row], int] = lambda row: 0
    """The bytes that its features of a row take at the peak of a fit."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Cutoff(Remedy):
    """A change of the decision alone. It comes last."""

    decide: Callable[[Predictions], Predictions]
    validated: Predictions
    """The validation rows' answers, each by a cut-off that was chosen without it."""
    build_in: Callable[[Any], Any]
    """From a fitted estimator to one that decides so by itself. Where none can, the user needs the `flag`."""
    flag: Mapping[str, float]


Recipe = tuple[Remedy, ...]
"""The empty one is the user's own."""


def name_of(recipe: Recipe) -> str:
    return "+".join(change.remedy for change in recipe) or "none"


def cutoff_of(recipe: Recipe) -> Cutoff | None:
    return next((change for change in recipe if isinstance(change, Cutoff)), None)


def training_of(recipe: Recipe) -> Recipe:
    return recipe[:-1] if cutoff_of(recipe) else recipe


@dataclass(eq=False)
class Problem:
    """It holds no test row. `base` is None for a model that Flipmap cannot train.

    A recipe is trained once for each of the `folds`, and scored on them all. Tests are made from the first
    few, which `tested` holds with the user's model. `findings` are the worst first, each with its check.
    What is measured is kept in `folder`, so that a repair that was stopped does not train for it again.
    """

    base: Base | None
    train: Dataset
    folds: Sequence[Fold]
    tested: Sequence[AuditInput]
    folder: Path
    progress: Steps
    leave_out: Collection[str]
    """The ids of new rows that the user has rejected."""
    findings: Mapping[Finding, Check] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.own = self.tested[0]
        self.rows = rows_in(self.train.frame, self.own.columns)
        self.fit_rows = rows_in(self.folds[0].fit.frame, self.own.columns)
        self.is_fine_tuned = self.base is not None and self.base.is_fine_tuned
        in_memory = _RECIPES_IN_MEMORY * len(self.folds)
        self.trial = functools.lru_cache(in_memory)(self._trial)
        self.audits = functools.lru_cache(_RECIPES_IN_MEMORY)(self._audits)
        self.scored = functools.cache(self._scored)
        self.compared = functools.cache(self._compared)

    @property
    def estimator(self) -> Any:
        if not self.base or self.is_fine_tuned:
            raise NoRemedy("It needs a scikit-learn model.")
        return self.base.classifier.ability(Refittable).estimator

    def rows_for(self, recipe: Recipe, rows: list[Row]) -> list[Row]:
        """A transformer goes on from what it has learnt, and gets only the rows that its remedies add."""
        rows = [] if self.is_fine_tuned else rows
        for change in recipe:
            rows = change.of_rows(rows)
        return rows

    def trained(self, recipe: Recipe, rows: list[Row]) -> Trained | None:
        """None stands for the user's model as it is."""
        changes = [change.of_estimator for change in recipe]
        return self.base.train(rows, self.progress, changes) if self.base and rows else None

    def _trial(self, recipe: Recipe, fold: Fold) -> Trained | None:
        allowed = {None, *fold.fit.frame.index}
        rows = [row for row in self.rows_for(recipe, self.rows) if row.source_row in allowed]
        return self.trained(recipe, rows)

    def classifier(self, recipe: Recipe, fold: Fold) -> Classifier:
        trained = self.trial(training_of(recipe), fold)
        return trained.classifier if trained else self.own.classifier

    def _audits(self, recipe: Recipe) -> list[AuditInput]:
        """The folds that are `tested`, with the recipe's models."""
        cutoff = cutoff_of(recipe)
        return [
            with_model(audit, self.classifier(recipe, fold), cutoff.decide if cutoff else None)
            for audit, fold in zip(self.tested, self.folds, strict=False)
        ]

    @functools.cached_property
    def starts(self) -> Sequence[AuditInput]:
        """With a refit in the place of a model that has learnt the validation rows, where one can be had."""
        return self.audits(()) if self.base and not self.is_fine_tuned else self.tested

    @functools.cached_property
    def validation(self) -> AuditInput:
        """The rows of all folds, without the phrases that the findings say a model should not lean on."""
        rows = replace(self.train, frame=pd.concat([fold.held.frame for fold in self.folds]))
        whole = replace(self.own, dataset=rows, train=None, is_unknown=False)
        lead = leading_metric(whole.policy, whole.gold, len(whole.labels))
        return without_cues(replace(whole, policy=replace(whole.policy, metric=lead)), self.findings)

    def kept(self, recipe: Recipe, name: str, measure: Callable[[], Any]) -> Any:
        """The array of numbers that `measure` gives, measured once."""
        key = digest(name, [(c.remedy, c.setting) for c in recipe], [finding.id for finding in self.findings])
        file = self.folder / f"{key}.npy"
        if not file.exists():
            found = np.array(measure(), np.float32)
            with atomic(file) as draft, draft.open("wb") as out:
                np.save(out, found)
        return np.load(file)

    def answers(self, recipe: Recipe) -> Predictions:
        """The model's own for the validation rows, each from a model that did not learn it."""

        def of_folds() -> list[list[float]]:
            found: list[list[float]] = []
            for fold in self.folds:
                examples = self.validation.examples[len(found) : len(found) + len(fold.held)]
                found += self.classifier(recipe, fold).classify(examples, self.progress).rows()
            return found

        return Predictions.from_rows(self.kept(recipe, "answers", of_folds), len(self.own.labels))

    def _scored(self, recipe: Recipe) -> AuditInput:
        rows, cutoff = self.validation, cutoff_of(recipe)
        answers = cutoff.validated if cutoff else rows.policy.decide(self.answers(recipe), rows.labels)
        return replace(rows, predictions=answers)

    def _compared(self, old: Recipe, new: Recipe) -> list[MetricChange]:
        """The user's metric, and then any that hand-offs add."""
        return RowComparison(self.scored(old), self.scored(new)).metrics()

    def score(self, recipe: Recipe) -> float:
        return self.compared((), recipe)[0].after.mean

    def beats(self, recipe: Recipe, other: Recipe, alpha: float) -> bool:
        return self.score(recipe) > self.score(other) and self.compared(recipe, other)[0].p_worse <= alpha

    def is_gain(self, recipe: Recipe, alpha: float) -> bool:
        """Whether its metric is no lower, and the metric, coverage or a label's ranking is clearly better.

        The F1 of a rare label is too noisy to show a gain of a few points, and average precision is not.
        """
        rows, changes = self.validation, self.compared(recipe, ())
        if rows.focus is not None:
            scores = (self.answers(training_of(each)).probabilities[:, rows.focus] for each in (recipe, ()))
            changes = [*changes, ranking.change("ranking", rows.gold == rows.focus, *scores)]
        return self.score(recipe) >= self.score(()) and any(change.p_worse <= alpha for change in changes)

    def tests(self, recipe: Recipe, finding: Finding) -> Paired:
        """The finding's tests, with the user's recipe before and this one after."""

        def tried() -> list[Any]:
            # Tests are made for the second model, which remembers what that takes.
            compare = functools.partial(self.findings[finding].using("test").compare, finding.subject)
            found = pooled(list(map(compare, self.audits(recipe) if recipe else self.starts, self.starts)))
            return [found.after, found.before, found.sources]

        return Paired(*self.kept(recipe, finding.id, tried))

    def objection(self, recipe: Recipe) -> str:
        """Why the user's policy rules this recipe out, if it does."""
        old, new = self.scored(()), self.scored(recipe)
        for metric in self.compared((), recipe):
            if metric.fall > TOLERATED_LOSS and metric.p_worse <= LEANS:
                return f"That costs {metric.fall * 100:.1f} points of {title(metric.name)}."
        if (label := positive_label(old)) is not None:
            both = old.is_scored & new.is_scored
            said = Paired(old.predicted[both] == label, new.predicted[both] == label, old.sources[both])
            before, after = said.rate_before.mean, said.rate_after.mean
            has_moved = abs(after - before) > _MOST_MOVED_SHARE * before and said.outcome != "same"
            if has_moved and not self.beats(recipe, (), CLEAR):
                return f'That moves "{old.labels[label]}" from {before:.1%} to {after:.1%} of the answers.'
        return ""


def pooled(parts: Sequence[Paired]) -> Paired:
    before, after, sources = np.hstack(
        [(each.before, each.after, each.sources * len(parts) + n) for n, each in enumerate(parts)]
    )
    return Paired(before, after, sources)


def positive_label(audit: AuditInput) -> int | None:
    """The label that the metric or a threshold names, or else the rarer of two."""
    if audit.focus is None and len(audit.labels) == 2:
        return int(audit.gold.mean() <= 0.5)
    return audit.focus


def with_model(
    audit: AuditInput, classifier: Classifier, decide: Callable[[Predictions], Predictions] | None = None
) -> AuditInput:
    """The same rows for another model. It may be thrown away, so none of its answers is stored."""
    decide = decide or functools.partial(audit.policy.decide, labels=classifier.labels)
    return replace(
        audit,
        classifier=classifier,
        predictions=decide(classifier.classify(audit.examples, audit.progress)),
        predict=lambda examples: decide(classifier.classify(examples)),
        screen=None,
    )


def without_cues(audit: AuditInput, findings: Mapping[Finding, Check]) -> AuditInput:
    """Rows that hold nothing which the findings say a model should not lean on. They have no answers yet.

    Where a phrase gives the label away, a model loses accuracy by unlearning it, and is the better for it.
    """
    examples = audit.examples
    for finding, check in findings.items():
        examples = [check.without_cue(finding, example) for example in examples]
    texts = {field: [example.get(field) for example in examples] for field in examples[0].fields}
    return replace(audit, dataset=replace(audit.dataset, frame=audit.dataset.frame.assign(**texts)))
