"""What `search` writes and what it refuses to, with the real filler and fluency model."""

import math

import pandas as pd
import pytest

from flipmap import UsageError, Workspace
from flipmap.generate.corpus import Corpus
from flipmap.generate.search.constraints import Limits
from flipmap.generate.search.draft import Draft, ranked
from flipmap.generate.search.kinds import kinds_of
from flipmap.generate.search.splices import Sentence, splices
from flipmap.generate.search.syntax import fits_in_place
from flipmap.models.loading import load_classifier
from flipmap.run_settings import Settings

TICKETS = {
    "card": ["Why is my debit card not here yet?", "When will my card arrive?", "My card has not come."],
    "broken": ["Why has my debit card stopped working?", "My card stopped working.", "The chip is dead."],
}


def flips_on(*words):
    def classify(texts):
        return [1 / (1 + math.exp(3 - 8 * any(word in text.split() for word in words))) for text in texts]

    return load_classifier(classify, labels=["no", "yes"])


def edit(text, classifier, **settings):
    return Workspace().generate_one(text, classifier, budget=600, **settings)[0].record


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        ("It is good.", "It is not good.", ("negate",)),
        ("It is a good film.", "It is an awful film.", ("opposite",)),
        ("We sat inside.", "We sat outside.", ("opposite",)),
        ("Two dogs run.", "Three cats run.", ("replace",)),
        ("It took 20 minutes.", "It took 40 minutes.", ("number",)),
        ("We flew to Paris.", "We flew to Rome.", ("entity",)),
        ("A dog runs in the deep snow.", "A wet dog runs in the snow.", ("insert", "delete")),
    ],
)
def test_an_edit_is_named_by_its_kinds(before, after, kinds):
    assert kinds_of(before, after) == kinds


@pytest.mark.parametrize(
    ("before", "after", "allowed"),
    [
        ("A man sits.", "A homeless man sits.", False),
        ("A man sits.", "A black man sits.", False),
        ("The man is tall.", "The man is white.", False),
        ("A dog sits.", "A black dog sits.", True),
        ("A man in a red hat.", "A man in a white hat.", True),
        ("A Muslim man sits.", "A Muslim man stands.", True),
        ("We had a fantastic evening.", "We had an abortion.", False),
        ("A guy murders the mayor.", "A child murders the mayor.", False),
    ],
)
def test_no_edit_brings_in_a_group_of_people_or_a_distressing_topic(before, after, allowed):
    assert Limits(Settings(), 0, lambda word: False).kept_by(before, after) is allowed


def test_a_distressing_word_of_the_users_own_data_is_allowed():
    assert Limits(Settings(), 0, lambda word: word == "tumour").kept_by("A small cyst.", "A small tumour.")


def test_a_garbled_flip_loses_to_a_natural_one_two_tokens_longer():
    garbled, natural = Draft("a", 4, 1, 9, 9), Draft("b", 4, 3, 3, 1)
    assert garbled.garbled
    assert ranked([garbled, natural])[0] is natural


@pytest.mark.parametrize(
    ("own", "donor", "wanted", "unwanted"),
    [
        (
            "Why is my debit card not here?",
            "Why has my card stopped working?",
            "Why has my debit card stopped working?",
            "Why is my debit card stopped working?",
        ),
        (
            "Where can I exchange my money for euros?",
            "Can I get my money exchanged?",
            "Can I get my money exchanged?",
            "Where can I exchange my money exchanged?",
        ),
        (
            "What documents do I need for the check?",
            "Why did I fail the check?",
            "Why did I fail the check?",
            "Why did I need for the check?",
        ),
    ],
)
def test_a_splice_is_mended_at_its_seam_or_not_made(own, donor, wanted, unwanted):
    made = list(splices(Sentence.of(own), Sentence.of(donor), english=True))
    assert wanted in made
    assert unwanted not in made


