import numpy as np
import pytest
from scipy.stats import binomtest

from flipmap.stats.paired import beyond_chance, paired


@pytest.mark.parametrize(("fixed", "broken"), [(0, 5), (3, 12), (40, 31), (900, 1000)])
def test_cases_of_their_own_give_mcnemars_exact_test(fixed, broken):
    baseline = [False] * fixed + [True] * broken + [True, False] * 10
    new = [True] * fixed + [False] * broken + [True, False] * 10
    found = paired(baseline, new)
    assert (found.n, found.fixed, found.broken) == (fixed + broken + 20, fixed, broken)
    assert found.p_worse == pytest.approx(binomtest(fixed, fixed + broken, alternative="less").pvalue)
    assert found.p_better == pytest.approx(binomtest(fixed, fixed + broken, alternative="greater").pvalue)


def test_ten_broken_edits_of_two_rows_are_two_pieces_of_evidence():
    assert paired([True] * 10, [False] * 10, "aaaaaaabbb").p_worse == pytest.approx(1 / 4)


def test_models_that_agree_are_neither_better_nor_worse():
    assert {(found.p_worse, found.p_better) for found in (paired([], []), paired([True], [True]))} == {(1, 1)}


def test_holms_correction_stops_at_the_first_test_that_fails():
    assert beyond_chance({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005}) == {"a", "d"}


def test_equal_models_rarely_fail_in_any_of_ten_groups():
    random = np.random.default_rng(0)
    alarms = sum(
        bool(beyond_chance({g: paired(*(random.random((2, 100)) < 0.8)).p_worse for g in range(10)}))
        for _ in range(100)
    )
    assert alarms <= 5
