"""Labels that the model gets wrong far more often than the others, and what it takes them for."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.audit.audit_input import AuditInput, Positions
from flipmap.audit.checks.whole_model import (
    GUESSING,
    ONE_ANSWER,
    SWAPPED,
    confusion_matrix,
    whole_model_fault,
)
from flipmap.audit.finding import Case, Chart, Finding, Severity, bar
from flipmap.audit.row_checks import CASES, RowCheck, case_of, side_by_side, telling, too_few_labels
from flipmap.errors import DataError, ModelError, Unavailable
from flipmap.records import HANDED_OFF
from flipmap.stats.estimates import proportion
from flipmap.wording import counted, percent

_FEWEST_ROWS = 20
_ALPHA = 0.02
_LEAST_GAP = 0.1
_MOST_FINDINGS = 5
_MOST_BARS = 12
# A map encodes every row. Beyond this much text, its look-alikes are not worth the wait.
_MOST_MAPPED_CHARACTERS = 100_000


class Confusion(RowCheck):
    name = "confusion"
    asks = "Which labels are mixed up or never predicted?"

    def why_not(self, audit: AuditInput) -> str | None:
        if whole_model_fault(audit):
            return None
        if len(self.subjects(audit)) == 1:
            return f'It compares labels, and every row has the label "{self.subjects(audit)[0]}".'
        return too_few_labels(audit, _FEWEST_ROWS)

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        counts = confusion_matrix(audit)
        if fault := whole_model_fault(audit):
            yield replace(
                fault, chart=_chart(audit, counts, range(len(counts))) if audit.has_labels else None
            )
            return
        worse = _weak_labels(counts)
        weak, found = [*worse, *(label for label in _mixed_labels(counts) if label not in worse)], []
        while weak:
            label = weak.pop(0)
            rival = _rival(counts, label)
            mutual = rival in weak and _rival(counts, rival) == label
            if mutual:
                weak.remove(rival)
            found.append(_finding(audit, counts, label, rival, mutual, label in worse))
        for finding in sorted(found, key=lambda finding: finding.rank)[:_MOST_FINDINGS]:
            failed = audit.dataset.frame.index.get_indexer(pd.Index(finding.rows))
            yield replace(finding, cases=_cases(audit, failed))

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return [audit.labels[label] for label in np.unique(audit.gold[audit.labelled])]

    def describe(self, subject: str) -> str:
        return f'"{subject}" rows'

    def rows(self, audit: AuditInput, subject: str) -> Positions:
        if subject in (ONE_ANSWER, SWAPPED, GUESSING):
            return audit.labelled
        labels = audit.labels
        names = [subject] if subject in labels else subject.split(" → ")[0].split(" ↔ ")
        codes = [code for code, name in enumerate(labels) if name in names]
        return audit.labelled[np.isin(audit.gold[audit.labelled], codes)]


def _weak_labels(counts: NDArray[np.intp]) -> list[int]:
    """The labels that fail more than the other rows do, by Fisher's test with Bonferroni's correction."""
    from scipy.stats import hypergeom

    sizes = counts.sum(axis=1)
    wrong = sizes - counts.diagonal()
    present = np.flatnonzero(sizes)
    rate, others = (
        wrong[present] / sizes[present],
        (wrong.sum() - wrong[present]) / (sizes.sum() - sizes[present]),
    )
    p = hypergeom.sf(wrong[present] - 1, sizes.sum(), wrong.sum(), sizes[present])
    weak = (p * len(present) <= _ALPHA) & (rate >= np.maximum(others + _LEAST_GAP, 1.5 * others))
    never = (counts.sum(axis=0)[present] == 0) & (sizes[present] >= 5)
    return sorted(present[weak | never].tolist(), key=lambda label: -wrong[label])


def _mixed_labels(counts: NDArray[np.intp]) -> list[int]:
    """Of many labels, those whose rows get one wrong answer far more often than other rows get it."""
    from scipy.stats import hypergeom

    sizes, labels = counts.sum(axis=1), np.arange(len(counts))
    rivals = [_rival(counts, label) for label in labels.tolist()]
    taken, gained = counts[labels, rivals], (counts.sum(axis=0) - counts.diagonal())[rivals]
    p = hypergeom.sf(taken - 1, sizes.sum() - sizes[rivals], gained, sizes)
    mixed = (p * len(counts) * (len(counts) - 1) <= _ALPHA) & (taken >= np.maximum(4, 0.2 * sizes))
    return labels[mixed].tolist() if len(counts) > 3 else []


def _rival(counts: NDArray[np.intp], label: int) -> int:
    """The wrong answer that a label's rows get most often."""
    return int(np.where(np.arange(len(counts)) == label, -1, counts[label]).argmax())


