"""Reading what a function answers: probabilities as lists or dicts, a pipeline's scores, or bare labels."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from flipmap.data.classes import label_key, label_number, listing
from flipmap.errors import OPTION, ModelError
from flipmap.models.abilities import Floats
from flipmap.models.kinds import Context
from flipmap.models.one_class import needs_class

_SUM_TOLERANCE = 0.02


class Answers:
    """The labels and the form of a function's answers, learnt from a few of them.

    `names` are the function's own names for its outputs, if it has any.
    """

    def __init__(self, model: str, some: list[Any], names: Sequence[Any] | None, context: Context) -> None:
        self._model, self._choice = model, context.choice
        own = None if names is None else [str(name) for name in names]
        some = [_simplified(row) for row in some]
        self.bare = all(_is_label(row, own) for row in some)
        self._is_word_set = all(_is_word_set(row) for row in some)
        self.is_told = False
        """Whether the labels had to come from the user or the data."""
        self.outputs = tuple(self._outputs(some, own, context.labels))
        self._positions = {label_key(label): i for i, label in enumerate(self.outputs)}
        self.bare = self.bare or self._is_word_set or (_is_top(some[0]) and len(self.outputs) > 2)
        self.labels, self.kept = self.outputs, None
        first = self._rows(some)
        is_multi_label = bool(((first >= 0) & (first <= 1)).all() and not _adds_up(first).all())
        if self._choice:
            self.labels = self._choice.labels
            self.kept = self._choice.position(self.outputs, model, is_multi_label)
        elif is_multi_label:
            raise needs_class(f"{model} gives probabilities that do not add up to 1, so it", self.outputs)

    def table(self, rows: list[Any]) -> tuple[Floats, list[int]]:
        """Probabilities (rows, labels), and the positions of the rows that give none."""
        table = self._rows([_simplified(row) for row in rows])
        if self.kept is None:
            return table, np.flatnonzero(~((table >= 0).all(1) & _adds_up(table))).tolist()
        kept = table[:, self.kept]
        return np.stack([1 - kept, kept], 1), np.flatnonzero(~((kept >= 0) & (kept <= 1))).tolist()

    def expected(self) -> str:
        if self.bare:
            return f"one of the labels {listing(self.outputs)} (name them all with {OPTION.model_labels})"
        total = ", adding up to 1" if self.kept is None else ""
        return f"one probability for each of {listing(self.outputs)}{total}"

    def _outputs(self, some: list[Any], own: list[str] | None, told: Sequence[str]) -> Sequence[str]:
        first = some[0]
        if isinstance(first, Mapping) and not _is_top(first):
            names = sorted(map(str, first))
            return own if isinstance(first, _Scores) and own else names
        if own is not None:
            return own
        if not (self.bare or self._is_word_set or _is_top(first)):
            width = len(first) if isinstance(first, Sequence) else 1
            return [f"LABEL_{i}" for i in range(max(2, width))]
        if all(isinstance(row, Integral) for row in some):
            keys = {label_key(label) for label in told}
            if {str(row) for row in some} <= keys != set(map(str, range(len(told)))):  # Such as -1 and 1.
                self.is_told = True
                return told
            return [f"LABEL_{i}" for i in range(max(2, len(told), max(some) + 1))]
        if self._choice and not _is_top(first):
            return self._choice.labels
        if self._is_word_set:
            raise needs_class(self._model, told)
        said = [str(row["label"] if _is_top(row) else row) for row in some]
        known = {label_key(label) for label in told}
        others = sorted({label for label in said if label_key(label) not in known})
        if len(told) < 2 or (others and all(label_number(label) is not None for label in told)):
            raise ModelError(
                f'{self._model} answers with a label, such as "{said[0]}", and not with one probability for '
                f"each. Name all its labels with {OPTION.model_labels}, or use data that has them."
            )
        self.is_told = True
        return [*told, *others]

    def _rows(self, rows: list[Any]) -> Floats:
        """A row that cannot be read is NaN."""
        table = np.zeros((len(rows), len(self.outputs)), np.float32)
        for values, row in zip(table, rows, strict=True):
            try:
                self._fill(values, row)
            except (IndexError, KeyError, TypeError, ValueError):
                values[:] = np.nan
        return table

    def _fill(self, values: Floats, row: Any) -> None:
        if _is_top(row):
            position = self._positions[label_key(row["label"])]
            values[:] = 0 if self.bare else 1 - row["score"]
            values[position] = 1 if self.bare else row["score"]
        elif isinstance(row, Mapping):
            named = {str(label): p for label, p in row.items()}
            values[:] = [named[label] for label in self.outputs]
        elif (
            self._choice
            and self.outputs == self._choice.labels
            and (isinstance(row, str) or _is_word_set(row))
        ):
            said = {label_key(label) for label in ([row] if isinstance(row, str) else row)}
            values[int(label_key(self._choice.name) in said)] = 1
        elif isinstance(row, Sequence) and not isinstance(row, str):
            values[:] = np.asarray(row, np.float32).reshape(len(values))
        elif self.bare and (key := label_key(str(row))) in self._positions:
            values[self._positions[key]] = 1
        elif len(values) == 2:
            values[1] = row
            values[0] = 1 - values[1]
        elif isinstance(row, Integral) and int(row) >= 0:
            values[int(row)] = 1
        else:
            values[:] = np.nan


class _Scores(dict[str, Any]):
    """A pipeline's list of labels and scores, whose order differs from text to text."""


def _simplified(row: Any) -> Any:
    row = row.tolist() if hasattr(row, "tolist") else row
    if isinstance(row, list | tuple) and row:
        if len(row) == 1:
            return _simplified(row[0]) if not isinstance(row[0], str) else row
        if all(map(_is_top, row)):
            return _Scores({entry["label"]: entry["score"] for entry in row})
    return row


def _is_top(row: Any) -> bool:
    """A pipeline's answer where it gives only the best label."""
    return isinstance(row, Mapping) and isinstance(row.get("label"), str) and "score" in row


def _is_word_set(row: Any) -> bool:
    return isinstance(row, list | tuple | set | frozenset) and all(isinstance(label, str) for label in row)


def _is_label(row: Any, names: Sequence[str] | None) -> bool:
    return isinstance(row, str | Integral) or (isinstance(row, Real) and str(row) in (names or ()))


def _adds_up(table: Floats) -> Any:
    return np.abs(table.sum(1) - 1) <= _SUM_TOLERANCE
