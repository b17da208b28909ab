"""Which subjects of the checks are worse with a new model than with the baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from flipmap.audit.check import HIGH_FAILURE_RATE, Check
from flipmap.audit.finding import Finding
from flipmap.audit.row_checks import RowCheck
from flipmap.stats.paired import Paired, worse_beyond_chance

Subject = tuple[str, str]
"""A check's name, and one of its subjects."""

# The chance of a false alarm that classes and slices share, and the same again for all other tests.
_FAMILY_ALPHA = 0.015
# For one comparison that needs no correction: a user's own test, or a finding that has ruled out chance.
_SINGLE_ALPHA = 0.05
# Two seeds of one recipe truly differ by a little, which enough tests would show. So failures must rise by
# this share of the tests, or by this factor.
_LEAST_RISE, _LEAST_FACTOR = 0.05, 4
# A fall in accuracy shows in every class and slice. Only one that falls this much more is named beside it.
BEYOND_OVERALL = 1.5
_SAME_CAUSE = 0.7
_MOST_FOR_A_CHECK = 3


@dataclass(frozen=True, eq=False)
class SubjectTests:
    """Both models' findings, and their results on the same tests."""

    checks: Mapping[str, Check]
    old_findings: Mapping[Subject, Finding]
    new_findings: Mapping[Subject, Finding]
    paired: Mapping[Subject, Paired]

    def worse(self, known: Sequence[Subject], fall: float, gain: float) -> list[Subject]:
        """Beside those that are `known`. `fall` and `gain` are the changes in the overall metric, or 0."""
        kept = list(dict.fromkeys([*known, *self._broken_demands(), *self._newly_high()]))
        for of_rows in (True, False):
            family = {
                s: p for s, p in self.paired.items() if isinstance(self.checks[s[0]], RowCheck) == of_rows
            }
            for subject in sorted(
                worse_beyond_chance(family, _FAMILY_ALPHA), key=lambda s: s not in self.new_findings
            ):
                paired = self.paired[subject]
                is_large = (
                    paired.net_worse >= _LEAST_RISE
                    or paired.rate_after.mean >= _LEAST_FACTOR * paired.rate_before.mean
                )
                # A model that reads little of a text is steady under any edit, and no better for it.
                explained = (
                    BEYOND_OVERALL * fall if of_rows else gain * self.checks[subject[0]].is_about_accuracy
                )
                if is_large and paired.net_worse >= explained and self._is_news(subject, kept):
                    kept.append(subject)
        return kept

    def _broken_demands(self) -> Iterator[Subject]:
        """The user's own tests that held before and fail now, or that fail clearly more often."""
        for subject, paired in self.paired.items():
            if self.checks[subject[0]].must_hold and (
                paired.rate_before.mean == 0 < paired.rate_after.mean
                or paired.p_worse <= _SINGLE_ALPHA
                or paired.net_worse >= HIGH_FAILURE_RATE
            ):
                yield subject

    def _newly_high(self) -> Iterator[Subject]:
        """High findings that the baseline does not have at all, not even just below its audit's bar."""
        for subject, finding in self.new_findings.items():
            if finding.severity == "high" and subject not in self.old_findings and subject[0] in self.checks:
                paired = self.paired.get(subject)
                if (
                    not paired
                    or paired.p_worse <= _SINGLE_ALPHA
                    or 2 * paired.rate_before.mean <= paired.rate_after.mean
                ):
                    yield subject

    def _is_news(self, subject: Subject, kept: Sequence[Subject]) -> bool:
        """Slices that fail on much the same rows have one cause, and count once."""
        peers = [peer for peer in kept if peer[0] == subject[0] and peer in self.paired]
        repeats = isinstance(self.checks[subject[0]], RowCheck) and any(
            np.isin(self._broken_sources(subject), self._broken_sources(peer)).mean() > _SAME_CAUSE
            for peer in peers
        )
        return subject not in kept and (
            subject in self.new_findings or (len(peers) < _MOST_FOR_A_CHECK and not repeats)
        )

    def _broken_sources(self, subject: Subject) -> np.ndarray:
        return self.paired[subject].sources[self.paired[subject].broken]
