"""What the verbs of evaluation share: results that are kept, and measures that are taken once."""

import logging
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd

from flipmap.models.classifier import Classifier
from flipmap.records import Example, Prediction, Progress
from flipmap.store import evaluations as tables
from flipmap.store.files import digest
from flipmap.workspace.base import WorkspaceBase

Item = TypeVar("Item")
_CHUNK = 16
_SAVE_SECONDS = 5


class EvaluationVerbs(WorkspaceBase):
    def evaluations(self, kind: str | None = None) -> pd.DataFrame:
        """`id, kind, title, created, settings, notes`, newest first.

        The kinds are metrics, comparison, grid, faithfulness, shortcuts, suite and augmentation.
        """
        return tables.listed(self.store, kind)

    def evaluation(self, key: str, part: str = "summary") -> pd.DataFrame:
        """The table that the verb returned. Metrics and suites also have the part `rows`."""
        table = tables.load(self.store, key, part)
        if table.attrs["kind"] == "shortcuts":
            marks = tables.marks(self.store, table.attrs["settings"]["version"])
            table["mark"] = [marks.get(place) for place in zip(table["field"], table["pattern"], strict=True)]
        return table

    def delete_evaluation(self, key: str) -> None:
        """Forget an evaluation, and remove the models that it saved inside the workspace."""
        tables.load(self.store, key, "summary")
        tables.delete(self.store, key)
        shutil.rmtree(self.folder / "augmented" / key, ignore_errors=True)

    def _keep(
        self,
        kind: str,
        title: str,
        settings: Mapping[str, object],
        notes: Sequence[str],
        **parts: pd.DataFrame,
    ) -> pd.DataFrame:
        """Store the tables, tell the user the notes, and give the `summary`."""
        key, notes = digest(kind, settings), list(dict.fromkeys(notes))
        tables.save(self.store, key, kind, title, settings, notes, parts)
        for note in notes:
            logging.getLogger("flipmap").info(note)
        return self.evaluation(key)

    def _once(
        self,
        measure: Sequence[object],
        items: Sequence[Item],
        take: Callable[[list[Item]], Sequence[Any]],
        stage: str,
        progress: Progress,
        chunk: int = _CHUNK,
    ) -> list[Any]:
        """`take`'s JSON value for each item. What is not stored is computed, and saved every few seconds."""
        name, keys = digest(*measure), [digest(repr(item)) for item in items]
        values = tables.measured(self.store, name, keys)
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in values}
        pending = sorted(
            missing, key=lambda key: len(repr(missing[key]))
        )  # Like lengths need little padding.
        unsaved: dict[str, Any] = {}
        saved_at = time.monotonic()
        try:
            for first in range(0, len(pending), chunk):
                progress(stage, first, len(pending))
                batch = pending[first : first + chunk]
                unsaved |= zip(batch, take([missing[key] for key in batch]), strict=True)
                values |= unsaved
                if time.monotonic() - saved_at > _SAVE_SECONDS:
                    tables.save_measures(self.store, name, unsaved)
                    unsaved, saved_at = {}, time.monotonic()
        finally:
            if unsaved:
                tables.save_measures(self.store, name, unsaved)
        if pending:
            progress(stage, len(pending), len(pending))
        return [values[key] for key in keys]

    def _predicted(
        self, classifier: Classifier, examples: Sequence[Example], progress: Progress
    ) -> list[Prediction]:
        """Predictions for texts that are not rows of a dataset. Only a transformer's are worth storing."""
        if not classifier.is_neural:
            return classifier.predict(examples, progress)
        rows = self._once(
            ("probabilities", classifier.identity),
            examples,
            lambda batch: classifier.probabilities(batch).tolist(),
            "Predicting",
            progress,
            chunk=100,
        )
        return [Prediction(classifier.labels, tuple(row)) for row in rows]
