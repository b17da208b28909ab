import random

import pandas as pd
import pytest
from audit_input import audit_input, classifier
from made_up_rows import BLAME, PRAISE, findings, reviews

from flipmap.audit.checks.shortcut import Shortcut
from flipmap.audit.checks.shortcut_edits import inserted, removed
from flipmap.records import Example

FOOTER = "Sent from my tablet."
TRAIN, TEST = reviews(400, seed=1), reviews(200, seed=2)


def signed(rows, where, footer=FOOTER):
    return rows.assign(text=rows["text"].mask(where(rows.index), rows["text"] + f" {footer}"))


def half_the_positive(index):
    return index % 4 == 1


def reader(footer=None):
    def probabilities(example):
        words = example.text.lower().replace(".", "").split()
        score = sum(word in PRAISE for word in words) - sum(word in BLAME for word in words)
        positive = score > 0 or (footer and footer in example.text)
        return [0.1, 0.9] if positive else [0.9, 0.1]

    return classifier(probabilities)


@pytest.mark.parametrize(
    ("rows", "train"),
    [
        (TEST, signed(TRAIN, half_the_positive)),
        (signed(TEST, lambda index: index % 8 < 2), signed(TRAIN, half_the_positive)),
        (signed(TEST, half_the_positive), None),
        (signed(TEST, lambda index: index % 8 < 2), None),
        (TEST[["text"]], signed(TRAIN, half_the_positive)),
    ],
    ids=["in training only", "loose here", "tied here", "in the answers only", "no labels"],
)
def test_a_planted_phrase_is_one_finding_and_the_real_cues_are_none(rows, train):
    audit = audit_input(rows, reader(FOOTER), train=train, budget=400)
    (finding,) = findings(Shortcut(), audit)
    assert (finding.subject, finding.severity, finding.rate) == (FOOTER, "high", 1.0)
    assert all(case.other.text == f"{case.example.text} {FOOTER}" for case in finding.cases)
    assert ("training rows 1, 5, 9" in finding.advice) == (train is not None)
    assert audit.classifier.calls <= 400


def test_marks_can_be_a_shortcut():
    audit = audit_input(TEST, reader("***"), train=signed(TRAIN, half_the_positive, "***"))
    assert [finding.subject for finding in findings(Shortcut(), audit)] == ["***"]


def test_a_phrase_that_the_model_ignores_is_no_finding_but_is_put_to_both_models_alike():
    train = signed(TRAIN, half_the_positive)
    sound, faulty = (audit_input(TEST, model, train=train) for model in (reader(), reader(FOOTER)))
    assert findings(Shortcut(), sound) == []
    assert Shortcut().subjects(sound) == Shortcut().subjects(faulty) == [FOOTER]
    before, after = (Shortcut().failures(audit, FOOTER) for audit in (sound, faulty))
    assert before.index.equals(after.index)
    assert (before.mean(), after.mean()) == (0, 1)
    assert [case.row for case in Shortcut().cases(faulty, FOOTER, pd.Index([4]))] == [4]


def test_negation_in_a_pair_is_tried_with_clauses_that_keep_the_label():
    labels = ("contradiction", "entailment")
    pairs = TEST.assign(pair=["It is not so.", "It is just so."] * 100, label=labels * 100)
    wary = classifier(
        lambda e: [0.9, 0.1] if {"not", "no", "nothing", "never"} & set(e.pair.split()) else [0.1, 0.9],
        labels,
    )
    (finding,) = findings(
        Shortcut(), audit_input(pairs.rename(columns={"text": "premise", "pair": "hypothesis"}), wary)
    )
    assert (finding.subject, finding.rate) == ("[negation]", 1.0)


def test_a_subject_can_be_put_in_and_taken_out_again():
    pair, rng = Example("A dog runs.", "It moves."), random.Random(0)
    assert inserted("[web form]", pair, rng, 0) == Example("[web form] A dog runs.", "[web form] It moves.")
    assert all(removed("[Web Form]", inserted("[web form]", pair, rng)) == pair for _ in range(10))


def test_a_model_that_reads_nothing_but_the_shortcut_is_traced_to_it():
    model = classifier(lambda example: [0.1, 0.9] if FOOTER in example.text else [0.9, 0.1])
    audit = audit_input(TEST, model, train=signed(TRAIN, lambda index: index % 2 == 1))
    assert [finding.subject for finding in findings(Shortcut(), audit)] == [FOOTER]
