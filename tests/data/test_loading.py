import pandas as pd
import pytest

from flipmap.data import File, ReadOptions, load, preview
from flipmap.errors import DataError


def loaded(options=None, **columns):
    size = len(next(iter(columns.values())))
    return load(pd.DataFrame({"text": ["t"] * size} | columns), options or ReadOptions())


def test_unlabelled_rows_are_kept_and_are_no_class():
    dataset = loaded(label=["b", "-1", "-", "", None, " -1.0 ", "none", "B ", "b"])
    assert dataset.frame["label"].tolist() == ["b", None, None, None, None, None, "none", "b", "b"]
    assert dataset.labels == ("b", "none")


def test_spellings_that_look_alike_are_merged_or_pointed_out(caplog):
    assert loaded(label=["tr\u00e8s", "tre\u0300s", "bon", "bon."]).labels == ("bon", "bon.", "très")
    assert 'both "bon." and "bon"' in caplog.text


def test_integer_labels_are_in_numeric_order():
    assert loaded(label=[10, 2, 1]).labels == ("1", "2", "10")


@pytest.mark.parametrize(
    ("cells", "names", "expected"),
    [
        ([2, 0, -1], "x,y,z", ["z", "x", None]),
        ([2, 1], "x,y", ["y", "x"]),
        (["LABEL_1", "LABEL_0"], "x,y", ["y", "x"]),
        ([True, False], "x,y", ["y", "x"]),
        (["Y", "x"], "y,x", ["y", "x"]),
        (["p", "n", "mixed", "q"], "p=good,N=bad,mixed=-", ["good", "bad", None, "q"]),
        (["p", "pos"], "p=pos", ["pos", "pos"]),
    ],
)
def test_label_names_rename_the_labels(cells, names, expected):
    dataset = loaded(ReadOptions(label_names=names), label=cells)
    assert dataset.frame["label"].tolist() == expected
    assert sorted(dataset.labels) == sorted(set(expected) - {None})


@pytest.mark.parametrize(
    ("cells", "names"), [([0, 1, 2], "x,y"), (["p", "n"], "x,y"), ([0, 1], "x,X"), (["p", "n"], "q=x")]
)
def test_label_names_that_do_not_fit_are_refused(cells, names):
    with pytest.raises(DataError, match=r"label.names"):
        loaded(ReadOptions(label_names=names), label=cells)


@pytest.mark.parametrize(
    "cell", [["a b", "C", "c"], "['a b', 'C', None, 'c']", "['a b' 'C' 'c']", "a b|C||c", "a b, C, c"]
)
def test_votes_come_from_a_list_column(cell):
    assert loaded(label=["c", "a b"], votes=[cell, None]).frame["votes"].tolist() == [["a b", "c", "c"], None]


def test_votes_come_from_several_columns_and_take_the_label_names():
    dataset = loaded(ReadOptions(label_names="no,yes"), label=[1, 0], label1=[1, 0], label2=[0, None])
    assert dataset.frame["votes"].tolist() == [["yes", "no"], ["no"]]
    assert list(dataset.frame) == ["text", "pair", "label", "votes"]


def test_without_a_label_column_the_majority_decides():
    dataset = loaded(ReadOptions(votes="ann,bo,cy"), ann=["a", "a"], bo=["b", "b"], cy=["b", ""])
    assert dataset.frame["label"].tolist() == ["b", None]


def test_a_count_of_likes_is_not_taken_for_votes():
    frame = loaded(label=[0, 1], votes=[1, 0]).frame
    assert frame["votes"].tolist() == [None, None]
    assert frame["file_votes"].tolist() == ["1", "0"]


def test_chosen_columns_win_and_the_others_stay():
    frame = loaded(ReadOptions(text="B", pair="a", label="c"), a=["1"], b=["2"], c=["3"], row=[9]).frame
    assert frame.to_dict("records") == [
        {"text": "2", "pair": "1", "label": "3", "votes": None, "file_text": "t", "file_row": "9"}
    ]


def test_one_text_of_a_pair_can_be_read_alone(caplog):
    frame = pd.DataFrame({"premise": ["p"], "hypothesis": ["h"]})
    assert load(frame).is_pair
    assert not load(frame, ReadOptions(text="premise")).is_pair
    assert '--pair "hypothesis"' in caplog.text


