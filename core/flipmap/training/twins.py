"""Training texts to get the same answer, without unlearning the rest (logit pairing, Garg et al. 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Example

PAIRING_WEIGHT = 0.5
"""Of the squared distance between a text's logits and the mean of its twins', beside the cross-entropy."""


@dataclass(frozen=True, eq=False)
class Twins:
    """The positions of the examples that belong together, and each group's target probabilities."""

    groups: Sequence[Sequence[int]]
    targets: Floats


def twins_of(sources: Sequence[Example], gold: Sequence[str], teacher: Classifier) -> Twins:
    """Examples with one source and label are twins. Where the teacher is right, it sets their target."""
    groups: dict[tuple[Example, int], list[int]] = {}
    for position, (source, label) in enumerate(zip(sources, gold, strict=True)):
        groups.setdefault((source, teacher.labels.index(label)), []).append(position)
    answers, labels = (
        teacher.probabilities([source for source, _ in groups]),
        np.array([label for _, label in groups]),
    )
    is_right = answers.argmax(axis=1) == labels
    targets = np.where(is_right[:, None], answers, np.eye(len(teacher.labels), dtype=np.float32)[labels])
    return Twins(list(groups.values()), targets)
