"""The three places in which an audit looks for patterns that go with a label."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from flipmap.audit.audit_input import UNLABELLED, AuditInput, Positions
from flipmap.audit.checks.shortcut.counting import Association, associations, index_patterns
from flipmap.audit.checks.shortcut.patterns import Pattern
from flipmap.audit.row_checks import sampled
from flipmap.data.classes import label_positions
from flipmap.data.dataset import Dataset
from flipmap.records import Example

Kind = Literal["training labels", "gold labels", "answers"]

_FALSE_DISCOVERIES = 0.05
_MOST_ROWS, _MOST_CHARACTERS = 10_000, 2_000_000


@dataclass(frozen=True, eq=False)
class Source:
    """Rows with their training labels, their gold labels or the model's answers. Only `sample` is counted."""

    kind: Kind
    examples: Sequence[Example]
    sample: Positions
    index: dict[Pattern, list[int]]
    labels: Sequence[str]
    all_codes: Positions

    @functools.cached_property
    def codes(self) -> Positions:
        """Each row's position in `labels`. Outside the sample it is `UNLABELLED`."""
        return np.where(np.isin(np.arange(len(self.examples)), self.sample), self.all_codes, UNLABELLED)

    @functools.cached_property
    def associations(self) -> list[Association]:
        return associations(self.index, self.codes, self.labels)

    @functools.cached_property
    def significant(self) -> dict[Pattern, Association]:
        return {found.pattern: found for found in self.associations if found.q <= _FALSE_DISCOVERIES}

    @functools.cached_property
    def lengths(self) -> Positions:
        return np.array([len(example.joined) for example in self.examples])

    def rows_of(self, label: str) -> Positions:
        return np.flatnonzero(self.codes == self.labels.index(label))


def counted(audit: AuditInput, kind: Kind, dataset: Dataset) -> Source:
    examples = dataset.examples()
    most = min(_MOST_ROWS, _MOST_CHARACTERS / np.mean([len(example.joined) + 1 for example in examples]) + 1)
    sample = sampled(np.arange(len(examples)), int(most), audit.seed)
    index = index_patterns({row: examples[row] for row in sample.tolist()}, audit.language)
    codes = label_positions(audit.labels, dataset.frame["label"])
    return Source(kind, examples, sample, index, audit.labels, codes)
