"""A stand-in for probabilities, for a model that gives bare labels: how near a text is to each class."""

import functools
import random
from collections.abc import Sequence
from itertools import compress

import numpy as np
import regex

from flipmap.generate.corpus import Corpus
from flipmap.language import sentences
from flipmap.maps.neighbors import unit
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.encoder import load_encoder
from flipmap.records import HANDED_OFF, Example

_MOST_ROWS = 500
_MOST_CHARACTERS = 100_000
_SEPARATOR = regex.compile(r"[\W_]+|(?<=\p{Ll})(?=\p{Lu})")
_NUMBERED = regex.compile(r"(label|class)?[ \d]*")


class Nearness:
    """A class is the sentence encoder's mean vector of its name and of the rows that the model puts in it."""

    def __init__(self, classifier: Classifier, rows: Sequence[Example]) -> None:
        self._labels = classifier.labels
        most = getattr(classifier.model, "budget", None) or _MOST_ROWS
        sample = random.Random(0).sample(list(rows), min(len(rows), most))
        sample = sample[: np.searchsorted(np.cumsum([len(row.text) for row in sample]), _MOST_CHARACTERS)]
        names = [_SEPARATOR.sub(" ", label).lower() for label in self._labels]
        names = ["" if _NUMBERED.fullmatch(name) else name for name in names]
        chosen = classifier.classify(sample).chosen
        answered = chosen != HANDED_OFF
        self._texts = [*names, *(row.text for row in compress(sample, answered))]
        self._classes = np.concatenate([range(len(names)), chosen[answered]])
        self._vectors = _vectors(self._texts)
        self._vectors[[not text for text in self._texts]] = 0
        self._centres = unit(np.array([self._vectors[self._classes == i].sum(0) for i in range(len(names))]))

    def cosines(self, texts: Sequence[str]) -> Floats:
        """Shape (texts, labels). The encoder remembers sentences, so an edit costs one sentence."""
        return np.asarray(_vectors(texts) @ self._centres.T)

    def runner_up(self, text: str, label: str | None) -> str:
        """The nearest class other than `label`."""
        cosines = dict(zip(self._labels, self.cosines([text])[0], strict=True))
        return max((other for other in self._labels if other != label), key=cosines.__getitem__)

    @functools.cached_property
    def corpus(self) -> Corpus:
        """The rows under the model's labels, for data that has none of its own."""
        rows = slice(len(self._labels), None)
        return Corpus(self._texts[rows], [self._labels[i] for i in self._classes[rows]])


def _vectors(texts: Sequence[str]) -> Floats:
    parts = [[sentence.text for sentence in sentences(text)] or [text] for text in texts]
    vectors = load_encoder().embed([Example(part) for own in parts for part in own])
    return unit(np.add.reduceat(vectors, np.cumsum([0, *map(len, parts[:-1])])))
