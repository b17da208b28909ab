import pandas as pd
import pytest

from flipmap.data import ReadOptions, load
from flipmap.data.labels import LabelMismatch, check_mapping, mapping_warning, match_labels

NLI = ("contradiction", "entailment", "neutral")
NUMBERED = ("LABEL_0", "LABEL_1", "LABEL_2")


def dataset(labels, names=None, copies=10):
    """Each text is the position of the output that `predict` gives it."""
    rows = [(str(output), label) for label, output in labels.items()] * copies
    return load(pd.DataFrame(rows, columns=["text", "label"]), ReadOptions(label_names=names))


def predict(examples):
    return [int(example.text) for example in examples]


def accuracy(matched):
    frame = matched.dataset.frame
    return (frame["label"] == [matched.labels[int(text)] for text in frame["text"]]).mean()


def test_labels_and_votes_take_the_models_spelling():
    frame = pd.DataFrame({"text": "t", "label": ["Not spam", "-"], "votes": ["not spam|spam", "not spam"]})
    matched = match_labels(load(frame), ("SPAM", "NOT_SPAM", "OTHER"))
    assert matched.labels == ("SPAM", "NOT_SPAM", "OTHER")
    assert matched.dataset.labels == ("NOT_SPAM",)
    assert matched.dataset.frame["label"].tolist() == ["NOT_SPAM", None]
    assert matched.dataset.frame["votes"][0] == ["NOT_SPAM", "SPAM"]


def test_a_numbered_model_takes_the_datas_numbers_or_the_given_names():
    assert match_labels(dataset({0: 0, 2: 2}), NUMBERED).labels == ("0", "1", "2")
    assert match_labels(dataset({0: 0, 2: 2}, "x,y,z"), NUMBERED).labels == ("x", "y", "z")
    assert match_labels(dataset({"-": 0}, "x,y,z"), NUMBERED).labels == ("x", "y", "z")
    assert match_labels(dataset({"-": 0}), NUMBERED).labels == NUMBERED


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
    with pytest.raises(LabelMismatch, match=f"100% .* --label-names {expected}$") as caught:
        match_labels(dataset(labels), outputs, predict)
    assert accuracy(match_labels(dataset(labels, caught.value.suggestion), outputs)) == 1


def test_a_mismatch_without_predictions_lists_both_sides():
    with pytest.raises(LabelMismatch, match=r"\(0, 1\).*\(bad, good\).*--label-names"):
        match_labels(dataset({0: 0, 1: 1}), ("bad", "good"))


@pytest.mark.parametrize(
    ("labels", "names", "outputs", "better"),
    [
        ({0: 1, 1: 0}, "bad,good", ("bad", "good"), "good,bad"),
        ({"bad": 1, "good": 0}, "bad,good", NUMBERED[:2], "good,bad"),
        ({0: 1, 1: 0}, None, NUMBERED[:2], "LABEL_1,LABEL_0"),
    ],
)
def test_a_far_worse_mapping_is_warned_of(labels, names, outputs, better):
    warning = check_mapping(match_labels(dataset(labels, names), outputs), predict)
    assert warning.endswith(f"gets 0% of 20 rows right, but would get 100% with --label-names {better}")
    corrected = match_labels(dataset(labels, better), outputs)
    assert accuracy(corrected) == 1
    assert check_mapping(corrected, predict) is None


def test_a_model_that_guesses_or_two_wrong_rows_bring_no_warning():
    labels = {"bad": 1, "good": 0}
    assert mapping_warning(match_labels(dataset(labels), ("bad", "good")), [0] * 20) is None
    assert mapping_warning(match_labels(dataset(labels, copies=1), ("bad", "good")), [1, 0]) is None


def test_dozens_of_classes_get_no_suggested_merging():
    with pytest.raises(LabelMismatch, match=r"its 20 classes into 3.*another task") as raised:
        match_labels(dataset({f"intent {n}": n % 3 for n in range(20)}), NLI, predict)
    assert raised.value.suggestion == ()
