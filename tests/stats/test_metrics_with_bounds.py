import numpy as np
import pytest
from scipy.stats import beta
from sklearn.metrics import f1_score

from flipmap.stats import metrics


def change(gold, old, new, metric=metrics.accuracy, sources=None):
    classes = max(*gold, *old, *new, 1) + 1
    arrays = (np.array(each) for each in (gold, old, new, sources or range(len(gold))))
    return metrics.PairedAnswers(*arrays, classes, np.arange(classes)).change("it", metric, 0.05, 0.01)


@pytest.mark.parametrize(("broken", "rows"), [(0, 30), (0, 100), (5, 200), (40, 1000)])
def test_with_nothing_fixed_the_bound_on_accuracy_is_clopper_and_pearsons(broken, rows):
    found = change([0] * rows, [0] * rows, [1] * broken + [0] * (rows - broken))
    assert found.most_lost == pytest.approx(beta.ppf(0.975, broken + 1, rows - broken), rel=0.06)
    assert found.p_worse == pytest.approx(0.5**broken, abs=0.006)


def test_it_says_about_how_many_rows_would_settle_the_question():
    assert change(*[[0, 1] * 15] * 3).rows_needed == 90  # 0.95 ** 72 is the first power below 2.5%.


def test_copies_of_a_text_are_no_evidence_but_their_loss_is_not_hidden():
    found = change([0] * 500, [0] * 500, [1] * 200 + [0] * 300, sources=[0] * 200 + list(range(1, 301)))
    assert found.p_worse > 0.4 and found.most_lost == pytest.approx(0.4)


def test_five_rows_of_a_class_cannot_bound_macro_f1():
    gold = [0] * 495 + [1] * 5
    assert change(gold, gold, gold).most_lost < 0.01
    assert change(gold, gold, gold, metrics.macro_f1_of_gold_labels).most_lost > 0.05


@pytest.mark.parametrize("sizes", [(99, 1), (990, 10), (3, 3), (50, 30, 1, 1)])
@pytest.mark.parametrize("answers", ["commonest", "right", "random"])
def test_macro_f1_is_scikit_learns_and_lies_in_its_interval(sizes, answers):
    gold = np.repeat(np.arange(len(sizes)), sizes)
    said = {"commonest": gold * 0, "right": gold, "random": np.random.default_rng(0).permutation(gold)}[
        answers
    ]
    found = metrics.estimate(metrics.macro_f1, gold, said, len(sizes))
    assert found.mean == pytest.approx(f1_score(gold, said, average="macro"))
    assert found.low <= found.mean <= found.high and found.high - found.low > 0.05


def test_a_hand_off_lowers_coverage_and_not_accuracy():
    gold, answers = np.array([0, 0, 1, 1]), np.array([0, -1, 1, 0])
    counts = metrics.Counts.of(gold, answers, 2)
    assert (metrics.accuracy(counts)[0], metrics.coverage(counts)[0]) == pytest.approx((2 / 3, 3 / 4))
