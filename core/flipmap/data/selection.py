"""A sample of the rows, or the first ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, UsageError, logger

_SKEW = 0.15


def select(dataset: Dataset, sample: int | None = None, limit: int | None = None, seed: int = 0) -> Dataset:
    """A seeded sample, stratified by label, and then the first `limit` rows of that.

    Rows keep their order and their numbers, and the dataset its version and its labels.
    """
    for option, count in ((OPTION.sample, sample), (OPTION.limit, limit)):
        if count is not None and count < 1:
            raise UsageError(f"{option} is {count}. Give a number of rows from 1 up.")
    frame = dataset.frame
    if sample is not None and sample < len(frame):
        frame = _stratified(frame, sample, seed)
    if limit is not None and limit < len(frame):
        _warn_of_skew(frame["label"], limit)
        frame = frame.head(limit)
    return replace(dataset, frame=frame)


def _stratified(frame: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """Unlabelled rows are a stratum too. Where there is room, every class gets a row."""
    random = np.random.default_rng(seed % 2**64)
    strata, names = pd.factorize(frame["label"], use_na_sentinel=False)
    counts = np.bincount(strata)
    shares = counts * size / len(frame)
    quotas = shares.astype(int)
    by_remainder = np.lexsort((random.random(len(counts)), quotas - shares))
    quotas[by_remainder[: size - quotas.sum()]] += 1
    if size >= len(counts):
        for stratum in np.flatnonzero((quotas == 0) & pd.notna(names)):
            quotas[np.argmax(np.where(quotas > 1, quotas - shares, -np.inf))] -= 1
            quotas[stratum] = 1
    shuffled = random.permutation(len(frame))
    turn = pd.Series(shuffled).groupby(strata[shuffled]).cumcount().to_numpy()
    return frame.iloc[np.sort(shuffled[turn < quotas[strata[shuffled]]])]


def _warn_of_skew(labels: pd.Series, limit: int) -> None:
    whole = labels.value_counts(normalize=True)
    first = labels.head(limit).value_counts(normalize=True).reindex(whole.index, fill_value=0.0)
    # Half the summed differences is the share of rows that would have to change class.
    if (shifts := abs(first - whole)).sum() / 2 > _SKEW:
        label = str(shifts.idxmax())
        logger.warning(
            f'{OPTION.limit} {limit} skews the classes: "{label}" is {first[label]:.0%} of those rows but '
            f"{whole[label]:.0%} of all. Use {OPTION.sample} {limit} to keep their shares."
        )
