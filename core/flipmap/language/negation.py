"""Removing a negation, in any language that lists them, and adding one, which takes English grammar."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from flipmap.language.diff import Change, apply
from flipmap.language.fitting import fitted
from flipmap.language.grammar import (
    CONJUNCTIONS,
    DO,
    QUESTION_WORDS,
    SUBJECTS,
    auxiliary,
    forms,
    inflected,
    is_content,
    lemmas,
    word_set,
)
from flipmap.language.record import ENGLISH, Language
from flipmap.language.words import Span, words

_NEED_A_NEGATION = regex.compile(
    r"(?i)\b(?:any\w*|ever|yet|either|nor|at all|even|much|single|enough|only|bother\w*|help|wait|until"
    r"|why)\b"
)
_SHUN_A_NEGATION = word_set(
    "about both some also still already just absolutely simply truly somewhat rather pretty fairly quite "
    "almost barely"
)
# With one of these, "not" may apply to a part of the sentence alone, and leave the whole true.
_WIDER_SCOPE = regex.compile(
    r"(?i)\b(?:some\w*|any\w*|several|many|few|least|most|one|other|others|another|who|that|which|while|as|"
    r"when|where|because|if|or|but|also|both|all|couple of|there.s)\b|[,;?]"
)
_TENSES = {"do": "VB", "does": "VBZ", "did": "VBD"}


def negations(text: str, language: Language = ENGLISH) -> list[Span]:
    return [word for word in words(text) if language.negates(word.text)]


def affirmed(text: str, start: int, end: int, language: Language = ENGLISH) -> Change:
    """The change that removes the negation at `[start:end]`, with an "even" that leans on it."""
    new = language.affirmative(text[start:end])
    if new is None:  # A contraction that lost its apostrophe, as "isnt" did.
        new = text[start : end - len("nt")].lower()
    end += len(" even") * text.startswith(" even ", end)
    return fitted(text, start, end, new, language == ENGLISH)


def negated(sentence: str) -> str | None:
    """A simple statement's denial, or None where the sentence is not plainly one."""
    if negations(sentence) or _WIDER_SCOPE.search(sentence) or not (clause := words(sentence)):
        return None
    found = list(negating(sentence, clause))
    # A verb that needs "do" is as often that of a second clause, as in "He says she won".
    if len(found) != 1 or " " in found[0].text:
        return None
    return apply(sentence, [fitted(sentence, found[0].start, found[0].end, found[0].text)])


def affirming(text: str, clause: Sequence[Span]) -> Iterator[Change]:
    """Each way to take a negation off the clause's verb that leaves it grammatical, not yet `fitted`."""
    for word, following in pairwise(clause):
        is_of_verb = regex.fullmatch(r"(?i)not|never|hardly|cannot|.*n['’]t", word.text)
        if not is_of_verb or _NEED_A_NEGATION.search(text, word.end, clause[-1].end):
            continue
        new = ENGLISH.affirmative(word.text) or ""
        verb = lemmas(following.text).get("VB")
        if verb and new in DO and (tensed := inflected(verb, _TENSES[new])):
            yield Change(word.start, following.end, tensed)
        elif word is not clause[0]:
            yield Change(word.start, word.end, new)


def negating(text: str, clause: Sequence[Span]) -> Iterator[Change]:
    """Each way to negate a clause that is a statement, not yet `fitted`."""
    plain = [word.text.lower() for word in clause]
    if text[clause[-1].end :].startswith("?") or plain[0] in QUESTION_WORDS:
        return
    for i, (word, following) in enumerate(pairwise(clause)):
        before, after, kind = plain[i - 1] if i else "", plain[i + 1], auxiliary(word.text)
        if _SHUN_A_NEGATION & {before, after} or plain[i] in ("be", "been", "being"):
            continue
        tags = forms(after) | {{"been": "VBN", "be": "VB", "have": "VB"}.get(after)}
        has_subject = (i and before not in CONJUNCTIONS | {"to"}) or not word.text.isalpha()
        if kind == "be" and before == "there":
            if after in ("a", "an") and "few" not in plain and "lot" not in plain:
                yield Change(following.start, following.end, "no")
        elif has_subject and kind and (kind == "be" or ("VBN" if kind == "have" else "VB") in tags):
            yield (
                Change(word.start, word.end, "cannot")
                if plain[i] == "can"
                else Change(word.end, word.end, "not")
            )
        elif before in SUBJECTS and is_content(word.text):
            singular = before in ("he", "she", "it")
            for helper, tag in _TENSES.items():
                if (verb := lemmas(word.text).get(tag)) and (helper == "did" or singular == (tag == "VBZ")):
                    yield Change(word.start, word.end, f"{helper} not {verb}")
                    break
