"""English words of praise and blame, each with its opposites, and where they stand in a text."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import regex

from flipmap.changes.edit import whole_words
from flipmap.language import ENGLISH

_BETWEEN = (
    "a|an|the|very|so|that|too|really|even|at all|all|particularly|especially|exactly|quite|remotely|overly|"
    "terribly|much|be|been|seem|look|feel|think|find|say|it|it's|this|is|was"
)
# Matched backwards from a word: a negation, and the few words that may stand between it and the word.
_NEGATION = regex.compile(
    rf"(?ir)(?P<negation>\b(?:not|never|nothing|hardly|cannot|\w+n['’]t|dont|didnt|doesnt|isnt|wasnt))"
    rf"(?P<between>(?:\s+(?:{_BETWEEN})){{0,4}})\s+"
)
_MID_SENTENCE = regex.compile(r"(?r)[\p{L},] |[\"“]")
_RATING = r"(?<![\w./-])(?P<stars>10|\d)(?:\.\d)?(?= ?(?:/|out of) ?10\b(?!/))"
_ENDINGS = {"nouns": ["", "s"], "verbs": ["", "s", "ed", "ing"]}


@dataclass(frozen=True, slots=True)
class Entry:
    """`sign` is 1 for praise and -1 for blame."""

    sign: int
    kind: str
    opposites: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Opinion:
    """A listed word at `[start:end]` of a text. `negation` is where the word that negates it stands."""

    word: str
    start: int
    end: int
    entry: Entry
    negation: tuple[int, int] | None = None

    @property
    def sign(self) -> int:
        return -self.entry.sign if self.negation else self.entry.sign


@functools.cache
def entries() -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    kind = ""
    for line in ENGLISH.read("opinions.txt").splitlines():
        if line.startswith("["):
            kind = line.strip("[]")
        elif "|" in line and not line.startswith("#"):
            praise, blame = line.split("|")
            for end in _ENDINGS.get(kind, [""]):
                for sign, own, other in ((1, praise, blame), (-1, blame, praise)):
                    entry = Entry(sign, kind, _listed(other.partition(";")[0], end))
                    found = dict.fromkeys(_listed(own, end), entry) | found
        elif not line.startswith("#"):
            found |= dict.fromkeys(_listed(line), Entry(int(kind == "negated"), kind))
    return found


def _listed(words: str, end: str = "") -> tuple[str, ...]:
    found = filter(None, map(str.strip, regex.split("[,;]", words)))
    return tuple(word + ("es" if end == "s" and word[-1] in "so" else end) for word in found)


@functools.cache
def _pattern() -> regex.Pattern[str]:
    return regex.compile(f"{_RATING}|{whole_words(entries())}", regex.IGNORECASE)


def opinions(text: str) -> Iterator[Opinion]:
    """Each word of praise or blame, and each mark out of ten, in order."""
    for match in _pattern().finditer(text):
        if match["stars"]:
            if (stars := int(match["stars"])) not in (5, 6):
                mark = Entry(1 if stars > 6 else -1, "mark", (str(min(10, 11 - stars)),))
                yield Opinion(f"{stars}/10", match.start(), match.end(), mark)
            continue
        word = match[0].lower().replace("’", "'")
        entry = entries().get(word)
        negation = _NEGATION.match(text, max(0, match.start() - 60), match.start())
        if entry and entry.sign and (negation or entry.kind != "negated") and not _in_name(text, match):
            yield Opinion(word, match.start(), match.end(), entry, negation and negation.span("negation"))


def _in_name(text: str, match: regex.Match[str]) -> bool:
    """Whether it has a capital inside a sentence, as in a title."""
    return match[0].istitle() and bool(_MID_SENTENCE.match(text, 0, match.start()))
