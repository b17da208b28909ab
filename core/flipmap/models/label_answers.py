"""From an LLM's answer to a label, and from its log-probabilities to a probability for each label."""

import re
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from flipmap.models.abilities import Floats
from flipmap.models.llm import Token
from flipmap.models.second_opinion import canonical

_DOUBT = re.compile(r"\b(not|non|never|neither|nor|cannot|unable|unclear|unsure|whether|if|or)\b|n['’]t\b")
_MARKUP = re.compile(r"</?\w+>|```\w*|[\"'`*“”‘’{}\[\]]")
_SENTENCE_END = re.compile(r"[.!](?:\s|$)|\n| [-–—] | \(")
_QUOTED = re.compile(r"[\"“*`]+([^\"“”*`]+)[\"”*`]+")
_UNSEEN = 1e-9


def stated_label(answer: str, labels: Sequence[str], whole: bool = True) -> str | None:
    """The label that the first or the last sentence states: "Spam.", "It is spam", {"label": "spam"}.

    Failing that, the only label in the answer, if it is in quotes.
    None where the two disagree, or where one only mentions a label, as in "It is not spam".
    Of an answer that was cut off, and so is not `whole`, only a finished first sentence counts.
    """
    names = {_plain(label): label for label in labels}
    if whole and _plain(answer) in names:
        return names[_plain(answer)]
    sentences = [plain for part in _SENTENCE_END.split(answer) if (plain := _plain(part))]
    stated = set()
    for sentence in sentences[:1] + sentences[-1:] if whole else sentences[:-1][:1]:
        for name in sorted(names, key=len, reverse=True):
            lead = sentence.removesuffix(name)
            if sentence.endswith(name) and re.fullmatch(r"|.*(: ?|\b(is|as|be) )", lead):
                stated.add(None if _DOUBT.search(lead) else names[name])
                break
    if not stated and whole and (label := mentioned_label(answer, labels)):
        return label if _plain(label) in map(_plain, _QUOTED.findall(answer)) else None
    return stated.pop() if len(stated) == 1 else None


def mentioned_label(answer: str, labels: Sequence[str]) -> str | None:
    """The one label that occurs anywhere in the answer, unless the words around it cast doubt on it."""
    said = canonical(answer)
    found = [x for x in labels if re.search(rf"(?<!\w){re.escape(canonical(x))}(?!\w)", said)]
    # "not spam" also holds "spam".
    found = [x for x in found if not any(x != y and canonical(x) in canonical(y) for y in found)]
    return found[0] if len(found) == 1 and not _DOUBT.search(said.replace(canonical(found[0]), "")) else None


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
    return " ".join(_MARKUP.sub("", text).casefold().replace("_", " ").split()).strip(" .!,")
