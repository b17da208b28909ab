import pandas as pd
import pytest

from flipmap.language.content import content_words
from flipmap.maps.diagnosis import diagnosis
from flipmap.maps.summary import summary


def rows(label, *texts, similarity=0.5):
    columns = {"text": texts, "pair": None, "label": label, "similarity": similarity, "duplicate": False}
    return pd.DataFrame(columns).rename_axis("row").reset_index()


POOL = pd.concat(
    [
        rows("bad", *["Sleeping on a bench."] * 12, "A dog."),
        rows("good", *["A dog on a bench, sleepingly."] * 13),
    ]
)


def said(text, other, same):
    return diagnosis(
        pd.Series({"text": text, "pair": None, "label": "good", "prediction": "bad"}), other, same, POOL
    )


def test_a_shared_word_is_blamed_only_if_it_goes_with_the_label_in_all_the_data():
    other, same = rows("bad", "Sleeping on a bench."), rows("good", "A dog.", similarity=0.6)
    assert said("A sleeping cat.", other, same).startswith(
        'It shares "sleeping" with look-alikes labelled "bad", as the model answers, and 12 of the 12 rows'
    )
    assert said("A cat on a bench.", other, same) == (
        'Its closest look-alike labelled "bad", as the model answers, is row 0: '
        'they share "bench", and this row adds "cat".'
    )


@pytest.mark.parametrize(
    ("other", "same", "expected"),
    [
        (rows("bad", "A dog.").assign(duplicate=True), rows("good", "A dog."), "one label is wrong"),
        (rows("bad", "The cat."), rows("good", "The cow."), 'share no content word, and this row adds "dog"'),
        (rows("bad", "A dog.", "Dog.", similarity=0.9), rows("good", "A cow."), "2 of its 2 nearest rows"),
        (rows("bad", "A dog."), rows("good", "My dog.", similarity=0.9), 'they share "dog"'),
        (rows("bad"), rows("good", "My dog."), "nothing to compare"),
    ],
)
def test_what_the_two_sets_suggest(other, same, expected):
    assert expected in said("The dog.", other, same)


def test_negations_and_numbers_are_content_words_and_grammar_is_not():
    found = content_words("It’s not the TWO dogs that I've seen; they don't top up in the dogs")
    assert found == ["not", "two", "dogs", "seen", "don't", "top"]


def test_mistakes_that_training_learns_at_once_are_named_among_the_easy_rows():
    table = pd.DataFrame({"label": "a", "prediction": "b", "region": ["easy"] * 300})
    assert summary(table) == (
        "The model gets 0 of 300 rows right (0.0%). "
        "Rows: 300 easy (300 of them wrong but soon learnt), 0 ambiguous, 0 hard."
    )
