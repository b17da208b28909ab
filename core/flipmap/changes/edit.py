"""What an edit is, and how a change of one text becomes an edit of an example."""

from collections.abc import Callable, Iterable, Sequence
from random import Random
from typing import Literal, TypeVar

import regex
from more_itertools import map_reduce

from flipmap.language import ENGLISH, Language, apply
from flipmap.language.fitting import fitted
from flipmap.records import Example

Edit = Callable[[Example, Random], Example | None]
"""Gives the changed example, or None where it does not apply."""

TextEdit = Callable[[str, Random], str]

Part = Literal["all", "train", "test"]
"""`train` and `test` share no words or sentences, so a repair made with one can be proved on the other."""

Item = TypeVar("Item")


def portion(items: Sequence[Item], part: Part) -> Sequence[Item]:
    """A list of one, such as the gender that stands against the other, is in every part."""
    return items if part == "all" or len(items) < 2 else items[part == "test" :: 2]


def of_texts(change: TextEdit) -> Edit:
    """Both texts of a pair get the same change, which keeps the relation between them."""

    def edit(example: Example, rng: Random) -> Example | None:
        seed, edited = rng.random(), example
        for name in example.fields:
            edited = edited.with_field(name, change(example.get(name), Random(seed)))
        return None if edited == example else edited

    return edit


def any_of(edits: Sequence[Edit]) -> Edit:
    """A random one of those that apply."""

    def edit(example: Example, rng: Random) -> Example | None:
        return next(filter(None, (one(example, rng) for one in rng.sample(edits, len(edits)))), None)

    return edit


def whole_words(phrases: Iterable[str]) -> str:
    """A pattern for any of the phrases, but not inside a word, a compound, an address or a tag."""
    # Grouped by initial, a long list is matched several times as fast.
    groups = map_reduce(sorted(phrases, key=len, reverse=True), lambda p: p[:1].lower(), regex.escape)
    choices = "|".join(f"(?=(?i:{regex.escape(first)}))(?:{'|'.join(own)})" for first, own in groups.items())
    choices = choices.replace("'", "['’]")
    return rf"(?<![\w@#/<-]|\w['’.])(?:{choices})(?![\w@/-]|['’](?!s\b)\w|\.\w)"


def substituted(
    text: str,
    pattern: regex.Pattern[str],
    new: Callable[[regex.Match[str]], str],
    language: Language = ENGLISH,
) -> str:
    """The text with every match replaced, keeping capitals and mending "a" or "an"."""
    for match in reversed(list(pattern.finditer(text))):
        text = apply(text, [fitted(text, match.start(), match.end(), new(match), language == ENGLISH)])
    return text