def test_the_version_follows_the_content_and_the_options(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("text,label\ngood,1\n")
    first = load(path).version
    assert load(path, ReadOptions(text="TEXT")).version == first
    assert load(path, ReadOptions(label_names="a,b")).version != first
    path.write_text("text,label\ngood,0\n")
    assert load(path).version != first


def test_the_preview_counts_what_is_kept_and_skipped():
    file = File("a.csv", b"My title\nReview,Sentiment\ngood,pos\n\n,neg\nhm,-\n,\n")
    shown = preview(file)
    assert (shown.options.text, shown.options.pair, shown.options.label) == ("Review", "", "Sentiment")
    assert shown.label_counts == {"neg": 1, "pos": 1, None: 1}
    assert shown.skipped == {"above the header": 1, "empty row": 2}
    assert "Line 5 of a.csv has an empty text" in shown.notes[0]
    assert load(file, shown.options).version == load(file).version


def test_the_preview_shows_a_file_whose_columns_are_unknown():
    shown = preview(File("a.csv", b"Made;today\nNo;Said;Stars\n1;good;5\n"))
    assert shown.head.to_dict("records") == [{"No": "1", "Said": "good", "Stars": "5"}]
    assert shown.options.text is None
    assert "--text" in str(shown.error)


def test_snli_and_banking77_load_with_no_flags(shared_data):
    snli = load(shared_data / "snli/snli_1.0_dev.jsonl.gz")
    assert (len(snli), snli.frame["label"].isna().sum(), snli.is_pair) == (10_000, 158, True)
    assert snli.frame["votes"][0] == ["neutral", "entailment", "neutral", "neutral", "neutral"]
    banking = load(shared_data / "banking77/test.csv")
    assert (len(banking), len(banking.labels)) == (3_080, 77)


GOLD, ANSWERS = ["a", "b", "b", "a"], ["a", "b", "a", "a"]
SCORES = [0.9, 0.8, 0.6, 0.7]


@pytest.mark.parametrize(
    ("rival", "columns"),
    [
        ("true_label", {"label": ANSWERS, "true_label": GOLD}),
        ("Ground Truth", {"sentiment": ANSWERS, "Ground Truth": GOLD}),
        ("y_true", {"label": ANSWERS, "y_true": [0, 1, 1, 0]}),
        ("intent", {"label": ANSWERS, "intent": GOLD}),
        ("Maria", {"Maria": GOLD, "label": ANSWERS, "score": SCORES}),
    ],
)
def test_two_label_columns_that_disagree_need_a_choice(rival, columns):
    with pytest.raises(DataError, match=f'could be "(label|sentiment)" or "{rival}".* --label'):
        loaded(**columns)
    assert loaded(ReadOptions(label=rival), **columns).frame["label"].tolist() in (GOLD, list("0110"))


@pytest.mark.parametrize(
    "others",
    [
        {"gold_label": ["A", "B", "", "A"]},
        {"true_label": [0, 1, 1, 0]},
        {"score": SCORES, "prediction": ANSWERS},
        {"bert": ANSWERS, "confidence": SCORES},
        {"category": ["toys", "toys", "food", "food"]},
    ],
)
def test_other_columns_leave_the_label_column_alone(others):
    assert loaded(label=GOLD, **others).frame["label"].tolist() == GOLD


DESK = "Tickets\nSubject;Body;Category\nParcel missing;It never came;delivery\n;Please call me;other\n"


@pytest.mark.parametrize("text", ["subject,body", "Subject, Body", ["Subject", "Body"]])
def test_columns_are_joined_into_one_text(text, caplog):
    dataset = load(File("a.csv", DESK.encode()), ReadOptions(text=text))
    assert dataset.frame["text"].tolist() == ["Parcel missing It never came", "Please call me"]
    assert dataset.text_columns == ("Subject", "Body")
    assert dataset.frame["Body"].tolist() == ["It never came", "Please call me"]
    assert "not part of the text" not in caplog.text


def test_a_column_with_a_comma_in_its_name_is_one_column():
    assert loaded(ReadOptions(text="a,b"), **{"a": ["1"], "b": ["2"], "a,b": ["3"]}).frame["text"][0] == "3"


@pytest.mark.parametrize(("column", "cell"), [("subject", "Refund"), ("Betreff", "Wo ist mein Paket")])
def test_another_column_of_text_is_pointed_out(column, cell, caplog):
    load(pd.DataFrame({"id": [1], "city": "New York", column: cell, "body": "Please call me"}))
    assert f"--text {column},body" in caplog.text


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([-1, 1], ["-1", "1"]),
        ([-1, 0], ["-1", "0"]),
        ([-1, 0, 1], [None, "0", "1"]),
        ([-1, -1], [None, None]),
    ],
)
def test_minus_one_is_a_class_where_only_one_other_would_be_left(cells, expected):
    assert loaded(label=cells).frame["label"].tolist() == expected
