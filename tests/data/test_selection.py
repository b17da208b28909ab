from collections import Counter

import pandas as pd
import pytest

from flipmap.data import load, select
from flipmap.errors import UsageError


def dataset(labels):
    return load(pd.DataFrame({"text": [f"t{i}" for i in range(len(labels))], "label": labels}))


SORTED = dataset(["a"] * 60 + ["b"] * 30 + [None] * 10)


def test_a_sample_keeps_the_shares_the_order_and_the_row_numbers():
    frame = select(SORTED, sample=10).frame
    assert Counter(frame["label"]) == {"a": 6, "b": 3, None: 1}
    assert frame["text"].tolist() == [f"t{row}" for row in sorted(frame.index)]


def test_the_seed_decides_the_sample():
    first, again, other = (select(SORTED, sample=10, seed=s).frame.index.tolist() for s in (0, 0, 1))
    assert first == again != other


def test_a_class_with_one_row_is_in_the_sample():
    assert Counter(select(dataset(["a"] * 99 + ["b"]), sample=5).frame["label"]) == {"a": 4, "b": 1}


@pytest.mark.parametrize("labels", [list("abcdefg") * 2, [None] * 14])
@pytest.mark.parametrize(("size", "expected"), [(1, 1), (5, 5), (13, 13), (50, 14)])
def test_a_sample_has_the_size_asked_for(labels, size, expected):
    assert len(select(dataset(labels), sample=size)) == expected


def test_a_limit_warns_only_when_it_skews_the_classes(caplog):
    assert select(dataset(["a", "b"] * 50), limit=10).frame.index.tolist() == list(range(10))
    assert not caplog.text
    select(SORTED, limit=10)
    assert "--sample 10" in caplog.text


def test_no_rows_is_refused():
    with pytest.raises(UsageError, match="--limit"):
        select(SORTED, limit=0)
