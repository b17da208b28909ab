"""Words with offsets, diffs and distance."""

from flipmap.language.diff import Change, apply, changes, distance, tokens
from flipmap.language.record import ANY_LANGUAGE, ENGLISH, Language, language_of
from flipmap.language.words import Span, pieces, sentences, words

__all__ = [
    "ANY_LANGUAGE",
    "ENGLISH",
    "Change",
    "Language",
    "Span",
    "apply",
    "changes",
    "distance",
    "language_of",
    "pieces",
    "sentences",
    "tokens",
    "words",
]
