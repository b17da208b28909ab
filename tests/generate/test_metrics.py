import math

import pandas as pd
import pytest
from scipy import stats

from flipmap.generate.metrics import comparison, quality
from flipmap.generate.metrics import summary as metrics
from flipmap.stats import estimates


def results(**columns):
    rows = len(next(iter(columns.values())))
    usual = {"text": [f"row {i}" for i in range(rows)], "row": 0, "pair": None, "edited_field": "text"}
    usual |= {"skipped": False, "kinds": None, "verdict": None}
    return pd.DataFrame(usual | {"counterfactual": "new", "target_label": "b"} | columns)


def summary(table, ceval=False):
    return metrics.summarise(table, ceval).set_index("metric")


def test_a_mean_has_students_interval_and_skips_what_is_missing():
    found = estimates.mean([1, 2, None, 4, 9, math.nan])
    expected = stats.ttest_1samp([1, 2, 4, 9], 0).confidence_interval()
    assert (found.mean, found.n, found.low, found.high) == pytest.approx((4, 4, *expected))


@pytest.mark.parametrize(("hits", "n"), [(0, 5), (7, 20), (50, 50)])
def test_a_share_has_wilsons_interval(hits, n):
    found = estimates.share([True] * hits + [False] * (n - hits))
    expected = stats.binomtest(hits, n).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-6)


def test_a_mean_of_nothing_is_null_in_json():
    assert estimates.mean([]).plain("x") == {"x": None, "x_n": 0, "x_ci": None}


def test_failed_rows_count_against_the_flip_rate_and_distance_is_over_flips():
    found = summary(
        results(
            counterfactual=["a", "b", "c", None],
            flipped=[True, True, False, False],
            distance=[2, 4, 90, None],
        )
    )
    assert found.loc["flip_rate", ["mean", "n"]].tolist() == [0.5, 4]
    assert found.loc["distance", ["mean", "n"]].tolist() == [3, 2]
    assert found.loc["failure_rate", "mean"] == 0.25


def test_the_perplexity_ratio_is_one_of_means():
    found = summary(
        results(flipped=[True, True, False], perplexity=[30, 90, 999], original_perplexity=[10, 90, 1])
    )
    assert found.loc["perplexity_ratio", "mean"] == pytest.approx(1.2)


def test_the_modification_rate_is_split_by_flip():
    found = summary(results(flipped=[True, True, False, False], modification_rate=[1, 0.2, 0.5, 0]))["mean"]
    assert found["modification_rate_flipped"] == 0.6
    assert found["modification_rate_not_flipped"] == 0.25
    assert found["flip_rate_modified"] == 0.5


def test_verdict_shares_are_over_judged_flips():
    verdicts = ["model_fooled", "model_fooled", "meaning_changed", "unclear", None]
    found = summary(results(flipped=[True] * 5, verdict=verdicts))
    assert found.loc["model_fooled", ["mean", "n"]].tolist() == [0.5, 4]


def test_ceval_averages_the_fields_and_not_the_rows():
    table = results(edited_field=["text", "pair", "pair", "pair"], flipped=[True] * 4, distance=[10, 2, 2, 2])
    assert summary(table, ceval=True).loc["distance", "mean"] == 6
    assert summary(table).loc["distance", "mean"] == 4


def test_an_important_word_is_gone_only_if_no_whole_word_matches():
    assert metrics.modification_rate(["Great", "act", "plot", "fun"], "A great actor, a dull plot.") == 0.5


def test_diversity_is_the_mean_over_pairs():
    assert metrics.diversity(["a b c", "a b d", "x y z"]) == pytest.approx(7 / 3)
    assert metrics.diversity(["a b c"]) is None


def test_differences_are_paired_on_shared_rows_in_any_order():
    first = results(text=["a", "b", "c", "d"], flipped=[True, True, True, False], distance=[1, 2, 50, 7])
    second = results(text=["d", "B.", "a<unk>br /></s>", "e"], flipped=[True] * 4, distance=[9, 5, 2, 80])
    gaps = comparison.paired_differences(second, first)
    assert (gaps["distance"].mean, gaps["distance"].n) == (2, 2)
    assert (gaps["flip_rate"].mean, gaps["flip_rate"].n) == pytest.approx((1 / 3, 3))
    assert (gaps["flip_rate"].low, gaps["flip_rate"].high) == (-1, 1)  # Student's would pass both.


def test_a_run_with_every_target_is_paired_target_by_target():
    every = results(text=["a", "a"], target_label=["b", "c"], flipped=[True, True], distance=[1, 9])
    one = results(text=["a"], target_label=["c"], flipped=[True], distance=[6])
    assert comparison.paired_differences(every, one)["distance"].mean == 3


@pytest.mark.parametrize(
    ("answer", "marks"),
    [
        ("Grammar: 4\nFluency: 3\nCohesiveness: 5", [4, 3, 5]),
        ("**Grammar**: 4/5, **fluency** - 2.5 out of 5; Cohesiveness score = 1.", [4, 2.5, 1]),
        ('{"grammar": 5, "fluency": 5, "cohesiveness": 4}', [5, 5, 4]),
        ("Grammar: 4\nFluency: 3", None),
        ("Grammar: 4/10\nFluency: 3/10\nCohesiveness: 5/10", None),
        ("Grammar: 1-5\nFluency: 1-5\nCohesiveness: 1-5", None),
        ("Grammar: 9\nFluency: 3\nCohesiveness: 45", None),
        ("Grammar: N\nFluency: N\nCohesiveness: N", None),
    ],
)
def test_marks_are_read_only_from_a_whole_answer_on_the_scale(answer, marks):
    found = quality.read_marks(answer)
    assert (found and list(found.values())) == marks
