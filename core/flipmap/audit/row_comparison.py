"""Two models on the data's own rows: their metrics, lost classes, and the answers that differ."""

import functools
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import UNLABELLED, AuditInput, Positions
from flipmap.audit.result import Move
from flipmap.catalog.scorecard import Scorecard, scorecard
from flipmap.data.classes import listing
from flipmap.records import HANDED_OFF
from flipmap.stats import metrics, ranking
from flipmap.stats.metrics import Counts, MetricChange, PairedAnswers
from flipmap.wording import counted

METRIC_ALPHA = 0.01
AGREEMENT, UNKNOWN_CAUGHT = "agreement", "unknown_caught"

_FEWEST_UNSEEN_ROWS = 20
# A class with fewer rows than this can go unanswered by chance.
_FEWEST_CLASS_ROWS = 3


@dataclass(frozen=True, eq=False)
class RowComparison:
    """`old` and `new` have the same `labels`. With no baseline they are one model."""

    old: AuditInput
    new: AuditInput

    @property
    def trained_on(self) -> int:
        return int((self.old.trained_on | self.new.trained_on).sum())

    @functools.cached_property
    def rows(self) -> Positions:
        """The labelled rows that neither model is known to have been trained on, if there are enough."""
        labelled = self.new.scored_gold != UNLABELLED
        unseen = labelled & ~self.old.trained_on & ~self.new.trained_on
        return np.flatnonzero(unseen if unseen.sum() >= _FEWEST_UNSEEN_ROWS else labelled)

    def scorecard(self) -> Scorecard:
        """The new model's, without the training rows that `rows` leaves out."""
        new = self.new
        kept = np.union1d(self.rows, np.flatnonzero(new.scored_gold == UNLABELLED))
        return scorecard(new.policy, new.labels, new.scored_gold[kept], new.predictions[kept])

    def metrics(self) -> list[MetricChange]:
        """Without labels, the baseline's answers stand in for them: each other answer may be a loss."""
        old, new, rows = self.old, self.new, self.rows
        if not len(rows):
            return [
                self.pass_rate(
                    AGREEMENT, np.zeros(len(old.dataset)), old.predicted != new.predicted, new.sources
                )
            ]
        names = [new.policy.metric] if new.policy.metric else ["accuracy", "macro_f1"]
        names += ["coverage"] * (HANDED_OFF in old.predicted or HANDED_OFF in new.predicted)
        names += [UNKNOWN_CAUGHT] * bool(np.any(new.is_unknown))
        return [self._change(name, rows) for name in dict.fromkeys(names)]

    def _change(self, name: str, rows: Positions) -> MetricChange:
        old, new = self.old, self.new
        if name.startswith("average_precision:"):
            label = new.labels.index(new.policy.named_label)
            return ranking.change(
                name, new.gold[rows] == label, *(s.probabilities[rows, label] for s in (old, new))
            )
        answers = PairedAnswers(
            gold=new.scored_gold[rows],
            old=old.predicted[rows],
            new=new.predicted[rows],
            sources=new.sources[rows],
            classes=len(new.labels),
            old_labels=np.flatnonzero(np.isin(new.labels, old.classifier.labels)),
        )
        metric = metrics.macro_f1_of_gold_labels if name == "macro_f1" else metrics.named(name, new.labels)
        return answers.change(name, metric, new.policy.tolerance, METRIC_ALPHA)

    def pass_rate(self, name: str, old_fails: Any, new_fails: Any, sources: Positions) -> MetricChange:
        """The share of tests that pass, as the accuracy of the answers 0 for a pass and 1 for a failure."""
        passes = np.zeros(len(sources), np.intp)
        answers = PairedAnswers(
            passes, old_fails.astype(np.intp), new_fails.astype(np.intp), sources, 2, passes[:1]
        )
        return answers.change(
            name, metrics.accuracy, self.new.policy.tolerance, 0 if name == AGREEMENT else METRIC_ALPHA
        )

    def lost_classes(self) -> tuple[list[str], list[str]]:
        """Those that are surely lost, and those that may be. The new model gets none of their rows right."""
        rows, labels = np.flatnonzero(self.new.gold != UNLABELLED), np.array(self.new.labels)
        before, after = (
            Counts.of(self.new.gold[rows], s.predicted[rows], len(labels)) for s in (self.old, self.new)
        )
        was_right, has_rows = before.right[:, 0], before.rows[:, 0] >= _FEWEST_CLASS_ROWS
        dropped = np.isin(np.arange(len(labels)), np.setdiff1d(self.old.predicted, self.new.predicted))
        is_gone = np.isin(labels, self.old.classifier.labels) & ~np.isin(labels, self.new.classifier.labels)
        is_plain = was_right >= _FEWEST_CLASS_ROWS
        surely = (dropped & is_plain) | (is_gone & (has_rows | (was_right > 0)))
        maybe = (dropped & has_rows) | (is_plain & (after.right[:, 0] == 0))
        return labels[surely].tolist(), labels[maybe & ~surely].tolist()

    def doubts(self) -> list[str]:
        if not (self.old.trained_on | self.new.trained_on)[self.rows].any():
            return []
        return [f"A model was trained on {self.trained_on:,} of these rows. Use rows that are new to both."]

    def gaps(self) -> list[str]:
        """What these rows cannot show."""
        if not self.new.has_labels:
            return ["The data has no labels, so neither model's accuracy is known."]
        sizes = pd.Series(self.new.gold[self.rows]).value_counts()
        rare = [
            label
            for at, label in enumerate(self.new.labels)
            if sizes.get(at, 0) < _FEWEST_CLASS_ROWS and label in self.old.classifier.labels
        ]
        few = f"classes with under {_FEWEST_CLASS_ROWS} rows: {listing(rare)}"
        gaps = [f"A loss would not show in {few}."] * bool(rare)
        if self.trained_on and not self.doubts():
            gaps.append(
                f"The scores leave out {counted(self.trained_on, 'row')} that a model was trained on."
            )
        return gaps


def moves(old: AuditInput, new: AuditInput) -> tuple[Move, ...]:
    """The changed answers by class and group, the most first. With no label, the old answer is the class."""
    changed = changed_answers(old, new).set_index("row")
    groups = new.dataset.frame.loc[changed.index, list(new.policy.groups)]
    columns = [("class", changed["label"].fillna(changed["baseline"])), *groups.items()]
    return tuple(
        Move(str(by), str(value), **Counter(changes))
        for by, values in columns
        for value, changes in sorted(
            changed["change"].groupby(values, dropna=False), key=lambda x: -len(x[1])
        )
    )


def changed_answers(old: AuditInput, new: AuditInput) -> pd.DataFrame:
    """`row, text, pair, label, baseline, prediction, change`, for each row on which the two differ."""
    right = np.where(new.is_unknown, HANDED_OFF, new.gold)
    was_right, is_right = ((side.predicted == right) & (new.scored_gold != UNLABELLED) for side in (old, new))
    table: pd.DataFrame = new.dataset.frame[["text", "pair", "label"]].assign(
        label=new.dataset.frame["label"].mask(new.scored_gold == len(new.labels), new.policy.unknown),
        baseline=np.array(old.predictions.names(old.labels), object),
        prediction=np.array(new.predictions.names(new.labels), object),
        change=np.select([is_right, was_right], ["fixed", "broken"], "changed"),
    )
    return table.iloc[np.flatnonzero(old.predicted != new.predicted)].reset_index()
