"""Matching a dataset's labels to a model's outputs by hand, with the predictions as a guide."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from statistics import fmean
from typing import Any

from flipmap.catalog.datasets import Catalog
from flipmap.catalog.models import Models, answers_of, match
from flipmap.catalog.sources import Sources
from flipmap.data import is_known
from flipmap.data.classes import label_key, label_number
from flipmap.data.dataset import Dataset
from flipmap.data.labels import Confusion, LabelMismatch, are_numbered, best_mapping, probe, with_minus_one
from flipmap.errors import DataError, FlipmapError
from flipmap.models.kinds import ModelSpec
from flipmap.records import no_progress

LabelMapping = Mapping[str, int | None]
"""For each label as the file writes it, the position of the model's output. None makes it unlabelled."""


@dataclass(frozen=True)
class LabelFit:
    """`names` is what each of the file's labels is called now. `current` is None where they do not match."""

    outputs: tuple[str, ...]
    names: Mapping[str, str]
    best: LabelMapping
    current: LabelMapping | None
    confusion: Confusion

    def accuracy(self, mapping: LabelMapping) -> float:
        """On a sample of the rows that the mapping leaves labelled."""
        rows = self.confusion.elements()
        return fmean(
            [mapping[label] == output for label, output in rows if mapping[label] is not None] or [0]
        )

    def label_names(self, mapping: LabelMapping) -> list[str]:
        """As `old=new`. Outputs that are only numbered take the data's names, in the outputs' order."""
        numbered = are_numbered(self.outputs)
        entries = []
        for position, output in enumerate(self.outputs):
            olds = [old for old, chosen in mapping.items() if chosen == position]
            own = self.names.get(olds[0], olds[0]) if olds else output
            name = own if numbered and label_number(own) is None else output
            entries += [f"{old}={name}" for old in olds or ([f"unused {position}"] if numbered else [])]
        unlabelled = [old for old, chosen in mapping.items() if chosen is None]
        return entries + [f"{old}=-" if old != "-" else "-=" for old in unlabelled]


@dataclass(eq=False)
class Labels:
    _sources: Sources
    _catalog: Catalog
    _models: Models

    def has_minus_one(self, models: Iterable[ModelSpec], dataset: Dataset) -> bool:
        """Whether a model has the class -1. One that takes its labels from the data must answer it too."""
        for model, rows in product(models, [dataset, with_minus_one(dataset)]):
            with suppress(FlipmapError):  # The verb that needs the model says why it fails.
                keys = list(map(label_key, self._models.labels_of([model], rows)))
                if "-1" in keys and (rows is dataset or keys.index("-1") in self._answered(model, rows)):
                    return True
        return False

    def _answered(self, model: ModelSpec, dataset: Dataset) -> set[int]:
        return {output for _, output in probe(dataset, answers_of(self._models.unmatched(model, dataset)))}

    def label_fit(self, name: str, model: ModelSpec) -> LabelFit:
        """How the labels of a named or known dataset fit the model's outputs. It predicts a sample."""
        now, raw = (self._sources.read(name, {"label_names": names}, no_progress) for names in (None, ()))
        if (raw.frame["label"].isna() & now.frame["label"].notna()).any():
            with suppress(DataError):  # The model or the names in use make -1 a class, so it stays on offer.
                raw = self._sources.read(name, {"label_names": ["-1=-1"]}, no_progress)
        classifier = self._models.unmatched(model, now)
        confusion = probe(raw, answers_of(classifier))
        called: Any = now.frame["label"].groupby(raw.frame["label"]).first().dropna().to_dict()
        current = None
        with suppress(LabelMismatch):
            spelt = match(classifier, now).labels
            current = {old: spelt.index(called[old]) if old in called else None for old in raw.labels}
        best = best_mapping(confusion, raw.labels, len(classifier.labels))[0]
        return LabelFit(classifier.labels, called, best, current, confusion)

    def map_labels(self, name: str, fit: LabelFit, mapping: LabelMapping) -> str:
        """Read a dataset with this mapping from now on. Gives its name: a known dataset gets a named copy."""
        kept = f"{name.replace(':', ' ')} (relabelled)" if is_known(name) else name
        self._catalog.add(name, kept, label_names=fit.label_names(mapping))
        return kept
