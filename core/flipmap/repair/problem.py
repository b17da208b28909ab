"""What a repair starts from, and how it compares two models."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.audit.finding import Finding
from flipmap.data.dataset import Dataset
from flipmap.models.classifier import Classifier
from flipmap.stats.paired import Paired
from flipmap.training.retraining import Base
from flipmap.training.rows import Row


@dataclass(frozen=True, eq=False)
class Problem:
    """New rows are tried by training on `fit` and scoring on `validation`. It holds no test row.

    `validation` has the user's model. `findings` are the worst first, each with its check.
    `rows` are those of both parts. `base` is None for a model that Flipmap cannot train.
    """

    base: Base | None
    rows: Sequence[Row]
    fit: Dataset
    validation: AuditInput
    findings: Mapping[Finding, Check]
    leave_out: Collection[str]
    """The ids of new rows that the user has rejected."""

    def tried(self, base: Base, rows: Sequence[Row], audit: AuditInput) -> AuditInput:
        """`audit` with a model that has learnt these rows, less those that come from the validation part."""
        allowed = {None, *self.fit.frame.index}
        unseen = [row for row in rows if row.source_row in allowed]
        return with_model(audit, base.train(unseen, audit.progress).classifier)


def with_model(audit: AuditInput, classifier: Classifier) -> AuditInput:
    """The same rows for another model. It may be thrown away, so none of its answers is stored."""
    predict = audit.policy.deciding(classifier.classify, classifier.labels)
    predictions = audit.policy.decide(classifier.classify(audit.examples, audit.progress), classifier.labels)
    return replace(audit, classifier=classifier, predictions=predictions, predict=predict)


def without_cues(audit: AuditInput, findings: Mapping[Finding, Check]) -> AuditInput:
    """The model on rows that hold nothing which the findings say it should not lean on.

    Where a phrase gives the label away, a model loses accuracy by unlearning it, and is the better for it.
    """
    examples = audit.examples
    for finding, check in findings.items():
        examples = [check.without_cue(finding, example) for example in examples]
    if examples == audit.examples:
        return audit
    texts = {field: [example.get(field) for example in examples] for field in examples[0].fields}
    dataset = replace(audit.dataset, frame=audit.dataset.frame.assign(**texts))
    return replace(audit, dataset=dataset, predictions=audit.predict(examples))


def mistakes(old: AuditInput, new: AuditInput) -> Paired:
    before, after = (side.mistaken.astype(float) for side in (old, new))
    rows = np.intersect1d(old.labelled, new.labelled)
    return Paired(before=before[rows], after=after[rows], sources=new.sources[rows])
