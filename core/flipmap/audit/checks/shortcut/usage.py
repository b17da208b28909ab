"""How the rows use a phrase: its whole wording, its place in the text, and the words beside it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from flipmap.audit.checks.shortcut.counting import Association
from flipmap.audit.checks.shortcut.patterns import Phrase
from flipmap.language import Language, Span, pieces
from flipmap.records import Example

_ROWS_READ = 24
# A phrase grows by a neighbour that this share of its uses have, and at least this many.
SHARED, _FEWEST_SHARING = 0.8, 5
_MOST_PIECES = 24
_IDIOM, _MOSTLY, _NEARLY_ALWAYS = 0.35, 0.6, 0.9


@dataclass(frozen=True)
class Use:
    """A phrase as `pieces[start:stop]` of a text."""

    text: str
    pieces: list[Span]
    start: int
    stop: int

    @property
    def wording(self) -> str:
        return self.text[self.pieces[self.start].start : self.pieces[self.stop - 1].end]

    def neighbor(self, right: bool) -> str:
        at = self.stop if right else self.start - 1
        return self.pieces[at].text.lower() if 0 <= at < len(self.pieces) else ""

    @property
    def opening(self) -> tuple[str, str]:
        """The word before the phrase, and its first word."""
        return self.neighbor(right=False), self.pieces[self.start].text.lower()

    def longer(self, right: bool) -> "Use":
        return replace(self, start=self.start - (not right), stop=self.stop + right)

    @property
    def place(self) -> float:
        """From 0, the start of the text, to 1, its end."""
        is_word = [piece.kind == "word" for piece in self.pieces]
        before, after = sum(is_word[: self.start]), sum(is_word[self.stop :])
        return before / max(before + after, 1)

    @property
    def is_set_off(self) -> bool:
        """Whether the text would be whole without it: it follows the last mark, or precedes a capital."""
        if self.place == 1:
            before = self.pieces[self.start - 1]
            return before.kind != "word" and self.text[before.end].isspace()
        after = next((piece.text for piece in self.pieces[self.stop :] if piece.kind == "word"), "")
        ends_in_mark = self.pieces[self.stop - 1].kind != "word"
        return self.place == 0 and bool(after) and (ends_in_mark or (after[0].isupper() and after != "I"))


@dataclass(frozen=True)
class PatternUsage:
    wording: str
    places: Sequence[float] = (1.0,)
    is_tacked_on: bool = False
    """Whether it is set off at one end of its texts, as a signature or a tag is."""
    is_in_idiom: bool = False
    """Whether it often has the same word beside it, as "waste" has "of"."""
    is_noun: bool = False


def uses_of(found: Association, examples: Sequence[Example]) -> list[Use]:
    """A phrase's first use in each of a few rows of its label. Other patterns have none."""
    phrase, rows = found.pattern, found.own_rows
    texts = (examples[row].get(phrase.field) for row in rows[:: -(-len(rows) // _ROWS_READ)])
    if not isinstance(phrase, Phrase):
        return []
    return [Use(text, pieces(text), at.start, at.stop) for text in texts for at in phrase.find(text)[:1]]


def commonest_wording(uses: Sequence[Use]) -> str:
    return Counter(use.wording for use in uses).most_common(1)[0][0]


def whole_phrase(uses: list[Use], is_in_most_rows: Callable[[str], bool], language: Language) -> PatternUsage:
    """The usage of the longest phrase that the uses share, such as "Sent from my iPhone." for "iphone"."""
    fewest, is_in_idiom = max(SHARED * len(uses), _FEWEST_SHARING), False
    for right in (True, False):
        while True:
            neighbors = Counter(filter(None, (use.neighbor(right) for use in uses)))
            common, count = next(iter(neighbors.most_common()), ("", 0))
            if count < fewest or uses[0].stop - uses[0].start >= _MOST_PIECES:
                is_in_idiom |= common.isalnum() and count >= _IDIOM * len(uses)
                break
            # A footer does not take in the sentence before it, where rows of every label end alike.
            if uses[0].wording[-1 if right else 0] in ".!?" and is_in_most_rows(common):
                break
            uses = [use.longer(right) for use in uses if use.neighbor(right) == common]
    # The mark that ends the sentence before is no part of the phrase.
    while " " in uses[0].wording and not uses[0].wording.split()[0].strip(".,;:!?"):
        uses = [replace(use, start=use.start + 1) for use in uses]
    places = [use.place for use in uses]
    is_at_an_end = max(places.count(0), places.count(1)) >= _NEARLY_ALWAYS * len(uses) or set(places) == {
        0,
        1,
    }
    is_tacked_on = is_at_an_end and fmean(use.is_set_off for use in uses) >= _MOSTLY
    determiners = set(language.words["determiners"])
    return PatternUsage(
        wording=commonest_wording(uses),
        places=places,
        is_tacked_on=is_tacked_on,
        is_in_idiom=is_in_idiom and not is_tacked_on,
        is_noun=fmean(not determiners.isdisjoint(use.opening) for use in uses) >= _MOSTLY,
    )
