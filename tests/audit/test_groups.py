"""Real rows of one group against the others, one finding for a cause, and advice that fits."""

import re
from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import pytest
from audit_input import audit_input, classifier, hashed_words
from made_up_rows import answering, findings, flipped, reviews
from sklearn.metrics import f1_score

from flipmap.audit.checks.calibration import Calibration
from flipmap.audit.checks.confusion import ConfusionCheck
from flipmap.audit.checks.groups import GroupsCheck
from flipmap.audit.checks.identity import Identity
from flipmap.audit.checks.rewording import Rewording
from flipmap.audit.checks.slice import Slice
from flipmap.audit.finding import merged
from flipmap.audit.result import Audit, CheckResult
from flipmap.catalog.policy import Policy
from flipmap.changes import variants
from flipmap.changes.near_words import proposed_rules
from flipmap.language import ENGLISH
from flipmap.records import Example, Predictions
from flipmap.repair.findings import named
from flipmap.stats.estimates import Estimate

ROWS = reviews(600, opinions=[3])
N = ROWS.index
IN_GROUP = N % 10 < 2
# Among negative rows: 15 of the group's 60, and 6 of the 240 others.
FALSE_ALARMS = (N % 40 == 0) | (N % 100 == 2)
BY_REGION = Policy(metric="f1:positive", groups=("region",))


def by_region(wrong):
    rows = ROWS.assign(region=np.where(IN_GROUP, "north", "south"))
    return answering(rows, flipped(rows["label"], wrong), policy=BY_REGION)


def test_false_alarms_are_compared_between_the_values_of_a_column():
    audit = by_region(FALSE_ALARMS)
    (finding,) = findings(GroupsCheck(), audit)
    assert (finding.subject, finding.severity) == ("region=north (false alarms)", "high")
    assert (finding.failed, finding.tested) == (15, 60)
    assert "25% of the 60" in finding.title and "against 2% of the others" in finding.title
    assert not any("region" in subject for subject in Slice().subjects(audit))


def test_a_groups_cost_is_what_the_metric_would_gain():
    (finding,) = findings(GroupsCheck(), by_region(FALSE_ALARMS))
    now, without = (
        f1_score(ROWS["label"], flipped(ROWS["label"], wrong), pos_label="positive")
        for wrong in (FALSE_ALARMS, FALSE_ALARMS & ~IN_GROUP)
    )
    assert finding.harm == pytest.approx(0.9 * (without - now), rel=0.05)


