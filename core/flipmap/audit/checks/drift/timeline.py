"""Sampled rows with their times, and the one test of drift: does some kind of text become more frequent?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import Mask
from flipmap.data.dataset import Dataset
from flipmap.maps.wrong_labels import plain_texts
from flipmap.models.classifier import Floats
from flipmap.stats.estimates import Estimate, share

Encode = Callable[[Dataset], Floats]

TRAINING, UNDATED = -2e12, -1e12
"""The times of training rows, and of audited rows with no column of dates. Both come before any real one."""

FEWEST_TEXTS = 20
_MOST_ROWS = 20_000
# That is 3,000 short texts, or 600 long ones. The encoder reads only the start of a text.
_MOST_CHARACTERS, _SHORT_TEXT, _LONG_TEXT = 600_000, 200, 1000
_CUTS = 200
_ALPHA = 0.01
_CLEARLY_LATER = 4
"""The log-likelihood by which a date must beat "from the start"."""


def shuffled(dataset: Dataset) -> pd.DataFrame:
    """The rows that a timeline may take, in a random order."""
    rows = dataset.frame
    if {"source_text", "label_source"} <= set(rows):  # A repair's edits are no sample of what people write.
        rows = rows[rows["source_text"] == ""]
    return rows.sample(frac=1, random_state=0)[:_MOST_ROWS]


def _sample(dataset: Dataset, when: pd.Series | float, encode: Encode) -> pd.DataFrame:
    """Random rows, for as long as their different texts are cheap to encode, with `when, plain, vector`.

    Only the first copy of a text has a vector. Rows with no time are left out.
    """
    rows = shuffled(dataset).assign(when=when).dropna(subset="when")
    texts = plain_texts(replace(dataset, frame=rows)).set_axis(rows.index)
    is_first = ~texts.duplicated()
    is_kept = (texts.map(len).clip(_SHORT_TEXT, _LONG_TEXT) * is_first).cumsum() <= _MOST_CHARACTERS
    firsts = rows[is_kept & is_first]
    vectors = pd.Series(list(encode(replace(dataset, frame=firsts))), firsts.index)
    return rows.assign(plain=texts, vector=vectors)[is_kept]


def vectors_of(rows: pd.DataFrame) -> Any:
    """One of length 1 for each different text."""
    from sklearn.preprocessing import normalize

    return normalize(np.stack(rows["vector"].dropna().tolist()))


@dataclass(frozen=True)
class Rise:
    """A kind of text that is more frequent from some time on, beyond chance.

    `marked` says which of the timeline's texts are of the kind, and `by_time` which of its rows, under their
    times. `rows` are the later rows of the kind.
    """

    since: float
    marked: Mask
    by_time: pd.Series
    rows: pd.DataFrame
    before: Estimate
    after: Estimate

    @property
    def size(self) -> float:
        """Cohen's h, by which a rise from 1% to 5% is as large as one from 50% to 63%."""
        return float(2 * np.ptp(np.arcsin(np.sqrt([self.before.mean, self.after.mean]))))


class Timeline:
    """Shares count `rows`, and evidence counts `texts`, which leave out the copies.

    `cuts` are the times at which a change may have begun, and `is_later` has the shape (texts, cuts).
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows, self.texts = rows, rows.dropna(subset="vector")
        when = np.sort(self.texts["when"])
        cuts = np.unique([UNDATED, *when[:: len(when) // _CUTS + 1]])
        before = np.searchsorted(when, cuts)
        self.cuts = cuts[np.minimum(before, len(when) - before) >= FEWEST_TEXTS]
        self.is_later = self.texts[["when"]].to_numpy() >= self.cuts

    def strongest(self, kinds: Mask) -> Rise | None:
        """The clearest rise among these kinds of text, each a mask over `texts`, and among all the cuts.

        It is a G-test with Bonferroni's correction. Near cuts are alike, so n of them count as 1 + ln n.
        """
        texts, hits = len(self.texts), kinds.sum(axis=1, keepdims=True)
        later, later_hits = self.is_later.sum(axis=0), kinds @ self.is_later.astype(float)
        gain = _fit(later_hits, later) + _fit(hits - later_hits, texts - later) - _fit(hits, texts)
        gain[later_hits * texts <= hits * later] = 0
        if not gain.any() or gain.max() < np.log(len(kinds) * (1 + np.log(len(self.cuts))) / _ALPHA):
            return None
        gain[:, self.cuts == UNDATED] += _CLEARLY_LATER
        kind, cut = np.unravel_index(gain.argmax(), gain.shape)
        marked = self.rows["plain"].isin(self.texts["plain"][kinds[kind]])
        is_later = self.rows["when"] >= self.cuts[cut]
        return Rise(
            since=self.cuts[cut],
            marked=kinds[kind],
            by_time=marked.set_axis(self.rows["when"]),
            rows=self.rows[marked & is_later],
            before=share(marked[~is_later]),
            after=share(marked[is_later]),
        )


def timeline_of(
    dataset: Dataset, train: Dataset | None, encode: Encode, times: pd.Series | None = None
) -> Timeline:
    """A sample of the rows, and then one of the training rows. `times` are those of the `shuffled` rows."""
    rows = _sample(dataset, UNDATED if times is None else times, encode)
    return Timeline(pd.concat([rows, _sample(train, TRAINING, encode)]) if train else rows)


def _fit(hits: Any, count: Any) -> Any:
    """The log-likelihood of so many hits, at the rate that suits them best."""
    from scipy.special import entr

    return entr(count) - entr(hits) - entr(count - hits)
