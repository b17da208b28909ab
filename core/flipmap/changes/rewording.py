"""Words of the same meaning, as rules such as "film → movie" (Ribeiro et al. 2018), and filler words."""

import functools
from dataclasses import dataclass
from random import Random

import regex

from flipmap.changes.edit import Edit, Part, of_texts, portion, substituted, whole_words
from flipmap.language import ENGLISH, Language
from flipmap.records import Field

SYNONYMS, FILLERS = "synonyms", "filler words"

_ARROW = " → "


@dataclass(frozen=True)
class Rule:
    """Replaces whole words, except beside a word of `unless`, where they mean another thing."""

    old: str
    new: str
    unless: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.old}{_ARROW}{self.new}"

    @functools.cached_property
    def pattern(self) -> regex.Pattern[str]:
        beside = whole_words(self.unless) if self.unless else "(?!)"
        return regex.compile(rf"(?i)(?<!{beside}\s){whole_words([self.old])}(?!\s{beside})")

    def __call__(self, text: str, rng: Random) -> str:
        return substituted(text, self.pattern, lambda _: self.new)


@functools.cache
def _lines(language: Language) -> list[list[Rule]]:
    """The rules of each line of the word list."""
    found = []
    for line in language.read("synonyms.txt").splitlines():
        if line and not line.startswith("#"):
            words, _, unless = line.partition(" | ")
            sources, _, targets = words.partition(" > ")
            olds, news, beside = (
                tuple(filter(None, some.split(", "))) for some in (sources, targets, unless)
            )
            found.append([Rule(old, new, beside) for old in olds for new in olds + news if old != new])
    return found


def rules(part: Part = "all", language: Language = ENGLISH) -> list[Rule]:
    return [rule for line in portion(_lines(language), part) for rule in line]


def opener(part: Part = "all", field: Field | None = None, language: Language = ENGLISH) -> Edit:
    """Puts a word that says nothing before the text."""
    return of_texts(lambda text, rng: f"{rng.choice(portion(language.words['openers'], part))} {text}", field)


def closer(language: Language = ENGLISH) -> Edit:
    """Puts a short sentence that says nothing after the text."""
    return of_texts(lambda text, rng: f"{text} {rng.choice(language.words['closers'])}")


def variants(
    subject: str | None, part: Part, field: Field | None = None, language: Language = ENGLISH
) -> dict[str, Edit]:
    if subject == FILLERS:
        return {
            f'Opening with a filler word such as "{language.words["openers"][0].strip(".")}"': opener(
                part, field, language
            )
        }
    chosen = rules(part, language)
    if subject not in (None, SYNONYMS):
        old, _, new = str(subject).partition(_ARROW)
        # A rule that the data suggested is in no list.
        listed = [rule for rule in rules("all", language) if rule.name == subject]
        chosen = listed or [Rule(old, new)] * bool(new)
    return {f'Writing "{rule.new}" for "{rule.old}"': of_texts(rule, field) for rule in chosen}
