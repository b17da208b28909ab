"""A column of dates, as people and programs write them."""

import pandas as pd

from flipmap.data.classes import listing
from flipmap.data.dataset import Dataset
from flipmap.errors import DataError

_LEAST_READ = 0.95
_FROM_1980_TO_2100 = 3.2e8, 4.1e9
_DAY_AND_MONTH = r"(?:^|\s)(\d\d?)[-./ ]+(\d\d?)[-./ ]+(\d{2,4})\b"
# A name such as CST stands for several zones, so its clock time is kept.
_ZONE_NAME = r"(:\d\d(?: ?[AP]M)?) [A-Z]{2,3}T\b"


def seconds_of(dataset: Dataset, column: str, rows: pd.Index) -> pd.Series:
    """The times of those of `rows` that have one, in seconds since 1970.

    Dates with words are slow to read, which is why the caller chooses rows. The whole column settles
    whether the day comes first.
    """
    if column not in dataset.frame:
        raise DataError(f'{dataset.name} has no column "{column}". It has: {listing(dataset.other_names())}.')
    cells = dataset.frame[column].astype("str").str.strip()
    refusal = f'The column "{column}" of {dataset.name} cannot be read as dates, like 2024-03-25 14:30:'
    # pandas' own `dayfirst` would also turn 2024-03-04 round.
    order = r" \2/\1/\3" if _is_day_first(cells, refusal) else r" \1/\2/\3"
    written = cells[rows].replace("", None).dropna()
    dates = pd.to_datetime(
        written.replace([_DAY_AND_MONTH, _ZONE_NAME], [order, r"\1"], regex=True),
        format="mixed",
        utc=True,
        errors="coerce",
    )
    seconds = (dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds()
    numbers = pd.to_numeric(written, errors="coerce").astype(float)
    # Excel counts days from 1900. Programs count seconds, or fractions of them, from 1970.
    for counted in ((numbers - 25569) * 86400, numbers, numbers / 1e3, numbers / 1e6, numbers / 1e9):
        if (is_recent := counted.between(*_FROM_1980_TO_2100)).mean() >= _LEAST_READ:
            seconds = counted.where(is_recent)
    if seconds.notna().mean() < _LEAST_READ:
        raise DataError(f'{refusal} it holds "{written[seconds.isna()].iloc[0]}".')
    if seconds.nunique() < 2:
        raise DataError(f"{refusal} it holds fewer than two different dates.")
    return seconds.dropna()


def _is_day_first(cells: pd.Series, refusal: str) -> bool:
    """One number over 12 settles it."""
    first, second, year = (part for _, part in cells.str.extract(_DAY_AND_MONTH).dropna().astype(int).items())
    day_first, month_first = (first > 12).any(), (second > 12).any()
    if day_first == month_first and (first != second).any():
        cause = "it mixes day/month with" if day_first else "it is ambiguous, and may be day/month or"
        raise DataError(f'{refusal} {cause} month/day, as in "{cells[first.index[first != second][0]]}".')
    if day_first and year.max() < 32 and year.nunique() > first.nunique():
        raise DataError(f'{refusal} it is ambiguous, as the year may come first in "{cells[year.index[0]]}".')
    return bool(day_first)
