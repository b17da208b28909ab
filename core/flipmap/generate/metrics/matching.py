"""Recognising a row in another table, which another tool may have cleaned in its own way."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.language import tokens

Key = tuple[str, ...]

# T5's tokenizer turns <br /> into <unk>br />, and ends a text with </s>.
_MARKUP = re.compile(r"(?:<unk>|<)/?\w+ ?/?>")
_EDIT_SHARE = 0.3
_BLOCK_ROWS = 500


def keys(rows: pd.DataFrame, prefix: str = "") -> list[Key]:
    """What makes two rows the same, whatever their case, punctuation and markup. Empty without a text."""
    texts = rows.reindex(columns=[f"{prefix}text", f"{prefix}pair"]).astype(object).fillna("")
    found = (tokens(_MARKUP.sub(" ", f"{text} {pair}".casefold())) for text, pair in texts.to_numpy())
    return [tuple([t for t in row if t[0].isalnum()] or row) for row in found]


def without_test_rows(rows: pd.DataFrame, tests: Sequence[pd.DataFrame], *, edits: bool) -> pd.DataFrame:
    """The rows that are neither test rows, nor their sources, nor edits of either.

    Where `edits` do not name their source, one within 30% of a test row's words is taken for an edit of it.
    """
    banned = {key for test in tests for prefix in ("", "source_") for key in keys(test, prefix) if key}
    own, sources = keys(rows), keys(rows, "source_")
    keep = np.array([a not in banned and b not in banned for a, b in zip(own, sources, strict=True)], bool)
    if edits:
        unlinked = [i for i, source in enumerate(sources) if keep[i] and not source]
        keep[unlinked] = ~_resemble([own[i] for i in unlinked], list(banned))
    return rows[keep]


def _resemble(rows: Sequence[Key], others: Sequence[Key]) -> NDArray[np.bool_]:
    from rapidfuzz.distance.Levenshtein import normalized_distance
    from rapidfuzz.process import cdist

    found = np.zeros(len(rows), bool)
    for first in range(0, len(rows), _BLOCK_ROWS):
        block = slice(first, first + _BLOCK_ROWS)
        found[block] = (
            cdist(rows[block], others, scorer=normalized_distance, score_cutoff=_EDIT_SHARE) < 1
        ).any(1)
    return found
