"""Reading what a function answers: probabilities, its best labels, a bare label, or None."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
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

    is_told = False
    """Whether the labels had to come from the user or the data."""
    kept: int | None = None

    def __init__(
        self, model: str, some: list[Any], names: Any, context: Context, more: Callable[[], list[Any]] = list
    ) -> None:
        self._model, self._choice, self._told = model, context.choice, context.labels
        self._own = [] if names is None else list(map(str, names))
        first = self._answered(some)
        if any(len(scores) > 1 and sum(scores.values()) < 1 - _ROUNDING for scores in _by_name(first)):
            first += self._answered(more())
        self.bare = all(answer.scores is None for answer in first)
        self._is_partial = self._names_only_the_best(_by_name(first))
        self.labels = self.outputs = tuple(self._outputs(first))
        self._positions = {label_key(label): i for i, label in enumerate(self.outputs)}
        table = self._table(first).probabilities
        are_apart = not self._is_partial and ((table >= 0) & (table <= 1)).all() and not _adds_up(table).all()
        self._is_multi_label = bool(are_apart) or any(isinstance(answer.label, list) for answer in first)
        if self._choice:
            self.labels = self._choice.labels
            self.kept = self._choice.position(self.outputs, model, self._is_multi_label)
        elif self._is_multi_label:
            raise needs_class(f"{model} gives probabilities that do not add up to 1, so it", self.outputs)

    def predictions(self, rows: list[Any]) -> tuple[Predictions, Any]:
        """The answers, and the positions of the rows that cannot be read as one."""
        answers = list(map(self._read, rows))
        found = self._table(answers)
        if self.kept is not None:
            found = against_the_rest(found, self.kept)
        for row, answer in enumerate(answers if self._is_multi_label else ()):
            if isinstance(answer.label, list):
                found.chosen[row] = answer.label[self.kept or 0]
            elif answer.label is ...:
                found.chosen[row] = found.probabilities[row].argmax()
        is_usable = (found.probabilities >= -_ROUNDING).all(1) & _adds_up(found.probabilities)
        return found, np.flatnonzero(~is_usable)

    def expected(self) -> str:
        if self.bare or self._is_partial:
            return f"one of the labels {listing(self.outputs)} (name them all with {OPTION.model_labels})"
        return f"one probability for each of {listing(self.outputs)}{', adding up to 1' * (not self._choice)}"

    def _answered(self, rows: list[Any]) -> list[Answer]:
        return [answer for answer in map(self._read, rows) if answer != Answer(label=None)]

    def _read(self, row: Any) -> Answer:
        match row := _plain(row):
            case Answer():
                return row
            case Mapping():
                # A number alone is the probability of a class that happens to have such a name.
                scores = next((row[key] for key in _SCORE_KEYS if key in row), None)
                for key in _LABEL_KEYS:
                    label = _plain(row.get(key, 0.0))
                    if not isinstance(label, float) and (scores is not None or not isinstance(label, int)):
                        return _paired(label, scores)
                return Answer(_named(row.items()))
            case [only]:
                return self._read(only)
            case [] | [str(), str(), *_] | set():
                return _paired(list(row), None)
            case [labels, scores] if labels is None or _are_names(labels):
                return _paired(labels, scores)
            case [Mapping() | [str(), _], *_]:  # A ranking.
                return Answer({k: v for entry in _by_name(map(self._read, row)) for k, v in entry.items()})
            case [*_] | float() if str(row) not in self._own:
                return Answer(row)
        return Answer(label=row)

    def _names_only_the_best(self, first: list[dict[str, float]]) -> bool:
        """Whether scores are left out. A multi-label model's do not add up to 1 either, but are all there."""
        most = max(map(len, first), default=0)
        named = {label_key(label) for scores in first for label in scores}
        totals = [sum(scores.values()) for scores in first]
        known = set(map(label_key, self._own or self._told))
        lacks_some = len(named) > most or (named < known and min(totals, default=1) < 1 - _ROUNDING)
        return most == 1 or (lacks_some and max(totals) <= 1 + _SUM_TOLERANCE)

    def _outputs(self, first: list[Answer]) -> Sequence[str]:
        scores: Any = next((answer.scores for answer in first if answer.scores is not None), None)
        if isinstance(scores, dict) and not self._is_partial and set(self._own) != set(scores):
            return sorted(scores)
        if self._own:
            return self._own
        if not (self.bare or self._is_partial):
            return _numbered(np.size(scores))
        told, known = self._told, set(map(label_key, self._told))
        said = [label for answer in first for label in answer.scores or [answer.label]]
        if said and all(isinstance(label, Integral) for label in said):
            self.is_told = set(map(str, said)) <= known != set(map(str, range(len(told))))  # As -1 and 1.
            return told if self.is_told else _numbered(max(len(told), max(said) + 1))
        if self._choice and self.bare:
            return self._choice.labels
        if any(isinstance(label, frozenset) for label in said):
            raise needs_class(self._model, told)
        others = sorted({_name(label) for label in said if _key(label) not in known})
        if len(told) < 2 or (others and None not in map(label_number, told)):
            raise ModelError(
                f"{self._model} answers with a label, and not with one probability for each. Name all its "
                f"labels with {OPTION.model_labels}, or use data that has them."
            )
        self.is_told = True
        return told if self._choice and told == self._choice.labels else [*told, *others]

    def _table(self, answers: list[Answer]) -> Predictions:
        """For all the outputs. A row that cannot be read is NaN."""
        table = np.full((len(answers), len(self.outputs)), np.nan, np.float32)
        chosen = np.zeros(len(answers), np.intp)
        for row, answer in enumerate(answers):
            with suppress(AttributeError, IndexError, KeyError, TypeError, ValueError):
                table[row], chosen[row] = self._row(answer.scores, answer.label)
        return Predictions(table, chosen)

    def _row(self, scores: Any, label: Any) -> tuple[Any, int]:
        """A probability for each output, and the one that is chosen."""
        values = np.zeros(len(self.outputs), np.float32)
        match scores:
            case None:
                position = self._position(label)
                values[position if position != HANDED_OFF else ...] = 1
                return values / values.sum(), position
            case dict() if self._is_partial:
                named = list(map(self._position, scores))
                values[:] = max(0, 1 - sum(scores.values())) / max(1, len(values) - len(set(named)))
                values[named] = 0
                np.add.at(values, named, list(scores.values()))  # With a class chosen, several are the rest.
                if label is ...:  # The labels that it leaves out never win.
                    label = max(scores, key=scores.__getitem__)
            case dict():
                values[:] = [scores[name] for name in self.outputs]
            case [*_]:
                values[:] = np.reshape(scores, len(values))
            case _:
                values[:] = 1 - scores, scores
        if label is ... or isinstance(label, list):
            return values, int(values.argmax())
        return values, self._position(label, has_scores=True)

    def _position(self, label: Any, has_scores: bool = False) -> int:
        if label is None:
            return HANDED_OFF
        key, is_number = _key(label), isinstance(label, Integral)
        if self._choice and self.outputs == self._choice.labels and not is_number:
            return int(label_key(self._choice.name) in (label if isinstance(label, frozenset) else {key}))
        if key in self._positions:
            return self._positions[key]
        if is_number and label in range(len(self.outputs)) and not self.is_told:
            return int(label)
        if has_scores and not self._own and len(self._told) == len(self.outputs):
            return list(map(label_key, self._told)).index(key)
        # An estimator's own word for "none of my classes".
        is_word = isinstance(label, str) and all(label_number(name) is None for name in self._own)
        if has_scores and self._own and (label == -1 or is_word):
            return HANDED_OFF
        raise KeyError(label)


