"""What the checks share whose edits should leave the answer alone.

Every variant of a change is screened on a few rows. Each subject's worst variant is then measured on random
rows, beside a control: a harmless change of about the same size.
"""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random

import numpy as np
import pandas as pd

from flipmap import changes
from flipmap.audit.audit_input import CALLS_PER_CHECK, AuditInput
from flipmap.audit.check import Check, NewRow, TrainingRows
from flipmap.audit.checks.contrast import Contrast
from flipmap.audit.checks.probe import Probe, one_answer
from flipmap.audit.finding import Finding, Severity
from flipmap.audit.trials import Test, Trial, mean_harm
from flipmap.changes import Edit
from flipmap.changes.edit import any_of
from flipmap.changes.rewording import opener
from flipmap.language import Language

_LEAST_ROWS = 20
_LEAST_BUDGET = 100
_FALSE_ALARMS = 0.05
_LEAST_SHIFT = 0.01
_SUBJECTS_MEASURED = 8
_PROMISING = 0.6  # The share of a medium harm that half of the rows must show.
_ROWS_FOR_REPAIR_EDITS, _LEAST_SHARE_OF_WORST = 40, 0.25


@dataclass(frozen=True, eq=False)
class Variant:
    """One way to make a subject's change. Its name can begin a sentence.

    `weight` ranks it among others that move the model as much. It can change only a text that `needs`
    stands in, whatever the case.
    """

    subject: str
    name: str
    edit: Edit
    weight: float = 1.0
    needs: str = ""


