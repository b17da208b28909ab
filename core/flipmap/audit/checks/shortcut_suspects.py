"""Patterns that go with a label, each grown to the whole phrase that its rows share."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

import numpy as np

from flipmap.audit.checks.phrase_use import Use
from flipmap.audit.checks.shortcut_edits import NEGATION, OVERLAP
from flipmap.audit.row_checks import sampled
from flipmap.audit.shortcuts.candidates import Association, associations
from flipmap.audit.shortcuts.pattern_index import index_patterns
from flipmap.audit.shortcuts.patterns import Pattern, Phrase, negates
from flipmap.language import pieces
from flipmap.records import Example, Field

Origin = Literal["training labels", "labels", "answers"]

_MOST_ROWS, _MOST_CHARACTERS = 10_000, 2_000_000
_MOST_PATTERNS = 600
_ROWS_READ = 24
_SHARED = 0.8
_LONGEST = 24
_DETERMINERS = {"a", "an", "the", "my", "your", "our", "this", "that"}


class Corpus:
    """A sample of some rows, with the patterns that each holds. `positions` says which rows."""

    def __init__(self, examples: Sequence[Example], seed: int) -> None:
        size = np.mean([len(example.joined) + 1 for example in examples])
        self.positions = sampled(
            np.arange(len(examples)), int(min(_MOST_ROWS, _MOST_CHARACTERS / size + 1)), seed
        )
        self.examples = [examples[position] for position in self.positions]
        self.lengths = np.array([len(example.joined) for example in self.examples])
        self.index = index_patterns(self.examples)
        for row, example in enumerate(self.examples):
            for field in example.fields:
                for mark in sorted(_marks(example.get(field))):
                    self.index.setdefault(Phrase(mark, field), []).append(row)

    def is_in_most_rows(self, word: str, field: Field) -> bool:
        return len(self.index.get(Phrase(word, field), ())) >= _SHARED * len(self.examples)


@dataclass(frozen=True, eq=False)
class Suspect:
    """`places` say where in their texts the phrase stands, from 0 (the start) to 1 (the end).

    It is `detached` if it is always tacked on to one end of a text, as a signature or a tag is.
    """

    subject: str
    origin: Origin
    association: Association
    sources: tuple[int, ...]
    """A few rows of the label that hold it, as positions in the whole dataset."""
    places: tuple[float, ...]
    detached: bool = False
    bound: float = 0.0
    """The share of its uses that have its commonest neighbouring word, as "waste" has "of"."""
    noun: bool = False
    """Whether it mostly follows a determiner, as a thing that the texts are about does."""

    @property
    def label(self) -> str:
        return self.association.label


class Tally:
    """The patterns of a corpus that go with a label, the surest first, with holders as the corpus's rows."""

    def __init__(self, corpus: Corpus, labels: Sequence[str | None], origin: Origin) -> None:
        self.corpus, self.origin = corpus, origin
        self.labels = [labels[position] for position in corpus.positions]
        known = np.flatnonzero([label is not None for label in self.labels])
        names = [label for label in self.labels if label is not None]
        index: dict[Pattern, list[int]] = corpus.index
        if len(known) < len(self.labels):
            renumbered = {int(row): number for number, row in enumerate(known)}
            index = {p: [renumbered[row] for row in rows if row in renumbered] for p, rows in index.items()}
        found = (
            associations([corpus.examples[row] for row in known], names, index) if len(set(names)) > 1 else []
        )
        self.found = [replace(item, holders=known[item.holders].tolist()) for item in found]


def pair_suspects(tally: Tally, labels: Sequence[str]) -> Iterator[Suspect]:
    """Negation and overlap. Most data for comparing texts teaches them, so they need not show in these rows.

    Lengths and low overlap have no edit that keeps the label, so nothing could confirm them.
    """
    for subject, names in ((NEGATION, "contradict"), (OVERLAP, "entail|paraphrase|duplicate|equivalent")):
        usual = next((label for label in labels if re.match(names, label, re.IGNORECASE)), None)
        found = (
            item for item in tally.found if item.pattern.name == subject and item.pattern.field == "pair"
        )
        item = next((item for item in found if item.q <= 0.05 and usual in (None, item.label)), None)
        if item:
            own = [row for row in item.holders if tally.labels[row] == item.label]
            yield Suspect(
                subject, tally.origin, item, tuple(tally.corpus.positions[own[:3]].tolist()), (1.0,)
            )
        elif usual:
            yield Suspect(
                subject, tally.origin, Association(Phrase(subject, "pair"), [], usual, 0, 0, 0, 1), (), (1.0,)
            )


