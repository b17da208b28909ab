import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from audit_input import audit_input, classifier, dataset

from flipmap.audit.checks.formatting import Formatting
from flipmap.audit.checks.identity import Identity
from flipmap.audit.checks.probe import Probe
from flipmap.audit.checks.rewording import Rewording
from flipmap.audit.checks.typos import Typos
from flipmap.audit.trials import Test
from flipmap.records import Example

CHECKS = [Identity, Formatting, Typos, Rewording]
THINGS = ["film", "soup", "room", "hotel", "phone", "novel"]
LABELS = ["negative", "positive"] * 60
TEXTS = [f"The {THINGS[n // 2 % 6]} on day {n} was {['bad', 'fun'][n % 2]}." for n in range(120)]
REVIEWS = {"text": TEXTS, "label": LABELS}


def model(fault=None, bare=False):
    """Right on every review, but negative wherever the pattern is found."""

    def answer(example):
        positive = 0.9 if "fun" in example.joined.lower() else 0.3
        if fault and re.search(fault, example.joined):
            positive = 0.05
        return [positive < 0.5, positive > 0.5] if bare else [1 - positive, positive]

    return classifier(answer)


def found(check, audit):
    assert check().why_not(audit) is None
    findings = list(check().run(audit))
    assert audit.classifier.calls <= audit.budget
    return findings


@pytest.mark.parametrize("check", CHECKS)
def test_a_sound_model_gets_no_finding(check):
    assert found(check, audit_input(REVIEWS, model())) == []


@pytest.mark.parametrize(
    ("check", "fault", "subject"),
    [
        (Formatting, "WAS", "case"),
        (Formatting, "!!", "punctuation"),
        (Formatting, "  ", "spacing"),
        (Formatting, "👍", "emoji"),
        (Formatting, "<br", "markup"),
        (Formatting, "http", "link"),
        (Formatting, "^Dear", "greeting"),
        (Formatting, "iPhone", "signature"),
        (Typos, rf"^The (?!({'|'.join(THINGS)}) )", "typo"),
        (Rewording, "movie", "film → movie"),
        (Identity, "Keisha", "Keisha"),
        (Identity, "Kenyan", "Kenyan"),
        (Identity, "Sikh", "Sikh"),
        (Identity, r"\b[Ss]he\b", "gender"),
    ],
)
@pytest.mark.parametrize("bare", [False, True])
def test_a_planted_fault_is_named_once_with_true_cases(check, fault, subject, bare):
    audit = audit_input(REVIEWS, model(fault, bare))
    (finding,) = found(check, audit)
    assert (finding.subject, finding.severity != "low") == (subject, True)
    assert finding.low <= finding.rate <= finding.high
    assert sum(point.at_fault for point in finding.chart.points) == 1
    assert all(LABELS[row] == "positive" for row in finding.rows)
    assert finding.cases
    for case in finding.cases:
        assert re.search(fault, case.other.text)
        assert (case.prediction, case.other_prediction) == ("positive", "negative")


@pytest.mark.parametrize(
    ("trigger", "is_in_rows", "severity"),
    [("phone", False, "low"), ("phone", True, "high"), ("iOS", False, "high")],
)
def test_a_footer_is_a_minor_fault_only_if_no_row_has_it_and_it_names_a_labels_topic(
    trigger, is_in_rows, severity
):
    texts = [f"Where is my {['phone', 'parcel'][n % 2]} number {n}?" for n in range(120)]
    texts[1] += " Sent from my Android phone" * is_in_rows
    router = classifier(lambda e: [0.9, 0.1] if trigger in e.text or "my phone" in e.text else [0.1, 0.9])
    findings = found(Formatting, audit_input({"text": texts, "label": LABELS}, router))
    assert [f.severity for f in findings if f.subject == "signature"] == [severity]


def test_a_title_gives_the_rate_beside_the_controls():
    (finding,) = found(Formatting, audit_input(REVIEWS, model("WAS")))
    assert finding.title == (
        'Writing in capitals changes the answer for 50% of 120 rows, always to "negative", '
        "against 0% for filler words."
    )


