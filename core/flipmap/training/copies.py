"""Recognising copies of a row, which another tool may have cleaned in its own way."""

import re
from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.data.dataset import examples_in
from flipmap.language import tokens
from flipmap.models.fingerprint import fingerprint
from flipmap.records import Example
from flipmap.training.rows import Row

Key = tuple[str, ...]

TRAINED_ROWS = "trained_rows.sha256"
"""A file in the folder of a transformer that Flipmap trained, with a hash of each training row."""

# T5's tokenizer turns <br /> into <unk>br />, and ends a text with </s>.
_MARKUP = re.compile(r"(?:<unk>|<)/?\w+ ?/?>")
_EDIT_SHARE = 0.3
_BLOCK_ROWS = 500


def keys(rows: pd.DataFrame) -> list[Key]:
    return [key_of(example) for example in examples_in(rows)]


def key_of(example: Example | None) -> Key:
    """What makes two rows the same, whatever their case, punctuation and markup. Empty without a text."""
    found = tokens(_MARKUP.sub(" ", example.joined.casefold())) if example else []
    return tuple([token for token in found if token[0].isalnum()] or found)


def row_hashes(examples: Iterable[Example]) -> list[str]:
    """The same for copies of a row."""
    return [fingerprint(key_of(example)) for example in examples]


def recorded_rows(model: str | Path) -> list[str]:
    """The `row_hashes` that a transformer's folder holds. There are none for any other model."""
    file = Path(model).expanduser() / TRAINED_ROWS
    return file.read_text().split() if file.is_file() else []


def record_rows(folder: Path, base: str, examples: Iterable[Example]) -> None:
    """Note what a training in this folder learns from, with what its base model had learnt before."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / TRAINED_ROWS).write_text("\n".join(sorted({*recorded_rows(base), *row_hashes(examples)})))


def without_test_rows(rows: Sequence[Row], tests: Iterable[Row], *, edits: bool = False) -> list[Row]:
    """The rows that are neither test rows, nor their sources, nor edits of either.

    Where `edits` do not name their source, one within 30% of a test row's words is taken for an edit of it.
    """
    banned = {key_of(example) for test in tests for example in (test.example, test.source)} - {()}
    own, sources = [key_of(row.example) for row in rows], [key_of(row.source) for row in rows]
    keep = np.array([a not in banned and b not in banned for a, b in zip(own, sources, strict=True)], bool)
    if edits:
        unlinked = [i for i, source in enumerate(sources) if keep[i] and not source]
        keep[unlinked] = ~_resemble([own[i] for i in unlinked], list(banned))
    return list(compress(rows, keep))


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
