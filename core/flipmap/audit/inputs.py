"""Giving checks their model, encoder and map, with the model's answers stored so that a stop loses none."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from flipmap.audit.check import AuditInput
from flipmap.catalog.answers import Answers, Ask, is_fingerprinted
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.inference import Inference
from flipmap.catalog.sources import Data
from flipmap.data.classes import label_key, listing
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, DataError
from flipmap.maps.dccs import Dccs
from flipmap.maps.service import Maps
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Example, Progress
from flipmap.training.vectors import encoder_source


@dataclass(eq=False)
class AuditInputs:
    _answers: Answers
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
        """`budget` is for each check."""

        @functools.cache
        def map_table() -> pd.DataFrame:
            if not is_fingerprinted(classifier) or self._maps.find_map(dataset, classifier) is None:
                self._maps.map(dataset, classifier, progress=progress)
            made = self._maps.find_map(dataset, classifier)
            assert made is not None
            return self._dccs.map_view(made, look_alike="both", progress=progress).table

        def embed(examples: Sequence[Example]) -> Floats:
            progress("Encoding", 0, 0)
            return encoder_source().vectors(examples)

        stored = self._inference.predictions(dataset, classifier, progress, fresh).probabilities
        predict = self._answers.of(classifier, dataset).probabilities
        return AuditInput(
            dataset, classifier, stored, predict, embed, map_table, train, budget, seed, progress
        )

    def with_model(self, audit: AuditInput, classifier: Classifier) -> AuditInput:
        """The same rows for a model that was just trained. It may be thrown away, so nothing is stored."""
        answers = Ask(classifier).probabilities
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
        return len(self._answers.of(audit.classifier, audit.dataset)) - len(set(audit.examples))
