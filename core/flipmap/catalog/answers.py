"""A model's answers, asked once in a command and stored as they come, so that a stop loses none.

A model that is fingerprinted from its files is answered from the store ever after. Any other is asked again
by each command. Only a command that was stopped goes on from its stored answers, if a sample still agrees.
"""

import functools
import math
import random
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from flipmap.data.dataset import Dataset
from flipmap.errors import logger
from flipmap.jobs.chunks import CHUNK_ROWS, characters, paced
from flipmap.jobs.locks import Locks
from flipmap.jobs.workers import Workers
from flipmap.models.caps import CLASSIFIER_CAPS
from flipmap.models.classifier import Classifier
from flipmap.models.threads import obey_cancel
from flipmap.records import Example, Prediction, Predictions, Progress, no_progress
from flipmap.store import inputs
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.layout import Layout
from flipmap.store.maps import rows_key
from flipmap.store.predictions import Packed, PredictionLog, keys_of, packed, unpacked

Item = TypeVar("Item")

_TOLERANCE = 0.01
"""A probability may move this much and still agree. A server's probabilities vary with its batches."""
_INT8_ODDS = 4
"""A decision is close if it changes when the odds of the likeliest label are off by this factor."""
_LARGEST_SAMPLE = 32
_thread = threading.local()


def is_fingerprinted(classifier: Classifier) -> bool:
    return classifier.is_fingerprinted


def are_close(one: ArrayLike, other: ArrayLike) -> bool:
    return np.allclose(one, other, atol=_TOLERANCE)


def sample(items: Sequence[Item]) -> list[Item]:
    """Those to ask again before a stopped command goes on. They leave half of a cap for new work."""
    affordable = CLASSIFIER_CAPS.get().room(2, 1) or 1
    size = min(math.ceil(math.sqrt(len(items))), _LARGEST_SAMPLE, affordable)
    return random.Random(len(items)).sample(items, size)


class Ask:
    """A classifier's answers, of which none is asked twice. With no `log`, nothing is stored."""

    batch_rows = 32

    def __init__(
        self, classifier: Classifier, workers: Workers | None = None, log: PredictionLog | None = None
    ) -> None:
        self.labels, self.identity = classifier.labels, classifier.identity
        self._classifier, self._workers, self.logger = classifier, workers or Workers(None, None), log
        self._known: Packed = log.read() if log else {}
        self._wanted: set[int] = set()
        self._room = 0

    def __len__(self) -> int:
        """How many distinct examples it has been asked about."""
        return len(self._wanted)

    def classify(self, examples: Sequence[Example], progress: Progress = no_progress) -> Predictions:
        return self._answers(examples, progress)[0]

    __call__ = classify

    def screen(
        self, examples: Sequence[Example], decide: Callable[[Predictions], Predictions]
    ) -> Predictions:
        """The decisions of the model's int8 copy, which are not stored. Close ones are the model's own."""
        self._wanted.update(keys_of(examples))
        quick = self._classifier.quick()
        scores = (self if quick is self._classifier else quick).classify(examples).probabilities
        is_top = scores == scores.max(axis=1, keepdims=True)
        tilted = (scores * odds**is_top for odds in (_INT8_ODDS, 1 / _INT8_ODDS))
        high, low = (decide(Predictions.highest(p / p.sum(axis=1, keepdims=True))).chosen for p in tilted)
        scores[high != low] = self.classify(list(compress(examples, high != low))).probabilities
        return decide(Predictions.highest(scores))

    def truncated(self, examples: Sequence[Example]) -> list[bool]:
        return self._answers(examples, no_progress)[1]

    @property
    def classifier(self) -> Classifier:
        """For code that takes a classifier, and needs only its answers."""
        return Classifier(self, self._classifier.name)

    def keep(self, examples: Sequence[Example], predictions: Predictions, truncated: Sequence[bool]) -> None:
        """Take answers that the model has just given. A text that has an answer keeps it."""
        answers = packed(keys_of(examples), predictions, truncated)
        self._add({key: answer for key, answer in answers.items() if key not in self._known})

    def forget(self) -> None:
        """Drop the answers so far, stored ones too."""
        self._known = {}
        if self.logger:
            self.logger.clear()

    def _most(self) -> int:
        """One batch of the model's, which shrinks near a cap, so that the cap loses no paid answer."""
        return min(self._workers.chunk_rows(), getattr(self._classifier.model, "batch_rows", CHUNK_ROWS))

    def _add(self, answers: Packed) -> None:
        if self.logger:
            self.logger.append(answers)
        self._known |= answers

    def _answers(self, examples: Sequence[Example], progress: Progress) -> tuple[Predictions, list[bool]]:
        self._wanted.update(keys := keys_of(examples))
        self._complete(dict(zip(keys, examples, strict=True)), progress)
        return unpacked(self._known, keys, len(self.labels))

    def _complete(self, wanted: dict[int, Example], progress: Progress) -> None:
        if not (missing := [example for key, example in wanted.items() if key not in self._known]):
            return
        done = len(wanted) - len(missing)
        progress("Predicting", done, len(wanted))
        work = functools.partial(_asked, self._classifier)
        for piece, answers in paced(work, missing, self._most, self._workers.spread, characters, self._room):
            self._add(answers)
            self._room = max(self._room, sum(characters(missing[position]) for position in piece))
            done += len(piece)
            progress("Predicting", done, len(wanted))
            obey_cancel.get()()


