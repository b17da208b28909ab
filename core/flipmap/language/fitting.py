"""Fitting new words into a text: case, spacing and a/an."""

import regex

from flipmap.language.diff import Change, apply
from flipmap.language.words import UNSPACED

UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")
_LETTER = rf"[\p{{L}}\p{{N}}_](?<![{UNSPACED}])"
INSIDE_WORD = regex.compile(rf"(?<={_LETTER})(?={_LETTER})")
_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?>\n])[\s\"'“(]*$")
_ARTICLE = regex.compile(r"(?r)(?<![\w'’-])(an?)(\s+)$", regex.IGNORECASE)
_VOWEL_SOUND = regex.compile(
    r"(?!uni[^nmd]|u[rst][aeiou]|uk|eu|ewe|onc?e\b)[aeiou]|hour|honest|hono|heir|8|1[18]\b", regex.IGNORECASE
)


def starts_sentence(text: str, position: int) -> bool:
    return bool(_SENTENCE_START.match(text, 0, position))


def fitted(text: str, start: int, end: int, new: str, english: bool = True) -> Change:
    """The change that puts words, or nothing, in the place of whole words or between them.

    Outside English, "a" and "an" are other words, and stay as they are.
    """
    if start == end:
        change = _inserted(text, start, new)
    elif new:
        change = Change(start, end, _cased_like(text[start:end], new, starts_sentence(text, start)))
    else:
        change = _deleted(text, start, end)
    change = _kept_apart(text, change)
    return _with_article(text, change) if english else change


def _kept_apart(text: str, change: Change) -> Change:
    """With a space wherever two words would run together, as when an emoji stood between them."""
    before, new, after = text[: change.start][-1:], change.text, text[change.end : change.end + 1]
    if INSIDE_WORD.match(before + new + after, len(before)):
        new = f" {new}"
    # A deletion may end inside the next word, to give it a capital.
    if INSIDE_WORD.match(new + after, len(new)) and not INSIDE_WORD.match(text, change.end):
        new = f"{new} "
    return Change(change.start, change.end, new)


def _cased_like(old: str, new: str, opens: bool) -> str:
    if old.isupper() and len(old) > 1:
        return new.upper()
    if old[0].isupper() and (opens or old != "I"):
        return new[0].upper() + new[1:]
    return new


def _inserted(text: str, position: int, new: str) -> Change:
    new = new.upper() if text.isupper() else new
    if UNSPACED_LETTER.match(new):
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
        change = Change(
            change.start, change.end, apply(change.text, [Change(own.start(1), own.end(1), mended)])
        )
    before = _ARTICLE.match(text, 0, change.start)
    # A capital A inside a sentence is a name, as in "vitamin A".
    if not before or (before[1] == "A" and not text.isupper() and not starts_sentence(text, before.start())):
        return change
    mended = _article(before[1], change.text + rest)
    # Where the text broke the rule before, the word may be no article, as in "plan a is".
    if mended == before[1] or _article(before[1], text[change.start :]) != before[1]:
        return change
    return Change(before.start(), change.end, mended + before[2] + change.text)


def _article(old: str, following: str) -> str:
    if not following[:1].isalnum():
        return old
    ending = "N" if following[:2].isupper() and old.isupper() else "n"
    return old[0] + ending * bool(_VOWEL_SOUND.match(following))
