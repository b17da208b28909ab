"""The words that say what a text is about."""

import re

from flipmap.language.record import ENGLISH
from flipmap.language.words import words

_CLITIC = re.compile(r"['’](?:s|m|d|re|ve|ll)$")


def content_words(text: str) -> list[str]:
    """Each once, case-folded, in order. English stop words are left out, but negations and numbers stay."""
    found = dict.fromkeys(word.text.casefold() for word in words(text))
    return [word for word in found if _CLITIC.sub("", word) not in ENGLISH.stop_words]
