"""How close a phrase is in meaning to a label, by the sentence encoder."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from flipmap.audit.checks.shortcut.sources import Source
from flipmap.maps.neighbors import unit
from flipmap.models.classifier import Floats
from flipmap.records import Example

_CUES, _RIVAL_CUES, _CUES_READ = 20, 150, 5000
_FEWEST_ROWS, _ROWS, _CHARACTERS = 3, 24, 200
_SAME_MEANING = 0.45
# To the encoder, the bare names of these two labels say little about praise and blame.
_GLOSSES = {
    "pos(itive)?|good": ("good", "excellent", "enjoyable", "loved it", "recommended", "best", "delightful"),
    "neg(ative)?|bad": ("bad", "poor", "boring", "hated it", "a waste", "worst", "disappointing"),
}


class LabelMeanings:
    """A label is known by its name, by its other cues and by its rows. None of these alone is reliable."""

    def __init__(self, source: Source, embed: Callable[[Sequence[Example]], Floats], seed: int) -> None:
        self._embed = embed
        self._names = [(label, name) for label in source.labels for name in _spelt_out(label)]
        self._plain_names = [_spelt_out(label)[0] for label in source.labels if len(_spelt_out(label)) == 1]
        self._cues = [(found.label, found.pattern.name) for found in source.associations[:_CUES_READ]]
        self._rival_cues = min(_CUES * (len(source.labels) - 1), _RIVAL_CUES)
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(source.codes >= 0)).tolist()
        self._rows = [(source.labels[int(source.codes[row])], source.examples[row].joined) for row in rows]

    def names_a_label(self, phrase: str) -> bool:
        """Whether it is in any label's name, or means much the same as one."""
        if set() < _stems(phrase) <= _stems(" ".join(self._plain_names)):
            return True
        own, *others = self._encoded([phrase, *self._plain_names])
        return any(own @ name >= _SAME_MEANING for name in others)

    def cosines(self, phrase: str, label: str) -> Iterator[float]:
        """For each way of knowing the label, the phrase's cosine with what sets it apart from the others."""
        names, rivals = _split(label, self._names)
        yield self._cosine(phrase, names, rivals)
        said = set(re.findall(r"\w+", phrase.lower()))
        ours, theirs = _split(
            label, [(whose, cue) for whose, cue in self._cues if said.isdisjoint(cue.split())]
        )
        yield self._cosine(phrase, [*ours[:_CUES], *names], [*theirs[: self._rival_cues], *rivals])
        ours, theirs = _split(label, self._rows)
        ours = [text for text in ours if phrase.lower() not in text.lower()]
        # Where a gloss says what a label means, its rows add only topics.
        if len(ours) >= _FEWEST_ROWS and len(names) == 1:
            yield self._cosine(phrase, ours[:_ROWS], theirs[:_ROWS])

    def _encoded(self, texts: Sequence[str]) -> Floats:
        return unit(self._embed([Example(text[:_CHARACTERS]) for text in texts]))

    def _cosine(self, phrase: str, ours: Sequence[str], theirs: Sequence[str]) -> float:
        direction = self._encoded(ours).mean(axis=0) - self._encoded(theirs).mean(axis=0)
        return float(self._encoded([phrase])[0] @ direction / np.linalg.norm(direction).clip(1e-9))


def _split(label: str, texts: Sequence[tuple[str, str]]) -> Iterable[list[str]]:
    """The texts of the label, and those of the others."""
    return ([text for whose, text in texts if (whose == label) == is_own] for is_own in (True, False))


def _stems(text: str) -> set[str]:
    return set(re.findall(r"(\w{1,4})\w*", text.lower()))


def _spelt_out(label: str) -> Sequence[str]:
    glosses = (gloss for names, gloss in _GLOSSES.items() if re.fullmatch(names, label, re.IGNORECASE))
    return next(glosses, [re.sub(r"[\W_]+", " ", label)])
