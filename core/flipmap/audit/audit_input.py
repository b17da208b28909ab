"""What a check is given: a model, its data, and its answers on them."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.catalog.policy import Policy
from flipmap.catalog.scorecard import UNLABELLED as UNLABELLED
from flipmap.catalog.scorecard import Scorecard, leading_metric, scorecard
from flipmap.data.classes import label_positions
from flipmap.data.dataset import Dataset
from flipmap.language import Language, language_of
from flipmap.maps.wrong_labels import plain_texts
from flipmap.models.abilities import Quantizable
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import HANDED_OFF, Example, Predictions, Progress, no_progress
from flipmap.stats import metrics

Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]

CALLS_PER_CHECK = 2000


class ModelAnswer(NamedTuple):
    """The model's probabilities for one text, and the position of its label, or `HANDED_OFF`."""

    probabilities: Floats
    chosen: int

    @property
    def probability(self) -> float:
        return float(
            self.probabilities.max() if self.chosen == HANDED_OFF else self.probabilities[self.chosen]
        )


@dataclass(frozen=True, eq=False)
class AuditInput:
    """A model and its data. Arrays follow the dataset's order; `dataset.frame.index` has the row numbers.

    A check asks the model through `predict` or `answers`, about no more than `budget` texts.
    """

    dataset: Dataset
    classifier: Classifier
    predictions: Predictions
    predict: Callable[[Sequence[Example]], Predictions]
    embed: Callable[[Sequence[Example]], Floats]
    """The sentence encoder's vectors, which are independent of the model."""
    encode: Callable[[Dataset], Floats]
    """As `embed`, for unedited rows of `dataset` or of `train`. These vectors are stored by row number."""
    screen: Callable[[Sequence[Example]], Predictions] | None = None
    """As `predict`, but sooner and with rougher probabilities, for a model that has an int8 copy."""
    train: Dataset | None = None
    times: pd.Series | None = None
    """Seconds since 1970, by row number. Of a long log, only a sample is dated."""
    budget: int = CALLS_PER_CHECK
    seed: int = 0
    progress: Progress = no_progress
    shared_labels: tuple[str, ...] = ()
    """In a comparison, the labels of both models. The predictions then have a column for each."""
    shared_columns: tuple[str, ...] = ()
    """In a comparison, the data's columns that either model reads."""
    is_known_training_row: Mask | bool = False
    marks: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """A person's opinion of some patterns, `real` or `spurious`, by field and pattern."""
    policy: Policy = field(default_factory=Policy)
    """`predictions` and `predict` follow its thresholds already."""
    is_unknown: Mask | bool = False
    """The rows that fit no class. `dataset` has them unlabelled."""
    remembered: dict[Any, Any] = field(default_factory=dict, init=False)
    """What `once_per_audit` keeps."""

    def sharing(self, labels: tuple[str, ...], columns: tuple[str, ...]) -> "AuditInput":
        """The same model with these outputs. It never gives those that it does not have."""
        if (labels, columns) == (self.labels, self.columns):
            return self
        places = label_positions(labels, self.labels)

        def widened(own: Predictions) -> Predictions:
            probabilities = np.zeros((len(own), len(labels)), np.float32)
            probabilities[:, places] = own.probabilities
            return Predictions(
                probabilities, np.where(own.chosen == HANDED_OFF, HANDED_OFF, places[own.chosen])
            )

        return replace(
            self,
            predictions=widened(self.predictions),
            predict=lambda examples: widened(self.predict(examples)),
            screen=None,
            shared_labels=labels,
            shared_columns=columns,
        )

    @functools.cached_property
    def rough(self) -> "AuditInput":
        """The same with `screen` for new texts. Its answers choose suspects, and never count as a failure."""
        if self.screen and self.classifier.can(Quantizable):
            return replace(self, predict=self.screen, screen=None)
        return self

    @property
    def labels(self) -> tuple[str, ...]:
        return self.shared_labels or self.classifier.labels

    @property
    def columns(self) -> tuple[str, ...]:
        return self.shared_columns or self.classifier.columns

    @functools.cached_property
    def trained_on(self) -> Mask:
        """The rows that the model is known to have been trained on, such as copies of `train` rows."""
        copies = False if self.train is None else plain_texts(self.dataset).isin(plain_texts(self.train))
        return np.asarray(np.zeros(len(self.dataset), bool) | copies | self.is_known_training_row)

    def name(self, answer: int) -> str:
        return "handed off" if answer == HANDED_OFF else self.labels[answer]

    @property
    def probabilities(self) -> Floats:
        return self.predictions.probabilities

    @property
    def predicted(self) -> Positions:
        return self.predictions.chosen

    @functools.cached_property
    def confidence(self) -> Floats:
        """The probability of each row's answer."""
        return self.predictions.probability

    @functools.cached_property
    def examples(self) -> list[Example]:
        return self.dataset.examples(self.columns)

    @functools.cached_property
    def distinct_rows(self) -> int:
        """How many of the rows differ in what the model reads."""
        return len(set(self.dataset.examples(self.classifier.columns)))

    @functools.cached_property
    def language(self) -> Language:
        return language_of(self.dataset.frame["text"].tolist())

    @functools.cached_property
    def gold(self) -> Positions:
        """Each row's gold label as a position in `labels`, or `UNLABELLED`."""
        return label_positions(self.labels, self.dataset.frame["label"])

    @functools.cached_property
    def scored_gold(self) -> Positions:
        """`gold`, with the rows that fit no class one past the last label, as metrics take them."""
        return np.where(self.is_unknown, len(self.labels), self.gold)

    @functools.cached_property
    def scorecard(self) -> Scorecard:
        return scorecard(self.policy, self.labels, self.scored_gold, self.predictions)

    @property
    def focus(self) -> int | None:
        """The position of the label that the user's metric or a threshold names."""
        label = self.policy.named_label or next(iter(self.policy.threshold), "")
        return self.labels.index(label) if label in self.labels else None

    def cost_of(self, answers: Positions) -> NDArray[np.float64]:
        """What each of these answers, one for each row, costs in the user's metric. A right one costs 0."""
        rows, costs = (
            np.flatnonzero((self.gold != UNLABELLED) & (answers != HANDED_OFF)),
            np.zeros(len(answers)),
        )
        metric = metrics.named(leading_metric(self.policy, self.gold, len(self.labels)), self.labels)
        observed = metrics.Counts.of(
            self.gold[self.labelled], self.predicted[self.labelled], len(self.labels)
        )
        if len(rows):
            costs[rows] = metrics.costs(metric, observed, self.gold[rows], answers[rows])
        return costs

    @functools.cached_property
    def costs(self) -> NDArray[np.float64]:
        return self.cost_of(self.predicted)

    @functools.cached_property
    def is_scored(self) -> Mask:
        """The rows that can be right or wrong: they have a gold label, and are not handed off."""
        return np.asarray((self.gold != UNLABELLED) & (self.predicted != HANDED_OFF))

    @functools.cached_property
    def labelled(self) -> Positions:
        return np.flatnonzero(self.is_scored)

    @functools.cached_property
    def mistaken(self) -> Mask:
        return np.asarray(self.is_scored & (self.gold != self.predicted))

    @functools.cached_property
    def sources(self) -> Positions:
        """A number for each row, which it shares with the copies of its text."""
        return pd.factorize(plain_texts(self.dataset))[0]

    @property
    def has_labels(self) -> bool:
        return bool((self.gold != UNLABELLED).any())

    @functools.cached_property
    def has_probabilities(self) -> bool:
        """False for a model that gives bare labels."""
        return not np.isin(self.probabilities[self.predicted != HANDED_OFF], (0, 1)).all()

    def answers(self, examples: Sequence[Example]) -> list[ModelAnswer]:
        """The model is asked about no text twice, and about no row."""
        known = self._known
        if new := [example for example in dict.fromkeys(examples) if example not in known]:
            known.update(zip(new, _each(self.predict(new)), strict=True))
        return [known[example] for example in examples]

    @functools.cached_property
    def _known(self) -> dict[Example, ModelAnswer]:
        return dict(zip(self.examples, _each(self.predictions), strict=True))

    def row_numbers(self, positions: Positions | Sequence[int]) -> tuple[int, ...]:
        return tuple(self.dataset.frame.index[np.asarray(positions, np.intp)].tolist())


def _each(predictions: Predictions) -> list[ModelAnswer]:
    return list(map(ModelAnswer, predictions.probabilities, predictions.chosen.tolist()))
