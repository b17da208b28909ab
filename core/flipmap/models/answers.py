"""Reading what a function answers: probabilities, its best labels, a bare label, or None."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from flipmap.data.classes import label_key, label_number, listing
from flipmap.errors import OPTION, ModelError
from flipmap.models.abilities import Floats
from flipmap.models.kinds import Context
from flipmap.models.one_class import against_the_rest, needs_class
from flipmap.records import HANDED_OFF, Predictions

_SUM_TOLERANCE = 0.02
_ROUNDING = 1e-4
_LABEL_KEYS = ("label", "labels", "prediction", "class", "intent", "name")
_SCORE_KEYS = ("probabilities", "scores", "score", "confidence", "probability", "prob")


@dataclass(frozen=True)
class Answer:
    """One answer, whatever its form was.

    `scores` is a dict of some or all labels, a list of all, or the probability of the second of two.
    `label` is a name, a number, a set of names, a flag for each label, or None for a hand-off. It is left
    out where the function makes no choice.
    """

    scores: Any = None
    label: Any = ...


class AnswerReader:
    """The labels of a function's answers, learnt from a few of them.

    `names` are the function's own names for its outputs, if it has any. `more` gives further answers, where
    these cannot tell a model's few best labels from all the labels of a multi-label one.
    """

    def __init__(
        self,
        model: str,
        some: list[Any],
        names: Sequence[Any] | None,
        context: Context,
        more: Callable[[], list[Any]] = list,
    ) -> None:
        self._model, self._choice, self._told = model, context.choice, context.labels
        self._own = None if names is None else [str(name) for name in names]
        first = self._answered(some)
        if any(isinstance(a.scores, dict) and len(a.scores) > 1 and _total(a) < 1 - _ROUNDING for a in first):
            first += self._answered(more())
        self.bare = all(answer.scores is None for answer in first)
        self.is_told = False
        """Whether the labels had to come from the user or the data."""
        self._is_partial = bool(first) and self._names_only_the_best(first)
        self.outputs = tuple(self._outputs(first))
        self._positions = {label_key(label): i for i, label in enumerate(self.outputs)}
        self.labels, self.kept = self.outputs, None
        table = self._table(first).probabilities
        are_apart = not self._is_partial and ((table >= 0) & (table <= 1)).all() and not _adds_up(table).all()
        self._is_multi_label = bool(are_apart) or any(isinstance(answer.label, list) for answer in first)
        if self._choice:
            self.labels = self._choice.labels
            self.kept = self._choice.position(self.outputs, model, self._is_multi_label)
        elif self._is_multi_label:
            raise needs_class(f"{model} gives probabilities that do not add up to 1, so it", self.outputs)

    def predictions(self, rows: list[Any]) -> tuple[Predictions, list[int]]:
        """The answers, and the positions of the rows that cannot be read as one."""
        answers = [self._read(row) for row in rows]
        found = self._table(answers)
        table = found.probabilities
        if self.kept is None:
            return found, np.flatnonzero(~((table >= 0).all(1) & _adds_up(table))).tolist()
        kept = table[:, self.kept]
        both = np.stack([1 - kept, kept], 1)
        chosen = against_the_rest(found.chosen, self.kept)
        for row, answer in enumerate(answers if self._is_multi_label else ()):
            if isinstance(answer.label, list):
                chosen[row] = answer.label[self.kept]
            elif answer.label is ...:
                chosen[row] = kept[row] > 1 - kept[row]
        return Predictions(both, chosen), np.flatnonzero(~((kept >= 0) & (kept <= 1 + _ROUNDING))).tolist()

    def expected(self) -> str:
        if self.bare or self._is_partial:
            return f"one of the labels {listing(self.outputs)} (name them all with {OPTION.model_labels})"
        total = ", adding up to 1" if self.kept is None else ""
        return f"one probability for each of {listing(self.outputs)}{total}"

    def _answered(self, rows: list[Any]) -> list[Answer]:
        return [answer for answer in map(self._read, rows) if answer != Answer(label=None)]

    def _read(self, row: Any) -> Answer:
        match row := _plain(row):
            case Answer():
                return row
            case Mapping():
                # A float is the probability of a class that happens to have such a name.
                label = next(
                    (key for key in _LABEL_KEYS if not isinstance(row.get(key, 0.0), float | np.floating)),
                    None,
                )
                scores = next((row[key] for key in _SCORE_KEYS if key in row), None)
                if label and (scores is not None or not isinstance(row[label], Integral)):
                    return _paired(row[label], scores)
                return Answer({_name(label): score for label, score in row.items()})
            case list() | tuple() | set() | frozenset() if all(isinstance(label, str) for label in row):
                return Answer(label=frozenset(label_key(_name(label)) for label in row))
            case [only]:
                return self._read(only)
            case [labels, scores] if _are_names(labels) or labels is None:
                return _paired(labels, scores)
            case [Mapping() | [str(), _], *_]:  # A ranking.
                entries = [entry.scores for entry in map(self._read, row) if isinstance(entry.scores, dict)]
                return Answer({label: score for entry in entries for label, score in entry.items()})
            case list() | tuple():
                return Answer(row)
            case float() if str(row) not in (self._own or ()):
                return Answer(row)
        return Answer(label=row)

    def _names_only_the_best(self, first: list[Answer]) -> bool:
        """Whether scores are left out. A multi-label model's do not add up to 1 either, but are all there."""
        if not all(isinstance(answer.scores, dict) for answer in first):
            return False
        most = max(len(answer.scores) for answer in first)
        named = {label_key(label) for answer in first for label in answer.scores}
        totals = list(map(_total, first))
        known = set(map(label_key, self._own or self._told))
        lacks_some = len(named) > most or (named < known and min(totals) < 1 - _ROUNDING)
        return most == 1 or (lacks_some and max(totals) <= 1 + _SUM_TOLERANCE)

    def _outputs(self, first: list[Answer]) -> Sequence[str]:
        scores = next((answer.scores for answer in first if answer.scores is not None), None)
        if isinstance(scores, dict) and not self._is_partial:
            return self._own if self._own and set(self._own) == set(scores) else sorted(scores)
        if self._own is not None:
            return self._own
        if not (self.bare or self._is_partial):
            width = len(scores) if isinstance(scores, Sequence) else 1
            return [f"LABEL_{i}" for i in range(max(2, width))]
        told = self._told
        known = {label_key(label) for label in told}
        said = [label for answer in first for label in answer.scores or [answer.label]]
        if said and all(isinstance(label, Integral) for label in said):
            if set(map(str, said)) <= known != set(map(str, range(len(told)))):  # Such as -1 and 1.
                self.is_told = True
                return told
            return [f"LABEL_{i}" for i in range(max(2, len(told), max(said) + 1))]
        if self._choice and self.bare:
            return self._choice.labels
        if any(isinstance(label, frozenset) for label in said):
            raise needs_class(self._model, told)
        others = sorted({_name(label) for label in said if label_key(_name(label)) not in known})
        if len(told) < 2 or (others and all(label_number(label) is not None for label in told)):
            raise ModelError(
                f'{self._model} answers with a label, such as "{said[0] if said else None}", and not with '
                f"one probability for each. Name all its labels with {OPTION.model_labels}, or use data that "
                "has them."
            )
        self.is_told = True
        if self._choice and told == self._choice.labels:
            return told
        return [*told, *others]

    def _table(self, answers: list[Answer]) -> Predictions:
        """For all the outputs. A row that cannot be read is NaN."""
        table = np.zeros((len(answers), len(self.outputs)), np.float32)
        own: dict[int, int] = {}
        for row, (values, answer) in enumerate(zip(table, answers, strict=True)):
            try:
                if answer.label is not ... and not isinstance(answer.label, list):
                    own[row] = self._position(answer.label, has_scores=answer.scores is not None)
                elif self._is_partial:  # The labels that it leaves out never win.
                    own[row] = self._position(max(answer.scores, key=answer.scores.get))
                if answer.scores is not None:
                    self._fill(values, answer.scores)
                elif own[row] == HANDED_OFF:
                    values[:] = 1 / len(values)
                else:
                    values[own[row]] = 1
            except (AttributeError, IndexError, KeyError, TypeError, ValueError):
                values[:] = np.nan
        found = Predictions.highest(table)
        found.chosen[list(own)] = list(own.values())
        return found

    def _position(self, label: Any, has_scores: bool = False) -> int:
        if label is None:
            return HANDED_OFF
        keys = label if isinstance(label, frozenset) else {key := label_key(_name(label))}
        if self._choice and self.outputs == self._choice.labels and not isinstance(label, Integral):
            return int(label_key(self._choice.name) in keys)
        if isinstance(label, frozenset):
            (key,) = keys
        if key in self._positions:
            return self._positions[key]
        if isinstance(label, Integral) and 0 <= int(label) < len(self.outputs) and not self.is_told:
            return int(label)
        if has_scores and self._own is None and len(self._told) == len(self.outputs):
            return [label_key(name) for name in self._told].index(key)
        # An estimator's own word for "none of my classes".
        is_named = all(label_number(name) is None for name in self._own or ["0"])
        if has_scores and self._own and (label == -1 or (isinstance(label, str) and is_named)):
            return HANDED_OFF
        raise KeyError(label)

    def _fill(self, values: Floats, scores: Any) -> None:
        if isinstance(scores, dict) and self._is_partial:
            named = list(map(self._position, scores))
            values[:] = max(0, 1 - sum(scores.values())) / max(1, len(values) - len(set(named)))
            values[named] = 0
            np.add.at(values, named, list(scores.values()))  # With a class chosen, several are the rest.
        elif isinstance(scores, dict):
            values[:] = [scores[label] for label in self.outputs]
        elif isinstance(scores, Sequence):
            values[:] = np.asarray(scores, np.float32).reshape(len(values))
        else:
            values[:] = 1 - scores, scores


