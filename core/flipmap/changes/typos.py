"""One slip of the keyboard."""

import zlib
from collections.abc import Container
from random import Random

import regex

from flipmap.changes.edit import Edit, Part
from flipmap.language import Language, words
from flipmap.records import Example

SUBJECT = "typo"

# About 100 tokens, which any model reads.
_READ_CHARACTERS = 400
_TRIES = 12
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_BESIDE = {key: row[max(i - 1, 0) : i] + row[i + 1 : i + 2] for row in _KEYBOARD for i, key in enumerate(row)}
# A shorter word, or a new first letter, is too often another word.
_LONG_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]{3,}")


def _misspelt(word: str, rng: Random) -> str:
    """With two letters swapped, or one dropped, doubled or replaced by the key beside it."""
    at = rng.randrange(1, len(word) - 1)
    letter, following = word[at], word[at + 1]
    slips = [following + letter, following, letter * 2 + following]
    if keys := _BESIDE.get(letter.lower()):
        slips.append(rng.choice(keys.upper() if letter.isupper() else keys) + following)
    return word[:at] + rng.choice(slips) + word[at + 2 :]


def typo(part: Part = "all", real_words: Container[str] = ()) -> Edit:
    """A slip in one word. It never gives one of the lower-case `real_words`, as "food" for "fool" would."""

    def edit(example: Example, rng: Random) -> Example | None:
        places = [
            (name, word)
            for name in example.fields
            for word in words(example.get(name)[: _READ_CHARACTERS + 1])
            if word.end <= _READ_CHARACTERS and _LONG_WORD.fullmatch(word.text)
        ]
        for name, word in rng.choices(places, k=_TRIES) if places else ():
            new = _misspelt(word.text, rng)
            its_part = ("train", "test")[zlib.crc32(new.lower().encode()) % 2]
            if new != word.text and new.lower() not in real_words and part in ("all", its_part):
                text = example.get(name)
                return example.with_field(name, text[: word.start] + new + text[word.end :])
        return None

    return edit


def variants(subject: str | None, part: Part, language: Language) -> dict[str, Edit]:
    return {"One typo": typo(part)} if subject in (None, SUBJECT) else {}
