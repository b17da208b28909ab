"""Stored evaluations, and a cache of the costly measures behind them."""

import logging
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from flipmap.errors import worded
from flipmap.jobs.chunks import CHUNK_ROWS, commit_as_they_come, paced
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import reads_data
from flipmap.records import Example, Prediction, Progress
from flipmap.store import evaluations as tables
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.layout import Layout

Item = TypeVar("Item")
_CHUNK = 16


@dataclass(eq=False)
class Evaluations:
    _store: Store
    _layout: Layout

    def evaluations(self, kind: str | None = None) -> pd.DataFrame:
        """`id, kind, title, created, settings, notes`, newest first.

        The kinds are metrics, comparison, grid, faithfulness, shortcuts, suite and augmentation.
        """
        return tables.listed(self._store, kind)

    def evaluation(self, key: str, part: str = "summary") -> pd.DataFrame:
        """The table that the verb returned. Metrics and suites also have the part `rows`."""
        table = tables.load(self._store, key, part)
        if table.attrs["kind"] == "shortcuts":
            marks = tables.marks(self._store, table.attrs["settings"]["version"])
            table["mark"] = [marks.get(place) for place in zip(table["field"], table["pattern"], strict=True)]
        return table

    def delete_evaluation(self, key: str) -> None:
        """Forget an evaluation, and remove the models that it saved inside the workspace."""
        tables.load(self._store, key, "summary")
        tables.delete(self._store, key)
        shutil.rmtree(self._layout.augmented(key), ignore_errors=True)

    def keep(
        self,
        kind: str,
        title: str,
        settings: Mapping[str, object],
        notes: Sequence[str],
        **parts: pd.DataFrame,
    ) -> pd.DataFrame:
        """Store the tables, tell the user the notes, and give the `summary`."""
        key, notes = digest(kind, settings), list(dict.fromkeys(notes))
        tables.save(self._store, key, kind, title, settings, list(map(worded, notes)), parts)
        for note in notes:
            logging.getLogger("flipmap").info(note)
        return self.evaluation(key)

    def once(
        self,
        measure: Sequence[object],
        items: Sequence[Item],
        take: Callable[[list[Item]], Iterable[Any]],
        stage: str,
        progress: Progress,
        chunk: int = _CHUNK,
    ) -> list[Any]:
        """`take`'s JSON value for each item. What is not stored is computed, and saved every few seconds.

        An empty dict stands for a passing failure, and is not saved.
        """
        name, keys = digest(*measure), [digest(repr(item)) for item in items]
        values = tables.measured(self._store, name, keys)
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in values}
        # Like lengths need little padding.
        pending = sorted(missing, key=lambda key: len(repr(missing[key])))

        def save(found: dict[int, Any]) -> None:
            taken = {pending[position]: value for position, value in found.items()}
            tables.save_measures(self._store, name, {k: v for k, v in taken.items() if v != {}})
            values.update(taken)

        if pending:
            progress(stage, 0, len(pending))
            chunks = [range(len(pending))[first : first + chunk] for first in range(0, len(pending), chunk)]
            pieces = paced(take, [missing[key] for key in pending], chunks)
            commit_as_they_come(
                (each for piece, found in pieces for each in zip(piece, found, strict=True)),
                save,
                lambda count: progress(stage, count, len(pending)),
            )
        return [values[key] for key in keys]

    def unmeasured(self, measure: Sequence[object], items: Iterable[Item]) -> list[Item]:
        """The distinct items that `_once` would compute."""
        distinct = {digest(repr(item)): item for item in items}
        stored = tables.measured(self._store, digest(*measure), list(distinct))
        return [item for key, item in distinct.items() if key not in stored]

    def predicted(
        self,
        classifier: Classifier,
        examples: Sequence[Example],
        progress: Progress,
        scope: Sequence[object] = (),
    ) -> list[Prediction]:
        """Predictions for texts that are not rows of a dataset. A linear model's are not worth storing."""
        if reads_data(classifier.name):
            return classifier.predict(examples, progress)
        rows = self.once(
            ("probabilities", classifier.identity, *scope),
            examples,
            lambda batch: classifier.probabilities(batch).tolist(),
            "Predicting",
            progress,
            chunk=CHUNK_ROWS // 2,
        )
        return [Prediction(classifier.labels, tuple(row)) for row in rows]

    def forget_predicted(self, classifier: Classifier, scope: Sequence[object]) -> None:
        tables.forget_measures(self._store, digest("probabilities", classifier.identity, *scope))
