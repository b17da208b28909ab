"""Shortcuts: patterns that go with a label in the data, and that move the model."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from flipmap.audit.shortcuts.pattern_index import index_patterns
from flipmap.audit.shortcuts.patterns import Length, Negation, Overlap, Pattern, Phrase
from flipmap.errors import OPTION, DataError
from flipmap.generate.metrics.summary import edited, originals
from flipmap.records import Example
from flipmap.stats.estimates import mean

COLUMNS = [
    "pattern", "field", "label", "rows", "z", "effect", "strength", "kind", "label_share", "base_share", "q",
    "significant", "removal_effect", "insertion_effect", "effect_n", "effect_low", "effect_high", "limit",
]  # fmt: skip
_MIN_ROWS = 5
_OWN_PHRASE = 0.95
_FEWEST_PROBES, _MOST_PROBES = 5, 24


@dataclass(frozen=True, slots=True)
class Association:
    """A pattern, the positions of the rows that hold it, and the label that they favour."""

    pattern: Pattern
    holders: list[int]
    label: str
    label_share: float
    base_share: float
    z: float
    q: float


@dataclass(frozen=True, slots=True)
class Probe:
    """One row with a finding's pattern and without it."""

    finding: int
    removal: bool
    having: Example
    lacking: Example


def associations(
    examples: Sequence[Example], labels: Sequence[str], patterns: Mapping[Pattern, list[int]] | None = None
) -> list[Association]:
    """Each pattern with the label that it favours most surely, largest z first.

    Each pattern and label is one test: Fisher's exact one, since the normal tail of z is too thin for rare
    words and labels. `q` is its p-value after Benjamini and Hochberg's correction for all the tests.
    `patterns` has each pattern's holders, where they are known already.
    """
    from scipy import stats

    names, codes = np.unique(np.array(labels, object), return_inverse=True)
    if len(names) < 2:
        raise DataError(
            f"Shortcuts need rows of two labels or more. Use {OPTION.label}, or {OPTION.sample} for "
            f"{OPTION.limit}."
        )
    total, sizes = len(codes), np.bincount(codes)
    index = [
        item for item in (patterns or index_patterns(examples)).items() if _MIN_ROWS <= len(item[1]) < total
    ]
    if not index:
        return []
    counts = np.array([np.bincount(codes[holders], minlength=len(names)) for _, holders in index])
    rows, base = counts.sum(1, keepdims=True), sizes / total
    z = (counts - rows * base) / np.sqrt(rows * base * (1 - base) * (total - rows) / (total - 1))
    p = np.ones(counts.shape)
    i, j = np.nonzero(z > 0)
    cases, which = np.unique([counts[i, j], sizes[j], rows[i, 0]], axis=1, return_inverse=True)
    p[i, j] = stats.hypergeom.sf(cases[0] - 1, total, cases[1], cases[2]).clip(0, 1)[which]
    q = stats.false_discovery_control(p, axis=None).reshape(p.shape)
    best = np.where(p == p.min(1, keepdims=True), z, -np.inf).argmax(1)
    found = {
        pattern: Association(
            pattern, holders, names[k], counts[n, k] / len(holders), base[k], z[n, k], q[n, k]
        )
        for n, ((pattern, holders), k) in enumerate(zip(index, best, strict=True))
        if z[n, k] > 0
    }
    return sorted((a for a in found.values() if not _echoes(a, found)), key=lambda a: -a.z)


def _echoes(phrase: Association, found: Mapping[Pattern, Association]) -> bool:
    """Whether a phrase only repeats, more weakly, what one of its words says: "is sleeping"."""
    if phrase.pattern.kind != "phrase":
        return False
    parts = (found.get(Phrase(word, phrase.pattern.field)) for word in phrase.pattern.name.split())
    return any(
        word.label == phrase.label
        and word.z > phrase.z
        and len(phrase.holders) < _OWN_PHRASE * len(word.holders)
        for word in parts
        if word
    )


