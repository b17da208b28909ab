"""Vectors, computed once for a dataset version and a model."""

import functools
import shutil
from dataclasses import dataclass

import numpy as np
from more_itertools import sliced

from flipmap.catalog.answers import Answers
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, DataError
from flipmap.jobs.chunks import characters, paced
from flipmap.jobs.workers import Workers
from flipmap.models.abilities import Trainable
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Example, Predictions, Progress
from flipmap.store.files import digest
from flipmap.store.layout import Layout
from flipmap.store.row_file import RowFile
from flipmap.training.vectors import Space, VectorSource, blended, classifier_source, encoder_source

_BLENDED_AT_ONCE = 4096


@dataclass(eq=False)
class Vectors:
    _layout: Layout
    _workers: Workers
    _answers: Answers

    def forget(self, version: str) -> None:
        """Free the disk that a dataset version's vectors and neighbours take. They return when needed."""
        shutil.rmtree(self._layout.vectors(version), ignore_errors=True)

    def row_file(self, dataset: Dataset, *key: object) -> RowFile:
        return RowFile(self._layout.vectors(dataset.version) / digest(*key))

    def file(self, dataset: Dataset, source: VectorSource) -> RowFile:
        return self.row_file(dataset, *Space((source,)).key)

    def in_space(self, dataset: Dataset, space: Space, progress: Progress) -> Floats:
        """Shape (rows, width). A blend has a file of its own, so that it need not fit in memory."""
        file, rows = self.row_file(dataset, *space.key), dataset.frame.index.to_numpy()
        if file.missing(rows).any():
            parts = [self.of(dataset, source, progress) for source in space.sources]
            for some in sliced(np.flatnonzero(file.missing(rows)), _BLENDED_AT_ONCE):
                file.write(rows[some], blended(parts[0][some], parts[1][some]))
        return file.read(rows)

    def of(self, dataset: Dataset, source: VectorSource, progress: Progress) -> Floats:
        """Shape (rows, width). A classifier's predictions come from the same pass, and are stored too."""
        file, rows = self.file(dataset, source), dataset.frame.index.to_numpy()
        missing = np.flatnonzero(file.missing(rows))
        if not len(missing):
            return file.read(rows)
        done = len(rows) - len(missing)
        progress("Encoding", done, len(rows))
        everything = dataset.examples()
        examples = [everything[position] for position in missing]
        ask = self._answers.of(source.classifier(), dataset) if source.kind == "classifier" else None
        work = functools.partial(_encode, source)
        pieces = paced(work, examples, self._workers.chunk_rows, self._workers.spread, characters)
        for piece, (vectors, scores) in pieces:
            positions = missing[piece]
            if ask is not None and scores:
                ask.keep(
                    [examples[position] for position in piece], Predictions.highest(scores[0]), scores[1]
                )
            file.write(rows[positions], vectors)
            done += len(positions)
            progress("Encoding", done, len(rows))
        return file.read(rows)


def own_source(classifier: Classifier) -> VectorSource:
    """The classifier's own vectors, or the sentence encoder's where it has none."""
    return classifier_source(classifier) if classifier.can(Trainable) else encoder_source()


def require_labels(dataset: Dataset, reason: str) -> None:
    if not dataset.frame["label"].notna().any():
        raise DataError(f"{reason}, and {dataset.name} has no labels. Name their column with {OPTION.label}.")


def _encode(source: VectorSource, examples: list[Example]) -> tuple[Floats, tuple[Floats, list[bool]] | None]:
    if source.kind != "classifier":
        return source.vectors(examples), None
    classifier = source.classifier()
    probabilities, vectors = classifier.embed(examples)
    return vectors, (probabilities, classifier.truncated(examples))
