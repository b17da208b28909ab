import re

import pandas as pd
import pytest

from flipmap.data import ReadOptions, load
from flipmap.data.labels import better_mapping, match_labels, mismatch

NLI = ("contradiction", "entailment", "neutral")
NUMBERED = ("LABEL_0", "LABEL_1", "LABEL_2")


def dataset(labels, names=None, copies=10):
    """Each text is the position of the output that `predict` gives it."""
    rows = [(str(output), label) for label, output in labels.items()] * copies
    return load(pd.DataFrame(rows, columns=["text", "label"]), ReadOptions(label_names=names))


def predict(rows):
    return [int(text) for text in rows.frame["text"]]


def accuracy(rows, outputs):
    names = match_labels(rows, outputs)
    return (rows.frame["label"] == [names[output] for output in predict(rows)]).mean()


def test_outputs_take_the_datas_spelling():
    assert match_labels(dataset({"Not spam": 1}), ("SPAM", "NOT_SPAM")) == ("SPAM", "Not spam")


def test_a_numbered_model_takes_the_datas_numbers_or_the_given_names():
    assert match_labels(dataset({0: 0, 2: 2}), NUMBERED) == ("0", "1", "2")
    assert match_labels(dataset({0: 0, 2: 2}, "x,y,z"), NUMBERED) == ("x", "y", "z")
    assert match_labels(dataset({"-": 0}, "x,y,z"), NUMBERED) == ("x", "y", "z")
    assert match_labels(dataset({"-": 0}), NUMBERED) == NUMBERED


@pytest.mark.parametrize(
    ("labels", "outputs", "expected"),
    [
        ({0: 1, 1: 2, 2: 0}, NLI, "entailment,neutral,contradiction"),
        ({"e": 1, "c": 0}, NLI, "c=contradiction,e=entailment"),
        ({"e": 1, "n": 2, "c": 0}, NUMBERED, "c,e,n"),
        ({"e": 2, "c": 1}, NUMBERED, "LABEL_0,c,e"),
        ({1: 0, 2: 1, 3: 2}, NUMBERED, "1=LABEL_0,2=LABEL_1,3=LABEL_2"),
        ({1: 0, 2: 0, 5: 1}, ("bad", "good"), "1=bad,2=bad,5=good"),
    ],
)
def test_a_mismatch_suggests_names_that_work(labels, outputs, expected):
    found = mismatch(dataset(labels), outputs, predict, "m")
    assert match_labels(dataset(labels), outputs) is None
    assert re.search(f"100% .* --label-names {expected}$", str(found))
    assert accuracy(dataset(labels, found.suggestion), outputs) == 1


def test_a_mismatch_without_predictions_lists_both_sides():
    found = mismatch(dataset({0: 0, 1: 1}), ("bad", "good"), None, "m")
    assert (found.kind, found.option) == ("labels", "label_names")
    assert found.cause == "The labels of DataFrame (0, 1) do not match the model's (bad, good)."


@pytest.mark.parametrize("classes", [2, 40])
def test_a_label_that_the_model_lacks_is_named_with_the_model(classes):
    outputs = [f"intent {n:02}" for n in range(classes)]
    labels = {name: n for n, name in enumerate(outputs)} | {"refund": 0}
    found = mismatch(dataset(labels), outputs, predict, "sklearn:old.joblib")
    assert found.cause == "The model sklearn:old.joblib lacks 1 label of DataFrame: refund."
    assert "task" not in str(found)
    assert "--unknown" in str(found)
    assert match_labels(dataset(labels, found.suggestion), outputs) == tuple(outputs)


def test_a_label_that_fits_no_class_is_offered_as_unknown_where_the_data_has_few_classes():
    assert "--unknown" in str(mismatch(dataset({"neutral": 2, "other": 0}), NLI, predict, "m"))


def test_shares_of_raters_need_a_class():
    assert "--class NAME" in str(mismatch(dataset({0: 0, 0.3: 0, 0.6: 1, 1: 1}), ("0", "1"), predict, "m"))


@pytest.mark.parametrize(
    ("labels", "names", "outputs", "better"),
    [
        ({0: 1, 1: 0}, "bad,good", ("bad", "good"), "good,bad"),
        ({"bad": 1, "good": 0}, "bad,good", NUMBERED[:2], "good,bad"),
        ({0: 1, 1: 0}, None, NUMBERED[:2], "LABEL_1,LABEL_0"),
    ],
)
def test_a_far_worse_mapping_is_warned_of(labels, names, outputs, better):
    warning = better_mapping(dataset(labels, names), outputs, predict)
    assert warning.cause.endswith("gets 0% of 20 rows right, but would get 100% with another mapping.")
    assert str(warning).endswith(f"--label-names {better}")
    assert accuracy(dataset(labels, better), outputs) == 1
    assert better_mapping(dataset(labels, better), outputs, predict) is None


def test_a_model_that_guesses_or_two_wrong_rows_bring_no_warning():
    labels, names = {"bad": 1, "good": 0}, ("bad", "good")
    assert better_mapping(dataset(labels, names), names, lambda rows: [0] * 20) is None
    assert better_mapping(dataset(labels, names, copies=1), names, predict) is None


def test_dozens_of_classes_get_no_suggested_merging():
    found = mismatch(dataset({f"intent {n}": n % 3 for n in range(20)}), NLI, predict, "m")
    assert re.search(r"its 20 classes into 3.*another task", str(found))
    assert found.suggestion == ()
