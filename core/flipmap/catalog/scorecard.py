"""How a model's answers score by the user's policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from flipmap.catalog.policy import Policy
from flipmap.data.classes import label_positions
from flipmap.records import HANDED_OFF, Predictions
from flipmap.stats import metrics, ranking
from flipmap.stats.estimates import Estimate, proportion
from flipmap.stats.metrics import Counts, Ints

UNLABELLED = -1
# A class is rare with less than this part of an even share of the rows.
_RARE = 1 / 3


@dataclass(frozen=True)
class ClassScore:
    label: str
    rows: int
    precision: Estimate
    recall: Estimate


@dataclass(frozen=True)
class Scorecard:
    """`scores` are by the metrics' names, the leading one first. `missed_floors` are sentences."""

    scores: Mapping[str, Estimate] = field(default_factory=dict)
    classes: tuple[ClassScore, ...] = ()
    missed_floors: tuple[str, ...] = ()


def gold_positions(names: pd.Series, labels: Sequence[str], unknown: str | None) -> Ints:
    """Each gold label's position, `UNLABELLED`, or one past the last for a row that fits no class."""
    return np.where(names == unknown, len(labels), label_positions(labels, names))


def leading_metric(policy: Policy, gold: Ints, classes: int) -> str:
    sizes = np.bincount(gold[(gold >= 0) & (gold < classes)])
    is_rare = sizes.any() and sizes[sizes > 0].min() < _RARE * sizes[sizes > 0].mean()
    return policy.metric or ("macro_f1" if is_rare else "accuracy")


def scorecard(policy: Policy, labels: Sequence[str], gold: Ints, answers: Predictions) -> Scorecard:
    """`gold` is as `gold_positions` gives it."""
    hands_off = proportion(int((answers.chosen != HANDED_OFF).sum()), len(answers))
    gold, answers = gold[gold != UNLABELLED], answers[gold != UNLABELLED]
    counts = Counts.of(gold, answers.chosen, len(labels))

    def score(name: str) -> Estimate:
        kind, _, label = name.partition(":")
        if kind == "coverage":  # Of all rows, since it needs no labels.
            return hands_off
        if kind == "average_precision":
            return ranking.estimate(
                gold == labels.index(label), answers.probabilities[:, labels.index(label)]
            )
        if kind == "accuracy":
            return proportion(counts.right.sum(), int(counts.answered.sum()))
        return metrics.estimate(metrics.named(name, labels), gold, answers.chosen, len(labels))

    names = [leading_metric(policy, gold, len(labels)), "accuracy", "macro_f1", *policy.floors]
    names += ["coverage"] * (hands_off.mean < 1) + ["unknown_caught"] * bool(counts.unknown.any())
    scores = {name: score(name) for name in dict.fromkeys(names)}
    return Scorecard(
        scores={name: value for name, value in scores.items() if value.n},
        classes=tuple(
            ClassScore(
                label, int(rows), precision=proportion(right, answered), recall=proportion(right, labelled)
            )
            for label, right, labelled, answered, rows in zip(
                labels,
                *(c[:, 0] for c in (counts.right, counts.labelled, counts.answered, counts.rows)),
                strict=True,
            )
            if len(gold) and rows + answered
        ),
        missed_floors=tuple(
            f"Its {metrics.title(name)} is {scores[name].mean:.1%}, below the floor of {least:.1%}."
            if scores[name].n
            else f"These rows cannot show that its {metrics.title(name)} reaches the floor."
            for name, least in policy.floors.items()
            if not scores[name].mean >= least
        ),
    )
