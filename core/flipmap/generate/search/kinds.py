"""The kind of an edit, read from the words that it takes out and puts in."""

from rapidfuzz.distance import Postfix, Prefix

from flipmap.changes.opposites.antonyms import are_opposites
from flipmap.language import Change, changes, words
from flipmap.language.fitting import starts_sentence
from flipmap.language.grammar import is_number
from flipmap.language.negation import negations

_LONGEST_NEGATION = 3


def kind_of(text: str, change: Change) -> str:
    """Any of `settings.KINDS` but `borrow`, which tells where words came from."""
    start, end = change.start, change.end
    # The edit may have given the next word a capital.
    while text[end : end + 1].isalnum() and text[start:end][-1:].isalnum():
        end += 1
    sides = text[start:end], change.text + text[change.end : end]
    old, new = ([word.text for word in words(side)] for side in sides)
    plain = [["a" if word.lower() == "an" else word.lower() for word in side] for side in (old, new)]
    first = Prefix.similarity(*plain)
    last = Postfix.similarity(plain[0][first:], plain[1][first:])
    old, new = old[first : len(old) - last], new[first : len(new) - last]
    before, after = " ".join(old), " ".join(new)
    if are_opposites(before, after) or are_opposites(*sides):
        return "opposite"
    if bool(negations(before)) != bool(negations(after)) and len(old) <= _LONGEST_NEGATION:
        return "negate"
    if not old or not new:
        return "insert" if new else "delete" if old else "replace"
    if all(map(is_number, old + new)):
        return "number"
    return "entity" if is_name(text, start, before) and after[0].isupper() else "replace"


def kinds_of(original: str, text: str) -> tuple[str, ...]:
    """Each once, in the order of the text."""
    # An article that was mended for the next edit is no edit of its own.
    edits = [
        e
        for e in changes(original, text)
        if {original[e.start : e.end].lower(), e.text.lower()} != {"a", "an"}
    ]
    return tuple(dict.fromkeys(kind_of(original, edit) for edit in edits)) or ("replace",)


def is_name(text: str, start: int, word: str) -> bool:
    """Whether the word at `start` has a capital that neither its place nor shouting explains."""
    return word[0].isupper() and word != "I" and not starts_sentence(text, start) and not text.isupper()
