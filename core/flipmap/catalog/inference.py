"""Verbs that ask the classifier: predictions and word importance."""

import functools
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd

from flipmap.catalog.datasets import Catalog
from flipmap.catalog.models import Models
from flipmap.catalog.sources import Data
from flipmap.catalog.tables import with_data_columns
from flipmap.catalog.trained_on import TrainedOn
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.errors import ModelError
from flipmap.jobs.chunks import chunks_by_length, commit_as_they_come, paced
from flipmap.jobs.workers import Workers
from flipmap.models.abilities import Deciding
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.function import RowFailed
from flipmap.models.kinds import ModelSpec
from flipmap.records import Example, Prediction, Predictions, Progress, WordScore, no_progress
from flipmap.store import explanations
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.layout import Layout
from flipmap.store.predictions import PredictionLog, Records


@dataclass(eq=False)
class Inference:
    _store: Store
    _layout: Layout
    _workers: Workers
    _catalog: Catalog
    _models: Models
    _trained_on: TrainedOn

    def predict(
        self,
        data: Data,
        model: ModelSpec,
        *,
        fresh: bool = False,
        progress: Progress = no_progress,
        **options: Unpack[DataOptions],
    ) -> pd.DataFrame:
        """`row, text, pair, label, prediction, probability, truncated`, and each `probability_LABEL`.

        `attrs["trained_on"]` lists the rows that the model is known to have been trained on.
        """
        dataset = self._catalog.dataset(data, progress=progress, **options)
        classifier = self._models.classifier(model, dataset, strict=False)
        stored = self._predictions(dataset, classifier, progress, fresh)
        probabilities = stored["probabilities"].astype(float)
        answers = self.prediction_log(dataset, classifier).predictions(stored)
        table = dataset.frame[["text", "pair", "label"]].reset_index()
        table["prediction"] = pd.Series(answers.names(classifier.labels), dtype=object)
        table["probability"] = answers.probability.astype(float)
        table["truncated"] = stored["truncated"]
        each = pd.DataFrame(probabilities, columns=[f"probability_{label}" for label in classifier.labels])
        table = with_data_columns(pd.concat([table, each], axis="columns"), dataset)
        seen = self._trained_on.mask(classifier, dataset.examples(), dataset)
        table.attrs["trained_on"] = dataset.frame.index[seen].tolist()
        return table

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
        dataset = self._catalog.dataset(data, progress=progress, **options)
        # No label appears in the result, so none has to match.
        classifier = self._models.unmatched(model, dataset)
        key, rows = digest(_stored_as(classifier), by, seed), dataset.frame.index.tolist()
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
        return self._models.classifier_for(model, data).verify(as_example(example))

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
        return _explain(self._models.classifier_for(model, data), as_example(example), by, label, 0)

    def probabilities(
        self, dataset: Dataset, classifier: Classifier, progress: Progress = no_progress
    ) -> Floats:
        """Shape (rows, labels), in the dataset's order. Rows are computed once, and kept as they finish."""
        return self._predictions(dataset, classifier, progress)["probabilities"]

    def predictions(
        self, dataset: Dataset, classifier: Classifier, progress: Progress = no_progress, fresh: bool = False
    ) -> Predictions:
        """The model's answers, in the dataset's order. Rows are computed once, and kept as they finish."""
        stored = self._predictions(dataset, classifier, progress, fresh)
        return self.prediction_log(dataset, classifier).predictions(stored)

    def prediction_log(self, dataset: Dataset, classifier: Classifier) -> PredictionLog:
        path = self._layout.predictions(dataset.version, _stored_as(classifier))
        return PredictionLog(path, len(classifier.labels), classifier.can(Deciding))

    def _predictions(
        self, dataset: Dataset, classifier: Classifier, progress: Progress, fresh: bool = False
    ) -> Records:
        log, rows = self.prediction_log(dataset, classifier), dataset.frame.index.to_numpy()
        stored = log.read()
        if not fresh and np.array_equal(stored["row"], rows):
            return stored
        missing = np.arange(len(rows)) if fresh else np.flatnonzero(~np.isin(rows, stored["row"]))
        if len(missing):
            done = len(rows) - len(missing)
            progress("Predicting", done, len(rows))
            everything = dataset.examples()
            examples = [everything[position] for position in missing]
            chunks = chunks_by_length(classifier, examples, self._workers.chunk_rows())
            work = functools.partial(_predict, classifier)
            try:
                for piece, result in paced(work, examples, chunks, self._workers.spread):
                    log.append(rows[missing[piece]], *result)
                    done += len(piece)
                    progress("Predicting", done, len(rows))
            except RowFailed as error:
                row = rows[everything.index(error.example)]
                raise ModelError(f"Row {row}: {error.template}", option="model") from error.__cause__
            stored = log.read()
        return stored[np.searchsorted(stored["row"], rows)]


def as_example(example: Example | str) -> Example:
    return Example(example) if isinstance(example, str) else example


def _stored_as(classifier: Classifier) -> str:
    return classifier.identity + " corrected" * getattr(classifier.model, "is_corrected", False)


def _explain(
    classifier: Classifier, example: Example, by: str, label: str | None, seed: int
) -> list[WordScore]:
    from flipmap.models import attribution

    return attribution.explain(classifier, example, by, label=label, seed=seed)


def _predict(classifier: Classifier, examples: list[Example]) -> tuple[Predictions, list[bool]]:
    return classifier.classify(examples), classifier.truncated(examples)
