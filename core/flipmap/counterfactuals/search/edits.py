"""Which edits are legal, and how one is fitted into a text: case, spacing and a/an."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from flipmap.text import Change, Span, apply, sentences, words
from flipmap.text.words import UNSPACED

_SHORT_WORDS = 40
_PASSAGE_WORDS = 26
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?>\n])[\s\"'“(]*$")
_ARTICLE = regex.compile(r"(?r)(?<![\w'’-])(an?)(\s+)$", regex.IGNORECASE)
_VOWEL_SOUND = regex.compile(
    r"(?!uni[^nmd]|u[rst][aeiou]|uk|eu|ewe|onc?e\b)[aeiou]|hour|honest|hono|heir|8|1[18]\b", regex.IGNORECASE
)


@dataclass(frozen=True)
class Limits:
    """Words or phrases that must stay, and the number of characters at the end that the model never reads."""

    locked: Sequence[str] = ()
    unread: int = 0

    def allows(self, text: str, change: Change) -> bool:
        if change.end > len(text) - self.unread:
            return False
        return not any(change.start < end and start < change.end for start, end in self._locked_spans(text))

    def _locked_spans(self, text: str) -> list[tuple[int, int]]:
        letter = rf"[^\W{UNSPACED}]"
        return [
            match.span()
            for phrase in self.locked
            if phrase.strip()
            for match in regex.finditer(rf"(?i)(?<!{letter}){regex.escape(phrase.strip())}(?!{letter})", text)
        ]


def is_short(text: str) -> bool:
    return len(words(text)) <= _SHORT_WORDS


def passages(text: str, short: bool) -> list[Span]:
    """The stretches within which edits are proposed and judged: a short text whole, else its sentences."""
    if short:
        return [Span(0, len(text), text, "sentence")]
    found = []
    for sentence in sentences(text):
        inside = words(sentence.text)
        parts = -(-len(inside) // _PASSAGE_WORDS)
        cuts = [0, *(inside[len(inside) * i // parts].start for i in range(1, parts)), len(sentence.text)]
        for start, end in pairwise(cuts):
            found.append(
                Span(sentence.start + start, sentence.start + end, sentence.text[start:end], "sentence")
            )
    return found


def starts_sentence(text: str, position: int) -> bool:
    return bool(_SENTENCE_START.match(text, 0, position))


def fitted(text: str, start: int, end: int, new: str) -> Change:
    """The change that puts words, or nothing, in the place of whole words or between them."""
    if start == end:
        change = _inserted(text, start, new)
    elif new:
        change = Change(start, end, _cased_like(text[start:end], new, starts_sentence(text, start)))
    else:
        change = _deleted(text, start, end)
    return _with_article(text, change)


def _cased_like(old: str, new: str, opens: bool) -> str:
    if old.isupper() and len(old) > 1:
        return new.upper()
    if old[0].isupper() and (opens or old != "I"):
        return new[0].upper() + new[1:]
    return new


def _inserted(text: str, position: int, new: str) -> Change:
    new = new.upper() if text.isupper() else new
    if _UNSPACED.match(new):
        return Change(position, position, new)
    follows_word = (
        position > 0 and not text[position : position + 1].isalnum() and not text[position - 1].isspace()
    )
    return Change(position, position, f" {new}" if follows_word else f"{new} ")


def _deleted(text: str, start: int, end: int) -> Change:
    if text[end : end + 1] != " ":
        return Change(start - (text[start - 1 : start] == " "), end, "")
    if text[start].isupper() and starts_sentence(text, start) and text[end + 1 : end + 2].islower():
        return Change(start, end + 2, text[end + 1].upper())
    return Change(start, end + 1, "")


def _with_article(text: str, change: Change) -> Change:
    """The change, widened to mend an a or an before it; or mended, if it ends in one."""
    rest = text[change.end : change.end + 20]
    if own := _ARTICLE.search(change.text + rest[: len(rest) - len(rest.lstrip())]):
        mended = _article(own[1], rest.lstrip())
        change = Change(change.start, change.end, apply(change.text, [Change(*own.span(1), mended)]))
    before = _ARTICLE.match(text, 0, change.start)
    # A capital A inside a sentence is a name, as in "vitamin A".
    if not before or (before[1] == "A" and not text.isupper() and not starts_sentence(text, before.start())):
        return change
    mended = _article(before[1], change.text + rest)
    # In other languages "a" and "an" are other words: mend them only where the text followed the English rule.
    if mended == before[1] or _article(before[1], text[change.start :]) != before[1]:
        return change
    return Change(before.start(), change.end, mended + before[2] + change.text)


def _article(old: str, following: str) -> str:
    if not following[:1].isalnum():
        return old
    ending = "N" if following[:2].isupper() and old.isupper() else "n"
    return old[0] + ending * bool(_VOWEL_SOUND.match(following))
