"""What an audit reports."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Literal

from flipmap.records import Example, finding_id
from flipmap.stats.estimates import proportion

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")
_MERGED_CASES = 8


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


def bar(name: str, hits: int, count: int, at_fault: bool = False) -> Point:
    rate = proportion(hits, count)
    return Point(name, rate.mean, rate.low, rate.high, rate.n, at_fault)


@dataclass(frozen=True, slots=True)
class Chart:
    """`bars` stand side by side. A `reliability` curve has each bin's mean probability as its `x`.

    Over `time`, `x` is in seconds since 1970.
    """

    kind: Literal["bars", "reliability", "time"]
    measure: str
    points: tuple[Point, ...]


@dataclass(frozen=True, slots=True)
class Finding:
    """One cause of wrong answers. `failed` of `tested` is its rate, and `low` to `high` the 95% interval.

    `title` is one sentence with its numbers, and `advice` says what to do next. `harm` ranks findings of one
    severity: what it is estimated to cost in the user's metric. `rows` are those that failed.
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
    cause: str = ""
    """A check's findings with the same cause are shown as one, whose `members` they are."""
    members: tuple["Finding", ...] = ()
    key: str = ""
    """What the id is made from, where the subject is worded for readers."""
    case_fields: tuple[tuple[str, str], ...] = ()
    """Which columns the text and the pair of its cases came from, as a suite records that."""

    @property
    def id(self) -> str:
        """The same for any model and any day, so that audits can be compared and a dismissal holds."""
        return finding_id(self.check, self.key or self.subject)

    @property
    def ids(self) -> set[str]:
        """It is dismissed or repaired by its own id, and by that of the finding that it is a member of."""
        return {self.id, finding_id(self.check, self.cause)}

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


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each cause, the worst first. It has the rate and the severity of its worst member."""
    causes: dict[tuple[str, str], list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: finding.rank):
        causes.setdefault((finding.check, finding.cause or finding.id), []).append(finding)
    return [_merged(*members) for members in causes.values()]


def _merged(worst: Finding, *others: Finding) -> Finding:
    if not others:
        return worst
    members, also = (worst, *others), ", ".join(other.subject for other in others)
    in_turn = filter(None, chain(*zip_longest(*(member.cases for member in members))))
    return replace(
        worst,
        subject=f"{worst.subject}, {also}",
        title=f"{worst.title} The same goes for: {also}.",
        cases=tuple(in_turn)[:_MERGED_CASES],
        members=members,
        key=worst.cause,
    )
