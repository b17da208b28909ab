"""Telling the revisions of a function apart, so that no stored answer outlives the model that gave it.

A function's first identity stays as it always was: its module's source, and its answers for three texts.
For each such identity, the workspace lists the revisions that it has met. Other code, or another content of
a file that the function reads, is a new revision with an identity of its own. Where only data in memory
differs, or the answers were stored before the list was kept, they are all asked again before any is used.
"""

import copy
import functools
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from flipmap.catalog.sources import Sources
from flipmap.data.dataset import Dataset
from flipmap.jobs.locks import Locks
from flipmap.models.classifier import Classifier
from flipmap.models.fingerprint import file_digest
from flipmap.models.function import FunctionModel, RowFailed
from flipmap.records import Example, no_progress
from flipmap.store import evaluations, results, runs
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.layout import Layout
from flipmap.store.predictions import PredictionLog

_TOLERANCE = 1e-3
_ROWS_AT_ONCE = 256
_RUNS = "runs"
_MEASURE = "revisions"


@dataclass
class _Revision:
    """`code` is None once it has been caught out. `checked` lists the data versions whose answers hold."""

    code: str | None
    data: str
    files: dict[str, str] = field(default_factory=dict)
    checked: list[str] = field(default_factory=list)

    def add(self, files: Sequence[str]) -> None:
        self.files = {path: file_digest(path) for path in files} | self.files


@dataclass(eq=False)
class Revisions:
    _store: Store
    _layout: Layout
    _locks: Locks
    _sources: Sources

    def identified(self, classifier: Classifier, dataset: Dataset | None) -> Classifier:
        """The classifier, under an identity whose stored answers are its own."""
        model = classifier.model
        if not isinstance(model, FunctionModel) or model.watch is None:
            return classifier
        classifier = classifier.around(model.known_as(model.first_identity)).renamed(classifier.labels)
        # The model's lock comes first, as it does when a call reports a new file.
        with classifier.lock, self._listed(model) as known:
            files, state = model.watch.files, model.state
            fitting = [
                number
                for number, revision in enumerate(known)
                if revision.code == state.code and all(file_digest(p) == d for p, d in revision.files.items())
            ]
            if fitting:
                revision = known[fitting[-1]]
                if revision.data != state.data or files.keys() - revision.files.keys():
                    revision.data, revision.checked = state.data, []
            else:
                known.append(revision := _Revision(state.code, state.data))
            number = fitting[-1] if fitting else len(known) - 1
            if not self._holds(revision, _identity(model, number), classifier, dataset):
                revision.code, number = None, len(known)
                known.append(revision := _Revision(state.code, state.data))
                self._holds(revision, _identity(model, number), classifier, dataset)
            if number and number not in fitting:
                logging.getLogger("flipmap").info(f"{classifier.name} has changed, so it is asked again.")
            revision.add(list(files))
        twin = model.known_as(_identity(model, number), functools.partial(self._add_files, model, number))
        return classifier.around(twin).renamed(classifier.labels)

    def _holds(
        self, revision: _Revision, identity: str, classifier: Classifier, dataset: Dataset | None
    ) -> bool:
        """Whether the answers stored under this identity are still the classifier's."""
        if _RUNS not in revision.checked:
            if not all(_agrees(classifier, *answers) for answers in self._in_runs(identity)):
                return False
            revision.checked.append(_RUNS)
        if dataset is not None and dataset.version not in revision.checked:
            path = self._layout.predictions(dataset.version, identity)
            if len(stored := PredictionLog(path, len(classifier.labels)).read()):
                whole = self._sources.whole(dataset)
                positions, examples = whole.frame.index.get_indexer(pd.Index(stored["row"])), whole.examples()
                here = [examples[position] for position in positions[positions >= 0]]
                if not _agrees(classifier, here, stored["probabilities"][positions >= 0]):
                    return False
                if len(here) < len(stored):  # The other rows are checked when they are at hand.
                    return True
            revision.checked.append(dataset.version)
        return True

    def _in_runs(self, identity: str) -> Iterator[tuple[list[Example], list[tuple[float, ...]]]]:
        for run in runs.every(self._store):
            if run.recipe.revisions["classifier"] == identity:
                records = results.records(self._store, run).values()
                answers = {r.request.example: r.request.original.probabilities for r in records}
                answers |= {
                    r.example: r.prediction.probabilities for r in records if r.example and r.prediction
                }
                yield list(answers), list(answers.values())

    def _add_files(self, model: FunctionModel, number: int) -> None:
        with self._listed(model) as known:
            if model.watch and number < len(known):
                known[number].add(list(model.watch.files))

    @contextmanager
    def _listed(self, model: FunctionModel) -> Iterator[list[_Revision]]:
        key = digest(model.first_identity)
        with self._locks.turn(f"revisions-{key}", no_progress):
            stored = evaluations.measured(self._store, _MEASURE, [key]).get(key, [])
            known = [_Revision(**entry) for entry in copy.deepcopy(stored)]
            yield known
            if (now := [asdict(revision) for revision in known]) != stored:
                evaluations.save_measures(self._store, _MEASURE, {key: now})


def _identity(model: FunctionModel, number: int) -> str:
    return f"{model.first_identity}+{number}" if number else model.first_identity


def _agrees(classifier: Classifier, examples: Sequence[Example], stored: Any) -> bool:
    for first in range(0, len(examples), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        try:
            now, then = classifier.counted().probabilities(examples[rows]), np.asarray(stored[rows])
        except RowFailed:
            return False
        if not np.allclose(now, then, atol=_TOLERANCE) or (now.argmax(1) != then.argmax(1)).any():
            return False
    return True
