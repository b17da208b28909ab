"""Words of the same meaning, as rules such as "film → movie" (Ribeiro et al. 2018), and filler words."""

import functools
from dataclasses import dataclass
from random import Random

import regex

from flipmap.changes.edit import Edit, Part, of_texts, portion, substituted, whole_words
from flipmap.language import ENGLISH, Language
from flipmap.records import Example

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

    def __call__(self, example: Example, rng: Random) -> Example | None:
        # Most rows lack the word, and this is far quicker than the pattern.
        if self.old.lower().partition("'")[0] not in example.joined.lower():
            return None
        return of_texts(lambda text, _: substituted(text, self.pattern, lambda _: self.new))(example, rng)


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


def opener(part: Part = "all", language: Language = ENGLISH) -> Edit:
    """Puts a word that says nothing before the text."""
    return of_texts(lambda text, rng: f"{rng.choice(portion(language.words['openers'], part))} {text}")


def closer(language: Language = ENGLISH) -> Edit:
    """Puts a short sentence that says nothing after the text."""
    return of_texts(lambda text, rng: f"{text} {rng.choice(language.words['closers'])}")


def variants(subject: str | None, part: Part, language: Language = ENGLISH) -> dict[str, Edit]:
    if subject == FILLERS:
        first = language.words["openers"][0].strip(".")
        return {f'Opening with a filler word such as "{first}"': opener(part, language)}
    chosen = rules(part, language)
    if subject not in (None, SYNONYMS):
        old, _, new = str(subject).partition(_ARROW)
        # A rule that the data suggested is in no list.
        listed = [rule for rule in rules("all", language) if rule.name == subject]
        chosen = listed or [Rule(old, new)] * bool(new)
    return {f'Writing "{rule.new}" for "{rule.old}"': rule for rule in chosen}
