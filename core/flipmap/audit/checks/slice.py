"""The parts of the data where the model is wrong more often than its labels and chance explain."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.audit.audit_input import AuditInput, Mask, Positions
from flipmap.audit.checks.slices import FEWEST_IN_SLICE, TRUNCATED, Family, RowSlice, slices_of
from flipmap.audit.checks.whole_model import explained_already
from flipmap.audit.finding import Chart, Finding, Severity, bar
from flipmap.audit.row_checks import RowCheck, telling_rows, too_few_labels
from flipmap.stats.estimates import proportion
from flipmap.wording import percent

_FEWEST_ROWS = 40
_MOST_FINDINGS = 4
_MOST_BARS = 12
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
        parts = [part for part in slices_of(audit).values() if len(part.positions) >= FEWEST_IN_SLICE]
        tried = Counter(part.family for part in parts)
        needed = np.array([-np.log(_ALPHAS[part.family] / tried[part.family]) for part in parts])
        unexplained = np.isin(np.arange(len(audit.dataset)), audit.labelled)
        standing = np.ones(len(parts), bool)
        by_text = np.array([part.family != "column" for part in parts], bool)
        # Copies of a text share its words and its answer, so a slice by text counts them once.
        first = ~pd.Index(audit.sources).duplicated()
        for _ in range(_MOST_FINDINGS):
            evidence = np.zeros(len(parts))
            for chosen, among in ((~by_text, unexplained), (by_text, unexplained & first)):
                evidence[chosen] = _evidence(audit, list(compress(parts, chosen)), among)
            standing &= evidence >= needed
            if not standing.any():
                return
            close = np.flatnonzero(standing & (evidence >= _NEARLY_AS_GOOD * evidence[standing].max()))
            worst = parts[min(close, key=lambda i: (_usefulness(parts[i]), -evidence[i]))]
            yield _finding(audit, worst)
            # One cause is one finding: the next slice must also stand out without these rows.
            unexplained[worst.positions] = False

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return sorted(
            subject
            for subject, part in slices_of(audit).items()
            if part.family != "word" and subject != TRUNCATED and len(part.positions) >= FEWEST_IN_SLICE
        )

    def describe(self, subject: str) -> str:
        return f"rows with {subject}"

    def rows(self, audit: AuditInput, subject: str) -> Positions:
        part = slices_of(audit).get(subject)
        return part.positions if part else audit.labelled[:0]


def _usefulness(part: RowSlice) -> int:
    return -1 if part.subject == TRUNCATED else list(_ALPHAS).index(part.family)


def _evidence(audit: AuditInput, parts: Sequence[RowSlice], among: Mask) -> NDArray[np.float64]:
    """Minus the log of each slice's p-value, or 0 where its excess of mistakes is too small to matter.

    The test is Fisher's, against the error rate that the slice's mix of labels would give, so that a slice
    is not blamed for holding a hard label.
    """
    from scipy.stats import hypergeom

    wrong, total = audit.mistaken, int(among.sum())
    by_label = pd.Series(wrong[among]).groupby(audit.gold[among]).mean()
    usual = by_label.reindex(audit.gold).to_numpy()
    evidence = np.zeros(len(parts))
    for number, part in enumerate(parts):
        rows = part.positions[among[part.positions]]
        if not FEWEST_IN_SLICE <= len(rows) <= total - FEWEST_IN_SLICE:
            continue
        failed, expected = wrong[rows].sum(), round(usual[rows].mean() * total)
        rate, elsewhere = failed / len(rows), max(expected - failed, 0) / (total - len(rows))
        if rate >= max(elsewhere + _LEAST_GAPS[part.family], 1.3 * elsewhere):
            evidence[number] = -hypergeom.logsf(failed - 1, total, max(expected, failed), len(rows))
    return evidence


def _finding(audit: AuditInput, part: RowSlice) -> Finding:
    wrong, size = audit.mistaken, len(part.positions)
    failed, rest = part.positions[wrong[part.positions]], np.setdiff1d(audit.labelled, part.positions)
    rate, elsewhere = proportion(len(failed), size), float(wrong[rest].mean())
    severity: Severity = "medium" if rate.mean >= max(elsewhere + 0.1, 1.5 * elsewhere) else "low"
    if rate.low >= elsewhere + 0.2 and part.family != "word":
        severity = "high"
    title = (
        f"The model is wrong on {percent(rate.mean)} of the {size:,} rows {part.described}, against "
        f"{percent(elsewhere)} of the others."
    )
    peers = [
        p
        for p in slices_of(audit).values()
        if p.group == part.group and p.family == "column" and p is not part
    ]
    peers = sorted(peers, key=lambda peer: -len(peer.positions))[: _MOST_BARS - 1]
    sides = {p.subject: p.positions for p in (part, *peers)} | ({} if peers else {"Other rows": rest})
    bars = tuple(
        bar(name, wrong[rows].sum(), len(rows), name == part.subject) for name, rows in sides.items()
    )
    return Finding(
        check="slice",
        subject=part.subject,
        severity=severity,
        title=title,
        advice=_advice(part),
        tested=size,
        failed=len(failed),
        harm=max(rate.mean - elsewhere, 0) * size / len(audit.labelled),
        rows=audit.row_numbers(failed),
        cases=telling_rows(audit, failed),
        chart=Chart("bars", "Rows wrong", bars),
    )


def _advice(part: RowSlice) -> str:
    if part.subject == TRUNCATED or (part.group == "length" and part.subject.endswith("long")):
        return (
            "Check how much of a text the model reads. Raise its limit, keep both the start and the end of "
            "a text, or average its answers over the parts."
        )
    return (
        f"Read the cases. If their labels are right, add training rows {part.described}, and until then "
        "have a person check such rows."
    )