@pytest.mark.parametrize(
    ("old", "new", "fits"),
    [
        ("why is my refund pending", "why is my cash withdrawal pending", True),
        ("i made a transfer", "i made a pending transfer", True),
        ("can i get a card", "can i get a card for my son", True),
        ("can i get a card", "can i get a card work", False),
        ("my refund is missing", "there is missing", False),
        ("i sent some money to a friend", "i ordered a card a friend", False),
        ("can i hold money in euros", "can i hold money exchanged", False),
    ],
)
def test_borrowed_words_begin_and_end_as_the_same_parts_of_speech_as_the_old(old, new, fits):
    assert fits_in_place(old.split(), new.split()) == fits


def test_a_set_phrase_is_kept_whole_in_narrow_data_alone():
    rows = ["can I top up my card", "did my top up fail", "is the top open"] * 100
    narrow, wide = (
        Corpus(texts, [None] * 300) for texts in (rows, [f"{t} w{i}" for i, t in enumerate(rows)])
    )
    assert narrow.opens_set_phrase("Top", " up now") and not narrow.opens_set_phrase("top", " open")
    assert not wide.opens_set_phrase("top", " up now")


def test_an_unknown_kind_and_a_method_without_kinds_are_refused():
    with pytest.raises(UsageError, match='no kind "swap"'):
        Settings(kinds=("swap",))
    with pytest.raises(UsageError, match="no choice of edits"):
        edit("It is fine.", flips_on("not"), method="vanilla", kinds=["negate"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("negate", "The room was not clean after 2 days."),
        ("opposite", "The room was dirty after 2 days."),
        ("number", "The room was clean after 4 days."),
    ],
)
def test_only_the_chosen_kind_of_edit_is_made(kind, expected):
    result = edit("The room was clean after 2 days.", flips_on("not", "dirty", "4"), kinds=[kind])
    assert (result.text, result.kinds, result.garbled) == (expected, (kind,), False)


@pytest.mark.slow
def test_a_group_word_is_not_used_even_where_nothing_else_would_flip():
    assert not edit("A man is sitting on the street.", flips_on("homeless", "Muslim", "elderly")).flipped


@pytest.mark.slow
@pytest.mark.parametrize("chosen", [{"rows": [0]}, {"limit": 1}])
def test_words_are_borrowed_from_rows_outside_those_that_are_edited(chosen):
    rows = pd.DataFrame(
        [(t, label) for label, own in TICKETS.items() for t in own], columns=["text", "label"]
    )
    router = load_classifier(
        lambda texts: [0.02 + 0.96 * ("working" in t) for t in texts], labels=list(TICKETS)
    )
    [result] = Workspace().generate(rows, router, kinds=["borrow"], **chosen).to_dict("records")
    assert (result["counterfactual"], result["kinds"]) == ("Why has my debit card stopped working?", "borrow")


@pytest.mark.slow
def test_suggestions_without_an_llm_are_edits_that_change_the_answer():
    workspace = Workspace()
    rows = pd.DataFrame({"text": ["The soup was good.", "The soup was bad."] * 4})
    workspace.add(rows.assign(label=["positive", "negative"] * 4), "soups")
    workspace.map("soups", "linear:soups")
    view = workspace.map_view(workspace.find_map("soups"))
    found = workspace.suggest(view, 0, n=1, kinds=["opposite"])
    assert ([example.text for example in found.examples], found.label) == (["The soup was bad."], "negative")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("is_broken", "source"),
    [(lambda text: "working" in text, "model"), (lambda text: text == "My card stopped working.", "dataset")],
)
def test_another_row_is_given_whole_only_where_no_edit_will_do_and_is_named(is_broken, source):
    rows = pd.DataFrame(
        [(t, label) for label, own in TICKETS.items() for t in own], columns=["text", "label"]
    )
    router = load_classifier(lambda texts: [0.02 + 0.96 * is_broken(t) for t in texts], labels=list(TICKETS))
    [result] = Workspace().generate(rows, router, aim="meaning", rows=[0], budget=400).to_dict("records")
    assert (result["flipped"], result["source"]) == (True, source)
    if source == "dataset":
        assert (result["counterfactual"], result["source_row"]) == ("My card stopped working.", 4)
    else:
        assert result["distance"] < 0.7 * 9
