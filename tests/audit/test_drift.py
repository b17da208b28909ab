"""`drift` and `pick` on made-up logs, whose changes are known. Vectors are counts of words."""

import numpy as np
import pandas as pd
import pytest
from audit_input import audit_input, classifier, hashed_words

from flipmap.audit.checks.drift.check import Drift
from flipmap.audit.checks.drift.topics import has_new_word
from flipmap.audit.picking import picks
from flipmap.data import load

WORDS = {
    "food": "soup bread cheese apple rice salad pasta butter honey pepper",
    "cars": "engine wheel brake clutch tyre petrol mirror bumper gear wiper",
    "money": "loan bank coin debt wage price tax rent bill cash",
    "pets": "puppy kitten leash kennel collar parrot hamster paw fur vet",
}
FILLERS = [f"word{number}" for number in range(40)]
NEW_YEAR, DAY = 1_704_067_200, 86_400


def rows(seed, **counts):
    random = np.random.default_rng(seed)
    lines = [
        (" ".join([*random.choice(WORDS[topic].split(), 5, False), *random.choice(FILLERS, 2)]), topic)
        for topic, count in counts.items()
        for _ in range(count)
    ]
    return pd.DataFrame(lines, columns=["text", "label"])


def joined(*parts):
    """Each part in a random order, and no labels."""
    return pd.concat([part.sample(frac=1, random_state=0) for part in parts], ignore_index=True)[["text"]]


TRAIN = rows(0, food=300, cars=300, money=300)


