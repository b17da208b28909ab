"""Did a flip change the meaning, or fool the model? The opinion of a judge that took no part in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from flipmap.data import Dataset, select
from flipmap.data.dataset import examples_in
from flipmap.errors import OPTION, UsageError
from flipmap.generate.helpers import helper_models
from flipmap.generate.metrics.summary import edited
from flipmap.generate.registry import uses_llm
from flipmap.models import hub
from flipmap.models.classifier import Classifier
from flipmap.models.llms import llm_identity
from flipmap.models.loading import load_classifier
from flipmap.models.second_opinion import canonical, source
from flipmap.records import Example, Progress, Verdict, no_progress
from flipmap.run_settings import Settings
from flipmap.store.runs import Judging
from flipmap.wording import counted

_TRUSTED_ACCURACY = 0.75
_CHECKED_ROWS = 40


@dataclass(frozen=True, slots=True)
class Flip:
    before: Example
    after: Example
    original_label: str | None
    target_label: str


def flips_in(table: pd.DataFrame) -> dict[Any, Flip]:
    """Those of a table of results, by its index."""
    rows = table[table["flipped"]]
    flips = map(Flip, examples_in(rows), edited(rows), rows["original_label"], rows["new_label"])
    return dict(zip(rows.index, flips, strict=True))


def refuse_guides(judge: Classifier, classifier: Classifier, settings: Settings) -> None:
    """A model that steered the edits agrees with them by construction."""
    roles = {source(classifier): "is the classifier being explained"}
    if uses_llm(settings.method):
        roles[llm_identity(settings.llm, settings.llm_url)] = "wrote these edits"
    for is_pair in (False, True):
        if guide := helper_models(settings, classifier.labels, is_pair).get("guide"):
            roles.setdefault(_identity(guide), "guided these edits")
    if role := roles.get(source(judge)):
        raise UsageError(f"{judge.name} {role}, so it cannot judge them. Choose another with {OPTION.judge}.")


def verdicts(judge: Classifier, flips: Sequence[Flip], progress: Progress = no_progress) -> list[Verdict]:
    before = _opinions(judge, [flip.before for flip in flips], progress)
    # Where judge and classifier disagree from the start, the edited text cannot change the verdict.
    agreed = [flip for flip in flips if before[flip.before] == flip.original_label]
    after = _opinions(judge, [flip.after for flip in agreed], progress)
    return [_verdict(flip, before[flip.before], after.get(flip.after)) for flip in flips]


def checked_rows(
    dataset: Dataset, labels: Sequence[str], rows: int = _CHECKED_ROWS
) -> list[tuple[Example, str]]:
    """A seeded sample of the rows that have one of these labels, however they spell it, with that label."""
    own = {canonical(label): label for label in labels}
    spelt = {label: own[canonical(label)] for label in dataset.labels if canonical(label) in own}
    labelled = replace(dataset, frame=dataset.frame[dataset.frame["label"].isin(list(spelt))])
    if not len(labelled):
        return []
    sample = select(labelled, sample=min(rows, len(labelled)))
    return [(e, spelt[label]) for e, label in zip(sample.examples(), sample.frame["label"], strict=True)]


def check_judge(judge: Classifier, dataset: Dataset, rows: int = _CHECKED_ROWS) -> Judging:
    """Try the judge on the `checked_rows`."""
    sample = checked_rows(dataset, judge.labels, rows)
    if not sample:
        lacks = "none of the model's labels" if dataset.labels else "no labels"
        return unchecked(
            judge, f"{dataset.name} has {lacks}, so nothing shows whether this judge is any good."
        )
    opinions = _opinions(judge, [example for example, _ in sample], no_progress)
    right = sum(opinions[example] == label for example, label in sample)
    accuracy, warning = right / len(sample), None
    if accuracy < _TRUSTED_ACCURACY:
        warning = (
            f"{judge.name} gets only {right} of {counted(len(sample), 'labelled row')} right: it is too weak "
            "for this task, so do not trust its verdicts. They stay out of suites and training rows. Choose "
            "another judge, or give the verdicts yourself."
        )
    return Judging(judge.identity, judge.name, accuracy, len(sample), warning)


def unchecked(judge: Classifier, why: str) -> Judging:
    return Judging(judge.identity, judge.name, accuracy=None, rows=0, warning=why)


def _verdict(flip: Flip, before: str | None, after: str | None) -> Verdict:
    if before is None or before != flip.original_label:
        return "unclear"
    return (
        "meaning_changed" if after == flip.target_label else "model_fooled" if after == before else "unclear"
    )


def _opinions(
    judge: Classifier, examples: Sequence[Example], progress: Progress
) -> dict[Example, str | None]:
    """The judge's label for each distinct example, or None where it cannot choose."""
    distinct = list(dict.fromkeys(examples))
    predictions = judge.predict(distinct, lambda _, done, total: progress("Judging", done, total))
    return {
        example: p.label if p.probability != p.of(p.runner_up) else None
        for example, p in zip(distinct, predictions, strict=True)
    }


def _identity(model: str) -> str:
    return load_classifier(model).identity if ":" in model else hub.identity(model)
