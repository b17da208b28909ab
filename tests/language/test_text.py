import pytest
from hypothesis import given
from hypothesis import strategies as st

from flipmap.language import Change, apply, changes, distance, pieces, sentences, words

FRAGMENTS = [
    "a",
    "cat",
    "isn't",
    " ",
    " ",
    "  ",
    "\n",
    ".",
    ",",
    "<br />",
    "[SEP]",
    "é",
    "e\u0301",
    "👍🏽",
    "很好",
    "7",
]
texts = st.one_of(st.text(max_size=40), st.lists(st.sampled_from(FRAGMENTS), max_size=20).map("".join))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It isn't good.<br />No", ["It", "isn't", "good", "No"]),
        ("a [SEP] b <mask> &amp;", ["a", "b"]),
        ("cafe\u0301 👍🏽!", ["cafe\u0301", "👍🏽"]),
        ("很好 ok", ["很", "好", "ok"]),
        ("1 <2 and 3> 2", ["1", "2", "and", "3", "2"]),
        ("?!", []),
    ],
)
def test_words_leave_out_punctuation_and_markup(text, expected):
    assert [word.text for word in words(text)] == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("A good film.", "A bad film.", 1),
        ("A film", "a film", 1),
        ("It is good", "It isn't good", 3),
        ("a  b", "a b", 0),
        ("电影很好", "电影不好", 1),
        ("", "one, two", 3),
    ],
)
def test_distance_counts_cased_tokens(before, after, expected):
    assert distance(before, after) == expected


def test_sentences_end_at_marks_and_line_breaks_but_not_at_titles():
    text = "Mr. Fox left.<br /><br />Why? Nobody knows"
    assert [s.text for s in sentences(text)] == ["Mr. Fox left.", "Why?", "Nobody knows"]


def test_a_change_covers_the_edited_word_alone():
    assert changes("so very good, really", "so very bad, really") == [Change(8, 12, "bad")]


@given(texts)
def test_offsets_point_at_their_text_in_order(text):
    for found in (pieces(text), sentences(text)):
        assert all(text[span.start : span.end] == span.text for span in found)
        edges = [edge for span in found for edge in (span.start, span.end)]
        assert edges == sorted(edges)


@given(texts)
def test_every_word_lies_in_one_sentence(text):
    for word in words(text):
        assert sum(s.start <= word.start and word.end <= s.end for s in sentences(text)) == 1


@given(texts, texts)
def test_the_changes_lead_exactly_from_one_text_to_the_other(before, after):
    assert apply(before, changes(before, after)) == after
