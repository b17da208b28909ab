"""The parts of the data where the model is wrong more often than its labels and chance explain."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import AuditInput, Positions
from flipmap.audit.checks.advice import teach
from flipmap.audit.checks.gaps import Mistakes
from flipmap.audit.checks.slices import TRUNCATED, Family, RowSlice, group_slices, slices_of
from flipmap.audit.checks.whole_model import explained_already
from flipmap.audit.finding import Finding
from flipmap.audit.row_checks import RowCheck, too_few_labels

_FEWEST_ROWS = 40
_MOST_FINDINGS = 4
_HIGH_GAP, _MEDIUM_GAP = 0.2, 0.1
# The chance of a false finding that each family shares among its slices, the most useful family first.
_ALPHAS: dict[Family, float] = {"column": 0.02, "form": 0.01, "topic": 0.005, "word": 0.002}
_LEAST_GAPS: dict[Family, float] = {"column": 0.05, "form": 0.07, "topic": 0.12, "word": 0.25}
# A slice of a more useful family names the cause if its evidence is at least this share of the best.
_NEARLY_AS_GOOD = 0.6


class Slice(RowCheck):
    name = "slice"
    asks = "Is accuracy worse for a column's value, a length, a topic or a word?"

    def why_not(self, audit: AuditInput) -> str | None:
        return too_few_labels(audit, _FEWEST_ROWS) or explained_already(audit)

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        # The `groups` check reports these. They compete here, so that no other slice repeats their cause.
        groups = list(group_slices(audit))
        parts, left = [*slices_of(audit).values(), *groups], Mistakes.of(audit)
        tried = Counter(part.family for part in parts)
        is_first = ~pd.Index(audit.sources).duplicated()
        for _ in range(_MOST_FINDINGS):
            # Copies of a text share its words and its answer, so a slice by text counts them once.
            distinct = replace(left, among=left.among & is_first)
            evidence = {
                p: (left if p.family == "column" else distinct).evidence(p.positions, _LEAST_GAPS[p.family])
                for p in parts
            }
            parts = [p for p in parts if evidence[p] >= np.log(tried[p.family] / _ALPHAS[p.family])]
            if not parts:
                return
            best = max(evidence[part] for part in parts)
            close = (part for part in parts if evidence[part] >= _NEARLY_AS_GOOD * best)
            worst = min(close, key=lambda part: (_usefulness(part), -evidence[part]))
            if worst not in groups:
                yield _finding(audit, worst)
            # One cause is one finding: the next slice must also stand out without these rows.
            left = replace(left, among=left.among & ~np.isin(np.arange(len(is_first)), worst.positions))

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return sorted(s for s, part in slices_of(audit).items() if part.family != "word" and s != TRUNCATED)

    def describe(self, subject: str) -> str:
        return f"rows with {subject}"

    def rows(self, audit: AuditInput, subject: str) -> Positions:
        part = slices_of(audit).get(subject)
        return part.positions if part else audit.labelled[:0]


def _usefulness(part: RowSlice) -> int:
    return -1 if part.subject == TRUNCATED else list(_ALPHAS).index(part.family)


def _finding(audit: AuditInput, part: RowSlice) -> Finding:
    gap = Mistakes.of(audit).gap(part.positions)
    # A word is seldom the cause itself, so no gap makes it high.
    severity = gap.severity(1 if part.family == "word" else _HIGH_GAP, _MEDIUM_GAP) if gap.cost else "low"
    advice = f"Read the cases, to see that their labels are right. {teach(audit, f'rows {part.described}')}"
    if part.subject == TRUNCATED or (part.group == "length" and part.subject.endswith("long")):
        advice = (
            "Check how much of a text the model reads. Raise its limit, keep both the start and the end of "
            "a text, or average its answers over the parts."
        )
    return replace(gap.finding(Slice.name, part.subject, part.described, severity, advice), key=part.key)
