"""What the user's data teaches about wording: its words, its pairs of words, and each class's rows."""

import functools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import regex

from flipmap.data.dataset import Dataset
from flipmap.maps.neighbors import unit
from flipmap.models.classifier import Floats
from flipmap.models.encoder import load_encoder
from flipmap.records import Example

_MOST_CHARACTERS = 2_000_000
_ROWS_OF_A_CLASS = 300
_ENCODED_ROWS = 60
_NEAREST_ROWS = 3
_LEAST_PHRASES = 10
_CONTEXT_CHARACTERS = 30  # Enough for the word beside an edit.
_SMOOTHING = 20  # With little data, nothing is surprising.
# Data is narrow if its next word is new with less than this chance. A new word then counts so many times.
_NARROW, _OFF_TOPIC = 0.03, 1.7
_WORD = regex.compile(r"\w+(?:'\w+)*")


def plain_words(text: str) -> list[str]:
    return list(_WORD.findall(text.lower().replace("’", "'")))


class Corpus:
    """Texts, each with its label or None. Of large data it reads a seeded sample."""

    def __init__(self, texts: Sequence[str] = (), labels: Sequence[str | None] = ()) -> None:
        self.rows: dict[str, list[str]] = defaultdict(list)
        self._words: Counter[str] = Counter()
        self._pairs: Counter[tuple[str, str]] = Counter()
        self._holding: Counter[str] = Counter()
        self._count = characters = 0
        for i in random.Random(0).sample(range(len(texts)), len(texts)):
            label = labels[i]
            if label is not None and len(self.rows[label]) < _ROWS_OF_A_CLASS:
                self.rows[label].append(texts[i])
            if characters < _MOST_CHARACTERS:
                found = plain_words(texts[i])
                self._words.update(found)
                self._pairs.update(pairwise(found))
                self._holding.update(set(found))
                self._count, characters = self._count + 1, characters + len(texts[i])
        self._new_word, self._new_pair = _surprise(self._words), _surprise(self._pairs)
        self._is_narrow = math.exp(-self._new_word) < _NARROW
        self._new_word *= _OFF_TOPIC if self._is_narrow else 1
        self.leanings = functools.cache(self._leanings)
        self._vectors = functools.cache(self._encoded)

    def share(self, word: str) -> float:
        """Of the rows that hold the word. One row alone counts for nothing."""
        return self._holding[word] / self._count if self._holding[word] > 1 else 0.0

    def novelty(self, before: str, new: str, after: str) -> float:
        """In nats, how unlike the data new words are between two texts. Data on any topic gives little."""
        own = plain_words(new)
        run = [
            *plain_words(before[-_CONTEXT_CHARACTERS:])[-1:],
            *own,
            *plain_words(after[:_CONTEXT_CHARACTERS])[:1],
        ]
        unseen = (
            sum(word not in self._words for word in own),
            sum(p not in self._pairs for p in pairwise(run)),
        )
        return self._new_word * unseen[0] + self._new_pair * unseen[1]

    def opens_set_phrase(self, word: str, after: str) -> bool:
        """Whether narrow data seldom has the word without the next, as "top" in "top up"."""
        pair = word.lower(), "".join(plain_words(after[:_CONTEXT_CHARACTERS])[:1])
        return self._is_narrow and self._pairs[pair] > max(_LEAST_PHRASES, self._words[pair[0]] / 2)

    def _leanings(self, label: str) -> dict[str, float]:
        """The words of the class's rows, by how much they mark it out, the most telling first."""
        rows = self.rows.get(label, [])
        own = Counter(word for row in rows for word in dict.fromkeys(plain_words(row)))
        shares = {word: count / len(rows) for word, count in own.items()}
        floor = 1 / max(1, self._count)
        scores = {w: math.sqrt(s) * math.log(s / max(self.share(w), floor)) for w, s in shares.items()}
        return dict(sorted(scores.items(), key=lambda item: -item[1]))

    def leads(self, texts: Sequence[str], label: str, rivals: Sequence[str]) -> Floats:
        """By how much each text is nearer to the label's rows than to any rival's, by the encoder."""
        vectors = _unit_vectors(texts)
        near = [
            np.sort(vectors @ self._vectors(name).T)[:, -_NEAREST_ROWS:].mean(1)
            for name in [label, *(rival for rival in rivals if self.rows.get(rival))]
        ]
        return np.asarray(near[0] - np.max(near[1:], axis=0) if near[1:] else near[0])

    def _encoded(self, label: str) -> Floats:
        return _unit_vectors(self.rows[label][:_ENCODED_ROWS])


@functools.lru_cache(4)
def corpus_of(data: Dataset | None) -> Corpus:
    if data is None:
        return Corpus()
    labels = [label or None for label in data.frame["label"].fillna("")]
    return Corpus([example.joined for example in data.examples()], labels)


def _surprise(counts: Counter[str] | Counter[tuple[str, str]]) -> float:
    """At an unseen item, whose chance is the share of items seen once (Good 1953)."""
    return -math.log(
        (sum(count == 1 for count in counts.values()) + _SMOOTHING) / (counts.total() + _SMOOTHING)
    )


def _unit_vectors(texts: Sequence[str]) -> Floats:
    return unit(load_encoder().embed([Example(text) for text in texts]))
