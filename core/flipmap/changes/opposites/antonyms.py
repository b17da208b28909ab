"""Opposites in English: of praise and blame from the lexicon, and everyday ones from antonyms.txt."""

import functools

from flipmap.changes.opposites.lexicon import entries
from flipmap.language import ENGLISH

_PAIRS = [pair.split("/") for pair in ENGLISH.read("antonyms.txt").split()]


@functools.lru_cache(1 << 16)
def antonyms(word: str) -> list[str]:
    entry = entries().get(word := word.lower())
    everyday = [other for pair in _PAIRS if word in pair for other in pair if other != word]
    return list(dict.fromkeys([*(entry.opposites if entry else ()), *everyday]))


def are_opposites(old: str, new: str) -> bool:
    signs = [entry.sign if (entry := entries().get(word.lower())) else 0 for word in (old, new)]
    return signs[0] * signs[1] < 0 or new.lower() in antonyms(old)
