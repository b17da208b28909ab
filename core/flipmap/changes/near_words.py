"""Rewordings that a dataset suggests: words of nearly one meaning that it uses with the same labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, filterfalse, starmap

import numpy as np
import regex
from numpy.typing import NDArray

from flipmap.changes.identity import lists, mention_words
from flipmap.changes.opposites.antonyms import are_opposites
from flipmap.changes.opposites.lexicon import entries
from flipmap.changes.rewording import Rule
from flipmap.language import Language
from flipmap.language.offensive import is_offensive
from flipmap.records import Example

_MOST_WORDS, _FEWEST_ROWS = 800, 2
_LEAST_COSINE = 0.75
# The share that the two words' distributions over the labels must have in common.
_LEAST_OVERLAP = 0.5
_STEM = 2
_ENDING = regex.compile("(?:ing|ed|ly|(?<![su])s|)$")


def proposed_rules(
    texts: Iterable[Sequence[str]],
    labels: Iterable[int],
    embed: Callable[[Sequence[Example]], NDArray[np.float32]],
    language: Language,
) -> list[Rule]:
    """`texts` are lower-case tokens. A negative label is none, and without labels nothing is proposed.

    An encoder puts opposites, numbers, groups of people and the forms of one word close together too, so
    those are left out.
    """
    from sklearn.metrics.pairwise import cosine_similarity

    uses = defaultdict[str, Counter[int]](Counter)
    for said, label in zip(texts, labels, strict=True):
        for word in dict.fromkeys(said) if label >= 0 else ():
            uses[word][label] += 1
    left_out = language.stop_words.union(
        language.words["telling_words"],
        *mention_words(language).values(),
        *(map(str.lower, groups.groups) for groups in lists(language).values()),
        regex.findall(r"\w+", language.identity["gender"]["words"]),
    )
    usable = (w for w in uses if w.isalpha() and len(w) > _STEM and uses[w].total() >= _FEWEST_ROWS)
    words = sorted(
        filterfalse(is_offensive, set(usable) - left_out), key=lambda word: (-uses[word].total(), word)
    )[:_MOST_WORDS]

    def may_swap(old: str, new: str) -> bool:
        is_like = old[:_STEM] != new[:_STEM] and _kind(old) == _kind(new)
        return is_like and not are_opposites(old, new) and _have_same_labels(uses[old], uses[new])

    if not any(starmap(may_swap, combinations(words, 2))):  # Then the encoder need not be loaded.
        return []
    near = np.argwhere(cosine_similarity(embed([Example(word) for word in words])) >= _LEAST_COSINE)
    return [Rule(*pair) for pair in np.array(words)[near].tolist() if may_swap(*pair)]


def _kind(word: str) -> tuple[str, int]:
    """Its ending, and whether it is praise or blame."""
    return _ENDING.findall(word)[0], entries()[word].sign if word in entries() else 0


def _have_same_labels(one: Counter[int], other: Counter[int]) -> bool:
    return sum(min(one[n] / one.total(), other[n] / other.total()) for n in one) >= _LEAST_OVERLAP
