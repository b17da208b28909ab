"""A user's own test: a template with word lists, or a replacement rule."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from random import Random
from typing import Any, Literal

import regex

from flipmap.changes.edit import of_texts, substituted
from flipmap.changes.identity import lists
from flipmap.errors import UsageError, checked_fields
from flipmap.language.words import UNSPACED
from flipmap.records import Example

_LETTER = rf"[^\W{UNSPACED}]"
_SLOT = regex.compile(r"\{\{|\}\}|\{(\w+)\}")


def _ours() -> dict[str, Sequence[str]]:
    """The slots that need no words from the user."""
    return {name: groups.groups for name, groups in lists().items() if name != "gender"}


@dataclass(frozen=True)
class CustomTest:
    """Texts whose answer must stay (`keep`) or must move (`change`).

    A template such as "The {who} said it was {opinion}." is filled from `words`, or from Flipmap's lists of
    groups. Its first slot is the one varied: the text with that list's first word is compared with the text
    with each other word. A rule puts `new` in the place of the whole words `old` in the data's rows.
    `label` is the answer that the texts must get, or for `change` the changed texts.
    """

    name: str
    expect: Literal["keep", "change"] = "keep"
    template: str = ""
    pair_template: str = ""
    words: Mapping[str, Sequence[str]] = field(default_factory=dict, hash=False)
    old: str = ""
    new: str = ""
    label: str | None = None

    def __post_init__(self) -> None:
        what = f'The test "{self.name}"'
        vars(self).update(checked_fields(what, CustomTest, vars(self)))
        vars(self).update(words={slot: list(dict.fromkeys(words)) for slot, words in self.words.items()})
        for option, fault in self._faults():
            raise UsageError(f"{what} {fault}.", option=option)

    def _faults(self) -> Iterator[tuple[str, str]]:
        """The field at fault, and what is wrong with it."""
        if not self.name.strip():
            yield "name", "needs a name"
        if bool(self.template.strip()) == bool(self.old.strip()):
            yield "template", "needs either a template or words to replace, and not both"
        if not self.template:
            if self.words or self.pair_template:
                yield "words", "is a replacement rule, which takes no word lists or second template"
            if self.old.strip() == self.new.strip():
                yield "new", f'replaces "{self.old}" with itself'
            return
        if self.new:
            yield "new", "has a template, so it takes no replacement"
        if regex.search("[{}]", _SLOT.sub("", f"{self.template} {self.pair_template}")):
            yield "template", "has a stray brace. Write a slot as {word}, and a brace as {{ or }}"
        if not (slots := self._slots):
            yield "template", "has no slot to fill, such as {name}"
        for slot in self.words.keys() - slots:
            yield "words", f"has words for {{{slot}}}, which is not in its template"
        for position, (slot, words) in enumerate(slots.items()):
            if not words:
                yield "words", f"has no words for {{{slot}}}. Only these have their own: {', '.join(_ours())}"
            if not all(map(str.strip, words)):
                yield "words", f"has an empty word for {{{slot}}}"
            if position == 0 and len(words) < 2 and not self.is_absolute:
                yield "words", f"needs two words or more to compare in its first slot, {{{slot}}}"

    @property
    def _slots(self) -> dict[str, Sequence[str]]:
        slots = filter(None, _SLOT.findall(f"{self.template} {self.pair_template}"))
        return {slot: self.words.get(slot, _ours().get(slot, ())) for slot in slots}

    @property
    def is_absolute(self) -> bool:
        """Whether each text must get the label, so that no text is compared with another."""
        return bool(self.template) and self.expect == "keep" and self.label is not None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "CustomTest":
        if not isinstance(stored, Mapping):
            raise UsageError(f'A test is an object with keys such as "name" and "template", not {stored!r}.')
        return cls(**checked_fields("A test", cls, {"name": "", **stored}))

    def pairs(
        self, examples: Iterable[Example], rng: Random, limit: int
    ) -> list[tuple[int | None, Example, Example]]:
        """Each example's position, or None for a template, and the texts before and after.

        Where `is_absolute`, the two texts are the same.
        """
        return list(
            islice(self._filled(rng, limit) if self.template else self._replaced(examples, rng), limit)
        )

    def _replaced(self, examples: Iterable[Example], rng: Random) -> Iterator[tuple[int, Example, Example]]:
        old = regex.escape(self.old.strip())
        # Only a letter at the edge needs a word's end there, so "!" and "<br>" can be replaced too.
        edge = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"
        pattern = regex.compile(rf"(?i){edge}{old}{edge}(?!(?<={_LETTER})['’]t\b)")
        edit = of_texts(lambda text, _: substituted(text, pattern, lambda _: self.new.strip()))
        return ((at, e, after) for at, e in enumerate(examples) if (after := edit(e, rng)))

    def _filled(self, rng: Random, limit: int) -> Iterator[tuple[None, Example, Example]]:
        """Every filling, or a random `limit` of them."""
        slots = self._slots
        varied, (first, *others) = next(iter(slots.items()))
        choices = slots if self.is_absolute else slots | {varied: others}
        total = math.prod(len(words) for words in choices.values())
        numbers = (
            range(total) if total <= limit else dict.fromkeys(rng.randrange(total) for _ in range(9 * limit))
        )
        for number in numbers:
            filling = {}
            for slot, words in choices.items():
                number, at = divmod(number, len(words))
                filling[slot] = words[at]
            before = filling if self.is_absolute else filling | {varied: first}
            yield None, self._written(before), self._written(filling)

    def _written(self, filling: Mapping[str, str]) -> Example:
        def fill(template: str) -> str:
            return str(_SLOT.sub(lambda slot: filling[slot[1]] if slot[1] else slot[0][0], template))

        return Example(fill(self.template), fill(self.pair_template) if self.pair_template else None)
