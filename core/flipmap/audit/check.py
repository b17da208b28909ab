"""The interface of a check, and what it is given. A check knows no database, page or flag."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.audit.finding import Case, Finding
from flipmap.data.dataset import Dataset
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Example, Progress, no_progress

CALLS_PER_CHECK = 2000


@dataclass(frozen=True, eq=False)
class AuditInput:
    """A model and its data. Arrays follow the dataset's order; `dataset.frame.index` has the row numbers.

    Checks ask the model through `predict`, which stores its answers so that a stopped audit continues, and
    about no more than `budget` texts each. The other functions are slow on first use.
    """

    dataset: Dataset
    classifier: Classifier
    probabilities: Floats
    predict: Callable[[Sequence[Example]], Floats]
    embed: Callable[[Sequence[Example]], Floats]
    """The sentence encoder's vectors, which are independent of the model."""
    map_table: Callable[[], pd.DataFrame]
    """`MapView.table` of the quick map: each labelled row's place, and whether it is a DCC."""
    train: Dataset | None = None
    budget: int = CALLS_PER_CHECK
    seed: int = 0
    progress: Progress = no_progress

    @functools.cached_property
    def examples(self) -> list[Example]:
        return self.dataset.examples()

    @functools.cached_property
    def gold(self) -> NDArray[np.intp]:
        """Each row's gold label as a position in the classifier's labels, or -1 where it has none."""
        return pd.Index(self.classifier.labels).get_indexer(pd.Index(self.dataset.frame["label"]))

    @functools.cached_property
    def predicted(self) -> NDArray[np.intp]:
        return np.asarray(self.probabilities.argmax(axis=1))

    @functools.cached_property
    def has_labels(self) -> bool:
        return bool((self.gold >= 0).any())

    @functools.cached_property
    def has_probabilities(self) -> bool:
        """False for a model that gives bare labels."""
        return not np.isin(self.probabilities, (0, 1)).all()


class Check(Protocol):
    asks: str
    """The question that it answers, for the list of the checks that passed."""

    def why_not(self, audit: AuditInput) -> str | None:
        """A sentence, where it cannot run on this data and model."""

    def run(self, audit: AuditInput) -> Iterator[Finding]: ...


@runtime_checkable
class Repeatable(Protocol):
    """A check whose tests can be put to two models alike, for a regression gate or the proof of a repair."""

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        """What it tests on this data whatever the model, such as each kind of change."""

    def failures(self, audit: AuditInput, subject: str) -> pd.Series:
        """From 0 to 1, how far each test of a subject failed. A finding's subject will do too.

        The index names the tests. They depend on the data, the budget and the seed, and never on the model's
        answers, so that two models' results are paired. Tests on one row count as one, by their mean.
        """


@runtime_checkable
class Illustrated(Protocol):
    """A `Repeatable` check that edits, and can show the texts behind its tests."""

    def cases(self, audit: AuditInput, subject: str, tests: pd.Index) -> tuple[Case, ...]:
        """A few telling failures among these tests, which are named as in the index of `failures`."""
