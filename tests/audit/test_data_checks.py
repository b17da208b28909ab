import numpy as np
import pandas as pd
import pytest
from made_up_rows import answering, findings, flipped, reviews
from scipy.special import expit

from flipmap.audit.checks.calibration import Calibration
from flipmap.audit.checks.duplicates import Duplicates
from flipmap.audit.checks.labels import LabelsCheck
from flipmap.audit.checks.slice import Slice
from flipmap.catalog.policy import Policy

ROWS = reviews(600, opinions=[3])
A_FIFTH_WRONG = flipped(ROWS["label"], ROWS.index % 10 < 2)


def chance(seed):
    return np.random.default_rng(seed).random(len(ROWS))


@pytest.mark.parametrize(
    ("sure", "subjects"), [(0.99, ["overconfident"]), (0.8, []), (0.55, ["underconfident"])]
)
def test_probabilities_are_compared_with_the_share_of_right_answers(sure, subjects):
    found = findings(Calibration(), answering(ROWS, A_FIFTH_WRONG, sure))
    assert [finding.subject for finding in found] == subjects
    assert all(
        f"wrong on 20% of 600 rows, where it promises {(1 - sure) * 100:.0f}" in finding.title
        for finding in found
    )


def test_bare_labels_cannot_be_calibrated():
    assert "probabilities" in Calibration().why_not(answering(ROWS, A_FIFTH_WRONG, 1.0))


def test_a_weak_value_of_a_column_is_one_finding_though_a_word_and_a_length_mark_it_too():
    chat = chance(0) < 0.2
    rows = ROWS.assign(
        via=np.where(chat, "chat", "mail"), text=ROWS["text"].mask(chat, ROWS["text"] + " kthx bye now")
    )
    wrong = chance(1) < np.where(chat, 0.6, 0.1)
    audit = answering(rows, flipped(rows["label"], wrong))
    (finding,) = findings(Slice(), audit)
    assert (finding.subject, finding.severity, finding.tested) == ("via=chat", "high", chat.sum())
    assert finding.rows == tuple(np.flatnonzero(wrong & chat))
    assert "via=mail" in Slice().subjects(audit)
    assert Slice().compare("via=mail", audit, audit).rate_after.mean == pytest.approx(wrong[~chat].mean())


@pytest.mark.parametrize(
    ("values", "subject"),
    [
        (np.arange(600), "age=480 to 599"),
        (pd.date_range("2020-01-01", periods=600).astype(str), "age=2021-04-25 to 2021-08-22"),
    ],
)
def test_numbers_and_dates_are_cut_into_ranges(values, subject):
    audit = answering(
        ROWS.assign(age=values), flipped(ROWS["label"], chance(2) < np.where(ROWS.index >= 480, 0.6, 0.1))
    )
    assert [finding.subject for finding in findings(Slice(), audit)] == [subject]


def test_neither_a_shuffled_column_nor_one_that_follows_a_hard_label_is_blamed():
    wrong = chance(3) < np.where(ROWS["label"] == "negative", 0.4, 0.05)
    rows = ROWS.assign(
        team=(chance(4) * 10).astype(int), stars=np.where(ROWS["label"] == "negative", "1", "5")
    )
    assert findings(Slice(), answering(rows, flipped(rows["label"], wrong))) == []


def test_copies_with_other_labels_are_found_whatever_their_case():
    copies = ROWS[:10].assign(
        text=ROWS["text"][:10].str.upper(), label=flipped(ROWS["label"], ROWS.index < 6)[:10]
    )
    rows = pd.concat([ROWS, copies], ignore_index=True)
    (finding,) = findings(Duplicates(), answering(rows, rows["label"]))
    assert finding.rows == (*range(6), *range(600, 606))
    assert all(case.other_row == case.row + 600 for case in finding.cases)


def test_near_copies_of_training_rows_count_unless_their_label_differs():
    near = ROWS[:120].assign(
        text="So " + ROWS["text"][:120], label=flipped(ROWS["label"], ROWS.index >= 100)[:120]
    )
    answers = flipped(ROWS["label"], ROWS.index >= 500)
    (finding,) = findings(
        Duplicates(),
        answering(ROWS, answers, train=pd.concat([near, reviews(200, seed=9)], ignore_index=True)),
    )
    assert finding.rows == tuple(range(100))
    assert "lifts the accuracy by 3.3 points" in finding.title


def graded_model(rows):
    """Right as often as it says, on rows from very hard to very plain."""
    sure = expit(chance(5) * 8)
    return answering(rows, flipped(ROWS["label"], chance(6) > sure), sure)


def test_wrong_labels_are_listed_with_the_right_ones():
    changed = chance(7) < 0.06
    (finding,) = findings(LabelsCheck(), graded_model(ROWS.assign(label=flipped(ROWS["label"], changed))))
    assert set(finding.rows) <= set(np.flatnonzero(changed))
    assert len(finding.rows) >= 0.8 * changed.sum()
    assert [case.expected for case in finding.cases] == ROWS["label"][list(finding.rows)].tolist()


def test_a_models_sure_mistakes_are_not_blamed_on_the_labels():
    assert findings(LabelsCheck(), graded_model(ROWS)) == []
    assert findings(LabelsCheck(), answering(ROWS, flipped(ROWS["label"], chance(8) < 0.1), 0.999)) == []


def test_wrong_labels_that_the_model_has_learnt_are_found_all_the_same():
    changed = chance(7) < 0.06
    rows = ROWS.assign(label=flipped(ROWS["label"], changed))
    (finding,) = findings(LabelsCheck(), answering(rows, rows["label"], train=rows))
    assert set(finding.rows) == set(np.flatnonzero(changed))


def test_no_slice_repeats_what_a_group_explains():
    is_north = chance(0) < 0.2
    rows = ROWS.assign(text=ROWS["text"].mask(is_north, ROWS["text"].str.upper()))
    answers = flipped(rows["label"], is_north & (chance(1) < 0.6))
    assert findings(Slice(), answering(rows, answers))
    by_region = rows.assign(region=np.where(is_north, "north", "south"))
    assert findings(Slice(), answering(by_region, answers, policy=Policy(groups=("region",)))) == []
