"""Giving a pipeline that was fitted on a DataFrame the columns of a row, by name and with their types."""

import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import pandas as pd

from flipmap.data.classes import listing
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, ModelError
from flipmap.models.fingerprint import fingerprint
from flipmap.records import Example

_MISSING = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "<NA>", "#N/A"})


@dataclass(frozen=True)
class _Column:
    """One of a row's other columns. `source` is its name in the dataset's frame.

    `usual` is the cell of a text that is no row: nothing for a text, else the median or the commonest.
    """

    source: str
    usual: str = ""
    missing: frozenset[str] = frozenset()
    is_words: bool = True

    @classmethod
    def of(cls, name: str, cells: pd.Series, steps: Sequence[Any]) -> "_Column":
        """The fitted steps know the type where they can. Else it is the one that pandas reads."""
        if _reads_text(steps):
            return cls(str(cells.name))
        # A postcode that was fitted as a word must not become a number.
        words = {value for value in _categories(name, steps) if isinstance(value, str)}
        present = cells[cells.notna() & ~cells.isin(_MISSING - words)]
        values = _parsed(present)
        is_words = bool(words) or pd.api.types.is_string_dtype(values)
        ordered = present.mode() if is_words else present.iloc[values.argsort()]
        usual = ordered.iloc[len(ordered) // 2] if len(ordered) else ""
        return cls(str(cells.name), usual, _MISSING - words, is_words)

    def values(self, cells: list[str]) -> pd.Series:
        values = pd.Series(cells, dtype=object)
        values = values.mask(values.isin(self.missing))
        return values if self.is_words else _parsed(values)


class TableInput:
    """Which of the estimator's columns gets the text, the pair and each of a row's other cells."""

    def __init__(self, estimator: Any, dataset: Dataset, model: str) -> None:
        frame, self._texts, self._pair = dataset.frame, dataset.text_columns, dataset.pair_column
        every = [*self._texts, *filter(None, [self._pair]), *dataset.other_names()]
        self.names = list(getattr(estimator, "feature_names_in_", dict.fromkeys(every)))
        steps = _steps_by_column(estimator) or {
            name: [] for name in self.names if name != dataset.label_column
        }
        if dataset.label_column in steps:
            raise ModelError(
                f'{model} reads the column "{dataset.label_column}", which is taken for the gold label. '
                f'Name the gold labels\' column with {OPTION.label}, or use {OPTION.label} "" for none.'
            )
        read = [name for name in self.names if name in steps]
        if lacking := [
            n for n in read if n not in (*self._texts, self._pair) and dataset.other_column(n) is None
        ]:
            self._fill_by_position(lacking, steps, dataset, model)
        if steps.keys().isdisjoint(self._texts):
            raise ModelError(
                f"{model} reads {listing(read)}, but the text of {dataset.name} is {listing(self._texts)}. "
                f"Choose one of its columns with {OPTION.text}."
            )
        self._last_text = [name for name in self._texts if name in steps][-1]
        self._parts = (
            [dataset.other_column(name) or name for name in self._texts] if len(self._texts) > 1 else []
        )
        self._others = {
            name: _Column.of(name, frame[dataset.other_column(name)], steps[name])
            for name in read
            if name not in (*self._texts, self._pair)
        }
        self.columns = (*self._parts, *(column.source for column in self._others.values()))
        self.layout = fingerprint(
            self._texts, self._pair, [(c.source, c.usual, c.is_words) for c in self._others.values()]
        )

    def table(self, examples: Sequence[Example]) -> pd.DataFrame:
        """It has every column that the estimator was fitted on. Those that it drops are empty."""
        rows = [dict(example.columns) for example in examples]
        texts = [self._text_cells(example.text, row) for example, row in zip(examples, rows, strict=True)]
        table: dict[str, Any] = {name: [cells.get(name, "") for cells in texts] for name in self._texts}
        table[self._pair] = [example.pair or "" for example in examples]
        for name, column in self._others.items():
            table[name] = column.values([row.get(column.source, column.usual) for row in rows])
        return pd.DataFrame(table).reindex(columns=self.names)

    def _text_cells(self, text: str, row: dict[str, str]) -> dict[str, str]:
        parts = [row.get(name, "") for name in self._parts]
        if not "".join(parts).strip():
            return {self._last_text: text}
        return dict(zip(self._texts, _shared_out(text, parts), strict=True))

    def _fill_by_position(
        self, lacking: list[str], steps: dict[str, list[Any]], dataset: Dataset, model: str
    ) -> None:
        """Texts that the estimator does not know by name stand in for as many columns of text."""
        has_text, has_pair = (
            not steps.keys().isdisjoint(self._texts),
            self._pair in steps or not dataset.is_pair,
        )
        are_texts = len(lacking) == len(steps) or all(_reads_text(steps[name]) for name in lacking)
        if len(lacking) != 2 - has_text - has_pair or not are_texts:
            raise ModelError(
                f"{model} reads the columns {listing(list(steps))}, and {dataset.name} lacks "
                f"{listing(lacking)}. Use data that has them, under those names.",
                option="model",
            )
        self._texts = self._texts if has_text else (lacking[0],)
        self._pair = self._pair if has_pair else lacking[-1]
        if len(lacking) == 2:
            logging.getLogger("flipmap").warning(
                f'{model} gets the text as "{lacking[0]}" and the pair as "{lacking[1]}".'
            )


def _shared_out(text: str, parts: list[str]) -> list[str]:
    """A text that was joined from `parts`, and perhaps edited since, cut back into as many parts."""
    old, new = " ".join(parts).split(), text.split()
    if old == new:
        return parts
    owners = [position for position, part in enumerate(parts) for _ in part.split()]
    words: list[list[str]] = [[] for _ in parts]
    for _, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        for offset, word in enumerate(new[first:last]):
            words[owners[max(0, min(start + offset, end - 1))]].append(word)
    return [" ".join(part) for part in words]


def _steps_by_column(estimator: Any) -> dict[str, list[Any]]:
    """The columns that a leading ColumnTransformer uses, with the fitted steps that each goes through."""
    first = _steps(estimator)[0]
    found: dict[str, list[Any]] = {}
    for key, transformer, _ in getattr(first, "transformers_", ()):
        for position in first._transformer_to_input_indices[key] if transformer != "drop" else ():
            found.setdefault(first.feature_names_in_[position], []).extend(_steps(transformer))
    return found


def _steps(estimator: Any) -> list[Any]:
    """Without the pipelines, searches and thresholds around them."""
    if hasattr(estimator, "transformer_list"):
        return [estimator]
    if hasattr(estimator, "steps"):
        return [step for _, part in estimator.steps for step in _steps(part)]
    inner = next(
        (getattr(estimator, name) for name in ("best_estimator_", "estimator_") if hasattr(estimator, name)),
        None,
    )
    return [estimator] if inner is None else _steps(inner)


def _reads_text(steps: Sequence[Any]) -> bool:
    return any(
        hasattr(step, "build_analyzer")
        or _reads_text([inner for _, part in getattr(step, "transformer_list", ()) for inner in _steps(part)])
        for step in steps
    )


def _categories(name: str, steps: Sequence[Any]) -> list[Any]:
    """The values that an encoder saw. After an imputer it has no names, but the same order."""
    names = list(getattr(steps[0], "feature_names_in_", ())) if steps else []
    tables = [step.categories_ for step in steps if len(getattr(step, "categories_", ())) == len(names)]
    return list(tables[0][names.index(name)]) if name in names and tables else []


def _parsed(cells: pd.Series) -> pd.Series:
    return pd.read_csv(io.StringIO(cells.rename("cell").to_csv(index=False)))["cell"]
