"""Giving a pipeline that was fitted on a DataFrame the columns of a row, by name and with their types."""

import io
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

import pandas as pd

from flipmap.data.classes import listing
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, DataError, ModelError, logger
from flipmap.models.fingerprint import fingerprint
from flipmap.records import Example

_MISSING = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "<NA>", "#N/A"})
_RECORDED = ["text_column", "pair_column"]
_PARSERS: dict[str, Callable[[pd.Series], pd.Series]] = {
    "words": lambda cells: cells,
    "numbers": lambda cells: pd.read_csv(io.StringIO(cells.to_csv(index=False))).iloc[:, 0],
    "dates": lambda cells: pd.to_datetime(cells, format="ISO8601"),
}


def text_names(dataset: Dataset) -> tuple[tuple[str, ...], str]:
    """The columns that the text and the pair came from. A suite's cases say that themselves."""
    recorded = dataset.frame.reindex(columns=_RECORDED).astype(object).fillna("").drop_duplicates().to_numpy()
    match [names for names in recorded.tolist() if names[0]]:
        case []:
            return dataset.text_columns, dataset.pair_column
        case [[texts, pair]]:
            return tuple(texts.split(",")), pair
    raise DataError(f'The cases of {dataset.name} differ in "text_column" or "pair_column". Run them apart.')


def case_fields(dataset: Dataset) -> dict[str, str]:
    """What a suite's case records of them, where a pipeline could not tell them apart without it."""
    texts, pair = dataset.text_columns, dataset.pair_column
    is_plain = len(texts) < 2 and pair in ("", "pair")
    return {} if is_plain else dict(zip(_RECORDED, (",".join(texts), pair), strict=True))


class _Column:
    """One of a row's other columns. `source` is its name in the dataset's frame.

    Its type is the one that the fitted steps know. Else it is the one that pandas reads.
    `usual` is the cell of a text that is no row: nothing for a text, else the median or the commonest.
    """

    def __init__(self, name: str, cells: pd.Series, steps: Sequence[Any], with_dates: bool) -> None:
        self.source, self.usual, self.missing, self.kind = str(cells.name), "", frozenset[str](), "words"
        if _reads_text(steps):
            return
        # A postcode that was fitted as a word must not become a number.
        words = {value for value in _categories(name, steps) if isinstance(value, str)}
        self.missing = _MISSING - words
        present = cells[cells.notna() & ~cells.isin(self.missing)]
        if not words and (present.empty or not pd.api.types.is_string_dtype(_PARSERS["numbers"](present))):
            self.kind = "numbers"
        elif with_dates and not words:
            with suppress(ValueError):
                _PARSERS["dates"](present)
                self.kind = "dates"
        ordered = present.mode() if self.kind == "words" else present.iloc[self.values(present).argsort()]
        self.usual = ordered.iloc[len(ordered) // 2] if len(ordered) else ""

    def values(self, cells: Iterable[str]) -> pd.Series:
        values = pd.Series(list(cells), dtype=object)
        return _PARSERS[self.kind](values.mask(values.isin(self.missing)))


class TableInput:
    """Which of the estimator's columns gets the text, the pair and each of a row's other cells."""

    def __init__(self, estimator: Any, dataset: Dataset, model: str, with_dates: bool) -> None:
        self._texts, self._pair = text_names(dataset)
        texts = [*self._texts, *filter(None, [self._pair])]
        self.names = list(
            getattr(estimator, "feature_names_in_", dict.fromkeys(texts + dataset.other_names()))
        )
        steps = _steps_by_column(estimator) or {
            name: [] for name in self.names if name != dataset.label_column
        }
        if dataset.label_column in steps:
            raise ModelError(
                f'{model} reads the column "{dataset.label_column}", which is taken for the gold label. '
                f'Name the gold labels\' column with {OPTION.label}, or use {OPTION.label} "" for none.'
            )
        others = {
            name: dataset.other_column(name) for name in self.names if name in steps and name not in texts
        }
        if lacking := [name for name, source in others.items() if not source]:
            self._fill_by_position(lacking, steps, dataset, model)
        if not (read := [name for name in self._texts if name in steps]):
            raise ModelError(
                f"{model} reads {listing(list(steps))}, but the text of {dataset.name} is "
                f"{listing(self._texts)}. Choose one of its columns with {OPTION.text}."
            )
        self._last_text = read[-1]
        self._parts = [dataset.other_column(name) or name for name in self._texts if len(self._texts) > 1]
        self._others = {
            name: _Column(name, dataset.frame[source], steps[name], with_dates)
            for name, source in others.items()
            if source
        }
        described = [(column.source, column.usual, column.kind) for column in self._others.values()]
        self.columns = (*self._parts, *(source for source, _, _ in described))
        self.has_dates = any(kind == "dates" for _, _, kind in described)
        self.layout = fingerprint(self._texts, self._pair, described)

    def table(self, examples: Sequence[Example]) -> pd.DataFrame:
        """It has every column that the estimator was fitted on. Those that it drops are empty."""
        rows = [dict(example.columns) for example in examples]
        table = pd.DataFrame(map(self._text_cells, examples, rows))
        for name, column in self._others.items():
            table[name] = column.values(row.get(column.source, column.usual) for row in rows)
        return table.reindex(columns=self.names)

    def _text_cells(self, example: Example, row: dict[str, str]) -> dict[str, str]:
        parts = [row.get(name, "") for name in self._parts]
        if "".join(parts).strip():
            cells = dict(zip(self._texts, _shared_out(example.text, parts), strict=True))
        else:
            cells = dict.fromkeys(self._texts, "") | {self._last_text: example.text}
        return cells | {self._pair: example.get("pair")}

    def _fill_by_position(
        self, lacking: list[str], steps: dict[str, list[Any]], dataset: Dataset, model: str
    ) -> None:
        """Texts that the estimator does not know by name stand in for as many columns of text."""
        needs_text = steps.keys().isdisjoint(self._texts)
        needs_pair = dataset.is_pair and self._pair not in steps
        are_texts = len(lacking) == len(steps) or all(_reads_text(steps[name]) for name in lacking)
        if len(lacking) != needs_text + needs_pair or not are_texts:
            raise ModelError(
                f"{model} reads the columns {listing(list(steps))}, and {dataset.name} lacks "
                f"{listing(lacking)}. Use data that has them, under those names.",
                option="model",
            )
        self._texts = (lacking[0],) if needs_text else self._texts
        self._pair = lacking[-1] if needs_pair else self._pair
        if len(lacking) == 2:
            logger.warning(f'{model} gets the text as "{lacking[0]}" and the pair as "{lacking[1]}".')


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
    return list(map(" ".join, words))


def _steps_by_column(estimator: Any) -> dict[str, list[Any]]:
    """The columns that a leading ColumnTransformer uses, with the fitted steps that each goes through."""
    first = _steps(estimator)[0]
    found: dict[str, list[Any]] = {}
    branches = [_steps_by_column(part) for _, part in getattr(first, "transformer_list", ())]
    for branch in branches if all(branches) else ():  # A union, as a repair makes.
        found = branch | found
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
    inner = getattr(estimator, "best_estimator_", getattr(estimator, "estimator_", None))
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
