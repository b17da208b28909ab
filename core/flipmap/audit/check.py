"""What a check is. It knows no database, page or flag."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from random import Random
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import AuditInput, Mask
from flipmap.audit.finding import Case, Chart, Finding, bar
from flipmap.audit.trials import Test, Trial, rows_of, run_tests, source_of, telling_cases
from flipmap.changes import Part
from flipmap.language import Language
from flipmap.models.classifier import Classifier
from flipmap.records import Example
from flipmap.stats.paired import Paired

HIGH_FAILURE_RATE = 0.2


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """The labelled rows from which a repair makes new ones, and the model that it is to mend."""

    examples: Sequence[Example]
    labels: Sequence[str]
    classifier: Classifier
    language: Language


@dataclass(frozen=True)
class NewRow:
    """A text to train on, made from the training row at `position`. A `label` of None is that row's own."""

    position: int
    example: Example
    label: str | None = None


class WrittenTwins(NamedTuple):
    """Texts that are to get one answer: the model's most typical one for the texts `like`."""

    texts: tuple[Example, ...]
    like: tuple[Example, ...]


class Check:
    """One question about a model. To write your own, set `name`, define `tests`, and pass it in `checks=`.

    The audit, the gate and a repair's proof all use those tests. Define `repair_rows` too, and `repair` can
    mend what the check finds.
    """

    name: str
    asks = ""
    """The question that it answers, for the list of the checks that passed."""
    advice = "Train on texts like the failing cases, with their right labels."
    edits = True
    """Whether it asks the model about new texts, and so gets a share of the budget."""
    must_hold = False
    """Whether its tests are a person's demands. The gate then fails on any that is newly broken."""
    is_about_accuracy = False
    """Whether its failures matter only as lost accuracy, so that a gain in accuracy can make up for them."""
    is_about_data = False
    """Whether its findings are faults of the data, which are never regressions."""
    repair_rounds = 4
    """How often a repair may call `repair_rows`, each time with other random edits."""
    corrects_answers = False
    """Whether the model learnt its fault from data, so a fine-tuning needs the rows that it gets wrong."""
    reverses_labels = False
    """Whether `repair_rows` turns whole texts round, to another label. They then serve all its findings."""
    part: Part = "all"
    """The part of the word lists that it uses. A repair trains with one part, and tests with the other."""

    def using(self, part: Part) -> Self:
        other = copy.copy(self)
        other.part = part
        return other

    def why_not(self, audit: AuditInput) -> str | None:
        """A sentence, where it cannot run on this data and model."""
        return None

    def notes(self, audit: AuditInput) -> Sequence[str]:
        """A sentence for each part of it that has to be left out."""
        return ()

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        """What it tests on this data, such as each kind of edit. Each can give one finding."""
        return [self.name]

    def tests(self, audit: AuditInput, subject: str) -> Iterable[Test]:
        """The tests of one of `subjects`, or of a finding's subject. They must not depend on the model."""
        return ()

    def describe(self, subject: str) -> str:
        """Its tests, as they are named after a count."""
        return f'{self.name} tests of "{subject}"'

    def fails(self, trial: Trial) -> bool:
        return trial.failed

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        """A finding for each subject with a failed test. A check that must rule out chance has its own."""
        for subject in self.subjects(audit):
            trials = self.trials(audit, subject)
            if failed := list(filter(self.fails, trials)):
                yield Finding(
                    check=self.name,
                    subject=subject,
                    severity="high" if len(failed) >= HIGH_FAILURE_RATE * len(trials) else "medium",
                    title=f'The model fails {len(failed):,} of {len(trials):,} tests of "{subject}".',
                    advice=self.advice,
                    tested=len(trials),
                    failed=len(failed),
                    harm=len(failed) / max(len(trials), len(audit.dataset) * failed[0].is_of_row),
                    rows=rows_of(audit, failed),
                    cases=telling_cases(audit, failed),
                    chart=Chart("bars", "Failed", (bar(subject, len(failed), len(trials), at_fault=True),)),
                )

    def repair_rows(self, finding: Finding, rows: TrainingRows, rng: Random) -> Iterable[NewRow]:
        """New training rows that teach a model not to have this finding."""
        return ()

    def written_twins(self, finding: Finding, audit: AuditInput, rng: Random) -> Iterable[WrittenTwins]:
        """Sets of its own texts that should get one answer. A fine-tuning takes as many as it needs."""
        return ()

    def without_cue(self, finding: Finding, example: Example) -> Example:
        """The text without whatever the finding says that the model should not lean on."""
        return example

    @property
    def can_repair(self) -> bool:
        return type(self).repair_rows is not Check.repair_rows

    def trials(self, audit: AuditInput, subject: str) -> list[Trial]:
        return run_tests(audit, list(self.tests(audit, subject)))

    def compare(self, subject: str, old: AuditInput, new: AuditInput) -> Paired:
        """Two models on the same tests."""
        tests = list(self.tests(new, subject))
        before, after = (
            np.array([self.fails(t) for t in run_tests(side, tests)], float) for side in (old, new)
        )
        sources = pd.Series([source_of(new, test) for test in tests], dtype=object)
        return Paired(before, after, pd.factorize(sources)[0])

    def evidence(
        self, audit: AuditInput, subject: str, among: Mask | None = None
    ) -> tuple[tuple[int, ...], tuple[Case, ...]]:
        """The rows and a few cases of the failed tests. `among` picks tests in the order of `compare`."""
        trials = self.trials(audit, subject)
        failed = list(filter(self.fails, trials if among is None else compress(trials, among)))
        return rows_of(audit, failed), telling_cases(audit, failed)
