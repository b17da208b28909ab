"""Matching a dataset's labels to a model's outputs by hand, with the predictions as a guide."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from flipmap import data as datasets
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.models import Models, answers_of, match
from flipmap.catalog.sources import Sources
from flipmap.data.classes import label_number
from flipmap.data.labels import LabelMismatch, best_mapping, probe
from flipmap.errors import DataError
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
    confusion: Counter[tuple[str, int]]

    def accuracy(self, mapping: LabelMapping) -> float:
        """On a sample of the rows that the mapping leaves labelled."""
        kept = {pair: count for pair, count in self.confusion.items() if mapping[pair[0]] is not None}
        right = sum(count for (label, output), count in kept.items() if mapping[label] == output)
        return right / max(sum(kept.values()), 1)

    def label_names(self, mapping: LabelMapping) -> list[str]:
        """As `old=new`. Outputs that are only numbered take the data's names, in the outputs' order."""
        numbered = all(label_number(output) is not None for output in self.outputs)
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

    def label_fit(self, name: str, model: ModelSpec) -> LabelFit:
        """How the labels of a named or known dataset fit the model's outputs. It predicts a sample."""
        now, raw = (self._sources.read(name, {"label_names": names}, no_progress) for names in (None, ()))
        if (raw.frame["label"].isna() & now.frame["label"].notna()).any():
            with suppress(DataError):  # The model or the names in use make -1 a class, so it stays on offer.
                raw = self._sources.read(name, {"label_names": ["-1=-1"]}, no_progress)
        classifier = self._models.unmatched(model, now)
        confusion = probe(raw, answers_of(classifier))
        firsts = now.frame["label"].groupby(raw.frame["label"]).first().dropna()
        called = {str(old): str(new) for old, new in firsts.items()}
        current: LabelMapping | None = None
        with suppress(LabelMismatch):
            spelt = match(classifier, now).labels
            current = {old: spelt.index(called[old]) if old in called else None for old in raw.labels}
        best = best_mapping(confusion, raw.labels, len(classifier.labels))[0]
        return LabelFit(classifier.labels, called, best, current, confusion)

    def map_labels(self, name: str, fit: LabelFit, mapping: LabelMapping) -> str:
        """Read a dataset with this mapping from now on. Gives its name: a known dataset gets a named copy."""
        kept = f"{name.replace(':', ' ')} (relabelled)" if datasets.is_known(name) else name
        self._catalog.add(name, kept, label_names=fit.label_names(mapping))
        return kept
