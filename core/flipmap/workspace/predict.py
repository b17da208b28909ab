"""Verbs that ask the classifier: predictions and word importance."""

import functools
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from flipmap.jobs.chunks import commit_as_they_come
from flipmap.models.classifier import Classifier
from flipmap.records import Example, Prediction, Progress, WordScore, no_progress
from flipmap.store import explanations
from flipmap.store.files import digest
from flipmap.workspace.base import WorkspaceBase
from flipmap.workspace.models import ModelSpec
from flipmap.workspace.sources import Data, DataOptions
from flipmap.workspace.tables import with_data_columns


class PredictVerbs(WorkspaceBase):
    def predict(
        self,
        data: Data,
        model: ModelSpec,
        *,
        fresh: bool = False,
        progress: Progress = no_progress,
        **options: Unpack[DataOptions],
    ) -> pd.DataFrame:
        """`row, text, pair, label, prediction, probability, truncated`, and each `probability_LABEL`."""
        dataset = self.dataset(data, progress=progress, **options)
        classifier = self.classifier(model, dataset, strict=False)
        stored = self._predictions(dataset, classifier, progress, fresh)
        probabilities = stored["probabilities"].astype(float)
        table = dataset.frame[["text", "pair", "label"]].reset_index()
        table["prediction"] = np.array(classifier.labels, object)[probabilities.argmax(axis=1)]
        table["probability"] = probabilities.max(axis=1)
        table["truncated"] = stored["truncated"]
        each = pd.DataFrame(probabilities, columns=[f"probability_{label}" for label in classifier.labels])
        return with_data_columns(pd.concat([table, each], axis="columns"), dataset)

    def explain(
        self,
        data: Data,
        model: ModelSpec,
        by: str = "saliency",
        *,
        seed: int = 0,
        progress: Progress = no_progress,
        **options: Unpack[DataOptions],
    ) -> pd.DataFrame:
        """Each word's importance to its row's prediction: `row, field, start, end, word, score`."""
        dataset = self.dataset(data, progress=progress, **options)
        # No label appears in the result, so none has to match.
        classifier = self.classifier(model, replace(dataset, labels=(), label_names=()))
        key, rows = digest(classifier.identity, by, seed), dataset.frame.index.tolist()
        scores = explanations.stored(self._store, dataset.version, key)
        pending = [(row, e) for row, e in zip(rows, dataset.examples(), strict=True) if row not in scores]
        done = len(rows) - len(pending)
        progress("Explaining", done, len(rows))
        commit_as_they_come(
            ((row, _explain(classifier, example, by, None, seed)) for row, example in pending),
            functools.partial(explanations.add, self._store, dataset.version, key),
            lambda count: progress("Explaining", done + count, len(rows)),
        )
        scores = explanations.stored(self._store, dataset.version, key)
        found = [(row, s.field, s.start, s.end, s.word, s.score) for row in rows for s in scores[row]]
        table = pd.DataFrame(found, columns=["row", "field", "start", "end", "word", "score"])
        return with_data_columns(table, dataset)

    def predict_one(self, example: Example | str, model: ModelSpec, data: Data | None = None) -> Prediction:
        """All the probabilities of one text or pair. With `data`, labels are spelt as it spells them."""
        return self._classifier_for(model, data).verify(as_example(example))

    def explain_one(
        self,
        example: Example | str,
        model: ModelSpec,
        data: Data | None = None,
        *,
        by: str = "saliency",
        label: str | None = None,
    ) -> list[WordScore]:
        """Each word's importance to `label`, by default the predicted one."""
        return _explain(self._classifier_for(model, data), as_example(example), by, label, 0)


def as_example(example: Example | str) -> Example:
    return Example(example) if isinstance(example, str) else example


def _explain(
    classifier: Classifier, example: Example, by: str, label: str | None, seed: int
) -> list[WordScore]:
    from flipmap import attribution

    return attribution.explain(classifier, example, by, label=label, seed=seed)
