"""What an audit reports."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from flipmap.records import Example
from flipmap.stats.estimates import proportion

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")


@dataclass(frozen=True, slots=True)
class Case:
    """An example that shows a finding: a text with the model's answer, and often a second one beside it.

    The second is an edit of the first, or with `other_row` another row, such as a copy or a look-alike.
    `row` is None for a sentence that Flipmap wrote, and `label` is the gold label where there is one.
    `expected` is the right answer for the second text, or for the only one; None means that the two
    answers must be the same.
    """

    row: int | None
    example: Example
    label: str | None
    prediction: str
    probability: float
    other: Example | None = None
    other_prediction: str | None = None
    other_probability: float | None = None
    other_row: int | None = None
    expected: str | None = None
    note: str = ""


@dataclass(frozen=True, slots=True)
class Point:
    """A bar or a point of a chart: a share from 0 to 1, with its 95% interval and its count."""

    name: str
    value: float
    low: float
    high: float
    count: int
    at_fault: bool = False
    x: float | None = None


def bar(name: str, hits: int, count: int, at_fault: bool = False, x: float | None = None) -> Point:
    rate = proportion(hits, count)
    return Point(name, rate.mean, rate.low, rate.high, rate.n, at_fault, x)


@dataclass(frozen=True, slots=True)
class Chart:
    """`bars` stand side by side. A `reliability` curve has each bin's mean probability as its `x`."""

    kind: Literal["bars", "reliability"]
    measure: str
    points: tuple[Point, ...]


@dataclass(frozen=True, slots=True)
class Finding:
    """One cause of wrong answers. `failed` of `tested` is its rate, and `low` to `high` the 95% interval.

    `title` is one sentence with its numbers, and `advice` says what to do next. `harm` ranks findings of one
    severity: the estimated share of the data's rows that it hurts. `rows` are those that failed.
    """

    check: str
    subject: str
    severity: Severity
    title: str
    advice: str
    tested: int
    failed: int
    harm: float
    rows: tuple[int, ...] = ()
    cases: tuple[Case, ...] = ()
    chart: Chart | None = None

    @property
    def id(self) -> str:
        """The same for any model and any day, so that audits can be compared and a dismissal holds."""
        return f"{self.check}-{hashlib.sha256(self.subject.encode()).hexdigest()[:6]}"

    @property
    def rate(self) -> float:
        return self.failed / self.tested

    @property
    def low(self) -> float:
        return proportion(self.failed, self.tested).low

    @property
    def high(self) -> float:
        return proportion(self.failed, self.tested).high

    @property
    def rank(self) -> tuple[int, float]:
        """Sorts the worst first."""
        return SEVERITIES.index(self.severity), -self.harm
