"""All that is known of a language, and telling which language some texts are in.

A language is a folder of `lists/`, named by its ISO 639-1 code. `lists/any` holds what needs no language.
"""

import functools
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

LISTS = files("flipmap.language") / "lists"

_BATCHES = 9
_TEXTS_PER_BATCH = 20
_CHARACTERS_PER_TEXT = 200
_PLAINLY_ENGLISH = 0.12  # The share of the commonest words.


@dataclass(frozen=True)
class Language:
    """The files of `lists/en` say what each list is for. A list that a folder lacks is empty."""

    code: str

    def read(self, name: str) -> str:
        file = LISTS / self.code / name
        return file.read_text("utf-8") if file.is_file() else ""

    @functools.cached_property
    def identity(self) -> dict[str, Any]:
        return tomllib.loads(self.read("identity.toml"))

    @functools.cached_property
    def words(self) -> dict[str, Any]:
        return defaultdict(list, tomllib.loads(self.read("words.toml")))

    def affirmative(self, word: str) -> str | None:
        """What takes a negating word's place when the negation is removed. None for any other word."""
        word = word.lower().replace("’", "'")
        cut = (word.removesuffix(end) for end in self.words["negating_endings"] if word.endswith(end))
        return self.words["negations"][word] if word in self.words["negations"] else next(cut, None)

    def negates(self, word: str) -> bool:
        return self.affirmative(word) is not None

    @functools.cached_property
    def stop_words(self) -> frozenset[str]:
        """Negations and numbers are none, since they can decide a label."""
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        usual = ENGLISH_STOP_WORDS if self == ENGLISH else frozenset()
        return frozenset(usual.difference(self.words["telling_words"]).union(self.words["stop_words"]))


ENGLISH, ANY_LANGUAGE = Language("en"), Language("any")


def language_of(texts: Sequence[str]) -> Language:
    """The language of most of the texts, or `ANY_LANGUAGE` if it has no word lists.

    Texts are read in batches, since one short text says little.
    """
    step = max(1, len(texts) // (_BATCHES * _TEXTS_PER_BATCH))
    sample = [text[:_CHARACTERS_PER_TEXT].lower() for text in texts[::step]]
    said = " ".join(sample).split()
    if sum(word in ENGLISH.words["commonest"] for word in said) > _PLAINLY_ENGLISH * len(said):
        return ENGLISH
    import py3langid  # Its model takes half a second to load.

    count = min(_BATCHES, 1 + len(sample) // _TEXTS_PER_BATCH)
    votes = [py3langid.classify(" ".join(sample[first::count]))[0] for first in range(count)]
    code = max(votes, key=votes.count)
    return Language(code) if votes.count(code) > count / 2 and (LISTS / code).is_dir() else ANY_LANGUAGE
