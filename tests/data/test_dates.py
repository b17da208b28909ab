"""A column of dates, in the forms that people and programs write."""

from datetime import UTC, datetime

import pandas as pd
import pytest

from flipmap.data import load
from flipmap.data.dates import seconds_of
from flipmap.errors import DataError

MARCH_4, MARCH_25 = (datetime(2024, 3, day, tzinfo=UTC).timestamp() for day in (4, 25))


def read(*cells, rows=None):
    dataset = load(pd.DataFrame({"text": [f"text {n}" for n in range(len(cells))], "sent": cells}))
    return seconds_of(dataset, "sent", pd.Index(rows or range(len(cells)))).to_dict()


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-03-04", "2024-03-25"),
        ("2024/3/4", " 2024.03.25 "),
        ("04/03/2024", "25/03/2024"),
        ("3/4/24 12:00 AM", "3/25/24 12:00 AM"),
        ("04.03.2024 00:00", "25.03.2024 00:00"),
        ("00:00 04-03-2024", "00:00 25-03-2024"),
        ("2024-03-04", "25/03/2024"),
        ("March 4th, 2024", "25-Mar-24"),
        ("2024-03-04T01:00:00+01:00", "Sun, 24 Mar 2024 19:00:00 -0500"),
        ("2024-03-04 02:00 GMT+2", "2024-03-25 00:00 CET"),
        ("20240304", "20240325"),
        ("20240304000000", "20240325000000"),
        (45355, 45376.0),
        (1709510400, 1711324800),
        (1709510400_000, 1711324800_000),
        (1709510400_000_000_000, 1711324800_000_000_000),
        (datetime(2024, 3, 4), datetime(2024, 3, 25)),
    ],
)
def test_each_form_gives_the_same_days(cells):
    assert read(*cells) == {0: pytest.approx(MARCH_4, abs=1), 1: pytest.approx(MARCH_25, abs=1)}


def test_a_row_that_is_not_asked_for_still_settles_the_order():
    assert read("04/03/2024", "03/03/2024", "25/03/2024", rows=[0, 1])[0] == MARCH_4


def test_empty_cells_and_a_few_slips_have_no_time():
    assert read("", "soon", *["2024-03-04", "2024-03-25"] * 20).keys() == set(range(2, 42))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (("03/03/2024", "04/03/2024"), 'ambiguous, and may be day/month or month/day, as in "04/03/2024"'),
        (("25/03/2024", "03/26/2024"), "mixes day/month with month/day"),
        (("24-03-04", "24-03-05", "24-03-06"), "the year may come first"),
        (("2024-03-04", "last week"), 'it holds "last week"'),
        ((1, 2, 3), 'it holds "1"'),
        (("", ""), "fewer than two different dates"),
        (("2024-03-04", "2024-03-04"), "fewer than two different dates"),
    ],
)
def test_a_column_that_is_not_plainly_dates_is_refused_with_the_cause(cells, cause):
    with pytest.raises(DataError, match=cause):
        read(*cells)


def test_a_missing_column_is_named_beside_those_that_exist():
    with pytest.raises(DataError, match=r'no column "when".*sent'):
        seconds_of(load(pd.DataFrame({"text": ["a"], "sent": ["2024-03-04"]})), "when", pd.Index([0]))