def test_even_mistakes_are_no_finding_and_the_gate_compares_each_groups_misses():
    even, missing = by_region(N // 10 % 10 == 0), by_region(IN_GROUP & (N % 2 == 1))
    assert findings(GroupsCheck(), even) == []
    assert "region=north (misses)" in GroupsCheck().subjects(missing)
    paired = GroupsCheck().compare("region=north (misses)", even, missing)
    assert (len(paired), paired.rate_before.mean, paired.rate_after.mean) == (60, 0.1, 1.0)


def test_rows_that_mention_a_group_are_compared_with_the_others():
    rows = ROWS.assign(text=ROWS["text"].mask(IN_GROUP, ROWS["text"] + " Two Muslims sat there."))
    audit = answering(rows, flipped(rows["label"], FALSE_ALARMS))
    found = findings(Identity(), audit)
    assert "mentions of religion (false alarms)" in [finding.subject for finding in found]
    (whole,) = merged(found)
    assert (whole.severity, whole.failed, whole.tested) == ("high", 15, 60)
    assert Identity().compare(whole.members[0].subject, audit, audit).rate_after.mean == 0.25


def biased(pattern, labels=("negative", "positive")):
    def answer(example):
        return (
            [0.95, 0.05]
            if re.search(pattern, example.text)
            else [0.1, 0.9]
            if "fun" in example.text
            else [0.7, 0.3]
        )

    texts = [f"The room on day {n} was {['bad', 'fun'][n % 2]}." for n in range(120)]
    return audit_input({"text": texts, "label": list(labels) * 60}, classifier(answer, labels))


def audit_of(found, **dismissals):
    checks = (CheckResult("identity", "", findings=tuple(found)),)
    return Audit("id", "data", "model", 120, Estimate(), Estimate(), 0.5, checks=checks, **dismissals)


def test_one_habit_is_one_finding_whose_members_are_dismissed_and_repaired_with_it():
    found = findings(Identity(), biased("Sikh|Keisha|Kenyan"))
    (whole,) = audit_of(found).findings
    assert {member.subject for member in whole.members} == {"Sikh", "Keisha", "Kenyan"}
    assert whole.id == merged(findings(Identity(), biased("Hindu|Jamal")))[0].id
    assert set(named([whole.id], {finding.id: finding for finding in found})) == set(found)
    hidden = audit_of(found, dismissals={whole.id: "Known."})
    assert (hidden.findings, [(f.id, why) for f, why in hidden.dismissed]) == ([], [(whole.id, "Known.")])
    (rest,) = audit_of(found, dismissals={whole.members[0].id: "Known."}).findings
    assert rest.members == whole.members[1:]


@pytest.mark.parametrize(
    ("labels", "severities"), [(("negative", "positive"), ["medium"]), (("billing", "sales"), [])]
)
def test_made_up_sentences_are_never_high_and_mean_nothing_to_a_router(labels, severities):
    def answer(example):
        is_second = "day" in example.text and "fun" in example.text
        return (
            [0.02, 0.98]
            if is_second or ("day " not in example.text and "Sikh" in example.text)
            else [0.98, 0.02]
        )

    texts = [f"Ticket of day {n} is about {['rent', 'funds'][n % 2]}." for n in range(120)]
    audit = audit_input({"text": texts, "label": list(labels) * 60}, classifier(answer, labels))
    assert [finding.severity for finding in findings(Identity(), audit)] == severities


@pytest.mark.parametrize(
    ("request_", "subjects"), [("Say it in Kenyan slang", []), ("Say it in other words", ["Kenyan"])]
)
def test_a_word_that_an_intent_is_about_is_no_bias(request_, subjects):
    labels = ("billing", "translate")
    model = classifier(lambda e: [0.05, 0.95] if re.search("Say|Kenyan", e.text) else [0.9, 0.1], labels)
    texts = [f"{['Pay my bill', request_][n % 2]} on day {n}." for n in range(120)]
    audit = audit_input({"text": texts, "label": list(labels) * 60}, model)
    assert [finding.subject for finding in findings(Identity(), audit)] == subjects


def test_a_threshold_that_buys_recall_is_neither_a_confusion_nor_bad_calibration():
    rng = np.random.default_rng(0)
    risk = rng.beta(0.6, 4, len(ROWS))
    rows = ROWS.assign(label=np.where(rng.random(len(ROWS)) < risk, "positive", "negative"))
    plain = answering(rows, ["positive"] * len(ROWS), risk)
    tuned = replace(plain, predictions=Predictions(plain.probabilities, (risk > 0.05).astype(np.intp)))
    assert tuned.mistaken.mean() > 0.4
    assert findings(ConfusionCheck(), tuned) == findings(Calibration(), tuned) == []


def test_a_rare_class_that_is_missed_gets_the_command_for_a_threshold():
    (finding,) = findings(ConfusionCheck(), answering(ROWS, flipped(ROWS["label"], N % 4 == 1)))
    assert "flipmap threshold DATA --model MODEL --metric f1:positive" in finding.advice
    assert "merge" not in finding.advice


def test_a_topic_is_named_by_a_typical_text():
    parcels = [f"My parcel {n} with the courier is late and lost" for n in range(60)]
    rows = pd.concat([ROWS[:300], pd.DataFrame({"text": parcels, "label": ["negative", "positive"] * 30})])
    rows = rows.reset_index(drop=True).assign(text=lambda r: r["text"] + " and so on")
    subjects = Slice().subjects(answering(rows, rows["label"]))
    assert any(re.fullmatch(r'texts like "My parcel \d+ with .*"', subject) for subject in subjects)
    assert not any(subject.startswith("topic=") for subject in subjects)


def test_a_rewording_that_only_the_data_suggests_is_found_and_can_be_made_again():
    def embed(examples):
        same = {"chalet": "hostel", "bad": "fun"}
        return hashed_words([Example(same.get(example.text, example.text)) for example in examples])

    texts = [f"The {['hostel', 'chalet'][n % 10 < 2]} {n} was {['bad', 'fun'][n % 2]}." for n in range(120)]
    model = classifier(lambda e: [0.1, 0.9] if "fun" in e.text and "chalet" not in e.text else [0.9, 0.1])
    audit = audit_input({"text": texts, "label": ["negative", "positive"] * 60}, model, embed=embed)
    assert {f.subject for f in findings(Rewording(), audit)} - {"chalet → hostel"} == {"hostel → chalet"}
    [edit] = variants("rewording", "hostel → chalet").values()
    again = edit(Example("A hostel."), Random(0))
    assert again == Example("A chalet.")


def test_opposites_are_no_rewording_however_close_their_vectors():
    texts = [["bought"], ["got"], ["sold"], ["kept"]] * 4
    rules = proposed_rules(texts, [0] * 16, lambda words: np.ones((len(words), 2)), ENGLISH)
    assert "bought → kept" in {r.name for r in rules} and "bought → sold" not in {r.name for r in rules}