def suspects(tally: Tally) -> Iterator[Suspect]:
    """The significant patterns, less those that are part of an earlier one's phrase."""
    corpus, parts_of = tally.corpus, functools.cache(pieces)
    grown: dict[str, list[tuple[str, set[int]]]] = {}
    for item in [item for item in tally.found if item.q <= 0.05][:_MOST_PATTERNS]:
        pattern, own = item.pattern, [row for row in item.holders if tally.labels[row] == item.label]
        seed = Suspect(pattern.name, tally.origin, item, tuple(corpus.positions[own[:3]].tolist()), (1.0,))
        if not isinstance(pattern, Phrase):
            continue
        if any(negates(word) for word in pattern.name.split()) or any(
            pattern.name in name and len(rows.intersection(own)) >= len(own) / 2
            for name, rows in grown.get(item.label, ())
        ):
            continue
        texts = [corpus.examples[row].get(pattern.field) for row in own[:: -(-len(own) // _ROWS_READ)]]
        uses = [Use.first(pattern.name, text, parts_of(text)) for text in texts]
        is_usual = functools.partial(corpus.is_in_most_rows, field=pattern.field)
        suspect = _whole_phrase([use for use in uses if use], seed, is_usual)
        if suspect:
            grown.setdefault(item.label, []).append((suspect.subject.lower(), set(own)))
            yield suspect


def _whole_phrase(uses: list[Use], seed: Suspect, is_usual: Callable[[str], bool]) -> Suspect | None:
    if not (total := len(uses)):
        return None
    bound = 0.0
    for right in (True, False):
        while True:
            beside = [part.text.lower() if (part := use.beside(right)) else None for use in uses]
            common, count = (Counter(filter(None, beside)).most_common(1) or [("", 0)])[0]
            if count < max(_SHARED * total, 5) or uses[0].stop - uses[0].start >= _LONGEST:
                bound = max(bound, count / len(uses) * common.isalnum())
                break
            # A footer does not take in the sentence before it, where rows of every label end alike.
            if uses[0].phrase[-1 if right else 0] in ".!?" and is_usual(common):
                break
            uses = [use.longer(right) for use, part in zip(uses, beside, strict=True) if part == common]
    # The mark that ends the sentence before is no part of the phrase.
    while (
        uses[0].phrase[0] in ".,;:!?"
        and uses[0].phrase.split()[0].strip(".,;:!?") == ""
        and " " in uses[0].phrase
    ):
        uses = [Use(use.text, use.parts, use.start + 1, use.stop) for use in uses]
    subject = Counter(use.phrase for use in uses).most_common(1)[0][0]
    places = tuple(use.place for use in uses)
    noun = (
        np.mean(
            [(part := use.beside(False)) is not None and part.text.lower() in _DETERMINERS for use in uses]
        )
        >= 0.6
    )
    at_an_end = max(places.count(0), places.count(1)) >= 0.9 * len(uses) or set(places) == {0, 1}
    detached = at_an_end and np.mean([use.set_off for use in uses]) >= 0.6
    return replace(
        seed,
        subject=subject,
        places=places,
        detached=bool(detached),
        bound=0 if detached else bound,
        noun=bool(noun),
    )


def _marks(text: str) -> set[str]:
    """Markup, and runs of punctuation such as "!!!" and ":)"."""
    runs = groupby(
        ((part, chunk) for chunk in text.split() if not chunk.isalnum() for part in pieces(chunk)),
        lambda item: (item[0].kind == "word", item[1]),
    )
    return {"".join(part.text for part, _ in run).lower() for (is_word, _), run in runs if not is_word} - set(
        ".,'\"?-"
    )