def as_rows(answers: Any) -> list[Any]:
    """A row for each text. fastText and others give all the labels first, and then all the scores."""
    match tuple(map(_plain, answers)) if isinstance(answers, tuple) else None:
        case [[*labels], [*scores]] if not any(map(_are_names, scores)):
            if all(label is None or _are_names(label) for label in labels):
                return list(map(_paired, labels, scores))
    if hasattr(answers, "isna"):  # pandas turns None into NaN.
        answers = answers.astype(object).where(answers.notna(), None)
    return answers.to_dict("records") if hasattr(answers, "columns") else list(_plain(answers))


def _paired(labels: Any, scores: Any) -> Answer:
    """A label with its confidence or with every score, or a list of labels with a list of their scores."""
    match labels := _plain(labels), scores := _plain(scores):
        case _, Mapping():
            return Answer(_named(scores.items()), labels)
        case [_, *_], [*_]:
            return Answer(_named(zip(labels, scores, strict=False)))
        case [*_], None:
            return Answer(label=frozenset(map(_key, labels)))
        case ([*_], _) | (None, int() | float()):
            return Answer(label=None)
        case _, int() | float():
            return Answer({_name(labels): scores}, labels)
    return Answer(scores, labels)


def _named(scores: Iterable[tuple[Any, Any]]) -> dict[str, float]:
    """A score that is no number makes its row unusable."""
    return {_name(label): score if hasattr(score, "__float__") else np.nan for label, score in scores}


def _by_name(answers: Iterable[Answer]) -> list[dict[str, float]]:
    return [answer.scores for answer in answers if isinstance(answer.scores, dict)]


def _numbered(count: int) -> list[str]:
    return [f"LABEL_{i}" for i in range(max(2, count))]


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _name(label: Any) -> str:
    return str(label).removeprefix("__label__")


def _key(label: Any) -> str:
    return label_key(_name(label))


def _are_names(labels: Any) -> bool:
    labels = _plain(labels)
    return all(isinstance(label, str) for label in (labels if isinstance(labels, list | tuple) else [labels]))


def _adds_up(table: Floats) -> Any:
    return np.abs(table.sum(1) - 1) <= _SUM_TOLERANCE