def _finding(
    audit: AuditInput, counts: NDArray[np.intp], label: int, rival: int, mutual: bool, worse: bool
) -> Finding:
    name, other = audit.labels[label], audit.labels[rival]
    involved = [label, rival] if mutual else [label]
    inside = np.isin(audit.gold, involved) & (audit.predicted != HANDED_OFF)
    failed = np.flatnonzero(inside & audit.mistaken)
    size, outside = int(inside.sum()), int(counts.sum() - inside.sum())
    others = (audit.mistaken.sum() - len(failed)) / max(outside, 1)
    against = f", against {percent(others)} wrong on the other rows" if worse else ""
    never = not counts[:, label].any()
    taken = counts[label, rival] + mutual * counts[rival, label]
    advice = (
        f'Read the cases. If people could not tell "{name}" from "{other}" either, merge them or sharpen the '
        "labelling guide. Otherwise add training rows that differ only in what separates the two."
    )
    if never:
        subject = name
        title = f'The model never answers "{name}": {taken:,} of its {size:,} rows go to "{other}".'
        advice = (
            f'Check that "{name}" is in the training data under this name. Add rows of it, or weight it more.'
        )
    elif worse and taken < len(failed) / 2:
        subject = name
        title = f'The model misses {percent(len(failed) / size)} of the {size:,} "{name}" rows{against}.'
        advice = (
            f'Its mistakes are spread over several labels, most often "{other}". Add varied training '
            f'rows of "{name}".'
        )
    else:
        failed = failed[np.isin(audit.predicted[failed], [label, rival])]
        if mutual:
            subject = " ↔ ".join(sorted([name, other]))
            title = (
                f'"{name}" and "{other}" are taken for each other in {percent(taken / size)} of their '
                f"{size:,} rows{against}."
            )
        else:
            subject = f"{name} → {other}"
            title = (
                f'The model takes {percent(taken / size)} of the {size:,} "{name}" rows for "{other}"'
                f"{against}."
            )
        if mutual and taken > 2 * counts.diagonal()[involved].sum():
            advice = (
                "It gives each the other's name more often than its own. Check whether the two are swapped."
            )
        elif len(counts) == 2 and audit.has_probabilities:
            advice = (
                f'It leans towards "{other}". Lower the threshold for "{name}", or retrain with more '
                "weight on it."
            )
    rate = proportion(len(failed), size)
    severity: Severity = "medium" if (rate.mean - others >= 0.15 if worse else rate.low >= 0.15) else "low"
    if never or rate.low - others >= 0.3:
        severity = "high"
    return Finding(
        check="confusion",
        subject=subject,
        severity=severity,
        title=title,
        advice=advice + _scarcity(audit, name),
        tested=size,
        failed=len(failed),
        harm=float(max(rate.mean - others * worse, 0) * size / counts.sum()),
        rows=audit.row_numbers(failed),
        chart=_chart(audit, counts, involved),
    )


def _scarcity(audit: AuditInput, name: str) -> str:
    if audit.train is None:
        return ""
    sizes = audit.train.frame["label"].value_counts()
    if (
        sizes.empty
        or (own := sizes.get(name, 0)) >= (usual := sizes.drop(name, errors="ignore").median()) / 2
    ):
        return ""
    rows = counted(own, "row")
    return f' The training data has {rows} of "{name}", and {usual:,.0f} of a typical other label.'


def _chart(audit: AuditInput, counts: NDArray[np.intp], at_fault: Sequence[int]) -> Chart:
    bars = [
        bar(name, line.sum() - line[label], line.sum(), label in at_fault)
        for label, (name, line) in enumerate(zip(audit.labels, counts, strict=True))
        if line.any()
    ]
    bars.sort(key=lambda point: (not point.at_fault, -point.value))
    return Chart("bars", "Rows wrong, by gold label", tuple(bars[:_MOST_BARS]))


def _cases(audit: AuditInput, failed: Positions) -> tuple[Case, ...]:
    """The DCCs among these rows, each beside its look-alike, and then the other telling mistakes."""
    look_alikes = _look_alikes(audit, failed)
    cases = [
        side_by_side(audit, position, other, "A look-alike has the label that the model gave (a DCC).")
        for position, other in list(look_alikes.items())[: CASES // 2]
    ]
    shown = {case.row for case in cases}
    rest = (case_of(audit, position) for position in telling(audit, failed))
    return (*cases, *(case for case in rest if case.row not in shown))[:CASES]


def _look_alikes(audit: AuditInput, failed: Positions) -> dict[int, int]:
    if sum(len(example.joined) for example in audit.examples) > _MOST_MAPPED_CHARACTERS:
        return {}
    try:
        table = audit.map_table()
    except (DataError, ModelError) as error:  # The finding stands without a map.
        if isinstance(error, Unavailable):
            logging.getLogger("flipmap").warning(f"Look-alike rows are left out. {error.template}")
        return {}
    index = audit.dataset.frame.index
    dccs = table[table["dcc"] & table.index.isin(index[failed]) & table["neighbor_row"].isin(index)]
    dccs = dccs.sort_values("similarity", ascending=False)
    pairs = zip(index.get_indexer(dccs.index), index.get_indexer(pd.Index(dccs["neighbor_row"])), strict=True)
    return {int(row): int(other) for row, other in pairs if audit.gold[other] == audit.predicted[row]}
