"""Asking a model about edited texts within a budget, and comparing its answers."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from flipmap.audit.check import AuditInput
from flipmap.audit.finding import Case
from flipmap.changes import Edit
from flipmap.models.classifier import Floats
from flipmap.records import Example

# Edits are tried on a sample, so that their cost does not grow with the data.
_SAMPLE_ROWS = 4000
_USUAL_CHARACTERS = 250
_LONG_CHARACTERS = 1200
_ENOUGH_SHORT_ROWS = 200
_BATCH = 128
_WRONG_BEFORE = 0.5
_CASES = 6

Pair = tuple[int | None, Example, Example]
"""A row's position, or None for a sentence of ours, and two texts made from it."""


@dataclass(frozen=True, eq=False)
class Trial:
    """The model's probabilities for two texts. `gold` is the position of their label, or -1."""

    position: int | None
    before: Example
    after: Example
    old: Floats
    new: Floats
    gold: int

    @property
    def changed(self) -> bool:
        return bool(self.old.argmax() != self.new.argmax())

    @property
    def shift(self) -> float:
        """How much probability moved between labels, from 0 to 1."""
        return float(np.abs(self.new - self.old).sum() / 2)

    @property
    def harm(self) -> float:
        """A changed answer counts for less where it was wrong before."""
        return self.changed * (1.0 if self.gold in (-1, self.old.argmax()) else _WRONG_BEFORE)


def mean_harm(trials: Sequence[Trial]) -> float:
    return sum(trial.harm for trial in trials) / max(len(trials), 1)


def one_answer(audit: AuditInput) -> str | None:
    """Why a model that ignores its input must not pass for a steady one."""
    is_constant = not np.ptp(audit.probabilities, axis=0).any()
    if len(set(audit.predicted)) == 1 and (is_constant or len(set(audit.gold) - {-1}) > 1):
        return "The model gives every row the same answer, so an answer that stays would prove nothing."
    return None


class Probe:
    """One check's calls to the model. No text is asked about twice, and `left` is the unspent budget."""

    def __init__(self, audit: AuditInput, check: str) -> None:
        self.audit, self.check, self.left = audit, check, audit.budget
        self.positions = self._sample()
        self._known = {audit.examples[at]: audit.probabilities[at] for at in self.positions}

    def _sample(self) -> list[int]:
        """Rows in a seeded order. Very long ones are costly and may be truncated, so others are preferred."""
        examples = self.audit.examples
        order = np.random.default_rng(self.audit.seed).permutation(len(examples))[:_SAMPLE_ROWS].tolist()
        short = [at for at in order if len(examples[at].joined) <= _LONG_CHARACTERS]
        return short if len(short) >= _ENOUGH_SHORT_ROWS else order

    @functools.cached_property
    def scale(self) -> float:
        """The share of the usual number of rows to edit: down to a half for long texts, which cost more."""
        length = float(np.mean([len(self.audit.examples[at].joined) for at in self.positions]))
        return float(np.clip(_USUAL_CHARACTERS / max(length, 1), 0.5, 1))

    def rng(self, *key: object) -> Random:
        return Random(repr((self.audit.seed, *key)))

    def row(self, position: int) -> int:
        return int(self.audit.dataset.frame.index[position])

    def ask(self, examples: Sequence[Example]) -> Floats:
        new = [example for example in dict.fromkeys(examples) if example not in self._known]
        new.sort(key=lambda example: len(example.joined))
        for first in range(0, len(new), _BATCH):
            batch = new[first : first + _BATCH]
            self._known.update(zip(batch, self.audit.predict(batch), strict=True))
            self.left -= len(batch)
            # No total: most checks end far below their budget, so a time left would mislead.
            self.audit.progress(f"Checking {self.check}", self.audit.budget - self.left, 0)
        return np.array([self._known[example] for example in examples])

    def edited(self, name: str, edit: Edit, positions: Iterable[int] | None = None) -> Iterator[Pair]:
        """The rows that the edit applies to. A row gets the same edit whichever others are tried."""
        for at in self.positions if positions is None else positions:
            if after := edit(self.audit.examples[at], self.rng(name, self.row(at))):
                yield at, self.audit.examples[at], after

    def is_read(self, pair: Pair) -> bool:
        """Whether the two texts differ before the place where the model truncates them."""
        _, before, after = pair
        ends = {field: self.audit.classifier.readable(after, field) for field in after.fields}
        return any(
            end == len(after.get(field)) or before.get(field)[:end] != after.get(field)[:end]
            for field, end in ends.items()
            if before.get(field) != after.get(field)
        )

    def trials(self, pairs: Iterable[Pair], limit: int | None = None) -> list[Trial]:
        """The first pairs, as many as the limit and the budget allow."""
        chosen: list[Pair] = []
        new: set[Example] = set()
        for pair in itertools.islice(pairs, limit):
            new.update(example for example in pair[1:] if example not in self._known)
            if len(new) > self.left:
                break
            chosen.append(pair)
        self.ask([example for pair in chosen for example in pair[1:]])
        return [
            Trial(at, a, b, self._known[a], self._known[b], -1 if at is None else int(self.audit.gold[at]))
            for at, a, b in chosen
        ]

    def rows(self, trials: Iterable[Trial]) -> tuple[int, ...]:
        return tuple(sorted({self.row(trial.position) for trial in trials if trial.position is not None}))

    def cases(self, trials: Iterable[Trial], count: int = _CASES) -> tuple[Case, ...]:
        """The most telling: right before, far moved and short."""
        best = sorted(trials, key=lambda t: len(t.after.joined) / 400 - t.shift - t.harm)
        return tuple(self.case(trial) for trial in best[:count])

    def case(self, trial: Trial) -> Case:
        labels = self.audit.classifier.labels
        return Case(
            row=None if trial.position is None else self.row(trial.position),
            example=trial.before,
            label=labels[trial.gold] if trial.gold >= 0 else None,
            prediction=labels[trial.old.argmax()],
            probability=float(trial.old.max()),
            other=trial.after,
            other_prediction=labels[trial.new.argmax()],
            other_probability=float(trial.new.max()),
        )
