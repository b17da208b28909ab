"""What a label cell means: signs, missing values, lists, scores, and one class against the rest."""

import pandas as pd
import pytest

from flipmap import Workspace
from flipmap.cli import main
from flipmap.data import ReadOptions, load
from flipmap.errors import DataError


def dataset(cells, **options):
    return load(pd.DataFrame({"text": "t", "label": pd.Series(cells, dtype=object)}), ReadOptions(**options))


def labels(cells, **options):
    return dataset(cells, **options).frame["label"].tolist()


@pytest.mark.parametrize(
    ("cells", "names", "expected"),
    [
        ([1, -1, 0], "low,mid,high", ["high", "low", "mid"]),
        (["1.0", "-1.0", "0.0"], "low,mid,high", ["high", "low", "mid"]),
        (["+1", "−1"], "low,high", ["high", "low"]),
        ([1, -1, 0], "mid,high", ["high", None, "mid"]),
        ([1, -1, 0], "-1=low", ["1", "low", "0"]),
        ([1, -1, 0], "-1=-1", ["1", "-1", "0"]),
        ([1, -1, 0], "-1,0,1", ["1", "-1", "0"]),
        ([2, -1, 0, 1, -2], "a,b,c,d,e", ["e", "b", "c", "d", "a"]),
        ([2, -1, -2], None, ["2", "-1", "-2"]),
        (["+", "-", ""], None, ["+", "-", None]),
        (["+", "-", "0"], "low,mid,high", ["high", "low", "mid"]),
        (["+", "-"], "-=low,+=high", ["high", "low"]),
        (["en", "nan"], "nan=nan", ["en", "nan"]),
    ],
)
def test_signed_labels_and_named_marks_are_classes(cells, names, expected):
    assert labels(cells, label_names=names) == expected


def test_signed_votes_take_their_names():
    frame = pd.DataFrame({"text": "t", "votes": ["-1|-1|0", "1|1|0"]})
    assert load(frame, ReadOptions(label_names="low,mid,high")).frame["label"].tolist() == ["low", "high"]


def test_the_rows_that_minus_one_leaves_out_are_counted(caplog):
    assert labels([-1, 0, 1, "-1.0"]) == [None, "0", "1", None]
    assert "leaves 2 rows unlabelled. If it is a class, name it with --label-names -1=NAME" in caplog.text