def findings(log, model=None, train=TRAIN, is_dated=False):
    """A dated log has ten rows a day."""
    times = pd.Series(NEW_YEAR + np.arange(len(log)) // 10 * DAY, dtype=float) if is_dated else None
    audit = audit_input(log, model, train=train, times=times)
    assert Drift().why_not(audit) is None
    return {found.subject: found for found in sorted(Drift().run(audit), key=lambda found: found.rank)}


def by_first_word(example):
    return [0.9, 0.1] if example.text.split()[0] in WORDS["food"] else [0.1, 0.9]


def test_a_small_new_topic_is_named_with_its_share_its_rows_and_the_answers():
    found = next(iter(findings(joined(rows(1, food=320, cars=320, money=310), rows(2, pets=50))).values()))
    assert set(found.subject.split('"')[1].split(", ")) <= set(WORDS["pets"].split())
    assert found.severity == "high"
    assert found.rows == tuple(range(950, 1000))
    assert "makes up 5% of the rows, against 0% of the training rows. There the model answers" in found.title
    assert {case.row for case in found.cases} <= set(found.rows)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_steady_log_has_no_finding(seed):
    assert findings(joined(rows(seed, food=200, cars=200, money=200)), is_dated=True) == {}


def test_a_slight_shift_in_a_huge_log_is_no_finding_and_only_a_sample_is_encoded():
    log, encoded = joined(rows(1, food=8400, cars=8000, money=7600)), []

    def embed(examples):
        encoded.append(len(examples))
        return hashed_words(examples)

    assert list(Drift().run(audit_input(log, train=TRAIN, embed=embed))) == []
    assert max(encoded) <= 3000


def test_copies_of_a_text_are_one_piece_of_evidence_and_count_in_a_share():
    usual = rows(1, food=200, cars=200, money=200)
    assert findings(joined(usual, *[rows(2, pets=2)] * 100), is_dated=True) == {}
    found = findings(joined(usual, *[rows(2, pets=40)] * 5))
    assert [each.rate for subject, each in found.items() if "topic" in subject] == [200 / 800]


def test_a_change_over_time_is_dated_in_unsorted_rows_with_no_training_rows():
    log = joined(rows(1, food=300, cars=300), rows(2, food=50, cars=50, pets=300))
    order = np.random.default_rng(0).permutation(1000)
    times = pd.Series(NEW_YEAR + order // 10 * DAY, dtype=float)
    audit = audit_input(log.iloc[order], classifier(by_first_word), times=times)
    (texts,) = Drift().run(audit)  # The topic explains the other answers and the unfamiliar texts.
    assert texts.subject.startswith("new topic")
    assert texts.severity == "high"
    assert "rows since 2024-03-01," in texts.title  # 60 days after New Year.
    assert [point.at_fault for point in texts.chart.points] == [False] * 12 + [True] * 8


def test_texts_from_elsewhere_with_no_one_topic_differ_as_a_whole():
    random = np.random.default_rng(0)
    others = [" ".join(f"other{n}" for n in random.choice(150, 5)) for _ in range(300)]
    log = joined(rows(1, food=100, cars=100, money=100), pd.DataFrame({"text": others}))
    found = findings(log)["unfamiliar texts"]
    assert found.severity == "high"
    assert found.rate == pytest.approx(0.5, abs=0.05)


def test_a_shift_between_known_classes_is_dated():
    log = joined(rows(1, food=150, cars=350), rows(2, food=350, cars=150))
    model = classifier(by_first_word)
    found = findings(log, model, train=None, is_dated=True)['answer "negative" over time']
    assert abs(pd.Timestamp(found.title.split("since ")[1][:10]) - pd.Timestamp("2024-02-20")).days <= 5


def test_a_topic_that_is_there_from_the_start_gets_no_date():
    log = joined(pd.concat([rows(1, food=300, cars=300, money=300), rows(2, pets=100)]))
    (found,) = findings(log, is_dated=True).values()
    assert "of the rows, against 0% of the training rows" in found.title


def test_a_column_of_the_users_that_is_called_source_text_drops_no_row():
    assert findings(joined(rows(1, food=300, cars=300, pets=50)).assign(source_text="x"))


def test_a_fall_in_confidence_is_found_though_the_texts_stay_alike():
    log = joined(rows(1, food=300, cars=300))
    late = set(log["text"][450:])
    model = classifier(lambda example: [0.55, 0.45] if example.text in late else [0.9, 0.1])
    found = findings(log, model, train=None, is_dated=True)
    assert list(found) == ["confidence over time"]
    assert "since 2024-02-15" in found["confidence over time"].title


def test_a_model_that_only_knows_its_training_rows_shows_no_drift_on_a_random_split():
    labels, known = ("food", "cars", "money"), dict(TRAIN.to_numpy())
    model = classifier(
        lambda e: np.eye(3)[labels.index(known[e.text])] if e.text in known else [0.4, 0.3, 0.3], labels
    )
    assert findings(rows(1, food=100, cars=100, money=100), model) == {}


def test_the_rows_that_a_repair_added_are_not_taken_for_the_usual_ones():
    added = rows(3, pets=3000).assign(label="food", source_text="soup", label_source="inherited")
    train = pd.concat([TRAIN.assign(source_text=""), added])
    assert findings(joined(rows(1, food=200, cars=200, money=200)), train=train) == {}


@pytest.mark.parametrize(("log", "train"), [(TRAIN, TRAIN), (TRAIN, None), (rows(1, food=10), TRAIN)])
def test_it_says_what_it_needs_where_it_has_too_little_to_compare(log, train):
    assert "--time" in Drift().why_not(audit_input(log, train=train))


def picked(audit, count, disputed=()):
    everything = np.ones(len(audit.dataset), bool)
    return picks(audit, everything, np.isin(np.arange(len(everything)), disputed), count)


def test_picks_are_unsure_and_unlike_each_other():
    log = joined(rows(1, food=200), rows(2, cars=15), rows(3, money=5))
    unsure = set(log["text"][200:])
    model = classifier(lambda example: [0.5, 0.5] if example.text in unsure else [0.9, 0.1])
    chosen = picked(audit_input(pd.concat([log, log]), model), 4)
    assert set(chosen["text"]) <= unsure
    assert set(chosen["text"]) & set(log["text"][215:])
    assert chosen["text"].nunique() == 4


def test_a_new_topic_is_picked_though_the_model_is_sure_of_it():
    log = joined(rows(1, food=300, cars=300, money=300), rows(2, pets=50))
    new = set(log["text"][900:])
    model = classifier(lambda example: [0.99, 0.01] if example.text in new else [0.6, 0.4])
    chosen = picked(audit_input(log, model, train=TRAIN), 20)
    assert (chosen["reason"].str.startswith("new topic") == chosen["text"].isin(new)).all()
    assert 1 <= chosen["text"].isin(new).sum() <= 10


def test_disputed_rows_come_first():
    chosen = picked(audit_input(joined(rows(1, food=50, cars=50)), train=TRAIN), 10, disputed=[3, 70])
    assert set(chosen.index[:2]) == {3, 70}
    assert chosen["reason"].tolist() == ["the models disagree"] * 2 + ["unsure"] * 8


def test_labelled_rows_are_encoded_only_if_their_words_differ_from_the_training_rows():
    def never(examples):
        raise AssertionError("It needs no vectors.")

    usual = rows(1, food=200, cars=200, money=200)
    audit = audit_input(usual, train=TRAIN, embed=never)
    assert Drift().why_not(audit) is None
    assert list(Drift().run(audit)) == []
    (found,) = findings(pd.concat([usual, rows(2, pets=30).assign(label="food")])).values()
    assert found.rows == tuple(range(600, 630))


@pytest.mark.parametrize(("before", "after", "differs"), [(200, 245, False), (200, 330, True), (2, 12, True)])
def test_a_common_word_must_differ_more_clearly_than_one_that_has_doubled(before, after, differs):
    def holding(count):
        return load(pd.DataFrame({"text": [f"row {count}x{n} {'word' * (n < count)}" for n in range(1000)]}))

    assert has_new_word(holding(after), holding(before)) == differs


def test_a_signature_on_every_text_is_reported_as_a_change_of_them_all():
    log = joined(rows(1, food=200, cars=200, money=200)) + " sent from my phone"
    assert findings(log)["unfamiliar texts"].rate > 0.9
    assert findings(log)["unfamiliar texts"].severity == "high"
