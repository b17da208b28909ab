"""The `shortcuts` command's table: patterns that go with a label, ranked by how far they move the model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import Positions
from flipmap.audit.checks.shortcut.counting import Association
from flipmap.audit.checks.shortcut.insertion import insertions
from flipmap.audit.checks.shortcut.usage import commonest_wording, uses_of
from flipmap.records import Example, Prediction
from flipmap.stats.estimates import mean

_COLUMNS = (
    "pattern field label rows z effect strength kind label_share base_share q significant removal_effect "
    "insertion_effect effect_n effect_low effect_high limit"
)
# Common patterns are tried in more rows, since their weight multiplies the noise in their effect too.
_ROWS_PER_ROOT, _FEWEST_ROWS, _MOST_ROWS = 0.8, 5, 24

Edits = list[tuple[Example, Example]]
"""Rows with a pattern and without it."""


def ranked(
    tried: Sequence[Association],
    examples: Sequence[Example],
    gold: Sequence[str],
    predict: Callable[[Sequence[Example]], Sequence[Prediction]],
    alpha: float,
    seed: int,
) -> pd.DataFrame:
    """The significant patterns first, by the size of `strength`: their effect times the rows that hold them.

    An effect is the mean rise in the probability of the pattern's label, from without it to with it. It is
    that of the removals or of the insertions, whichever is further from 0, since often only one can show it:
    no added word makes a contradiction an entailment, and removing one of two cues changes nothing.
    """
    # To spare model calls, all patterns go into the same rows, and the shorter half comes first.
    order = np.random.default_rng(seed).permutation(len(examples))
    lengths = np.array([len(examples[row].joined) for row in order])
    order = order[np.argsort(lengths > np.median(lengths), kind="stable")]
    edits = [_removals_and_insertions(found, examples, gold, order) for found in tried]
    texts = [text for both in edits for side in both for edit in side for text in edit]
    answers = dict(zip(texts, predict(texts), strict=True))
    lines = []
    for found, both in zip(tried, edits, strict=True):
        pattern, label = found.pattern, found.label
        removal, insertion = (
            mean(answers[having].of(label) - answers[lacking].of(label) for having, lacking in side)
            for side in both
        )
        effect = insertion if abs(insertion.mean) > abs(removal.mean) else removal
        lines.append(
            {
                "pattern": pattern.name,
                "field": pattern.field,
                "label": label,
                "rows": len(found.rows),
                "z": found.z,
                "effect": effect.mean,
                "strength": effect.mean * len(found.rows),
                "kind": pattern.kind,
                "label_share": found.label_share,
                "base_share": found.base_share,
                "q": found.q,
                "significant": found.q <= alpha,
                "removal_effect": removal.mean,
                "insertion_effect": insertion.mean,
                "effect_n": effect.n,
                "effect_low": effect.low,
                "effect_high": effect.high,
                "limit": pattern.limit,
            }
        )
    table = pd.DataFrame(lines, columns=_COLUMNS.split())
    return table.sort_values(["significant", "strength"], ascending=False, key=abs, ignore_index=True)


def _removals_and_insertions(
    found: Association, examples: Sequence[Example], gold: Sequence[str], order: Positions
) -> tuple[Edits, Edits]:
    """Rows of the pattern's label that lose it, and rows of other labels that gain it."""
    count = min(max(round(_ROWS_PER_ROOT * math.sqrt(len(found.rows))), _FEWEST_ROWS), _MOST_ROWS)
    own = [examples[row] for row in order[np.isin(order, found.own_rows)][:count]]
    pattern, places = found.pattern, [1.0]
    if uses := uses_of(found, examples):
        pattern, places = replace(pattern, name=commonest_wording(uses)), [use.place for use in uses]
    others = (row for row in order if gold[row] != found.label)
    made = insertions(pattern, places, examples, others, count)
    return [(row, pattern.removed(row)) for row in own], [(t.example, t.original or t.example) for t in made]
