import pytest

from flipmap.models.label_answers import label_probabilities, stated_label
from flipmap.models.llm import Token

MOODS, SPAM = ("negative", "positive"), ("not spam", "spam")
HAM = ("ham", "spam")
CARDS = ("card_arrival", "card_linking", "refund")


@pytest.mark.parametrize(
    ("answer", "labels", "label"),
    [
        ("Positive.", MOODS, "positive"),
        ("**NEGATIVE**", MOODS, "negative"),
        ('```json\n{\n  "label": "positive"\n}\n```', MOODS, "positive"),
        ("Positive. Nothing in it is sad.", MOODS, "positive"),
        ("It has no negative word.\nLabel: positive", MOODS, "positive"),
        ('The label "positive" fits the text.', MOODS, "positive"),
        ("It is not spam.", SPAM, "not spam"),
        ("Card arrival", CARDS, "card_arrival"),
        ("-1", ("-1", "0", "1"), "-1"),
        ("Sci/Tech", ("World", "Sci/Tech"), "Sci/Tech"),
        ("It is not positive.", MOODS, None),
        ('It is not "spam".', ("ham", "spam"), None),
        ("I can't say whether it is positive.", MOODS, None),
        ("negative, positive", MOODS, None),
        ("Positive.\nNegative.", MOODS, None),
        ("The text is long and has many negative words.", MOODS, None),
        ("There is no way to tell.", ("no", "yes"), None),
        ("neutral", MOODS, None),
        ("", MOODS, None),
        ("The answer is: spam", HAM, "spam"),
        ("Label:\nham", HAM, "ham"),
        ("It's spam!", HAM, "spam"),
        ("It reads like spam, but is not. So the label is ham.", HAM, "ham"),
        ('{"reason": "not ham", "label": "spam"}', HAM, "spam"),
        ("正面。", ("正面", "负面"), "正面"),
        ("No, this is unlikely to be spam.", HAM, None),
        ("It is too personal to be spam.", HAM, None),
        ("It only pretends to be spam.", HAM, None),
        ("It would be a mistake to flag this as spam.", HAM, None),
        ("I doubt it is spam.", HAM, None),
        ("The least likely label is spam.", HAM, None),
        ("Ruled out: spam", HAM, None),
        ("Ruled out:\nspam", HAM, None),
        ('It is far from "spam".', HAM, None),
        ("It is anything but **spam**.", HAM, None),
        ("Das ist kein **Spam**.", HAM, None),
        ("Spam? Hardly.", HAM, None),
        ("Spam (2% likely)", HAM, None),
        ("Spam. Wait, that is wrong.", HAM, None),
        ("Spam. On a second look I prefer ham here.", HAM, None),
        ("The options:\nham\nspam", HAM, None),
        ('I would never say {"label": "spam"}', HAM, None),
    ],
)
def test_an_answer_gives_a_label_only_where_it_states_one(answer, labels, label):
    assert stated_label(answer, labels) == label


def test_an_answer_that_was_cut_off_needs_a_finished_first_sentence():
    assert stated_label("Spam. It offers a pri", ("spam", "spam filter"), whole=False) == "spam"
    assert stated_label("Spam", ("spam", "spam filter"), whole=False) is None


def test_spellings_of_a_label_add_up_and_other_words_count_for_none():
    tokens = [Token("Positive", 0.5, [("positive", 0.1), (" Neg", 0.2), ("The", 0.2)]), Token(".", 0.3, [])]
    assert label_probabilities(tokens, "positive", MOODS) == pytest.approx([0.25, 0.75])


def test_labels_that_begin_alike_are_told_apart_where_they_part():
    tokens = [
        Token("Label", 1, []),
        Token(":", 1, []),
        Token(" card", 0.8, [(" ref", 0.2)]),
        Token("_", 1, []),
        Token("arr", 0.75, [("link", 0.25)]),
        Token("ival", 0.5, [("ive", 0.5)]),
    ]
    assert label_probabilities(tokens, "card_arrival", CARDS) == pytest.approx([0.6, 0.2, 0.2])


def test_a_label_may_be_the_start_of_another():
    tokens = [Token("spam", 1, []), Token(" filter", 0.7, [(".", 0.3)])]
    assert label_probabilities(tokens, "spam filter", ("spam", "spam filter")) == pytest.approx([0.3, 0.7])


def test_the_stated_label_stays_the_prediction():
    tokens = [Token("positive", 0.4, [("negative", 0.3), ("Negative", 0.3)])]
    assert label_probabilities(tokens, "positive", MOODS).argmax() == 1
