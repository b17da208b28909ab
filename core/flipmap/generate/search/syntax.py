"""Where English lets a word be replaced, inserted or left out, as far as the words beside it show."""

import functools
from collections.abc import Sequence

import regex
from rapidfuzz.distance import Postfix, Prefix

from flipmap.generate.search.edits import Place
from flipmap.generate.search.kinds import is_name
from flipmap.language import Span
from flipmap.language.grammar import (
    CONJUNCTIONS,
    DETERMINERS,
    PREPOSITIONS,
    QUESTION_WORDS,
    SUBJECTS,
    auxiliary,
    forms,
    is_content,
    is_number,
    word_set,
)

_WORD_BEFORE = regex.compile(r"(?r)([\w'’]+) $")
_WORD_AFTER = regex.compile(r" ([\w'’]+)")
_NOUNS = {"NN", "NNS"}
_DEGREES = word_set("very too so really quite rather extremely")
_PARTICLES = word_set("up down out off")
# A phrase that begins with one of the others is most often needed by the word before it.
_ADJUNCTS = PREPOSITIONS - {"of"} - _PARTICLES | word_set("while because and as")


def slot_at(text: str, place: Place) -> str | None:
    """What may go there: a `word` of the old one's form, a `name`, an `adjective` or an `adverb`."""
    word = place.anchor
    before, after = _beside(text, word)
    edges = text[max(0, word.start - 1) : word.start] + text[word.end : word.end + 1]
    if not is_content(word.text) or place.start != word.start or {*edges} & {*"-/@_"}:
        return None
    if is_name(text, word.start, word.text):
        is_alone = not any(other[:1].isupper() for other in (before, after))
        return "name" if is_alone and place.end == word.end else None
    if place.end == word.end:
        # Few other verbs go with the particle of "sucks up" or "runs out".
        return None if after in _PARTICLES and _is_verb(word.text) else "word"
    tags = forms(word.text)
    if (before.lower() in DETERMINERS or is_number(before)) and tags & _NOUNS and "JJ" not in tags:
        return "adjective"
    return "adverb" if auxiliary(before) == "be" and "VBG" in tags else None


def keeps_its_part(text: str, place: Place, new: str) -> bool:
    """False where a word that can be a noun stands as one, as in "enormous fun", and `new` cannot."""
    word = place.anchor
    before, after = _beside(text, word)
    ends_phrase = (before.lower() in DETERMINERS or "JJ" in forms(before)) and not is_content(after)
    is_noun = forms(word.text) & _NOUNS and ends_phrase and text[word.end : word.end + 1] != ","
    return not is_noun or bool(forms(new.split()[-1]) & _NOUNS)


def fits_in_place(old: Sequence[str], new: Sequence[str]) -> bool:
    """Whether the words in which two lower-case sentences differ begin and end as the same parts of speech.

    Words that are only added must be modifiers of a noun, or a phrase of their own.
    """
    first = Prefix.similarity(old, new)
    kept = Postfix.similarity(old[first:], new[first:])
    gone, come = old[first : len(old) - kept], new[first : len(new) - kept]
    before, after = "".join(old[first - 1 : first]), old[-kept] if kept else ""
    if gone and come:
        return bool(_parts(gone[0]) & _parts(come[0])) and bool(_parts(gone[-1]) & _parts(come[-1]))
    if "noun" in _parts(after) and (before in DETERMINERS | PREPOSITIONS or "JJ" in forms(before)):
        return all(_parts(word) & {"noun", "JJ", "VBG"} for word in come)
    return bool(come) and come[0] in _ADJUNCTS and is_content(before) and not is_content(after)


@functools.lru_cache(1 << 16)
def _parts(word: str) -> frozenset[str]:
    """The parts of speech that it can be. A word of no known class is like itself alone."""
    closed = {
        "determiner": word in DETERMINERS or is_number(word),
        "preposition": word in PREPOSITIONS,
        "conjunction": word in CONJUNCTIONS,
        "subject": word.partition("'")[0] in SUBJECTS,
        "question": word.partition("'")[0] in QUESTION_WORDS,
        "auxiliary": auxiliary(word),
    }
    tags = {"noun" if tag in _NOUNS else tag for tag in forms(word)}
    return frozenset({name for name, holds in closed.items() if holds} | tags or {word})


def _beside(text: str, word: Span) -> tuple[str, str]:
    """The words before and after it. Empty where a mark stands between."""
    before = _WORD_BEFORE.search(text, max(0, word.start - 30), word.start)
    after = _WORD_AFTER.match(text, word.end)
    return before[1] if before else "", after[1] if after else ""


def _is_verb(word: str) -> bool:
    return "JJ" not in forms(word) and any(tag.startswith("VB") for tag in forms(word))


def is_optional(plain: Sequence[str], first: int, stop: int) -> bool:
    """Whether a lower-case clause stands without `plain[first:stop]`: a modifier, or a whole phrase."""
    before, word = ["", *plain][first : first + 2]
    after, later, *_ = rest = [*plain[stop:], "", ""]
    if stop - first == 1:
        tags, following = forms(word), forms(after)
        if word in _DEGREES:
            return bool(following & {"JJ", "RB"}) and {"that", "to"}.isdisjoint(rest)
        if word.endswith("ly") and "RB" in tags:
            return before not in _DEGREES | CONJUNCTIONS and after not in CONJUNCTIONS
        opens_phrase = not first or before in DETERMINERS | PREPOSITIONS - {"to"} or is_number(before)
        if ("JJ" in tags and (opens_phrase or "JJ" in forms(before))) or (not first and is_number(word)):
            return bool(following & _NOUNS) or ("JJ" in following and is_content(later))
        return word in ("outside", "inside", "outdoors", "indoors") and not after and is_content(before)
    ends_phrase = not after or (auxiliary(after) and word != "and") or after in _ADJUNCTS - {"and", "to"}
    if word not in _ADJUNCTS or not is_content(before) or not is_content(plain[stop - 1]) or first < 2:
        return False
    if word == "to" and _is_verb(before) and "VB" in forms(plain[first + 1]):  # As in "I need to pay".
        return False
    return bool(ends_phrase) and {"between", "both"}.isdisjoint(plain[:first])
