"""Giving checks their model, encoder and map, with the model's answers stored so that a stop loses none."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from flipmap.cartography.vectors import encoder_source
from flipmap.checks.check import AuditInput
from flipmap.datasets.classes import label_key, listing
from flipmap.datasets.dataset import Dataset
from flipmap.errors import OPTION, DataError
from flipmap.models.abilities import Trainable
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.kinds import reads_data
from flipmap.records import Example, Prediction, Progress
from flipmap.services.catalog import Catalog
from flipmap.services.dccs import Dccs
from flipmap.services.evaluations import Evaluations
from flipmap.services.inference import Inference
from flipmap.services.maps import Maps
from flipmap.services.sources import Data


class _Answers:
    """A model's probabilities for edited texts. Checks that try the same text ask once."""

    def __init__(self, ask: Callable[[Sequence[Example]], list[Prediction]], width: int) -> None:
        self._ask, self._width = ask, width
        self.known: dict[Example, tuple[float, ...]] = {}

    def __call__(self, examples: Sequence[Example]) -> Floats:
        if new := [example for example in dict.fromkeys(examples) if example not in self.known]:
            self.known.update(zip(new, (p.probabilities for p in self._ask(new)), strict=True))
        return np.array([self.known[example] for example in examples], np.float32).reshape(-1, self._width)


@dataclass(eq=False)
class AuditInputs:
    _catalog: Catalog
    _inference: Inference
    _evaluations: Evaluations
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
            return self._dccs.map_view(made, progress=progress).table

        def embed(examples: Sequence[Example]) -> Floats:
            progress("Encoding", 0, 0)
            return encoder_source().vectors(examples)

        scope, latest = self._scope(dataset, classifier), ["Predicting", 0, 0]

        def report(stage: str, done: int, total: int) -> None:
            latest[:] = stage, done, total
            progress(stage, done, total)

        def repeat(stage: str, done: int, total: int) -> None:
            """A check's many small batches keep its stage on show, and can still be cancelled."""
            progress(*latest)  # type: ignore[arg-type]

        if fresh:
            self._evaluations.forget_predicted(classifier, scope)
            self._inference.predict(dataset, classifier, fresh=True, progress=progress)
        stored = self._inference.probabilities(dataset, classifier, progress)
        ask = functools.partial(self._evaluations.predicted, classifier, progress=repeat, scope=scope)
        answers = _Answers(ask, len(classifier.labels))
        return AuditInput(dataset, classifier, stored, answers, embed, map_table, train, budget, seed, report)

    def with_model(self, audit: AuditInput, classifier: Classifier) -> AuditInput:
        """The same rows for a model that was just trained. It may be thrown away, so nothing is stored."""
        answers = _Answers(classifier.predict, len(classifier.labels))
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
        return len(audit.predict.known) if isinstance(audit.predict, _Answers) else 0

    def is_fixed(self, classifier: Classifier) -> bool:
        """Whether its identity proves that it gives the answers that it gave. A function's does not."""
        return classifier.can(Trainable) or reads_data(classifier.name)

    def release(self, audit: AuditInput) -> None:
        if not self.is_fixed(audit.classifier):
            self._evaluations.forget_predicted(audit.classifier, self._scope(audit.dataset, audit.classifier))

    def _scope(self, dataset: Dataset, classifier: Classifier) -> tuple[object, ...]:
        return () if self.is_fixed(classifier) else ("audit", dataset.version)