def test_a_name_for_minus_one_may_follow_its_flag(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("text,label\nmeh,-1\n")
    assert main(["rows", str(tmp_path / "a.csv"), "--label-names", "-1=dreary"]) == 0
    assert "dreary" in capsys.readouterr().out


@pytest.mark.parametrize("mark", ["NaN", "nan", "#N/A", "N/A", "#VALUE!", "<NA>", "NULL", "\\N"])
def test_a_missing_value_is_no_class(mark):
    assert labels(["up", mark, "down"]) == ["up", None, "down"]


def test_na_is_missing_among_numbers_and_pointed_out_among_words(caplog):
    assert labels([0, "NA", "None", 1]) == ["0", None, None, "1"]
    assert labels(["EU", "NA"]) == ["EU", "NA"]
    assert "--label-names NA=-" in caplog.text


@pytest.mark.parametrize(
    "cells",
    [
        [["up"], ["down"], []],
        ["['up']", "('down',)", "[]"],
        [{"up": 1.0, "down": 0.0}, {"up": False, "down": True}, {"up": 0.5, "down": 0.5}],
        ["{'up': 0.4, 'down': 0.3, 'flat': 0.3}", "{'down': 1}", "{}"],
        [' "up"', "'down'", '""'],
        [{"choices": ["up"]}, "down", None],
    ],
    ids=repr,
)
def test_a_list_or_scores_with_one_label_give_that_label(cells):
    assert labels(cells) == ["up", "down", None]


def test_one_hot_lists_give_the_place_of_the_one():
    assert labels([[0, 0, 1], [1, 0, 0]], label_names="a,b,c") == ["c", "a"]


SEVERAL = [
    *(["fee", "card", f"card{sign}fee"] for sign in ("#", "|", ";", ",", ", ")),
    ["fee", "card", "fee#rate"],
    ["fee|card", "card|rate", "rate|fee"],
    ["{'fee'}", "{'card'}", "{'card', 'fee'}"],
    ["fee,card", "rate", "card,fee"],
    [["fee"], [], ["card", "fee"]],
    ["['fee']", "['card']", "['card' 'fee']"],
    [{"fee": 1, "card": 0}, {"fee": 0, "card": 0}, {"fee": 0.9, "card": 0.8}],
]


@pytest.mark.parametrize("cells", SEVERAL, ids=repr)
def test_several_labels_a_row_need_a_class(cells):
    with pytest.raises(DataError, match=r"several labels.* --class NAME"):
        labels(cells)
    assert labels(cells, class_name="Fee") == ["Fee", "not Fee", "Fee"]
    with pytest.raises(DataError, match='no label "fees"'):
        labels(cells, class_name="fees")


@pytest.mark.parametrize(
    "cells",
    [
        ["C", "C#", "C++"],
        ["3", "3,5", "5"],
        ["FOOD#PRICE", "FOOD#TASTE", "WINE#PRICE"],
        ["[spam]", "ham"],
        ["Toys", "Toys, Games"],
    ],
    ids=repr,
)
def test_one_label_may_hold_a_sign(cells):
    assert labels(cells) == cells


@pytest.mark.parametrize(
    "cells", [["a", "b", "a b"], ["a", "b", "a/b"], ["3,7", "1,2"], ["Toys", "Toys, Games"]], ids=repr
)
def test_labels_that_may_be_several_are_pointed_out(cells, caplog):
    assert labels(cells) == cells
    assert "Are those several labels? Choose one with --class" in caplog.text


def test_a_joined_label_is_one_class_once_it_is_named():
    assert labels(["a", "a|b"], label_names="a|b=both") == ["a", "both"]


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        ([1, 0, None], None),
        (["yes", "No", ""], None),
        ([0.8, 0.1, None], None),
        (["Rude", "not_rude", "-"], None),
        (["rude", "polite", "-1"], None),
        ([0, 1, None], "rude,not rude"),
        (["x", "y", ""], "x=rude"),
        (["0,2", "1", ""], "sad,glad,rude"),
        ([[0, 1, 1], [0, 0, 0], None], "sad,glad,rude"),
        ([{"rude": 1}, {"rude": 0}, {"sad": 0}], None),
    ],
    ids=repr,
)
def test_a_class_is_read_against_the_rest(cells, names):
    read = dataset(cells, class_name="rude", label_names=names)
    assert read.frame["label"].tolist() == ["rude", "not rude", None]
    assert (read.labels, read.class_name) == (("not rude", "rude"), "rude")


def test_a_class_takes_its_own_column():
    frame = pd.DataFrame({"text": "t", "rude": [0, 1], "sad": [1, 1]})
    assert load(frame, ReadOptions(class_name="Rude")).frame["label"].tolist() == ["not Rude", "Rude"]


def test_a_class_passes_on_data_without_it(caplog):
    assert load(pd.DataFrame({"text": ["t"]}), ReadOptions(class_name="rude")).labels == ()
    assert labels(["bad", "ok"], class_name="rude") == ["bad", "ok"]
    assert 'has no label "rude"' in caplog.text


def test_the_two_sides_of_a_class_can_be_ordered_and_renamed():
    cells = ["a", "b", "a#b"]
    assert dataset(cells, class_name="a", label_names="a,not a").label_names == ("a", "not a")
    assert labels(cells, class_name="a", label_names="a=yes,not a=no") == ["yes", "no", "yes"]


@pytest.mark.parametrize(("cells", "names"), [(["-1", "1"], "-1=low"), (["-", "+"], None)])
def test_a_mapping_by_hand_keeps_a_signed_class(cells, names):
    def model(texts):
        return [{"LABEL_0": text == "a", "LABEL_1": text != "a"} for text in texts]

    workspace = Workspace()
    workspace.add(
        workspace.save_upload("a.csv", "text,label\na,{}\nb,{}\n".format(*cells).encode()),
        "mine",
        label_names=names,
    )
    fit = workspace.label_fit("mine", model)
    assert fit.best == {cells[0]: 0, cells[1]: 1}
    workspace.map_labels("mine", fit, fit.best)
    predicted = workspace.predict("mine", model)
    assert predicted["prediction"].tolist() == predicted["label"].tolist()
