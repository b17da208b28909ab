"""A model's probabilities for the texts that an audit edits, asked once and stored as they come."""

import functools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from flipmap.jobs.chunks import CHUNK_SECONDS, paced
from flipmap.jobs.workers import Workers
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Example
from flipmap.store import evaluations as tables
from flipmap.store.database import Store
from flipmap.store.files import digest

# A write costs as much as a thousand answers of a linear model, so answers wait until they are worth one.
_UNSAVED_SECONDS = 2.0


@dataclass(eq=False)
class Answers:
    """`measure` names the answers in the `store`. `tick` is called between pieces of work, and may cancel."""

    classifier: Classifier
    store: Store | None = None
    measure: str = ""
    workers: Workers = field(default_factory=lambda: Workers(None, None))
    tick: Callable[[], None] = lambda: None
    known: dict[Example, Sequence[float]] = field(default_factory=dict, init=False)
    _unsaved: dict[str, Sequence[float]] = field(default_factory=dict, init=False)
    _unsaved_seconds: float = field(default=0.0, init=False)
    _pace: int = field(default=1, init=False)

    def __call__(self, examples: Sequence[Example]) -> Floats:
        keys = {e: digest(repr(e)) for e in dict.fromkeys(examples) if e not in self.known}
        self.known |= {example: self._stored[key] for example, key in keys.items() if key in self._stored}
        # Like lengths need little padding.
        if missing := sorted((e for e in keys if e not in self.known), key=lambda e: len(e.joined)):
            try:
                self._ask(missing, keys)
            except BaseException:  # Ctrl-C, cancel and a dead server lose nothing that was answered.
                self._save()
                raise
        width = len(self.classifier.labels)
        return np.array([self.known[example] for example in examples], np.float32).reshape(-1, width)

    @functools.cached_property
    def _stored(self) -> dict[str, Sequence[float]]:
        return tables.all_measured(self.store, self.measure) if self.store else {}

    def _ask(self, examples: list[Example], keys: dict[Example, str]) -> None:
        paid_batch = getattr(self.classifier.model, "batch_rows", None)
        size = min(paid_batch or len(examples), self.workers.chunk_rows())
        chunks = [range(len(examples))[first : first + size] for first in range(0, len(examples), size)]
        work = functools.partial(Classifier.probabilities, self.classifier)
        clock = time.monotonic()
        for piece, rows in paced(work, examples, chunks, self.workers.spread, self._pace):
            seconds = max(time.monotonic() - clock, 1e-6)
            self._pace = max(1, min(int(len(piece) * CHUNK_SECONDS / seconds), 4 * self._pace, 1000))
            for position, row in zip(piece, rows.tolist(), strict=True):
                self.known[examples[position]] = self._unsaved[keys[examples[position]]] = row
            self._unsaved_seconds += seconds
            if paid_batch or self._unsaved_seconds >= _UNSAVED_SECONDS:
                self._save()
            self.tick()
            clock = time.monotonic()

    def _save(self) -> None:
        if self.store and self._unsaved:
            tables.save_measures(self.store, self.measure, self._unsaved)
        self._unsaved, self._unsaved_seconds = {}, 0.0
