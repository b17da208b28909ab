"""The words that say what a text is about."""

import functools
import re

from flipmap.language.words import words

# scikit-learn's stop words include these, which can decide a label.
_TELLING = """no not never nobody none nothing nowhere neither nor cannot without alone empty full front back
behind top bottom side together fire bill amount interest system call show move name serious thick thin two
three four five six eight nine ten eleven twelve fifteen twenty forty fifty sixty hundred"""
_ALSO_EMPTY = "s does did doing just got having near really im"
_CLITIC = re.compile(r"['’](?:s|m|d|re|ve|ll)$")


def content_words(text: str) -> list[str]:
    """Each once, case-folded, in order. English stop words are left out, but negations and numbers stay."""
    found = dict.fromkeys(word.text.casefold() for word in words(text))
    return [word for word in found if _CLITIC.sub("", word) not in _stop_words()]


@functools.cache
def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return frozenset(ENGLISH_STOP_WORDS - set(_TELLING.split()) | set(_ALSO_EMPTY.split()))
