"""Loading a model, and matching its labels to the data's."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flipmap.catalog.answers import Answers, is_fingerprinted
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.descriptions import Descriptions
from flipmap.catalog.sources import Data, Sources, read_like
from flipmap.data.classes import by_key, label_key
from flipmap.data.dataset import Dataset
from flipmap.data.labels import (
    LabelMismatch,
    Predict,
    better_mapping,
    lacks_only_names,
    match_labels,
    mismatch,
)
from flipmap.errors import OPTION, ModelError, logger
from flipmap.models.checkpoint import NoHead
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import CHECKPOINT, KINDS, UNLOADABLE, ModelSpec, is_checkpoint, prefix_of, reference
from flipmap.models.loading import load_classifier
from flipmap.records import Example, Predictions
from flipmap.training.vectors import absolute, load_base


@dataclass(eq=False)
class Models:
    _sources: Sources
    _catalog: Catalog
    _answers: Answers
    _descriptions: Descriptions
    functions: dict[str, Classifier] = field(default_factory=dict, init=False)
    """The models that were passed as objects, by identity, which their runs could not load again."""
    _label_warnings: dict[object, LabelMismatch | None] = field(default_factory=dict, init=False)

    def classifier(
        self,
        model: ModelSpec,
        dataset: Dataset | None = None,
        *,
        labels: Sequence[str] | None = None,
        class_name: str | None = None,
        strict: bool = True,
    ) -> Classifier:
        """The model, loaded once. `labels` names its outputs, and `class_name` sets one against the rest.

        With a dataset, the outputs are matched to its labels. Work that needs no gold labels is not `strict`:
        those of another task then bring only a warning.
        """
        classifier = self.unmatched(model, dataset, labels, class_name)
        if dataset is None:
            return classifier
        # Whoever gives label names wants them to match.
        is_named = bool(self._sources.readings.get(dataset.version, {}).get("label_names"))
        matched = match(classifier, dataset, strict or is_named)
        self.label_warning(dataset, classifier)
        return matched

    def unmatched(
        self,
        model: ModelSpec,
        dataset: Dataset | None,
        labels: Sequence[str] | None = None,
        class_name: str | None = None,
    ) -> Classifier:
        """The model for this data, with its own names for its outputs."""
        if dataset is None:
            return self.load(model, {}, labels=labels, class_name=class_name)
        return self.load(
            model,
            self._sources.readings.get(dataset.version, {}),
            dataset,
            labels=labels,
            class_name=class_name or dataset.class_name,
            data_labels=max(dataset.labels, dataset.label_names, key=len),
        )

    def load(
        self, model: ModelSpec, reading: Mapping[str, Any], dataset: Dataset | None = None, **naming: Any
    ) -> Classifier:
        """`load_classifier`. The DATA of `linear:DATA` is read with these column choices, if they fit it."""
        if naming.get("class_name"):
            reading = {**reading, "class_name": naming["class_name"]}
        # The data may be read without labels, but never the training rows.
        choices = {role: choice for role, choice in reading.items() if (role, choice) != ("label", "")}
        read = functools.partial(read_like, self._catalog.dataset, reading=choices)
        load = functools.partial(load_classifier, model, read=read, dataset=dataset, **naming)
        if isinstance(model, str | Path):
            classifier = self._descriptions.deferring(
                load, str(model), read, naming, dataset and dataset.version
            )
        else:
            classifier = load()
        if not is_fingerprinted(classifier):  # Without the single predictions that an earlier verb cached.
            classifier = classifier.around(classifier.model).renamed(classifier.labels)
        if reference(classifier).startswith(UNLOADABLE):
            self.functions[classifier.identity] = classifier
        return classifier

    def again(
        self,
        name: str,
        identity: str,
        labels: Sequence[str],
        reading: Mapping[str, Any],
        result: str,
        dataset: Dataset | None = None,
    ) -> Classifier:
        """The classifier behind a stored result, if it is still the same one. `name` is its `reference`."""
        if name.startswith(UNLOADABLE) and identity not in self.functions:
            raise ModelError(f"{result} explains a Python function of another process. Call the verb there.")
        classifier = self.load(self.functions.get(identity, name), reading, dataset, data_labels=labels)
        if classifier.identity != identity:
            raise ModelError(f"{name} has changed since {result} was made. Generate a new run with it.")
        return classifier.renamed(labels)

    def label_warning(self, dataset: Dataset, classifier: Classifier, *, advice: bool = True) -> str | None:
        """Logged once, where the labels do not match, or another mapping fits far better.

        Without `advice` it leaves out the names to give, for a page that has a form for them.
        """
        key = (dataset.version, dataset.labels, len(dataset), classifier.identity)
        if key not in self._label_warnings:
            self._label_warnings[key] = found = _mapping_advice(classifier, dataset, self._answers)
            if found:
                logger.warning(found.template)
        found = self._label_warnings[key]
        return None if found is None else str(found) if advice else found.cause

    def labels_of(self, models: Iterable[ModelSpec], dataset: Dataset) -> list[str]:
        """The models' own labels. One that is told the data's has none, and is not loaded."""
        own = (model for model in models if not _is_told_labels(str(model)))
        return [label for model in own for label in self.unmatched(model, dataset).labels]

    def classifier_for(self, model: ModelSpec, data: Data | None) -> Classifier:
        return self.classifier(model, None if data is None else self._catalog.dataset(data), strict=False)

    def model_or_base(self, dataset: Dataset, model: ModelSpec, labels: tuple[str, ...]) -> Classifier:
        """For work that trains. Everywhere else, a model with no head is refused."""
        try:
            return self.classifier(model, dataset)
        except NoHead:
            if not is_checkpoint(model):
                raise
            return load_base(absolute(str(model)), labels)


def match(classifier: Classifier, dataset: Dataset, strict: bool = True) -> Classifier:
    """The classifier, with the data's spelling of its labels.

    Unless `strict`, the data's labels may be those of another task.
    """
    names = match_labels(dataset, classifier.labels)
    if not names and (strict or lacks_only_names(dataset, classifier.labels)):
        found = _mismatch(classifier, dataset)
        other_cure = f' (if they belong to another task, leave them out with {OPTION.label} "")'
        raise found if strict else LabelMismatch(found.cause, found.suggestion, found.advice + other_cure)
    spelling = by_key(dataset.labels)
    return classifier.renamed(names or [spelling.get(label_key(name), name) for name in classifier.labels])


def _mapping_advice(classifier: Classifier, dataset: Dataset, answers: Answers) -> LabelMismatch | None:
    if not dataset.labels or _is_told_labels(classifier.name):
        return None
    if match_labels(dataset, classifier.labels):
        # Through the command's answers, since it will want those of these rows again.
        predict = answers_of(classifier, lambda rows: answers.of(classifier, dataset)(rows))
        return better_mapping(dataset, classifier.labels, predict)
    # With more classes than the model has, a best fit is rarely worth its predictions.
    why = _mismatch(classifier, dataset, ask=len(dataset.labels) <= len(classifier.labels))
    return LabelMismatch(f"Going on without matching the labels. {why.cause}", why.suggestion, why.advice)


def _mismatch(classifier: Classifier, dataset: Dataset, *, ask: bool = True) -> LabelMismatch:
    predict = answers_of(classifier) if ask and not _is_told_labels(classifier.name) else None
    return mismatch(dataset, classifier.labels, predict, classifier.name)


def _is_told_labels(name: str) -> bool:
    return KINDS.get(prefix_of(name), CHECKPOINT).takes_labels


def answers_of(classifier: Classifier, ask: Callable[[list[Example]], Predictions] | None = None) -> Predict:
    return lambda rows: (ask or classifier.classify)(rows.examples(classifier.columns)).chosen.tolist()
