"""A test of a model, and its trial: the test with a model's answers."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from flipmap.audit.audit_input import UNLABELLED, AuditInput, ModelAnswer
from flipmap.audit.finding import Case
from flipmap.records import HANDED_OFF, Example

# A changed answer does this much harm where it was wrong before.
_HARM_IF_WRONG = 0.5
# In choosing cases to show, this many characters weigh as much as an answer that swings all the way.
_LONG_CASE = 400
_CASES = 6


@dataclass(frozen=True, slots=True)
class Test:
    """A text, and what is expected of it.

    With a `label`, the model must answer that. Without one, it must answer as it does for the `original`
    text, or with `must_differ` answer anything else. `position` is that of the row that it was made from.
    Tests with the same row, `source` or original are one piece of evidence.
    """

    __test__ = False  # Or pytest would collect it.

    example: Example
    original: Example | None = None
    label: str | None = None
    must_differ: bool = False
    position: int | None = None
    source: Hashable = None
    original_label: str | None = None
    """The original's right label, where that is not its row's, as for one clause of a row."""


@dataclass(frozen=True, eq=False)
class Trial:
    """The answers for a test's original (`old`) and its text (`new`). With no original they are the same.

    `gold` is the position of the original's label, or `UNLABELLED`. `expected` is that of the test's label,
    or `HANDED_OFF` for a text that fits no class.
    """

    test: Test
    old: ModelAnswer
    new: ModelAnswer
    gold: int
    expected: int

    @property
    def is_of_row(self) -> bool:
        return self.test.position is not None

    @property
    def changed(self) -> bool:
        """A hand-off is no error, so it is no change."""
        return self.old.chosen != self.new.chosen and HANDED_OFF not in (self.old.chosen, self.new.chosen)

    @property
    def failed(self) -> bool:
        if self.test.label is not None:
            return self.new.chosen != self.expected
        return self.old.chosen == self.new.chosen if self.test.must_differ else self.changed

    @property
    def shift(self) -> float:
        """How much probability moved between labels, from 0 to 1."""
        return float(np.abs(self.new.probabilities - self.old.probabilities).sum() / 2)

    @property
    def harm(self) -> float:
        return self.changed * (1.0 if self.gold in (UNLABELLED, self.old.chosen) else _HARM_IF_WRONG)

    def case(self, audit: AuditInput) -> Case:
        test, is_edit = self.test, self.test.original is not None
        expected, note = test.label, ""
        if test.must_differ and expected is None:
            # The runner-up, which for two labels is the right answer.
            others = (
                at for at in np.argsort(-self.old.probabilities, kind="stable") if at != self.old.chosen
            )
            expected, note = (
                audit.name(next(others)),
                f'Any answer but "{audit.name(self.old.chosen)}" would pass.',
            )
        return Case(
            row=None if test.position is None else int(audit.dataset.frame.index[test.position]),
            example=test.original or test.example,
            label=None if self.gold == UNLABELLED else audit.labels[self.gold],
            prediction=audit.name(self.old.chosen),
            probability=self.old.probability,
            other=test.example if is_edit else None,
            other_prediction=audit.name(self.new.chosen) if is_edit else None,
            other_probability=self.new.probability if is_edit else None,
            expected=expected,
            note=note,
        )


def run_tests(audit: AuditInput, tests: Sequence[Test]) -> list[Trial]:
    answers = audit.answers(
        [text for test in tests for text in (test.original or test.example, test.example)]
    )
    places: dict[str | None, int] = {label: at for at, label in enumerate(audit.labels)}
    return [
        Trial(
            test=test,
            old=old,
            new=new,
            gold=places.get(
                test.original_label, UNLABELLED if test.position is None else audit.gold[test.position]
            ),
            expected=HANDED_OFF
            if test.label == audit.policy.unknown
            else places.get(test.label, len(places)),
        )
        for test, old, new in zip(tests, answers[::2], answers[1::2], strict=True)
    ]


def screen_tests(audit: AuditInput, tests: Sequence[Test]) -> list[Trial]:
    """As `run_tests`, where only a changed answer can fail. The model itself confirms each change."""
    trials = run_tests(audit.rough, tests)
    confirmed = iter(run_tests(audit, [trial.test for trial in trials if trial.changed]))
    return [next(confirmed) if trial.changed else trial for trial in trials]


def source_of(audit: AuditInput, test: Test) -> Hashable:
    if test.source is not None:
        return "source", test.source
    return (
        (test.original or test.example).without_columns
        if test.position is None
        else audit.sources[test.position]
    )


def mean_harm(trials: Sequence[Trial]) -> float:
    return sum(trial.harm for trial in trials) / max(len(trials), 1)


def rows_of(audit: AuditInput, trials: Iterable[Trial]) -> tuple[int, ...]:
    return audit.row_numbers(sorted({t.test.position for t in trials if t.test.position is not None}))


def telling_cases(audit: AuditInput, trials: Iterable[Trial]) -> tuple[Case, ...]:
    """The failures to show: right before, far moved, sure and short."""
    best = sorted(
        trials, key=lambda t: len(t.test.example.joined) / _LONG_CASE - t.shift - t.harm - t.new.probability
    )
    return tuple(trial.case(audit) for trial in best[:_CASES])
