"""Giving checks their model, encoder and map, with the model's answers stored so that a stop loses none."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from flipmap.audit.check import AuditInput
from flipmap.catalog.answers import Answers
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.inference import Inference
from flipmap.catalog.sources import Data
from flipmap.data.classes import label_key, listing
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, DataError
from flipmap.jobs.workers import Workers
from flipmap.maps.dccs import Dccs
from flipmap.maps.service import Maps
from flipmap.models.abilities import Trainable
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.kinds import reads_data
from flipmap.records import Example, Progress
from flipmap.store.database import Store
from flipmap.store.evaluations import forget_measures
from flipmap.store.files import digest
from flipmap.training.vectors import encoder_source


@dataclass(eq=False)
class AuditInputs:
    _store: Store
    _workers: Workers
    _catalog: Catalog
    _inference: Inference
    _maps: Maps
    _dccs: Dccs

    def make(
        self,
        dataset: Dataset,
        classifier: Classifier,
        train: Dataset | None,
        budget: int,
        seed: int,
        progress: Progress,
        fresh: bool = False,
    ) -> AuditInput:
        """`budget` is for each check. Pass the result to `release` when its work is finished."""

        @functools.cache
        def map_table() -> pd.DataFrame:
            made = self._maps.find_map(dataset, classifier)
            if made is None:
                self._maps.map(dataset, classifier, progress=progress)
                made = self._maps.find_map(dataset, classifier)
            assert made is not None
            return self._dccs.map_view(made, look_alike="both", progress=progress).table

        def embed(examples: Sequence[Example]) -> Floats:
            progress("Encoding", 0, 0)
            return encoder_source().vectors(examples)

        measure, latest = self._measure(dataset, classifier), ["Predicting", 0, 0]

        def report(stage: str, done: int, total: int) -> None:
            latest[:] = stage, done, total
            progress(stage, done, total)

        def repeat() -> None:
            """A check's many small batches keep its stage on show, and can still be cancelled."""
            progress(*latest)  # type: ignore[arg-type]

        if fresh:
            forget_measures(self._store, measure)
            self._inference.predict(dataset, classifier, fresh=True, progress=progress)
        stored = self._inference.probabilities(dataset, classifier, progress)
        answers = Answers(classifier, self._store, measure, self._workers, repeat)
        return AuditInput(dataset, classifier, stored, answers, embed, map_table, train, budget, seed, report)

    def with_model(self, audit: AuditInput, classifier: Classifier) -> AuditInput:
        """The same rows for a model that was just trained. It may be thrown away, so nothing is stored."""
        answers = Answers(classifier)
        probabilities = classifier.probabilities(audit.examples, audit.progress)
        return replace(audit, classifier=classifier, probabilities=probabilities, predict=answers)

    def like(self, data: Data, like: Dataset, option: str, progress: Progress) -> Dataset:
        """Other rows of the same task, read as these were and with their spelling of the labels."""
        rows = self._catalog.dataset_like(data, like, progress)
        if rows.is_pair != like.is_pair:
            raise DataError(f"Of {like.name} and {rows.name}, only one has pairs.", option=option)
        spelt = {label_key(label): label for label in like.labels}
        names = {label: spelt.get(label_key(label), label) for label in rows.labels}
        if like.labels and rows.labels and set(names.values()).isdisjoint(like.labels):
            raise DataError(
                f"{rows.name} ({listing(rows.labels)}) shares no label with {like.name} "
                f"({listing(like.labels)}). Give {getattr(OPTION, option)} rows of the same task."
            )
        if tuple(names.values()) == rows.labels:
            return rows
        labels = pd.Series([names.get(label) for label in rows.frame["label"]], rows.frame.index, object)
        return replace(rows, frame=rows.frame.assign(label=labels), labels=tuple(names.values()))

    def calls(self, audit: AuditInput) -> int:
        """How many edited texts the checks have asked about."""
        return len(audit.predict.known) if isinstance(audit.predict, Answers) else 0

    def is_fixed(self, classifier: Classifier) -> bool:
        """Whether its identity proves that it gives the answers that it gave. A function's does not."""
        return classifier.can(Trainable) or reads_data(classifier.name)

    def release(self, audit: AuditInput) -> None:
        if not self.is_fixed(audit.classifier):
            forget_measures(self._store, self._measure(audit.dataset, audit.classifier))

    def _measure(self, dataset: Dataset, classifier: Classifier) -> str:
        scope = () if self.is_fixed(classifier) else ("audit", dataset.version)
        return digest("probabilities", classifier.identity, *scope)
