"""Whether false alarms or misses fall more on some people's rows than on others'."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from flipmap.audit.audit_input import UNLABELLED, AuditInput, Mask, Positions
from flipmap.audit.checks.advice import teach
from flipmap.audit.checks.gaps import FEWEST_ROWS, Mistakes
from flipmap.audit.checks.slices import RowSlice, group_slices
from flipmap.audit.checks.whole_model import explained_already
from flipmap.audit.finding import Finding
from flipmap.audit.row_checks import RowCheck, once_per_audit, too_few_labels
from flipmap.errors import OPTION, worded

_FEWEST_LABELLED = 40
_ALPHA = 0.02
_LEAST_GAP, _MEDIUM_GAP = 0.02, 0.03
# A finding is high if the rate is surely twice the others', but the gap needed stays within these ends.
_HIGH_GAPS = (0.05, 0.2)
_FEW_LABELS = 5
_RARE = 0.4


def _kinds(audit: AuditInput) -> dict[str, Mistakes]:
    """False alarms and misses of the user's label, of the rarer of two, or of each of a few."""
    every, gold = Mistakes.of(audit), audit.gold[audit.gold != UNLABELLED]
    labels, sizes = np.unique(gold, return_counts=True)
    if audit.focus is not None:
        labels = np.array([audit.focus])
    elif len(labels) == 2:
        labels = labels[[int(sizes[0] >= _RARE * len(gold))]]
    elif len(labels) > _FEW_LABELS:
        return {"mistakes": every}
    kinds = {}
    for label in labels:
        name, is_own = f'"{audit.labels[label]}"', audit.gold == label
        which = f"{name} " * (len(labels) > 1)
        kinds[f"{which}false alarms"] = Mistakes(
            audit,
            among=every.among & ~is_own,
            wrong=audit.predicted == label,
            wording=(f"wrongly answers {name} for", f"non-{name} rows"),
        )
        kinds[f"{which}misses"] = replace(
            every, among=every.among & is_own, wording=("misses", f"{name} rows")
        )
    return kinds


class GroupComparison(RowCheck):
    """Each kind of mistake, in each of the groups of rows that `groups_of` gives.

    `repair` names the check whose repair mends its findings, if any does.
    """

    def __init__(
        self, name: str, groups_of: Callable[[AuditInput], Iterable[RowSlice]], repair: str = ""
    ) -> None:
        def by_subject(audit: AuditInput) -> dict[str, tuple[Mistakes, RowSlice]]:
            kinds = _kinds(audit)
            return {
                f"{part.subject} ({kind})": (mistakes, part)
                for part in groups_of(audit)
                for kind, mistakes in kinds.items()
            }

        self.name, self.repair, self.compared = name, repair, once_per_audit(by_subject)

    def why_not(self, audit: AuditInput) -> str | None:
        return too_few_labels(audit, _FEWEST_LABELLED) or explained_already(audit)

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return [subject for subject in self.compared(audit) if len(self.rows(audit, subject)) >= FEWEST_ROWS]

    def describe(self, subject: str) -> str:
        return f"rows with {subject}"

    def rows(self, audit: AuditInput, subject: str) -> Positions:
        if subject not in self.compared(audit):
            return audit.labelled[:0]
        mistakes, part = self.compared(audit)[subject]
        return mistakes.within(part.positions)

    def errors(self, audit: AuditInput, subject: str) -> Mask:
        compared = self.compared(audit)
        return compared[subject][0].wrong if subject in compared else audit.mistaken

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        subjects = self.subjects(audit)
        for subject in subjects:
            mistakes, part = self.compared(audit)[subject]
            if mistakes.evidence(part.positions, _LEAST_GAP) >= np.log(len(subjects) / _ALPHA):
                gap = mistakes.gap(part.positions)
                severity = gap.severity(np.clip(gap.others.mean, *_HIGH_GAPS), _MEDIUM_GAP)
                texts = f"{mistakes.wording[1]} {part.described}"
                advice = (
                    f"Have a person check such rows until this is mended. {teach(audit, texts, self.repair)}"
                )
                yield replace(
                    gap.finding(self.name, subject, part.described, severity, advice), cause=part.group
                )


class GroupsCheck(GroupComparison):
    asks = "Are false alarms or misses more frequent for one group of rows than for the others?"

    def __init__(self) -> None:
        super().__init__("groups", group_slices)

    def why_not(self, audit: AuditInput) -> str | None:
        if not audit.policy.groups:
            return worded(f"Name the columns to compare with {OPTION.groups}.")
        return super().why_not(audit)
