"""Whether data is in English."""

from collections.abc import Sequence

from flipmap.language import ENGLISH, language_of


def is_english(texts: Sequence[str]) -> bool:
    return language_of(texts) == ENGLISH
