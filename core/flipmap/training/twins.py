"""Training texts to get the same answer, without unlearning the rest (logit pairing, Garg et al. 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from more_itertools import sliced

from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Example
from flipmap.training.rows import Row

PAIRING_WEIGHT = 0.5
"""Of the squared distance between a text's logits and the mean of its twins', beside the cross-entropy."""

TEACHER_WEIGHT = 0.25
"""Of their distance from the teacher's. Cross-entropy alone lets a sure answer drift until it turns."""

_MOST_TWINS = 4
"""A batch holds whole groups, so a larger one is split."""


@dataclass(frozen=True, eq=False)
class Twins:
    """The positions of the examples that belong together, and each group's target probabilities."""

    groups: Sequence[Sequence[int]]
    targets: Floats


def twins_of(rows: Sequence[Row], teacher: Classifier) -> Twins:
    """Rows with one source and label are twins. Where the teacher is right, it sets their target."""
    groups: dict[tuple[Example, int], list[int]] = {}
    for position, row in enumerate(rows):
        groups.setdefault((row.source or row.example, teacher.labels.index(row.label)), []).append(position)
    answers, labels = teacher.classify([source for source, _ in groups]), [label for _, label in groups]
    gold = np.eye(len(teacher.labels), dtype=np.float32)[labels]
    targets = np.where((answers.chosen == labels)[:, None], answers.probabilities, gold)
    parts = [(part, at) for at, group in enumerate(groups.values()) for part in sliced(group, _MOST_TWINS)]
    return Twins([part for part, _ in parts], targets[[at for _, at in parts]])
