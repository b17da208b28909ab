"""From an LLM's answer to a label, and from its log-probabilities to a probability for each label."""

import re
from collections.abc import Container, Sequence
from itertools import accumulate

import numpy as np

from flipmap.models.abilities import Floats
from flipmap.models.llm import Token

_MARKUP = re.compile(r"</?\w+>|```\w*|[\"'`*“”‘’{}\[\]]")
_SENTENCE_END = re.compile(r"[.!]\s|[。\n]")
_JSON_LABEL = re.compile(r'"label"\s*:\s*"([^"]*)"')
# The only words that may stand before a label. Doubt has too many wordings to look for those instead.
_LEAD = re.compile(
    r"((yes|so|thus|therefore|overall),? )?"
    r"(its |(it|this) is |i (would )?(classify|label) (it|this) as |"
    r"(the |this |my )?(final |correct |best |overall |predicted )?"
    r"(label|answer|class|classification|category|prediction|verdict|sentiment|topic|intent"
    r"|text|review|message|email|comment|post|tweet)( (of|for) (the|this) \w+)?(: ?| is:? | ))"
)
_SECOND_THOUGHTS = re.compile(
    r"\b(no|not|never|neither|nor|cannot|unlikely|unclear|unsure|doubt|maybe|perhaps|if|or|but|however"
    r"|though|although|actually|wait|wrong|false)\b|n['’]t\b|\?",
    re.IGNORECASE,
)
_UNSEEN = 1e-9


def stated_label(answer: str, labels: Sequence[str], whole: bool = True) -> str | None:
    """The label that an answer plainly states: "Spam.", "It is spam", "Label: spam", {"label": "spam"}.

    Reasons may come before a concluding statement. Beside any other, they may hold no other label and no
    second thoughts. Of an answer that was cut off, and so is not `whole`, only the first sentence can count.
    """
    names = {_plain(label): label for label in labels}
    if re.match(r"(```\w*)?\s*\{", answer) and len(values := _JSON_LABEL.findall(answer)) == 1:
        answer, whole = values[0], True
    if whole and _plain(answer) in names:
        return names[_plain(answer)]
    sentences = list(filter(_plain, _SENTENCE_END.split(re.sub(r":\s+", ": ", answer))))
    stated = [_statement(_plain(sentence), names) for sentence in sentences]
    if len(found := set(filter(None, stated))) != 1:
        return None
    [name] = found
    if whole and stated[-1] and _plain(sentences[-1]) != name:
        return names[name]
    reasons = " ".join(s for s, own in zip(sentences, stated, strict=True) if not own)
    is_placed = stated[0] or stated[-1] if whole else len(stated) > 1 and stated[0]
    has_rival = any(other in _plain(reasons) for other in names.keys() - found)
    return names[name] if is_placed and not has_rival and not _SECOND_THOUGHTS.search(reasons) else None


def _statement(sentence: str, names: Container[str]) -> str | None:
    if sentence not in names and (lead := _LEAD.match(sentence)):
        sentence = sentence[lead.end() :].removesuffix(" fits the text")
    return sentence if sentence in names else None


def label_probabilities(tokens: Sequence[Token], stated: str, labels: Sequence[str]) -> Floats | None:
    """Follow the stated label token by token: each token not taken counts for the labels that it could begin.

    The stated label stays the likeliest, since it is the LLM's answer. None if the tokens do not spell it.
    """
    names, chosen = [_plain(label) for label in labels], labels.index(stated)
    tokens = _spelling(tokens, names[chosen])
    if not tokens or not any(token.others for token in tokens):
        return None
    mass, reach, written = np.full(len(labels), _UNSEEN), 1.0, ""
    for token in tokens:
        for other, probability in token.others:
            begun = _plain(written + other)
            if begun == _plain(written):  # Punctuation or the end: what was written so far stands.
                fitting = [i for i, name in enumerate(names) if name == begun]
            else:
                fitting = [i for i, name in enumerate(names) if name.startswith(begun)]
            mass[fitting] += reach * probability / max(len(fitting), 1)
        reach, written = reach * token.probability, written + token.text
        if _plain(written) and sum(name.startswith(_plain(written)) for name in names) <= 1:
            break
    mass[chosen] = max(mass[chosen] + reach, 1.001 * np.delete(mass, chosen).max())
    return np.asarray(mass / mass.sum(), np.float32) if np.isfinite(mass).all() else None


def _spelling(tokens: Sequence[Token], name: str) -> Sequence[Token]:
    """The tokens from the start of the label on: where it opens the answer, or else at its last mention."""
    texts = [token.text for token in tokens]
    begin = [
        i
        for i, text in enumerate(texts)
        if _plain(text) and name in map(_plain, accumulate(texts[i : i + len(name) + 1]))
    ]
    if not begin:
        return ()
    return tokens[begin[-1] if _plain("".join(texts[: begin[0]])) else begin[0] :]


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).casefold().replace("_", " ").split()).strip(" .!,。")
