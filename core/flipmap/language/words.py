"""Words and sentences by character offsets, so that the text around them is never rebuilt."""

import functools
from dataclasses import dataclass
from typing import Literal, cast

import regex
import sentencex

Kind = Literal["word", "punctuation", "markup", "sentence"]

# Thai, Lao, Myanmar, Khmer, kana and Han: written without spaces, so each character counts as a word.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
)

_LONGEST_REMEMBERED = 3000
_LETTER = rf"[^\W{UNSPACED}\ufe0f\u200d]"
_MARKUP = r"</?[A-Za-z][\w-]*(?:\s+[\w-]+=[^<>]{0,300}?)?\s*/?>|&#?\w{2,8};|\[(?:SEP|CLS|MASK|PAD|UNK)\]"
_PIECE = regex.compile(
    rf"(?P<markup>{_MARKUP})"
    rf"|(?P<word>(?=[{UNSPACED}])\X|{_LETTER}+(?:['’]{_LETTER}+)*|(?=\p{{Extended_Pictographic}})\X)"
    r"|(?P<punctuation>(?=\S)\X)"
)
_LINE = regex.compile(r"(?:<br\s*/?>)*((?:(?!<br\s*/?>).)*)")


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
    text: str
    kind: Kind


def pieces(text: str) -> list[Span]:
    """Everything but white space: words, punctuation marks and markup such as `<br />`."""
    return list(_remembered_pieces(text) if len(text) <= _LONGEST_REMEMBERED else _pieces(text))


def _pieces(text: str) -> tuple[Span, ...]:
    return tuple(Span(m.start(), m.end(), m.group(), cast(Kind, m.lastgroup)) for m in _PIECE.finditer(text))


# Checks and searches come back to the same texts many times.
_remembered_pieces = functools.lru_cache(2560)(_pieces)


def words(text: str) -> list[Span]:
    """Whole words, without punctuation or markup. An emoji is a word."""
    return [piece for piece in pieces(text) if piece.kind == "word"]


def sentences(text: str) -> list[Span]:
    """The sentences that hold a word, without the space and line breaks between them."""
    found = []
    for line in _LINE.finditer(text):
        # The language decides only which abbreviations are known. Half of a surrogate pair would raise.
        for each in sentencex.get_sentence_boundaries("en", line[1].encode(errors="replace").decode()):
            stretch = line[1][each["start_index"] : each["end_index"]]
            if words(sentence := stretch.strip()):
                start = line.start(1) + each["start_index"] + stretch.index(sentence)
                found.append(Span(start, start + len(sentence), sentence, "sentence"))
    return found
