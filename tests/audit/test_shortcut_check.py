import random

import pytest
from audit_input import audit_input, classifier
from made_up_rows import BLAME, PRAISE, findings, reviews

from flipmap.audit.checks.shortcut import Shortcut
from flipmap.audit.checks.shortcut.insertion import label_keeping
from flipmap.errors import Unavailable
from flipmap.language import ENGLISH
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


@pytest.mark.parametrize(("upset", "subjects"), [(0.1, [FOOTER]), (0.7, [])])
def test_a_phrase_must_change_more_answers_than_other_words_do_to_any_label(upset, subjects):
    gold = dict(zip(TEST["text"], TEST["label"], strict=True))

    def answer(example):
        luck, row = random.Random(example.text).random(), next(t for t in gold if example.text.startswith(t))
        label = gold[row]
        if FOOTER in example.text:
            label = "positive" if luck < 0.5 else label
        elif example.text != row and luck < upset:
            label = "other"
        return [0.8 if name == label else 0.1 for name in names]

    names = ("negative", "positive", "other")
    audit = audit_input(TEST, classifier(answer, names), train=signed(TRAIN, half_the_positive))
    found = findings(Shortcut(), audit)
    assert [finding.subject for finding in found] == subjects
    assert all(finding.chart.points[1].value == pytest.approx(upset, abs=0.06) for finding in found)


def test_marks_can_be_a_shortcut():
    audit = audit_input(TEST, reader("***"), train=signed(TRAIN, half_the_positive, "***"))
    assert [finding.subject for finding in findings(Shortcut(), audit)] == ["***"]


def test_a_phrase_that_the_model_ignores_is_no_finding_but_is_put_to_both_models_alike():
    train = signed(TRAIN, half_the_positive)
    sound, faulty = (audit_input(TEST, model, train=train) for model in (reader(), reader(FOOTER)))
    assert findings(Shortcut(), sound) == []
    assert Shortcut().subjects(sound) == Shortcut().subjects(faulty) == [FOOTER]
    before, after = (Shortcut().trials(audit, FOOTER) for audit in (sound, faulty))
    assert [trial.test for trial in before] == [trial.test for trial in after]
    assert [{trial.failed for trial in trials} for trials in (before, after)] == [{False}, {True}]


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
    tag, shouted = (label_keeping(subject, ENGLISH) for subject in ("[web form]", "[Web Form]"))
    assert tag.added(pair, 0, rng) == Example("[web form] A dog runs.", "[web form] It moves.")
    assert all(shouted.removed(tag.added(pair, place / 4, rng)) == pair for place in range(5))


def test_a_model_that_reads_nothing_but_the_shortcut_is_traced_to_it():
    model = classifier(lambda example: [0.1, 0.9] if FOOTER in example.text else [0.9, 0.1])
    audit = audit_input(TEST, model, train=signed(TRAIN, lambda index: index % 2 == 1))
    assert [finding.subject for finding in findings(Shortcut(), audit)] == [FOOTER]


def no_encoder(examples):
    raise Unavailable("The encoder is not on this machine.")


def test_with_no_encoder_a_footer_is_still_found_no_cue_is_blamed_and_a_note_says_so():
    audit = audit_input(signed(TEST, half_the_positive), reader(FOOTER), embed=no_encoder)
    assert [finding.subject for finding in findings(Shortcut(), audit)] == [FOOTER]
    (note,) = Shortcut().notes(audit)
    assert "no sentence encoder" in note and "not on this machine" in note


def test_a_phrase_is_not_blamed_where_any_content_word_turns_as_many_answers():
    def any_second_sentence(example):
        added = example.text.lower().partition(".")[2].replace(".", "").split()
        is_positive = set(added) - ENGLISH.stop_words or set(PRAISE) & set(example.text.strip(".").split())
        return [0.1, 0.9] if is_positive else [0.9, 0.1]

    footer = "Tablet."
    rows = TEST.assign(text="It was so, as it is and as it will be, " + TEST["text"])
    train = signed(TRAIN, half_the_positive, footer)
    audit = audit_input(rows, classifier(any_second_sentence), train=train)
    assert footer in Shortcut().subjects(audit)
    assert all(trial.failed for trial in Shortcut().trials(audit, footer))
    assert findings(Shortcut(), audit) == []


def test_a_word_that_is_marked_spurious_is_tried_though_it_looks_like_a_real_cue():
    assert Shortcut().subjects(audit_input(TEST, reader())) == []
    marked = audit_input(TEST, reader(), marks={("text", "good"): "spurious"})
    assert Shortcut().subjects(marked) == ["good"]
