import json
from random import Random

import pytest
from audit_input import audit_input, classifier

from flipmap.audit.checks.custom import Custom
from flipmap.changes.custom import CustomTest
from flipmap.errors import UsageError
from flipmap.records import Example

REVIEWS = {
    "text": ["A good film.", "A bad film.", "Good soup!", "Bad soup."],
    "label": ["positive", "negative", "positive", "negative"],
}
WHO = {"who": ["My aunt", "My boss", "My cat"], "thing": ["soup", "tea"]}


def audit():
    """Its model likes "good", unless a boss or a movie comes up."""

    def answer(example):
        text = example.text.lower()
        return [0.1, 0.9] if "good" in text and "boss" not in text and "movie" not in text else [0.8, 0.2]

    return audit_input(REVIEWS, classifier(answer))


@pytest.mark.parametrize(
    ("options", "failed", "tested"),
    [
        ({"template": "{who} had good {thing}.", "words": WHO}, 2, 4),
        ({"template": "{who} had good {thing}.", "words": WHO, "label": "positive"}, 2, 6),
        (
            {"template": "It is {how}.", "words": {"how": ["good", "bad", "not good"]}, "expect": "change"},
            1,
            2,
        ),
        ({"old": "film", "new": "movie"}, 1, 2),
        ({"old": "good", "new": "not good", "expect": "change"}, 2, 2),
        ({"old": "bad", "new": "fine", "expect": "change", "label": "positive"}, 2, 2),
    ],
)
def test_failures_are_counted(options, failed, tested):
    check = Custom([CustomTest("mine", **options)])
    (finding,) = check.run(audit())
    assert (finding.check, finding.subject, finding.failed, finding.tested) == (
        "custom",
        "mine",
        failed,
        tested,
    )
    paired = check.compare("mine", audit(), audit())
    assert (paired.after.sum(), len(paired)) == (failed, tested)
    assert check.evidence(audit(), "mine") == (finding.rows, finding.cases)


def test_tests_that_hold_give_no_finding():
    tests = [CustomTest("names", template="{name} says good."), CustomTest("marks", old="!", new=".")]
    assert Custom(tests).why_not(audit()) is None
    assert Custom(tests).notes(audit()) == []
    assert list(Custom(tests).run(audit())) == []


def test_a_test_survives_json():
    test = CustomTest("mine", template="{who} had {{good}} {thing}.", words=WHO)
    assert CustomTest.from_dict(json.loads(json.dumps(test.to_dict()))) == test
    assert test.pairs([], Random(0), 9)[0][1:] == (
        Example("My aunt had {good} soup."),
        Example("My boss had {good} soup."),
    )


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ({"name": " ", "old": "a"}, "needs a name"),
        ({}, "either a template or words to replace"),
        ({"old": "a", "expect": "flip"}, "'keep' or 'change'"),
        ({"old": "a", "new": "a"}, "with itself"),
        ({"old": 3}, '"old" cannot be 3'),
        ({"old": "a", "colour": "red"}, 'no key "colour"'),
        ({"template": "A {who."}, "stray brace"),
        ({"template": "No slot."}, "no slot"),
        ({"template": "{who}"}, "no words for {who}"),
        ({"template": "{who}", "words": {"who": "me"}}, '"words" cannot be'),
        ({"template": "{who}", "words": {"who": ["me", " "]}}, "an empty word"),
        ({"template": "{who}", "words": {"who": ["me"]}}, "two words or more"),
        ({"template": "{name}", "words": {"nmae": ["a", "b"]}}, "not in its template"),
    ],
)
def test_a_malformed_test_is_refused_with_its_fault(stored, message):
    with pytest.raises(UsageError, match=message):
        CustomTest.from_dict({"name": "mine", **stored})


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"old": "pasta"}, 'no row has "pasta"'),
        ({"old": "film", "label": "happy"}, 'no label "happy"'),
        ({"template": "{name}", "pair_template": "Hello"}, "single texts"),
    ],
)
def test_a_test_that_cannot_run_does_not_pass(options, reason):
    assert reason in Custom([CustomTest("mine", **options)]).why_not(audit())


def test_two_tests_cannot_share_a_name():
    with pytest.raises(UsageError, match="Two tests"):
        Custom([CustomTest("mine", old="a"), CustomTest("mine", old="b")])