def as_rows(answers: Any) -> list[Any]:
    """A row for each text. fastText and others give all the labels first, and then all the scores."""
    if isinstance(answers, tuple) and len(answers) == 2:
        labels, scores = map(_plain, answers)
        if all(isinstance(part, list | tuple) for part in (labels, scores)) and (
            all(label is None or _are_names(label) for label in labels) and not any(map(_are_names, scores))
        ):
            return list(map(_paired, labels, scores))
    if hasattr(answers, "isna"):  # pandas turns None into NaN.
        answers = answers.astype(object).where(answers.notna(), None)
    return answers.to_dict("records") if hasattr(answers, "columns") else list(_plain(answers))


def _paired(labels: Any, scores: Any) -> Answer:
    """A label with its confidence or with every score, or a list of labels with a list of their scores."""
    labels, scores = _plain(labels), _plain(scores)
    if isinstance(scores, Mapping):
        return Answer({_name(label): score for label, score in scores.items()}, labels)
    if isinstance(labels, list | tuple):
        if isinstance(scores, list | tuple) and labels:
            return Answer(dict(zip(map(_name, labels), scores, strict=False)))
        return Answer(
            label=frozenset(label_key(_name(label)) for label in labels) if scores is None else None
        )
    if isinstance(scores, int | float):
        return Answer(None if labels is None else {_name(labels): scores}, labels)
    return Answer(scores, labels)


def _total(answer: Answer) -> float:
    return sum(float(score) for score in answer.scores.values() if isinstance(score, Real))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _name(label: Any) -> str:
    return str(label).removeprefix("__label__")


def _are_names(labels: Any) -> bool:
    labels = _plain(labels)
    return all(isinstance(label, str) for label in (labels if isinstance(labels, list | tuple) else [labels]))


def _adds_up(table: Floats) -> Any:
    return np.abs(table.sum(1) - 1) <= _SUM_TOLERANCE
