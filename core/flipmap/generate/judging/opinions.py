"""A judge whose answers are stored, so that a resumed job never asks twice."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from flipmap.models.classifier import Classifier, Floats
from flipmap.models.labeller import Labeller
from flipmap.models.second_opinion import source
from flipmap.records import Example, no_progress


class Remembered:
    batch_rows = 16

    def __init__(
        self, judge: Classifier, hypotheses: Mapping[str, str] | None, once: Callable[..., list[list[float]]]
    ) -> None:
        """`once` is the workspace's, which stores a measure of each item."""
        is_llm = isinstance(judge.model, Labeller)
        # Stored opinions and verdicts are filed under the model that answers, with the labels and hypotheses.
        self.labels, self.identity = judge.labels, source(judge)
        self._judge, self._once = judge, once
        self._measure = opinion_measure(self.identity, judge.labels, None if is_llm else hypotheses)
        self._chunk = 1 if is_llm else self.batch_rows  # A cap can fall on any request.

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        rows = self._once(self._measure, examples, self._ask, "Judging", no_progress, self._chunk)
        return np.array(rows, np.float32)

    def _ask(self, examples: list[Example]) -> list[list[float]]:
        rows: list[list[float]] = self._judge.probabilities(examples).tolist()
        return rows


def opinion_measure(
    identity: str, labels: Sequence[str], hypotheses: Mapping[str, str] | None = None
) -> tuple[object, ...]:
    return "opinion", identity, tuple(labels), dict(hypotheses or {})
