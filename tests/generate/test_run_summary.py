import pandas as pd

from flipmap.generate.metrics.run_summary import common_changes


def grouped(*edits, labels=("positive", "negative")):
    table = pd.DataFrame(edits, columns=["text", "counterfactual"]).assign(
        pair=None, edited_field="text", original_label=labels[0], new_label=labels[1]
    )
    return [(change.flips, change.description) for change in common_changes(table)]


def test_changes_that_share_the_old_or_the_new_words_are_one_group_and_the_largest_leads():
    assert grouped(
        ("A great film.", "A dull film."),
        ("Great acting.", "Poor acting."),
        ("It is fun.", "It is not fun."),
        ("A fine cast.", "A bad cast."),
        ("A good plot.", "A bad plot."),
        ("A good end.", "A bad end."),
        ("We were glad.", "We were not glad."),
    ) == [(3, '"good", "fine" → "bad"'), (2, '"great" → "dull", "poor"'), (2, 'insert "not"')]


def test_a_change_that_only_one_flip_makes_is_not_common_however_often_it_makes_it():
    assert (
        grouped(("good plot and good cast", "bad plot and bad cast"), ("so fun", "fun"), ("a hit", "hit"))
        == []
    )
    assert grouped() == []


def test_a_change_counts_in_one_group_only():
    edits = [("good a", "bad a"), ("good b", "bad b"), ("good c", "poor c"), ("fine d", "bad d")]
    assert grouped(*edits) == [(3, '"good" → "bad", "poor"')]
