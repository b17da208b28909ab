"""Trying edits of a sample of the rows, within a check's budget."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from random import Random

import numpy as np
from more_itertools import sliced

from flipmap.audit.audit_input import UNLABELLED, AuditInput, ModelAnswer
from flipmap.audit.row_checks import once_per_audit
from flipmap.audit.trials import Test, Trial, screen_tests
from flipmap.changes import Edit
from flipmap.records import Example

# Edits are tried on a sample, so that their cost does not grow with the data.
_SAMPLE_ROWS = 4000
_USUAL_CHARACTERS = 250
_LONG_CHARACTERS = 1200
_ENOUGH_SHORT_ROWS = 200
_BATCH = 128


def one_answer(audit: AuditInput) -> str | None:
    """Why a model that ignores its input must not pass for a steady one."""
    is_constant = not np.ptp(audit.probabilities, axis=0).any()
    if len(set(audit.predicted)) == 1 and (is_constant or len(set(audit.gold) - {UNLABELLED}) > 1):
        return "The model gives every row the same answer, so an answer that stays would prove nothing."
    return None


@once_per_audit
def _sample(audit: AuditInput) -> list[int]:
    """One row for each text, in a seeded order. Very long ones are costly, so others are preferred."""
    order = np.random.default_rng(audit.seed).permutation(len(audit.examples))
    firsts = np.unique(audit.sources[order], return_index=True)[1]
    distinct: list[int] = order[np.sort(firsts)[:_SAMPLE_ROWS]].tolist()
    short = [at for at in distinct if len(audit.examples[at].joined) <= _LONG_CHARACTERS]
    return short if len(short) >= _ENOUGH_SHORT_ROWS else distinct


class Probe:
    """One check's calls to the model. `left` is its unspent budget."""

    def __init__(self, audit: AuditInput, check: str) -> None:
        self.audit, self.check, self.left = audit, check, audit.budget
        self.positions = _sample(audit)
        self._asked = {audit.examples[at] for at in self.positions}

    @functools.cached_property
    def scale(self) -> float:
        """The share of the usual number of rows to edit: down to a half for long texts, which cost more."""
        length = float(np.mean([len(self.audit.examples[at].joined) for at in self.positions]))
        return float(np.clip(_USUAL_CHARACTERS / max(length, 1), 0.5, 1))

    def rng(self, *key: object) -> Random:
        return Random(repr((self.audit.seed, *key)))

    def row(self, position: int) -> int:
        return int(self.audit.dataset.frame.index[position])

    def ask(self, examples: Sequence[Example]) -> list[ModelAnswer]:
        """Rough answers, by which to choose suspects."""
        new = sorted(set(examples) - self._asked, key=lambda example: (len(example.joined), example.joined))
        self._asked.update(new)
        for batch in sliced(new, _BATCH):
            self.left -= len(self.audit.rough.answers(batch))
            # No total: most checks end far below their budget, so a time left would mislead.
            self.audit.progress(f"Checking {self.check}", self.audit.budget - self.left, 0)
        return self.audit.rough.answers(examples)

    def edited(self, name: str, edit: Edit, positions: Iterable[int] | None = None) -> Iterator[Test]:
        """The rows that the edit applies to. A row gets the same edit whichever others are tried."""
        for at in self.positions if positions is None else positions:
            if edited := edit(self.audit.examples[at], self.rng(name, self.row(at))):
                yield Test(edited, original=self.audit.examples[at], position=at)

    def is_read(self, test: Test) -> bool:
        """Whether an edit comes before the place where the model truncates the text."""
        before, after = test.original or test.example, test.example
        ends = {field: self.audit.classifier.readable(after, field) for field in after.fields}
        return any(
            end == len(after.get(field)) or before.get(field)[:end] != after.get(field)[:end]
            for field, end in ends.items()
            if before.get(field) != after.get(field)
        )

    def trials(self, tests: Iterable[Test], limit: int | None = None) -> list[Trial]:
        """Of the first tests, as many as the limit and the budget allow."""
        chosen: list[Test] = []
        new: set[Example | None] = set()
        for test in itertools.islice(tests, limit):
            texts = {test.original, test.example} - self._asked - new
            if len(new) + len(texts) > self.left:
                break
            new |= texts
            chosen.append(test)
        self.ask(list(filter(None, new)))
        return screen_tests(self.audit, chosen)
