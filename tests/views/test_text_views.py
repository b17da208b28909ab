from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as some

from flipmap.language import words
from flipmap.records import Prediction, WordScore
from flipmap.views.diff import diff_html, diff_sides
from flipmap.views.palette import Palette
from flipmap.views.prediction import probabilities_html, shaded_html

PIECES = ["a", "the ", "cat ", " ", "\n", "<br />", "<b>", "&amp;", '"', "é", "猫", "🙂", "word " * 30]
TEXTS = some.lists(some.sampled_from(PIECES)).map("".join)


def read(html, without=(), only=None):
    """The text that a browser would hold, outside or inside some tags."""
    found, open_tags = [], []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attrs):
            open_tags.append(tag)

        def handle_endtag(self, tag):
            open_tags.pop()

        def handle_data(self, data):
            if not {"summary", *without} & set(open_tags) and (only is None or only in open_tags):
                found.append(data)

    Reader().feed(html)
    return "".join(found)


@given(TEXTS, TEXTS)
def test_a_diff_holds_both_texts_exactly(before, after):
    assert [read(side) for side in diff_sides(before, after)] == [before, after]
    assert read(diff_html(before, after), without=["ins"]) == before
    assert read(diff_html(before, after), without=["del"]) == after


def test_a_change_of_case_shows_both_texts_without_marks():
    html = diff_html("I saw it, and I like it.", "I SAW IT, AND I LIKE IT.")
    assert read(html, without=["ins", "del"]) == "I saw it, and I like it.I SAW IT, AND I LIKE IT."
    assert read(diff_html("Call us now", "Call US now"), only="ins") == "US"


def test_the_space_after_a_new_word_is_left_unmarked():
    html = diff_html("It is great.", "It is not great.")
    assert (read(html, only="span"), read(html, without=["span"])) == ("not", "It is  great.")


def test_only_the_changed_word_is_marked_and_a_long_stretch_folds():
    start = " ".join(f"w{n}" for n in range(50))
    html = diff_html(f"{start} good film", f"{start} bad film")
    assert (read(html, only="del"), read(html, only="ins")) == ("good", "bad")
    assert read(html, without=["details", "del"]).split() == [*start.split()[40:], "bad", "film"]
    assert "40 unchanged words" in html


@given(TEXTS, some.integers(0, 40))
def test_shading_keeps_the_text(text, limit):
    scores = [
        WordScore("text", w.start, w.end, w.text, (-1) ** w.start) for w in words(text) if w.start < limit
    ]
    assert read(shaded_html(text, scores, peak=1, read=limit)) == text


def test_many_classes_show_the_likeliest_and_the_sum_of_the_rest():
    prediction = Prediction(("<a>", "b", "c", "d", "e", "f"), (0.4, 0.02, 0.25, 0.2, 0.1, 0.03), "<a>")
    shown = read(probabilities_html(prediction, Palette.of(prediction.labels)))
    assert shown == "<a>40.0%c25.0%d20.0%e10.0%2 more5.0%"


def test_77_labels_all_look_different_whatever_their_order():
    labels = [f"intent {n}" for n in range(77)]
    palette, other = Palette.of(labels), Palette.of(reversed(labels), ["an extra one"])
    marks = [(palette.color(label), palette.shape(label)) for label in labels]
    assert len(set(marks)) == 77
    assert marks == [(other.color(label), other.shape(label)) for label in labels]