class _AskAgain(Ask):
    """For a model that is not fingerprinted. Its `log` holds the answers of this command alone.

    `earlier` holds those of finished commands. They are never used as answers, only to notice a change.
    """

    def __init__(
        self,
        classifier: Classifier,
        workers: Workers,
        log: PredictionLog,
        earlier: PredictionLog,
        on_change: Callable[[], None],
    ) -> None:
        super().__init__(classifier, workers, log)
        self._stopped, self._known = self._known, {}
        self._earlier, self._seen, self._on_change = earlier, earlier.read(), on_change

    def finish(self) -> None:
        self._earlier.append({key: answer for key, answer in self._known.items() if key not in self._seen})
        self.forget()

    def forget(self) -> None:
        super().forget()
        self._stopped = {}

    def _add(self, answers: Packed) -> None:
        super()._add(answers)
        if not self._agree(answers, self._seen):
            self._on_change()
            self._earlier.clear()
            self._seen = {}

    def _complete(self, wanted: dict[int, Example], progress: Progress) -> None:
        if self._stopped and wanted:
            again = sample([example for key, example in wanted.items() if key in self._stopped])
            # Not logged yet: after another stop, they would vouch for the answers that they contradict.
            now = _asked(self._classifier, again)
            if now and self._agree(now, self._stopped):
                self._known, self._stopped = self._stopped, {}
            else:
                self.forget()
                self._add(now)
        super()._complete(wanted, progress)

    def _agree(self, now: Packed, then: Packed) -> bool:
        both = [key for key in now if key in then]
        new, old = (unpacked(answers, both, len(self.labels))[0] for answers in (now, then))
        return np.array_equal(new.chosen, old.chosen) and are_close(new.probabilities, old.probabilities)


def _asked(classifier: Classifier, examples: list[Example]) -> Packed:
    return packed(keys_of(examples), classifier.classify(examples), classifier.truncated(examples))


class _Command(ExitStack):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.asks: dict[Path, Ask] = {}
        self.at_finish: dict[str, Callable[[], None]] = {}


@contextmanager
def command(name: str) -> Iterator[None]:
    """The block is one command, or part of one that is running. An exception counts as a stop."""
    with _Command(name) as new:
        if not hasattr(_thread, "command"):
            _thread.command = new
            new.callback(delattr, _thread, "command")
        yield
        for work in new.at_finish.values():
            work()


def at_finish(name: str, work: Callable[[], None]) -> bool:
    """Have the running command do this, unless it is stopped. False if it has such work already."""
    return _thread.command.at_finish.setdefault(name, work) is work


@dataclass(eq=False)
class Answers:
    _store: Store
    _layout: Layout
    _locks: Locks
    _workers: Workers

    def of(self, classifier: Classifier, dataset: Dataset | None = None, *, fresh: bool = False) -> Ask:
        """The running command's answers for the rows and for edits of them. `fresh` drops stored ones."""
        running: _Command | None = getattr(_thread, "command", None)
        if running is None:  # Nothing would say when its answers have served.
            return Ask(classifier, self._workers)
        version = "" if dataset is None else dataset.version
        key = self._layout.predictions(version, classifier.identity + classifier.layout)
        if key not in running.asks:
            rows = dataset and rows_key(dataset.frame.index.to_numpy())
            running.asks[key] = self._opened(classifier, key, running, digest(running.name, rows))
        ask = running.asks[key]
        ask.labels = classifier.labels  # Its outputs may have been renamed since.
        if fresh:
            ask.forget()
        return ask

    def _opened(self, classifier: Classifier, path: Path, running: _Command, work: str) -> Ask:
        lasting = PredictionLog(path, len(classifier.labels))
        if is_fingerprinted(classifier):
            return Ask(classifier, self._workers, lasting)
        name = f"{path.stem}-{work}"
        if (lock := self._locks.claim(name)) is None:
            # The same command is running elsewhere, so its answers are not those of a stopped one.
            return Ask(classifier, self._workers)
        running.callback(lock.release)
        own = replace(lasting, path=path.with_stem(name))
        ask = _AskAgain(classifier, self._workers, own, lasting, lambda: self._outdate(classifier))
        at_finish(name, ask.finish)
        return ask

    def confirm(self, classifier: Classifier, stored: Mapping[Example, Prediction]) -> bool:
        """Whether the model still gives these answers."""
        now = self.of(classifier).classify(list(stored)).each(classifier.labels)
        holds = all(
            new.label == old.label and are_close(new.probabilities, old.probabilities)
            for new, old in zip(now, stored.values(), strict=True)
        )
        if not holds:
            self._outdate(classifier)
        return holds

    def _outdate(self, classifier: Classifier) -> None:
        """Whatever was made from this model until now is out of date."""
        logger.info(f"{classifier.name} answers differently than it did before.")
        inputs.outdate_answers(self._store, classifier.identity)
