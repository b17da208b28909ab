import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

from flipmap.errors import UsageError
from flipmap.maps.dynamics import Thresholds, locate
from flipmap.stats.confusion import confusion


def place(gold_probabilities, **thresholds):
    probabilities = np.array([[1 - p, p] for p in gold_probabilities], np.float32)
    return locate(probabilities, 1, Thresholds(**thresholds))


def test_coordinates_follow_the_definitions():
    found = place([0.2, 0.4, 0.6, 0.8])
    assert (found.confidence, found.correctness) == pytest.approx((0.5, 0.5))
    assert found.variability == pytest.approx(0.05**0.5)  # The population's, not the sample's 0.258.


@pytest.mark.parametrize(
    ("probabilities", "region"),
    [
        ([0.8, 0.9, 0.95], "easy"),
        ([0.05, 0.1, 0.2], "hard"),
        ([0.1, 0.5, 0.9], "ambiguous"),
        ([0.6, 0.6, 0.6], "ambiguous"),
    ],
)
def test_regions_and_the_hint_for_easy_examples(probabilities, region):
    assert place(probabilities).region == region
    assert (place(probabilities).hint is not None) == (region == "easy")


def test_a_row_that_is_always_right_with_095_is_easy_under_any_thresholds():
    assert place([0.95, 0.99], hard=1, easy=1, variability=0).region == "easy"
    assert place([0.94, 0.99], hard=1, easy=1).region == "hard"


@pytest.mark.parametrize("thresholds", [{"hard": 0.9}, {"variability": -1}, {"agreement": float("nan")}])
def test_impossible_thresholds_are_refused(thresholds):
    with pytest.raises(UsageError, match="threshold"):
        Thresholds(**thresholds)


def test_confusion_equals_scikit_learn_and_ranks_the_mistakes():
    gold, predicted, labels = list("aaaabbbc"), list("abbcbbaa"), list("abcd")
    found = confusion(pd.Series(gold), pd.Series(predicted), labels)
    np.testing.assert_array_equal(found.matrix, confusion_matrix(gold, predicted, labels=labels))
    assert found.pairs.iloc[0].tolist() == ["a", "b", 2, 0.5]
