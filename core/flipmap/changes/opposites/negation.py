"""Adding and removing a negation in an English sentence."""

import regex

from flipmap.language import Change, apply
from flipmap.language.fitting import fitted

NEGATIVE = regex.compile(
    r"(?i)\b(?:not|no|never|nothing|nobody|none|neither|nor|hardly|cannot|without)\b|n['’]t\b"
)
_AFFIRMED = {"not": "", "hardly": "", "never": "always", "nothing": "something", "cannot": "can"}
_AFFIRMED |= {"can't": "can", "won't": "will", "ain't": "is", "shan't": "shall"}
_AUXILIARY = regex.compile(r"\b(?:is|are|was|were|can|will)\b(?= \w)")
_THERE_IS = regex.compile(
    r"(?i)there (?:is|are|was|were) (an?|some|(?=people\b|men\b|women\b|children\b)) ?(?!few|lot|couple)"
)
# With one of these, "not" may apply to a part of the sentence alone, and leave the whole true.
_WIDER_SCOPE = regex.compile(
    r"(?i)\b(?:some\w*|any\w*|several|many|few|least|most|one|other|others|another|who|that|which|while|as|"
    r"when|where|because|if|or|but|also|both|all)\b|[,;?]"
)


def affirmed(text: str, start: int, end: int) -> Change:
    """The change that removes the negation at `[start:end]`, with an "even" that leans on it."""
    word = text[start:end].lower().replace("’", "'")
    end += len(" even") * text.startswith(" even ", end)
    return fitted(text, start, end, _AFFIRMED.get(word, regex.sub("n'?t$", "", word)))


def negated(sentence: str) -> str | None:
    """A simple statement's denial, or None where the sentence is not plainly one."""
    if NEGATIVE.search(sentence):
        return None
    if there := _THERE_IS.match(sentence):
        rest = sentence[there.end() :]
        return None if _WIDER_SCOPE.search(rest) else f"{sentence[: there.start(1)]}no {rest}"
    verbs = list(_AUXILIARY.finditer(sentence))
    if len(verbs) != 1 or _WIDER_SCOPE.search(sentence) or sentence.lower().startswith("there "):
        return None
    end = verbs[0].end()
    return apply(sentence, [Change(end, end, "not" if verbs[0][0] == "can" else " not")])
