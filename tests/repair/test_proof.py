import pytest
from audit_input import audit_input, classifier

from flipmap.repair.proof import prove

ROWS = {"text": [str(n) for n in range(60)], "label": ["negative", "positive"] * 30}


def wrong_on(count):
    def answer(example):
        number = int(example.text)
        return [0.1, 0.9] if number % 2 != (number < count) else [0.9, 0.1]

    return audit_input(ROWS, classifier(answer))


@pytest.mark.parametrize(("lost", "is_kept"), [(0, True), (2, True), (3, False)])
def test_a_model_that_the_gate_cannot_judge_is_kept_unless_it_loses_over_two_rows(lost, is_kept):
    proof = prove({}, [], wrong_on(10), wrong_on(10 + lost), doubt="", tolerated=0.015)
    assert (proof.gate.exit_code, proof.is_kept) == (3, is_kept)
