import numpy as np
import pytest
from made_up_rows import answering, findings, flipped, reviews

from flipmap.audit.checks.calibration import Calibration
from flipmap.audit.checks.confusion import ConfusionCheck
from flipmap.audit.checks.duplicates import Duplicates
from flipmap.audit.checks.labels import LabelsCheck
from flipmap.audit.checks.shortcut import Shortcut
from flipmap.audit.checks.slice import Slice

ROWS = reviews(300)
TEAMS = tuple("abcdef")
TICKETS = ROWS.assign(label=TEAMS * 50)


def routed(answers, **settings):
    return answering(TICKETS, answers, labels=TEAMS, **settings)


@pytest.mark.parametrize(
    ("rows", "answers", "subject", "words"),
    [
        (ROWS, flipped(ROWS["label"], ROWS.index >= 0), "swapped labels", "only 0 of 300 rows right"),
        (ROWS.assign(label="negative"), ["positive"] * 300, "swapped labels", "only 0 of 300 rows right"),
        (ROWS, ["positive"] * 300, "always one answer", "is wrong on 150"),
        (ROWS[["text"]], ["positive"] * 300, "always one answer", '"positive" for all 300 rows'),
        (ROWS, flipped(ROWS["label"], ROWS.index % 4 < 2), "no better than guessing", "150 of 300"),
    ],
)
def test_a_fault_of_the_whole_model_is_the_only_finding_about_its_mistakes(rows, answers, subject, words):
    audit = answering(rows, answers)
    (finding,) = findings(ConfusionCheck(), audit)
    assert (finding.subject, finding.rank) == (subject, (0, -1.0))
    assert words in finding.title
    assert all(check.why_not(audit) for check in (Calibration(), Slice(), LabelsCheck()))


def test_mistakes_spread_evenly_are_no_finding():
    assert findings(ConfusionCheck(), answering(ROWS, flipped(ROWS["label"], ROWS.index % 10 < 2))) == []


def test_a_label_taken_for_another_is_named_with_its_rows():
    audit = routed(TICKETS["label"].mask(TICKETS.index % 12 == 0, "c"))
    (finding,) = findings(ConfusionCheck(), audit)
    assert (finding.subject, finding.failed, finding.tested) == ("a → c", 25, 50)
    assert finding.rows == tuple(range(0, 300, 12))
    assert finding.title == 'The model takes 50% of the 50 "a" rows for "c".'
    assert ConfusionCheck().rows(audit, finding.subject).tolist() == list(range(0, 300, 6))
    assert ConfusionCheck().compare(finding.subject, audit, audit).rate_after.mean == 0.5


def test_two_labels_taken_for_each_other_are_one_finding():
    answers = TICKETS["label"].mask(TICKETS.index % 12 == 0, "b").mask(TICKETS.index % 12 == 1, "a")
    assert [(f.subject, f.failed) for f in findings(ConfusionCheck(), routed(answers))] == [("a ↔ b", 50)]


def test_a_label_that_is_never_predicted_is_severe():
    (finding,) = findings(ConfusionCheck(), routed(TICKETS["label"].replace("d", "e")))
    assert (finding.subject, finding.severity) == ("d", "high")
    assert 'never answers "d"' in finding.title


def test_a_mistake_is_shown_beside_its_look_alike_with_the_label_that_the_model_gave():
    rows = TICKETS.copy()
    # Row 3 is as near, but has another label.
    rows.loc[[12, 2, 3], "text"] = ["My parcel came late", "Late came my parcel", "My parcel came LATE"]
    audit = answering(rows, rows["label"].mask(rows.index % 12 == 0, "c"), labels=TEAMS)
    (finding,) = findings(ConfusionCheck(), audit)
    pairs = {case.row: case.other_row for case in finding.cases if case.other}
    assert pairs[12] == 2 and set(rows["label"][list(pairs.values())]) == {"c"}


@pytest.mark.parametrize("check", [ConfusionCheck(), Calibration(), Slice(), LabelsCheck(), Shortcut()])
def test_ten_rows_are_too_few(check):
    assert "the data has 10" in check.why_not(answering(ROWS[:10], ROWS["label"][:10]))


@pytest.mark.parametrize("check", [ConfusionCheck(), Calibration(), Slice(), LabelsCheck(), Duplicates()])
def test_no_labels_is_a_reason(check):
    assert "needs gold labels" in check.why_not(answering(ROWS[["text"]], ROWS["label"]))


@pytest.mark.parametrize("check", [ConfusionCheck(), Calibration(), LabelsCheck(), Shortcut()])
def test_one_class_is_a_reason(check):
    rows = ROWS[ROWS["label"] == "positive"].reset_index(drop=True)
    assert "label" in check.why_not(answering(rows, flipped(rows["label"], np.arange(150) % 10 == 0)))
