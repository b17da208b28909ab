"""Which rows hold which pattern, and which patterns go with a label."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from flipmap.audit.audit_input import UNLABELLED, Positions
from flipmap.audit.checks.shortcut.patterns import (
    HIGH_OVERLAP,
    LONG,
    LOW_OVERLAP,
    NEGATION,
    SHORT,
    Length,
    Negation,
    Overlap,
    Pattern,
    Phrase,
    word_overlap,
)
from flipmap.language import Language, pieces, words
from flipmap.records import Example

_FEWEST_ROWS = 5
_QUANTILES = (0.1, 0.5, 0.9)
_ORDINARY_MARKS = set(".,'\"?-")
# A phrase that is in this share of its word's rows is how the word is used, and no weaker echo of it.
_OWN_PHRASE = 0.95


@dataclass(frozen=True, slots=True, eq=False)
class Association:
    """A pattern and the label that it favours. `rows` hold the pattern, and `own_rows` have the label too."""

    pattern: Pattern
    label: str
    rows: Positions
    own_rows: Positions
    base_share: float
    z: float
    q: float

    @property
    def label_share(self) -> float:
        return len(self.own_rows) / len(self.rows)


def index_patterns(examples: Mapping[int, Example], language: Language) -> dict[Pattern, list[int]]:
    """Every pattern in the examples, with the keys of those that hold it.

    Pairs also have negation, and the top and bottom tenths by length and by overlap.
    """
    index: dict[Pattern, list[int]] = {}
    fields = next(iter(examples.values())).fields
    for field in fields:
        holders = defaultdict(list)
        for row, example in examples.items():
            for name in _phrases(example.get(field)):
                holders[name].append(row)
        index |= {Phrase(name, field): holders[name] for name in sorted(holders)}
    for pattern in _pair_patterns(list(examples.values()), language) if len(fields) > 1 else ():
        index[pattern] = [row for row, example in examples.items() if pattern.holds(example)]
    return index


def _phrases(text: str) -> set[str]:
    """Each word, mark and piece of markup, each two adjacent words, and each two marks that touch."""
    found = pieces(text.lower())
    return (
        {piece.text for piece in found} - _ORDINARY_MARKS
        | {f"{a.text} {b.text}" for a, b in pairwise(found) if a.kind == b.kind == "word"}
        | {a.text + b.text for a, b in pairwise(found) if a.kind == b.kind != "word" and a.end == b.start}
    )


def _pair_patterns(pairs: Sequence[Example], language: Language) -> Iterator[Pattern]:
    low, usual, high = np.quantile([word_overlap(pair) for pair in pairs], _QUANTILES)
    ends = {HIGH_OVERLAP: high, LOW_OVERLAP: low}
    yield from (Overlap(name, "pair", limit) for name, limit in ends.items() if limit != usual)
    for field in pairs[0].fields:
        low, usual, high = np.quantile([len(words(pair.get(field))) for pair in pairs], _QUANTILES)
        ends = {LONG: high, SHORT: low}
        yield from (Length(name, field, end, usual=int(usual)) for name, end in ends.items() if end != usual)
        yield Negation(NEGATION, field, language=language)


def associations(
    index: Mapping[Pattern, list[int]], gold: Positions, labels: Sequence[str]
) -> list[Association]:
    """Each pattern with the label that it favours most surely, largest z first.

    `gold` has each row's position in `labels`, or `UNLABELLED` for a row that does not count. Each pattern
    and label is one test, and `q` is its p-value after Benjamini and Hochberg's correction for all of them.
    """
    from scipy.stats import false_discovery_control

    is_counted = gold != UNLABELLED
    sizes = np.bincount(gold[is_counted], minlength=len(labels))
    common = {pattern: np.array(rows) for pattern, rows in index.items() if len(rows) >= _FEWEST_ROWS}
    counted = ((pattern, rows[is_counted[rows]]) for pattern, rows in common.items())
    tested = {pattern: rows for pattern, rows in counted if _FEWEST_ROWS <= len(rows) < sizes.sum()}
    if not tested or len(present := np.flatnonzero(sizes)) < 2:
        return []
    hits = np.array([np.bincount(gold[rows], minlength=len(labels))[present] for rows in tested.values()])
    z, p = _fisher_tests(hits, sizes[present])
    q = false_discovery_control(p, axis=None).reshape(p.shape)
    best = np.where(p == p.min(axis=1, keepdims=True), z, -np.inf).argmax(axis=1)
    found = {
        pattern: Association(
            pattern=pattern,
            label=labels[present[at]],
            rows=rows,
            own_rows=rows[gold[rows] == present[at]],
            base_share=sizes[present[at]] / sizes.sum(),
            z=z[line, at],
            q=q[line, at],
        )
        for line, ((pattern, rows), at) in enumerate(zip(tested.items(), best, strict=True))
        if z[line, at] > 0
    }
    return sorted((each for each in found.values() if not _echoes(each, found)), key=lambda each: -each.z)


def _fisher_tests(hits: Positions, sizes: Positions) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """z and p for counts of shape (patterns, labels). The normal tail of z is too thin for rare words."""
    from scipy.stats import hypergeom

    total, rows = sizes.sum(), hits.sum(axis=1, keepdims=True)
    share = sizes / total
    z = (hits - rows * share) / np.sqrt(rows * share * (1 - share) * (total - rows) / (total - 1))
    # Most counts repeat, and the exact tail is slow.
    counts = np.array(np.broadcast_arrays(hits, sizes, rows))[:, z > 0]
    distinct, which = np.unique(counts, axis=1, return_inverse=True)
    p = np.ones(z.shape)
    p[z > 0] = hypergeom.sf(distinct[0] - 1, total, distinct[1], distinct[2]).clip(0, 1)[which]
    return z, p


def _echoes(phrase: Association, found: Mapping[Pattern, Association]) -> bool:
    """Whether a phrase only repeats, more weakly, what one of its words says: "is sleeping"."""
    parts = (found.get(Phrase(word, phrase.pattern.field)) for word in phrase.pattern.name.split())
    return phrase.pattern.kind == "phrase" and any(
        word.label == phrase.label and word.z > phrase.z and len(phrase.rows) < _OWN_PHRASE * len(word.rows)
        for word in filter(None, parts)
    )
