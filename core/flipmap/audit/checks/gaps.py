"""Some rows against the others: what the checks of labels, slices and groups share."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.audit.audit_input import AuditInput, Mask, Positions
from flipmap.audit.finding import Chart, Finding, Severity, bar
from flipmap.audit.row_checks import telling_rows
from flipmap.stats.estimates import Estimate, proportion, share
from flipmap.wording import percent

FEWEST_ROWS = 8
# How many times as many mistakes some rows must have to be tested, and for a medium finding.
_LEAST_RATIO, _MEDIUM_RATIO = 1.3, 1.5


@dataclass(frozen=True, eq=False)
class Mistakes:
    """One kind of mistake. It can happen `among` some rows, and does where they are `wrong`.

    `wording` has the words that come before a rate of it, and a name for those rows.
    """

    audit: AuditInput
    among: Mask
    wrong: Mask
    wording: tuple[str, str] = ("is wrong on", "rows")

    @classmethod
    def of(cls, audit: AuditInput) -> "Mistakes":
        return cls(audit, audit.is_scored, audit.mistaken)

    def within(self, rows: Positions) -> Positions:
        return rows[self.among[rows]]

    @functools.cached_property
    def _usual(self) -> NDArray[np.float64]:
        """For each row, the rate among those with its label."""
        gold = self.audit.gold
        return pd.Series(self.wrong[self.among]).groupby(gold[self.among]).mean().reindex(gold).to_numpy()

    def evidence(self, rows: Positions, least_gap: float) -> float:
        """Minus the log of the rows' p-value, or 0 where their excess of mistakes is too small to matter.

        The test is Fisher's, against the rate that the rows' mix of labels would give, so that they are not
        blamed for holding a hard label.
        """
        from scipy.stats import hypergeom

        rows, total = self.within(rows), np.count_nonzero(self.among)
        if not FEWEST_ROWS <= len(rows) <= total - FEWEST_ROWS:
            return 0
        failed, expected = self.wrong[rows].sum(), round(self._usual[rows].mean() * total)
        elsewhere = max(expected - failed, 0) / (total - len(rows))
        if failed / len(rows) < max(elsewhere + least_gap, _LEAST_RATIO * elsewhere):
            return 0
        return -float(hypergeom.logsf(failed - 1, total, max(expected, failed), len(rows)))

    def gap(self, rows: Positions) -> "RateGap":
        rows = self.within(rows)
        others = np.delete(self.wrong, rows)[np.delete(self.among, rows)]
        return RateGap(self, len(rows), rows[self.wrong[rows]], share(others))


@dataclass(frozen=True, eq=False)
class RateGap:
    """Of `size` rows, those that `failed`, beside the rate of the `others`."""

    mistakes: Mistakes
    size: int
    failed: Positions
    others: Estimate

    @property
    def rate(self) -> Estimate:
        return proportion(len(self.failed), self.size)

    @property
    def cost(self) -> float:
        """What the user's metric would gain if these rows failed no more often than the others."""
        excess = max(1 - self.others.mean / self.rate.mean, 0)
        return float(excess * self.mistakes.audit.costs[self.failed].sum())

    def severity(self, high: float, medium: float) -> Severity:
        """High if it is surely `high` above the others' rate."""
        usual = self.others.mean
        if self.rate.low >= usual + high:
            return "high"
        return "medium" if self.rate.mean >= max(usual + medium, _MEDIUM_RATIO * usual) else "low"

    def finding(self, check: str, subject: str, described: str, severity: Severity, advice: str) -> Finding:
        """`described` follows "rows" in a sentence."""
        audit, (verb, noun), others = self.mistakes.audit, self.mistakes.wording, self.others
        bars = (
            bar(subject, len(self.failed), self.size, at_fault=True),
            bar("Other rows", round(others.mean * others.n), others.n),
        )
        return Finding(
            check=check,
            subject=subject,
            severity=severity,
            title=f"The model {verb} {percent(self.rate.mean)} of the {self.size:,} {noun} {described}, "
            f"against {percent(others.mean)} of the others.",
            advice=advice,
            tested=self.size,
            failed=len(self.failed),
            harm=self.cost,
            rows=audit.row_numbers(self.failed),
            cases=telling_rows(audit, self.failed),
            chart=Chart("bars", "Rows wrong", bars),
        )
