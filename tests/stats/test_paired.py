import numpy as np
import pytest
from scipy.stats import binomtest

from flipmap.stats.paired import Paired, worse_beyond_chance


def paired(broken=0, fixed=0, passed=20, failed=0, sources=None):
    tests = [(0, 1)] * broken + [(1, 0)] * fixed + [(0, 0)] * passed + [(1, 1)] * failed
    before, after = np.array(tests, float).reshape(-1, 2).T
    return Paired(before, after, np.array(sources or range(len(tests)), int))


@pytest.mark.parametrize(("fixed", "broken"), [(0, 5), (3, 12), (40, 31), (900, 1000)])
def test_tests_of_their_own_give_mcnemars_exact_test(fixed, broken):
    found = paired(broken, fixed)
    assert found.p_worse == pytest.approx(binomtest(fixed, fixed + broken, alternative="less").pvalue)
    assert found.p_better == pytest.approx(binomtest(fixed, fixed + broken, alternative="greater").pvalue)


def test_ten_broken_edits_of_two_rows_are_two_pieces_of_evidence():
    assert paired(10, passed=0, sources=[0] * 7 + [1] * 3).p_worse == pytest.approx(1 / 4)


@pytest.mark.parametrize(
    ("counts", "outcome"),
    [
        ({"passed": 0}, "untested"),
        ({"passed": 3, "failed": 3}, "untested"),
        ({"failed": 5}, "same"),
        ({"broken": 9}, "worse"),
        ({"fixed": 30, "passed": 46, "failed": 24}, "better"),
        ({"fixed": 30, "failed": 2}, "fixed"),
    ],
)
def test_outcomes(counts, outcome):
    assert paired(**counts).outcome == outcome


def test_untouched_classes_do_not_hide_one_that_got_worse():
    tests = {name: paired(1, 1) for name in range(76)} | {"worse": paired(7, passed=3)}
    assert worse_beyond_chance(tests, 0.015) == ["worse"]


def test_classes_that_could_raise_an_alarm_share_the_chance_of_one():
    tests = {name: paired(20, 20) for name in range(76)} | {"worse": paired(7, passed=3)}
    assert worse_beyond_chance(tests, 0.015) == []


def test_equal_models_rarely_fail_in_any_of_ten_groups():
    random = np.random.default_rng(0)

    def groups():
        return {g: Paired(*(random.random((2, 100)) < 0.2).astype(float), np.arange(100)) for g in range(10)}

    assert sum(bool(worse_beyond_chance(groups(), 0.05)) for _ in range(100)) <= 5
