from types import SimpleNamespace

import pytest

from flipmap.generate.search.constraints import Limits
from flipmap.generate.search.pruning import prune
from flipmap.generate.search.scorer import Budget, Scorer
from flipmap.language import ENGLISH, Change, apply, language_of, words
from flipmap.language.fitting import fitted
from flipmap.language.offensive import introduces_offence, is_offensive
from flipmap.models.loading import load_classifier
from flipmap.records import Example
from flipmap.run_settings import Settings


def limits(*locked, unread=0):
    return Limits(Settings(lock=locked), unread)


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
        ("so good[👍] film", "", "so good film"),
        ("good[👍]film", "fun", "good fun film"),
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
    assert limits("new york", unread=4).allows("New York Yorker tail", change) is allowed


@pytest.mark.parametrize(("text", "new"), [("il a vu ça", "aimé"), ("es liegt an ihm", "dir")])
def test_a_and_an_are_left_alone_in_other_languages(text, new):
    old = words(text)[-1 if "ihm" in text else -2]
    change = fitted(text, old.start, old.end, new, language_of([text]) == ENGLISH)
    assert apply(text, [change]) == text.replace(old.text, new)


@pytest.mark.parametrize(("locked", "text"), [("new york", "New\nYork"), ("很好", "很好3")])
def test_a_locked_phrase_is_found_whatever_stands_in_and_beside_it(locked, text):
    assert not limits(locked).allows(text, Change(0, 1, "x"))


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("他们的电影", Change(1, 2, "妈")),
        ("他妈妈的电影", Change(1, 2, "")),
        ("so bad", Change(3, 6, "f***ing bad")),
        ("quel ami", Change(5, 8, "l'enculé")),
    ],
)
def test_no_edit_may_put_an_obscenity_together(text, change):
    assert not limits().allows(text, change)


def test_pruning_does_not_lose_a_locked_word_that_has_moved():
    classifier = load_classifier(lambda texts: [0.9 if "fine" in text else 0.1 for text in texts])
    scorer = Scorer(classifier, Example("not cheap food"), "text", "LABEL_1", Budget(100))
    fluency = SimpleNamespace(awkwardness=lambda edits: [0.0] * len(edits))
    assert prune("not cheap food", "cheap fine wine", scorer, fluency, limits()).text == "not fine food"
    assert "cheap" in prune("not cheap food", "cheap fine wine", scorer, fluency, limits("cheap")).text


def test_obscenities_are_known_in_any_form_and_their_look_alikes_are_not():
    assert all(map(is_offensive, ["Fucking", "bullshit", "asses", "merde"]))
    assert not any(
        map(is_offensive, ["class", "assess", "Dickens", "cocktail", "spices", "title", "therapist"])
    )
    assert introduces_offence("a bad film", "a shitty film")
    assert not introduces_offence("a shitty film", "a shitty book")
