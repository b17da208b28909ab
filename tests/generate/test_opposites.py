"""Reversed texts, the check that is made from them, and the methods whose outcome is known."""

import pandas as pd
import pytest
from audit_input import audit_input, classifier

from flipmap import Workspace
from flipmap.audit.checks.opposites import OppositesCheck
from flipmap.changes.opposites import learn_opposites
from flipmap.language import words
from flipmap.language.negation import negated
from flipmap.records import Example

PRAISE, BLAME = ["great", "good", "beautiful", "clever"], ["terrible", "bad", "ugly", "stupid"]
THINGS = ["plot", "music", "ending", "cast", "script"]
TEXTS = [f"The {thing} was {word}." for word in PRAISE + BLAME for thing in THINGS]
LABELS = ["positive"] * 20 + ["negative"] * 20
EXAMPLES = [Example(text) for text in TEXTS]
NLI = ("contradiction", "entailment", "neutral")


@pytest.mark.parametrize(
    ("text", "label", "expected"),
    [
        (
            "It isn't very funny, and the end FAILS. 2/10",
            "negative",
            "It is very funny, and the end SUCCEEDS. 9/10",
        ),
        ("An unreliable kettle.<br />Overpriced!", "negative", ("A reliable", "A sturdy")),
        ("Not even accurate. I can't recommend it.", "negative", "Accurate. I can recommend it."),
        ("Underrated, though it is inaccurate.", "positive", "Overrated, though it is inaccurate."),
        ("The room was dirty and the staff were rude.", "negative", None),
        ("His best friend saw The Great Escape on 3/10/2001.", "positive", None),
    ],
)
def test_all_the_evidence_for_the_label_is_reversed_and_nothing_else(text, label, expected):
    turned = learn_opposites(EXAMPLES, LABELS).turned(Example(text), label)
    if isinstance(expected, tuple):
        assert turned[0].text in [f"{start} kettle.<br />Affordable!" for start in expected]
    else:
        other = {"negative": "positive", "positive": "negative"}[label]
        assert turned == (expected and (Example(expected), other))


def test_a_word_that_the_data_uses_on_both_sides_is_left_alone():
    funny = [Example("It was funny.")] * 20
    opposites = learn_opposites(EXAMPLES + funny, LABELS + ["positive", "negative"] * 10)
    assert opposites.turned(Example("Funny and underrated."), "positive")[0].text == "Funny and overrated."


def test_numbered_labels_are_sentiment_only_where_the_words_tell_them_apart():
    opposites = learn_opposites(EXAMPLES, ["0"] * 20 + ["1"] * 20)
    assert opposites.turned(Example("Overrated."), "1") == (Example("Underrated."), "0")
    assert learn_opposites(EXAMPLES, ["0", "1"] * 20) is None
    assert learn_opposites([Example("The swab was taken.")] * 40, LABELS) is None


@pytest.mark.parametrize(
    ("sentence", "denial"),
    [
        ("A dog is running.", "A dog is not running."),
        ("There is a cat outside.", "There is no cat outside."),
        ("The boy can swim.", "The boy cannot swim."),
        ("Some people are sitting.", None),
        ("A man who is tall sleeps.", None),
        ("Nobody is here.", None),
    ],
)
def test_only_a_plain_statement_is_denied(sentence, denial):
    assert negated(sentence) == denial


def reader(praise=PRAISE, blame=BLAME, negates=True):
    def answer(example):
        found = [word.text for word in words(example.text)]
        score = sum((word in praise) - (word in blame) for word in found)
        return [0.1, 0.9] if score * (-1 if negates and "not" in found else 1) > 0 else [0.9, 0.1]

    return audit_input({"text": TEXTS, "label": LABELS}, classifier(answer))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ({}, {}),
        ({"negates": False}, {"negation": "medium"}),
        ({"praise": PRAISE + BLAME, "blame": []}, {"opposite words": "high"}),
    ],
)
def test_the_check_names_what_a_model_is_blind_to_and_nothing_else(model, expected):
    findings = list(OppositesCheck().run(reader(**model)))
    assert {finding.subject: finding.severity for finding in findings} == expected
    for case in (case for finding in findings for case in finding.cases):
        assert case.prediction == case.other_prediction == case.label != case.expected


def test_two_models_get_the_same_tests():
    paired = OppositesCheck().compare("negation", reader(negates=True), reader(negates=False))
    assert (paired.rate_before.mean, paired.rate_after.mean) == (0, 1)


@pytest.mark.parametrize(("negates", "failed"), [(True, []), (False, [8])])
def test_a_model_that_entails_a_hypothesis_and_its_negation_is_found(negates, failed):
    animals = ["dog", "cat", "horse", "bird", "goat", "sheep", "fox", "rabbit"]
    rows = {
        "premise": [f"A brown {animal} runs across the field with its owner." for animal in animals],
        "hypothesis": [f"A {animal} is running." for animal in animals],
        "label": ["entailment"] * 8,
    }
    model = classifier(lambda e: [1, 0, 0] if negates and " not " in e.pair else [0, 1, 0], NLI)
    assert [finding.failed for finding in OppositesCheck().run(audit_input(rows, model))] == failed


def test_the_check_says_why_it_cannot_run_on_topics():
    audit = audit_input({"text": TEXTS, "label": THINGS * 8})
    assert "known opposite" in OppositesCheck().why_not(audit)


def test_an_edit_of_formatting_that_fools_the_model_is_kept_as_a_flip():
    def shy(texts):
        return [0.1 if text.isupper() else 0.9 for text in texts]

    rows = Workspace().generate(pd.DataFrame({"text": TEXTS[:2]}), shy, method="formatting")
    assert rows["counterfactual"].tolist() == [text.upper() for text in TEXTS[:2]]
    assert rows["flipped"].all()


def test_the_method_opposites_flips_a_model_that_knows_the_words_and_keeps_a_locked_one():
    workspace = Workspace()
    asked = {"method": "opposites", "rows": [8, 9]}
    data = {"text": [*TEXTS[:8], "Underrated and accurate.", "A kettle.", *TEXTS[8:]]}
    data["label"] = [*LABELS[:8], "positive", "positive", *LABELS[8:]]

    def model(texts):
        return [{"negative": (p := float("verrated" in t) * 0.8 + 0.1), "positive": 1 - p} for t in texts]

    rows = workspace.generate(pd.DataFrame(data), model, lock="accurate", **asked)
    assert rows["counterfactual"].tolist()[0] == "Overrated and accurate."
    assert rows["flipped"].tolist() == [True, False]
    assert rows["status"].tolist()[1] == "no edit of this kind applies"


def test_a_negated_hypothesis_aims_at_contradiction_whatever_the_models_second_choice():
    def model(pairs):
        rows = [[0.8, 0.1, 0.1] if " not " in pair[1] else [0.1, 0.6, 0.3] for pair in pairs]
        return [dict(zip(NLI, row, strict=True)) for row in rows]

    (kept,) = Workspace().generate_one(Example("A dog runs.", "A dog is moving."), model, method="opposites")
    assert (kept.record.text, kept.record.flipped) == ("A dog is not moving.", True)
