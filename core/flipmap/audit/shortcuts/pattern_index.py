"""Which rows hold which pattern, from one reading of each text."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from flipmap.audit.shortcuts.patterns import (
    Length,
    Negation,
    Overlap,
    Pattern,
    Phrase,
    negates,
    overlap_of,
    phrases,
)
from flipmap.records import Example

_EXTREME = 0.1


def index_patterns(examples: Sequence[Example]) -> dict[Pattern, list[int]]:
    """Every pattern in the examples, with the positions of those that hold it.

    Pairs also have negation, and the top and bottom tenths by length and by overlap.
    """
    index: dict[Pattern, list[int]] = {}
    said = {}
    for field in examples[0].fields:
        said[field] = [[name for name, _, _ in phrases(example.get(field))] for example in examples]
        holders = defaultdict(list)
        for position, names in enumerate(said[field]):
            for name in set(names):
                holders[name].append(position)
        index |= {Phrase(name, field): holders[name] for name in sorted(holders)}
    if len(said) == 1:
        return index
    single = {field: [[name for name in row if " " not in name] for row in said[field]] for field in said}
    overlaps = [overlap_of(set(a), set(b)) for a, b in zip(single["text"], single["pair"], strict=True)]
    index |= {Overlap(high, limit): rows for high, limit, rows in _extremes(overlaps)}
    for field, texts in single.items():
        lengths = [len(text) for text in texts]
        usual = int(np.median(lengths))
        index |= {Length(field, high, limit, usual): rows for high, limit, rows in _extremes(lengths)}
        index[Negation(field)] = [position for position, text in enumerate(texts) if any(map(negates, text))]
    return index


def _extremes(values: Sequence[float]) -> list[tuple[bool, float, list[int]]]:
    """Whether it is the high end, its limit and its positions, for each end that differs from the median."""
    low, usual, high = np.quantile(values, [_EXTREME, 0.5, 1 - _EXTREME]).tolist()
    ends = [(True, high, np.greater_equal(values, high)), (False, low, np.less_equal(values, low))]
    return [(up, limit, np.flatnonzero(held).tolist()) for up, limit, held in ends if limit != usual]
