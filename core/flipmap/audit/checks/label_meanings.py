"""How close a phrase is in meaning to a label, by the sentence encoder."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from flipmap.audit.checks.shortcut_suspects import Tally
from flipmap.audit.shortcuts.patterns import Phrase
from flipmap.models.classifier import Floats
from flipmap.records import Example

_CUES, _RIVAL_CUES, _ROWS, _CHARACTERS = 20, 150, 24, 200
_SAME_MATTER = 0.45
# To the encoder, the bare names of these two labels say little about praise and blame.
_GLOSSES = {
    "pos(itive)?|good": ("good", "excellent", "enjoyable", "loved it", "recommended", "best", "delightful"),
    "neg(ative)?|bad": ("bad", "poor", "boring", "hated it", "a waste", "worst", "disappointing"),
}


class LabelMeanings:
    """A label is known by its name, by its other cues and by its rows. None of these alone is reliable."""

    def __init__(
        self, tally: Tally, labels: Sequence[str], embed: Callable[[Sequence[Example]], Floats], seed: int
    ) -> None:
        self._embed = embed
        self._vectors: dict[str, Floats] = {}
        self._names = {label: _spelt_out(label) for label in labels}
        self._cues = [
            (item.label, item.pattern.name) for item in tally.found if isinstance(item.pattern, Phrase)
        ]
        order = np.random.default_rng(seed).permutation(len(tally.labels))
        self._rows = [
            (tally.labels[row], tally.corpus.examples[row].joined) for row in order if tally.labels[row]
        ]

    def names_a_label(self, phrase: str) -> bool:
        """Whether it is in any label's name, or means much the same as one."""
        names = [name for spelt in self._names.values() if len(spelt) == 1 for name in spelt]
        stems = {word[:4] for name in names for word in name.lower().split()}
        if (said := re.findall(r"\w+", phrase.lower())) and all(word[:4] in stems for word in said):
            return True
        self._encode([phrase, *names])
        return any(self._vectors[phrase] @ self._vectors[name] >= _SAME_MATTER for name in names)

    def cosines(self, phrase: str, label: str) -> Iterator[float]:
        """For each way of knowing the label, the phrase's cosine with what sets it apart from the others."""
        names = self._names[label]
        rivals = [name for other, spelt in self._names.items() if other != label for name in spelt]
        yield self._cosine(phrase, names, rivals)
        said = set(re.findall(r"\w+", phrase.lower()))
        cues = [(whose, cue) for whose, cue in self._cues[:5000] if said.isdisjoint(cue.split())]
        ours = islice((cue for whose, cue in cues if whose == label), _CUES)
        theirs = islice(
            (cue for whose, cue in cues if whose != label), min(_CUES * (len(self._names) - 1), _RIVAL_CUES)
        )
        yield self._cosine(phrase, [*ours, *names], [*theirs, *rivals])
        own = _starts(
            text for whose, text in self._rows if whose == label and phrase.lower() not in text.lower()
        )
        if (
            len(own) >= 3 and len(names) == 1
        ):  # Where a gloss says what a label means, its rows add only topics.
            yield self._cosine(phrase, own, _starts(text for whose, text in self._rows if whose != label))

    def _encode(self, texts: Iterable[str]) -> None:
        if new := sorted(set(texts) - self._vectors.keys()):
            vectors = self._embed([Example(text) for text in new])
            units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
            self._vectors |= zip(new, units, strict=True)

    def _cosine(self, phrase: str, ours: Sequence[str], theirs: Sequence[str]) -> float:
        self._encode([phrase, *ours, *theirs])
        towards, away = (np.mean([self._vectors[text] for text in side], axis=0) for side in (ours, theirs))
        return float(self._vectors[phrase] @ (towards - away) / max(np.linalg.norm(towards - away), 1e-9))


def _spelt_out(label: str) -> Sequence[str]:
    glosses = (gloss for names, gloss in _GLOSSES.items() if re.fullmatch(names, label, re.IGNORECASE))
    return next(glosses, [re.sub(r"[\W_]+", " ", label)])


def _starts(texts: Iterable[str]) -> list[str]:
    return [text[:_CHARACTERS] for text in islice(texts, _ROWS)]