def probes(
    found: Sequence[Association], examples: Sequence[Example], labels: Sequence[str], seed: int
) -> list[Probe]:
    """For each pattern, rows of its label that lose it and rows of other labels that gain it.

    To spare model calls, the shorter half of the rows comes first, and all patterns go into the same rows.
    """
    order = list(range(len(examples)))
    random.Random(seed).shuffle(order)
    lengths = [len(example.joined) for example in examples]
    median = np.median(lengths)
    order.sort(key=lambda row: lengths[row] > median)
    place = {row: position for position, row in enumerate(order)}
    made = []
    for number, item in enumerate(found):
        pattern, holders = item.pattern, set(item.holders)
        rng = random.Random(f"{seed} {pattern.field} {pattern.name}")
        # Common patterns get more probes: their weight multiplies the noise in their effect too.
        count = min(max(round(0.8 * math.sqrt(len(holders))), _FEWEST_PROBES), _MOST_PROBES)
        own = [examples[row] for row in sorted(holders, key=place.__getitem__) if labels[row] == item.label]
        others = (examples[row] for row in order if labels[row] != item.label and row not in holders)
        made += [Probe(number, True, row, pattern.removed(row)) for row in own[:count]]
        made += [
            Probe(number, False, pattern.added(row, rng.choice(own), rng), row)
            for row in islice(others, count)
        ]
    return made


def ranked(
    found: Sequence[Association],
    tried: Sequence[Probe],
    probability: Callable[[Example, str], float],
    alpha: float,
) -> pd.DataFrame:
    """The significant patterns first, by the size of `strength`: their effect times the rows that hold them.

    An effect is the mean rise in the probability of the pattern's label, from without it to with it. It is
    that of the removals or of the insertions, whichever is further from 0, since often only one can show it:
    no added word makes a contradiction an entailment, and removing one of two cues changes nothing.
    """
    rises: defaultdict[tuple[int, bool], list[float]] = defaultdict(list)
    for probe in tried:
        label = found[probe.finding].label
        rises[probe.finding, probe.removal].append(
            probability(probe.having, label) - probability(probe.lacking, label)
        )
    lines = []
    for number, item in enumerate(found):
        removals, insertions = rises[number, True], rises[number, False]
        pattern = item.pattern
        effect = max((mean(side) for side in (removals, insertions) if side), key=lambda s: abs(s.mean))
        lines.append(
            (
                *(pattern.name, pattern.field, item.label, len(item.holders), item.z, effect.mean),
                *(effect.mean * len(item.holders), pattern.kind, item.label_share, item.base_share, item.q),
                *(item.q <= alpha, mean(removals).mean, mean(insertions).mean),
                *(effect.n, effect.low, effect.high, getattr(pattern, "limit", math.nan)),
            )
        )
    table = pd.DataFrame(lines, columns=COLUMNS)
    return table.sort_values(["significant", "strength"], ascending=False, key=abs, ignore_index=True)


def pattern_of(finding: Mapping[str, Any]) -> Pattern:
    """The pattern of a line of `ranked`, good for finding it in rows."""
    name, field, limit = finding["pattern"], finding["field"], finding["limit"]
    others: list[Pattern] = [Negation(field)]
    for high in (True, False):
        others += [Length(field, high, limit, usual=0), Overlap(high, limit)]
    return next((pattern for pattern in others if pattern.name == name), Phrase(name, field))


def exploits(pattern: Pattern, label: str, results: pd.DataFrame) -> pd.DataFrame:
    """The `model_fooled` edits that reach the label by adding the pattern, or leave it by removing it."""
    fooled = results[results["verdict"].isin(["model_fooled"])]
    gained = np.array([pattern.holds(example) for example in edited(fooled)], int)
    gained -= np.array([pattern.holds(example) for example in originals(fooled)], int)
    added = (gained > 0) & fooled["target_label"].isin([label])
    return fooled[added | ((gained < 0) & fooled["original_label"].isin([label]))]
