import pytest

from flipmap.counterfactuals.search.edits import Limits, fitted
from flipmap.counterfactuals.search.offensive import introduces_offence, is_offensive
from flipmap.text import Change, apply


@pytest.mark.parametrize(
    ("marked", "new", "expected"),
    [
        ("It is a [good] film", "awful", "It is an awful film"),
        ("An [old] man", "young", "A young man"),
        ("a []film", "honest", "an honest film"),
        ("a [big] idea", "", "an idea"),
        ("an [odd] case", "unique", "a unique case"),
        ("I ate [the] apple", "a", "I ate an apple"),
        ("vitamin A [helps]", "irritates", "vitamin A irritates"),
        ("il a [aimé] ça", "oublié", "il a oublié ça"),
        ("[Good] film.<br />Yes", "bad", "Bad film.<br />Yes"),
        ("so  [GOOD]!", "bad", "so  BAD!"),
        ("He runs[].", "fast", "He runs fast."),
        ("He runs [fast].", "", "He runs."),
        ("Yes. [Very] good", "", "Yes. Good"),
        ("电影[]好", "不", "电影不好"),
    ],
)
def test_an_edit_keeps_case_spacing_and_articles_right(marked, new, expected):
    text = marked.replace("[", "").replace("]", "")
    assert apply(text, [fitted(text, marked.index("["), marked.index("]") - 1, new)]) == expected


@pytest.mark.parametrize(
    ("change", "allowed"),
    [
        (Change(0, 3, "old"), False),
        (Change(4, 4, "big "), False),
        (Change(8, 8, " City"), True),
        (Change(9, 15, "x"), True),
        (Change(16, 20, "x"), False),
    ],
)
def test_locked_phrases_and_the_unread_tail_may_not_change(change, allowed):
    assert Limits(["new york"], unread=4).allows("New York Yorker tail", change) is allowed


def test_obscenities_are_known_in_any_form_and_their_look_alikes_are_not():
    assert all(map(is_offensive, ["Fucking", "bullshit", "asses", "merde"]))
    assert not any(
        map(is_offensive, ["class", "assess", "Dickens", "cocktail", "spices", "title", "therapist"])
    )
    assert introduces_offence("a bad film", "a shitty film")
    assert not introduces_offence("a shitty film", "a shitty book")
