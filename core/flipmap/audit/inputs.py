"""Giving checks their model and encoder, with the model's answers stored so that a stop loses none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from flipmap.audit.audit_input import CALLS_PER_CHECK, AuditInput
from flipmap.audit.own_entries import OwnEntries
from flipmap.catalog.answers import Answers
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.inference import Inference
from flipmap.catalog.models import Models, match
from flipmap.catalog.policies import checked_policy, known_rows
from flipmap.catalog.policy import Policy
from flipmap.catalog.sources import Data
from flipmap.catalog.trained_on import TrainedOn
from flipmap.data.classes import by_key, label_key, listing
from flipmap.data.dataset import Dataset
from flipmap.data.labels import LabelMismatch
from flipmap.data.respelling import spelt_like
from flipmap.errors import ModelError
from flipmap.maps.stored_vectors import Vectors
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.kinds import ModelSpec
from flipmap.models.prompted import as_baseline
from flipmap.records import Example, Progress, no_progress
from flipmap.training.vectors import encoder_source


@dataclass(eq=False)
class AuditInputs:
    _answers: Answers
    _catalog: Catalog
    _inference: Inference
    _entries: OwnEntries
    _models: Models
    _trained_on: TrainedOn
    _vectors: Vectors

    def models(
        self, dataset: Dataset, policy: Policy, model: ModelSpec, *others: ModelSpec
    ) -> tuple[list[Classifier], Policy]:
        """With one spelling of their labels. Each may lack some of the data's, if another has them."""
        loaded = [self.partly_matched(each, dataset) for each in (model, *map(as_baseline, others))]
        policy = checked_policy(policy, dataset, loaded)
        if not set(dataset.labels) <= {policy.unknown, *(label for each in loaded for label in each.labels)}:
            self._models.classifier(model, known_rows(dataset, policy))  # Its error names the label.
        first, spelt = loaded[0], by_key(loaded[0].labels)
        loaded = [
            each.renamed([spelt.get(label_key(label), label) for label in each.labels]) for each in loaded
        ]
        for other in loaded:
            if set(other.labels).isdisjoint(first.labels):
                raise ModelError(
                    f"{first.name} ({listing(first.labels)}) and {other.name} ({listing(other.labels)}) "
                    "share no label, so their answers cannot be compared."
                )
        return loaded, policy

    def partly_matched(self, model: ModelSpec, dataset: Dataset) -> Classifier:
        """A new version may have gained or lost a class, so half of the data's labels will do."""
        try:
            return self._models.classifier(model, dataset)
        except LabelMismatch:
            classifier = self._models.unmatched(model, dataset)
            own = set(map(label_key, classifier.labels))
            shared = tuple(label for label in dataset.labels if label_key(label) in own)
            if 2 * len(shared) < len(dataset.labels):
                raise
            return match(classifier, replace(dataset, labels=shared))

    def training_rows(self, classifier: Classifier, dataset: Dataset, progress: Progress) -> Dataset | None:
        """Those that Flipmap knows the model was trained on."""
        rows = self._trained_on.rows(classifier, dataset)
        return None if rows is None else self.like(rows, dataset, "train", progress)

    def make(
        self,
        dataset: Dataset,
        classifier: Classifier,
        policy: Policy,
        train: Dataset | None = None,
        budget: int = CALLS_PER_CHECK,
        seed: int = 0,
        progress: Progress = no_progress,
        fresh: bool = False,
    ) -> AuditInput:
        """`budget` is for each check."""
        is_unknown, dataset = (
            (dataset.frame["label"] == policy.unknown).to_numpy(),
            known_rows(dataset, policy),
        )

        def embed(examples: Sequence[Example]) -> Floats:
            progress("Encoding", 0, 0)
            return encoder_source().vectors(examples)

        ask, decide = self._answers.of(classifier, dataset), partial(policy.decide, labels=classifier.labels)
        return AuditInput(
            dataset=dataset,
            classifier=classifier,
            predictions=decide(self._inference.predictions(dataset, classifier, progress, fresh)),
            predict=lambda examples: decide(ask(examples)),
            screen=partial(ask.screen, decide=decide),
            policy=policy,
            is_unknown=is_unknown,
            embed=embed,
            encode=lambda rows: self._vectors.of(rows, encoder_source(), progress),
            train=train,
            budget=budget if classifier.answers_new_texts else 0,
            seed=seed,
            progress=progress,
            marks=self._entries.marks(dataset),
            is_known_training_row=self._trained_on.mask(classifier, dataset.examples(), dataset),
        )

    def like(self, data: Data, like: Dataset, option: str, progress: Progress) -> Dataset:
        """Other rows of the same task, read as these were and with their spelling of the labels."""
        return spelt_like(self._catalog.dataset_like(data, like, progress), like, option)

    def calls(self, audit: AuditInput) -> int:
        """How many edited texts the checks have asked about."""
        return len(self._answers.of(audit.classifier, audit.dataset)) - audit.distinct_rows

    def truncated(self, audit: AuditInput) -> int:
        """How many rows are longer than the model reads."""
        rows = audit.dataset.examples(audit.classifier.columns)
        return sum(self._answers.of(audit.classifier, audit.dataset).truncated(rows))
