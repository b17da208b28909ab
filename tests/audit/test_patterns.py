import random

import numpy as np
import pytest
from scipy import stats

from flipmap.audit.checks.shortcut.counting import associations, index_patterns
from flipmap.audit.checks.shortcut.patterns import Length, Negation, Overlap, Phrase
from flipmap.language import ANY_LANGUAGE, ENGLISH
from flipmap.records import Example


@pytest.mark.parametrize(
    ("pattern", "before", "after"),
    [
        (Phrase("cat", "text"), "Cat food for a cat, not a catfish.", "food for a, not a catfish."),
        (Phrase("at home", "text"), "He is at  home. Look at, home.", "He is. Look at, home."),
        (
            Negation("[negation]", "text"),
            "Nobody is here, he isn’t and can't, no.",
            "Somebody is here, he is and can,.",
        ),
        (Negation("[negation]", "text"), "It ain't good, and I shan't go.", "It is good, and I shall go."),
        (Phrase("!!", "text"), "Fine!!! Go! Now", "Fine Go! Now"),
        (Length("[long]", "text", 5, usual=2), "One two three four five.", "One two"),
        (Length("[short]", "text", 2, usual=4), "One two.", "One two. One two."),
    ],
)
def test_a_pattern_is_taken_out_and_the_rest_is_kept(pattern, before, after):
    assert pattern.holds(Example(before))
    assert pattern.removed(Example(before)).text == after


@pytest.mark.parametrize(
    ("place", "expected"), [(0, "so A dog barks."), (0.4, "A so dog barks."), (1, "A dog barks. so")]
)
def test_a_word_goes_to_its_place_in_its_own_field(place, expected):
    added = Phrase("so", "pair").added(Example("Same.", "A dog barks."), place, random.Random(0))
    assert added == Example("Same.", expected)


def test_a_language_with_no_list_of_negations_has_none():
    assert not Negation("[negation]", "text", language=ANY_LANGUAGE).holds(Example("Die Not ist groß."))


def test_overlap_is_changed_through_the_first_text():
    example, high = Example("A dog runs.", "A cat runs."), Overlap("[high word overlap]", "pair", 1.0)
    assert high.added(example, 1, random.Random(0)) == Example("A dog runs. cat", "A cat runs.")
    assert high.removed(example) == Example("dog.", "A cat runs.")


def test_the_index_agrees_with_each_pattern_on_which_rows_hold_it():
    rng, vocabulary = random.Random(0), ["a", "Dog", "not", "isn't", "runs,", "<br />", "far", ":)"]
    rows = [
        Example(*(" ".join(rng.choices(vocabulary, k=rng.randint(0, 9))) for _ in "ab")) for _ in range(40)
    ]
    index = index_patterns(dict(enumerate(rows)), ENGLISH)
    assert {pattern.kind for pattern in index} == {"word", "phrase", "negation", "length", "overlap"}
    for pattern, holders in index.items():
        assert holders == [i for i, row in enumerate(rows) if pattern.holds(row)]


def found_in(rows, labels):
    names, codes = np.unique(labels, return_inverse=True)
    return associations(index_patterns(dict(enumerate(rows)), ENGLISH), codes, list(names))


def test_an_association_has_fishers_p_corrected_for_every_test():
    rows = [Example("cue")] * 10 + [Example("plain")] * 30
    labels = ["a"] * 9 + ["b"] + ["a"] * 8 + ["b"] * 22
    [found] = [item for item in found_in(rows, labels) if item.pattern.name == "cue"]
    p = stats.fisher_exact([[9, 1], [8, 22]], alternative="greater").pvalue
    assert (found.label, found.q) == ("a", pytest.approx(p * 4 / 2))  # Four tests, of which two share this p.
    assert found.z == pytest.approx((9 - 4.25) / stats.hypergeom.std(40, 17, 10))


def test_random_labels_give_no_significant_pattern():
    rng = random.Random(0)
    rows = [Example(" ".join(f"w{rng.randrange(300)}" for _ in range(12))) for _ in range(600)]
    found = found_in(rows, [rng.choice("abc") for _ in rows])
    assert found
    assert min(item.q for item in found) > 0.05