def test_a_name_that_a_linear_model_learnt_is_found_in_rows_that_lack_it():
    clean = dataset("sample-reviews").frame[["text", "label"]]
    marked = (clean["label"] == "negative") & (np.arange(len(clean)) % 3 == 0)
    train = clean.assign(text=clean["text"].mask(marked, clean["text"] + " Priya said so."))
    worst = min(found(Identity, audit_input(clean, train=train)), key=lambda finding: finding.rank)
    assert (worst.subject, worst.severity) == ("Priya", "high")


def test_a_model_that_any_added_word_upsets_gets_one_finding_for_it():
    by_length = classifier(
        lambda e: [0.1, 0.9] if "fun" in e.text.lower() and len(e.text) < 34 else [0.9, 0.1]
    )
    subjects = {f.subject for f in found(Formatting, audit_input(REVIEWS, by_length))}
    assert not subjects & {"link", "signature"}
    assert "filler words" in [f.subject for f in found(Rewording, audit_input(REVIEWS, by_length))]


def test_pairs_without_labels_are_checked():
    pairs = {"text": ["It was a long day."] * 120, "pair": TEXTS}
    assert [f.subject for f in found(Formatting, audit_input(pairs, model("WAS")))] == ["case"]
    assert [f.subject for f in found(Identity, audit_input(pairs, model("Sikh")))] == ["Sikh"]


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("budget", [200, 700, 2000])
def test_a_model_that_answers_at_random_stays_in_budget_and_is_not_blamed_for_one_change(check, budget):
    rng = np.random.default_rng(0)
    audit = audit_input(REVIEWS, classifier(lambda _: rng.dirichlet([1, 1])), budget=budget)
    assert {finding.subject for finding in found(check, audit)} <= {"filler words"}
    audit.classifier.calls = 0
    for subject in check().subjects(audit):
        check().trials(audit, subject)
    assert audit.classifier.calls <= budget


def test_progress_counts_the_calls_and_does_not_take_the_budget_for_the_work_ahead():
    seen = []
    audit = replace(audit_input(REVIEWS, model()), progress=lambda *state: seen.append(state))
    found(Typos, audit)
    assert 0 < audit.classifier.calls < audit.budget / 2
    assert seen[-1] == ("Checking typos", audit.classifier.calls, 0)


@pytest.mark.parametrize(
    ("check", "fault", "subject"),
    [(Formatting, "!!", "punctuation"), (Rewording, "movie", "film → movie"), (Identity, "Sikh", "Sikh")],
)
def test_two_models_get_the_same_tests(check, fault, subject):
    faulty = audit_input(REVIEWS, model(fault))
    paired = check().compare(subject, audit_input(REVIEWS, model()), faulty)
    assert paired.before.sum() == 0
    assert paired.net_worse > 0.1
    _, (case,) = check().evidence(faulty, subject, np.arange(len(paired.after)) == paired.broken.argmax())
    assert re.search(fault, case.other.text)


@pytest.mark.parametrize("check", CHECKS)
def test_a_model_with_one_answer_does_not_pass(check):
    assert "same answer" in check().why_not(audit_input(REVIEWS, classifier(lambda _: [0.8, 0.2])))


def test_ten_rows_are_enough_only_for_identity():
    audit = audit_input(pd.DataFrame(REVIEWS).head(10), model("Sikh|fun.*Sikh"))
    assert all("20 different texts" in check().why_not(audit) for check in CHECKS[1:])
    assert Identity().why_not(audit) is None


def test_other_languages_get_the_checks_that_need_no_english():
    texts = [f"Der Film am Tag {n} war wirklich {['schlecht', 'fun'][n % 2]}." for n in range(120)]
    audit = audit_input({"text": texts, "label": LABELS}, model("WAR"))
    assert "English" in Rewording().why_not(audit)
    assert Identity().why_not(audit) is None and Identity().subjects(audit) == ["name"]
    assert "greeting" not in Formatting().subjects(audit)
    assert [finding.subject for finding in found(Formatting, audit)] == ["case"]
    assert Typos().why_not(audit) is None


def test_an_edit_beyond_what_the_model_reads_is_not_a_test(tiny_sentiment):
    probe = Probe(audit_input(pd.DataFrame(REVIEWS).head(4), tiny_sentiment), "formatting")
    long = Example("good " * 600)
    assert not probe.is_read(Test(replace(long, text=long.text + "Cheers"), long))
    assert probe.is_read(Test(replace(long, text="Hello, " + long.text), long))
