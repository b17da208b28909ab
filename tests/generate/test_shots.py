import pytest

from flipmap import data as datasets
from flipmap.errors import DataError
from flipmap.generate.shots import choose_shots, read_pairs, shots_for
from flipmap.models.linear import train_linear
from flipmap.models.loading import load_classifier
from flipmap.records import Example, Prediction, Request, Shot
from flipmap.run_settings import Settings


def really_flip(classifier, shots):
    return all(
        shot.label_before == classifier.verify(shot.before).label
        and shot.label_after == classifier.verify(shot.after).label != shot.label_before
        and shot.before.with_field(shot.field, shot.after.get(shot.field)) == shot.after
        for shot in shots
    )


def test_examples_carry_the_classifiers_labels_even_when_it_defies_common_sense():
    classifier = load_classifier("linear-reversed:sample-reviews")
    rows = datasets.load("sample-reviews").examples()
    shots = choose_shots(classifier, Settings(shots=10), ["text"], is_pair=False, rows=rows)
    assert len(shots) >= 10
    assert really_flip(classifier, shots)


def test_each_field_of_a_pair_gets_examples(tiny_nli):
    classifier, rows = load_classifier(tiny_nli), datasets.load("sample-nli").examples()
    shots = choose_shots(classifier, Settings(), ["text", "pair"], is_pair=True, rows=rows)
    assert {shot.field for shot in shots} == {"text", "pair"}
    assert really_flip(classifier, shots)


def test_a_task_unlike_the_built_in_ones_gets_examples_from_its_own_rows(shared_data):
    data = datasets.select(datasets.load(shared_data / "banking77" / "test.csv"), sample=600)
    classifier, rows = train_linear(data), data.examples()
    shots = choose_shots(classifier, Settings(), ["text"], is_pair=False, rows=rows)
    assert len({shot.label_after for shot in shots}) >= 70
    assert {shot.after for shot in shots} <= set(rows)
    assert really_flip(classifier, shots)


def has_no(texts):
    return [[0.1, 0.9] if "no" in text.split() else [0.9, 0.1] for text in texts]


def test_the_users_pairs_come_first_but_only_those_that_flip(caplog):
    classifier = load_classifier(has_no, labels=["yes", "no"])
    flips, stays = (Example("a cat"), Example("no cat")), (Example("a cat"), Example("a dog"))
    earlier = [(Example("a cow"), Example("no cow"))]
    shots = choose_shots(classifier, Settings(), ["text"], is_pair=False, own=[stays, flips], earlier=earlier)
    assert shots == (Shot(*flips, "text", "yes", "no"),)
    shots = choose_shots(classifier, Settings(), ["text"], is_pair=False, own=[stays], earlier=earlier)
    assert shots == (Shot(*earlier[0], "text", "yes", "no"),)
    assert "None of your examples" in caplog.text


def test_a_row_gets_the_examples_most_like_its_request_and_never_its_own():
    own, best, second, other = (
        Shot(Example(text), Example(f"{text}!"), "text", *labels)
        for text, labels in [("row", "ab"), ("best", "ab"), ("second", "cb"), ("other", "ac")]
    )
    request = Request(Example("row"), Prediction(("a", "b", "c"), (0.6, 0.3, 0.1), "a"), ("b",), "text")
    assert shots_for(request, [own, other, second, best], 2) == [second, best]


def test_pairs_are_read_from_a_file_shaped_like_an_export(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text(
        "text,pair,edited_field,counterfactual\nA dog.,It barks.,text,A cat.\nA cow.,It moos.,pair,\n"
    )
    assert read_pairs(path) == [(Example("A dog.", "It barks."), Example("A cat.", "It barks."))]
    path.write_text("text,label\nA dog runs.,a\n")
    with pytest.raises(DataError, match="counterfactual"):
        read_pairs(path)