class Invariance(Check, ABC):
    """The sizes are numbers of rows for each 2,000 calls of the budget."""

    is_about_accuracy = True
    screen_rows, first_rows, most_rows = 6, 40, 200
    medium, high = 0.05, 0.15

    @abstractmethod
    def variants(self, probe: Probe) -> list[Variant]: ...

    @abstractmethod
    def advice_for(self, audit: AuditInput, variant: Variant) -> str: ...

    def cause(self, subject: str) -> str:
        """Subjects with the same cause are shown as one finding."""
        return ""

    def control(self, subject: str, language: Language) -> Edit | None:
        return opener(language=language)

    def why_not(self, audit: AuditInput) -> str | None:
        if len(set(audit.sources)) < _LEAST_ROWS:
            return f"It needs {_LEAST_ROWS} different texts or more to tell a fault from chance."
        if audit.budget < _LEAST_BUDGET:
            return f"It needs a budget of {_LEAST_BUDGET} model calls or more."
        return one_answer(audit)

    def edits_of(self, probe: Probe, subject: str) -> list[Edit]:
        """The edits that each row is tested with."""
        edits = changes.variants(self.name, subject, part=self.part, language=probe.audit.language)
        return [any_of(list(edits.values()))]

    def tests(self, audit: AuditInput, subject: str) -> Iterator[Test]:
        probe = Probe(audit, self.name)
        probe.left = audit.budget // len(self.subjects(audit))
        edits = self.edits_of(probe, subject)
        every = (
            test
            for at in probe.positions
            for number, edit in enumerate(edits)
            for test in probe.edited(f"{subject} {number}", edit, [at])
        )
        return islice(every, min(probe.left, _size(probe, 2 * self.most_rows)))

    def repair_rows(self, finding: Finding, rows: TrainingRows, rng: Random) -> Iterator[NewRow]:
        """Each row with the change that should not matter."""
        edits = _moving_edits(self.name, finding.subject, rows)
        for position, example in enumerate(rows.examples):
            if edited := any_of(edits)(example, rng):
                yield NewRow(position, edited)

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        probe = Probe(audit, self.name)
        variants = self.variants(probe)
        suspects = self._screened(probe, variants) if len(variants) > 1 else variants
        size = min(max(_size(probe, self.first_rows), _LEAST_ROWS), probe.left // (2 * len(suspects) or 1))
        tried = {variant: _trials(probe, variant, size) for variant in suspects}
        # More rows, and the control, only for those that changed enough answers. The worst have first call.
        worst = [v for v in suspects if mean_harm(tried[v]) >= self.medium / 2]
        for done, variant in enumerate(sorted(worst, key=lambda variant: -mean_harm(tried[variant]))):
            rows = min(_size(probe, self.most_rows), size + probe.left // (len(worst) - done + 1))
            # Giving up half-way can miss a slight fault, but never raises a false alarm.
            if rows // 2 > size and mean_harm(_trials(probe, variant, rows // 2)) < _PROMISING * self.medium:
                continue
            contrast = self._measured(probe, variant, max(rows, size))
            if contrast.p_of_failures() < _FALSE_ALARMS / len(variants) and (
                severity := self.severity(variant, contrast)
            ):
                yield contrast.finding(
                    self.name,
                    variant.subject,
                    change=variant.name,
                    control="filler words",
                    severity=severity,
                    advice=self.advice_for(audit, variant),
                    cause=self.cause(variant.subject),
                )

    def severity(self, variant: Variant, contrast: Contrast) -> Severity | None:
        if contrast.excess < self.medium:
            return "low" if contrast.excess > 0 else None
        return "high" if contrast.excess >= self.high else "medium"

    def _screened(self, probe: Probe, variants: Sequence[Variant]) -> list[Variant]:
        """Each subject's variant that moves the probabilities most, if it moves them at all."""
        audit = probe.audit
        # Bare labels show a fault only where the answer changes, which takes more rows.
        wanted = self.screen_rows * (1 if audit.has_probabilities else 3)
        size = max(1, min(wanted, probe.left // (2 * len(variants))))
        order = _screening_order(probe)
        shifts = {}
        for variant in variants:
            trials = _trials(probe, variant, size, order)
            shifts[variant] = sum(trial.shift + trial.changed / 2 for trial in trials) / size
        best: dict[str, Variant] = {}
        for variant in sorted(variants, key=lambda variant: -shifts[variant] * variant.weight):
            if shifts[variant] >= _LEAST_SHIFT:
                best.setdefault(variant.subject, variant)
        return list(best.values())[:_SUBJECTS_MEASURED]

    def _measured(self, probe: Probe, variant: Variant, size: int) -> Contrast:
        trials = _trials(probe, variant, size)
        same = [trial.test.position for trial in trials if trial.test.position is not None]
        coverage = len(same) / (
            probe.positions.index(same[-1]) + 1 if len(same) == size else len(probe.positions)
        )
        controls = []
        if control := self.control(variant.subject, probe.audit.language):
            # Other rows too where these are few, so that the control's rate is well known.
            rows = dict.fromkeys([*same, *probe.positions])
            controls = probe.trials(probe.edited("control", control, rows), max(len(same), size // 2))
            trials = trials[: len(controls)]  # The budget may have run out.
        return Contrast(probe.audit, trials, controls, self.fails, coverage)


@functools.lru_cache(8)
def _moving_edits(check: str, subject: str, rows: TrainingRows) -> list[Edit]:
    """Those of a subject's variants that move the model, such as capitals but not lower case."""
    edits = changes.variants(check, subject, part="train", language=rows.language).values()
    rng = Random(0)
    some = rng.sample(rows.examples, min(_ROWS_FOR_REPAIR_EDITS, len(rows.examples)))
    before = rows.classifier.probabilities(some)
    edited = ([edit(example, rng) or example for example in some] for edit in edits)
    shifts = np.array([abs(rows.classifier.probabilities(texts) - before).sum() for texts in edited])
    return list(itertools.compress(edits, shifts >= _LEAST_SHARE_OF_WORST * shifts.max()))


def _size(probe: Probe, rows: int) -> int:
    return max(_LEAST_ROWS, round(rows * probe.scale * probe.audit.budget / CALLS_PER_CHECK))


def _trials(probe: Probe, variant: Variant, size: int, order: Sequence[int] | None = None) -> list[Trial]:
    rows = (at for at in order or probe.positions if variant.needs in probe.audit.examples[at].joined.lower())
    return probe.trials(filter(probe.is_read, probe.edited(variant.name, variant.edit, rows)), size)


def _screening_order(probe: Probe) -> list[int]:
    """Rows that show a fault soonest: each of the model's answers in turn. Others are left to measure on."""
    rows = pd.Series(probe.positions[::-1])
    return rows[rows.groupby(probe.audit.predicted[rows]).cumcount().argsort(kind="stable")].tolist()
