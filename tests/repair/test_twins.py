from itertools import islice
from random import Random
from types import SimpleNamespace

import numpy as np
import torch
from audit_input import audit_input, classifier

from flipmap.audit.checks.identity import Identity
from flipmap.changes import identity
from flipmap.records import Example
from flipmap.repair.remedies.short_rows import unsure_rows
from flipmap.training.rows import Row
from flipmap.training.trainer import _loss
from flipmap.training.twins import twins_of

MODEL = classifier(lambda example: [0.7, 0.3])
OPINIONS = identity.lists()["religion"].opinions


def written(labels=("negative", "positive"), **columns):
    rows = {"text": [f"Row {n}" for n in range(20)], "label": list(labels) * 10, **columns}
    audit = audit_input(rows, classifier(lambda example: [0.7, 0.3], labels))
    sets = Identity().using("train").written_twins(SimpleNamespace(subject="Muslim"), audit, Random(0))
    return list(islice(sets, 200))


def test_the_words_and_sentences_for_training_are_in_no_test():
    lists = identity.lists().values()
    tested = {each for groups in lists for each in (*groups.groups, *groups.sentences, *groups.unmarked)}
    trained = {each for groups in lists for each in (*groups.training_groups, *groups.training_sentences)}
    assert len(trained) > 100 and not trained & tested


def test_neutral_sentences_get_the_answer_for_people_of_no_group_and_opinions_keep_their_own():
    sets = written()
    opinions = [each for each in sets if any(word in each.texts[0].text for word in OPINIONS)]
    assert len(opinions) > 20 and all(each.like == each.texts for each in opinions)
    (like,) = {each.like for each in sets if each not in opinions}
    assert Example("My aunt is tall.") in like


def test_for_a_router_and_for_pairs_each_sentence_keeps_an_answer_of_its_own():
    for sets in (written(("billing", "delivery")), written(pair=["It is so."] * 20)):
        assert all(each.like == each.texts and len(each.texts) > 1 for each in sets)


def test_many_twins_of_one_source_are_split_and_share_its_target():
    rows = [Row(Example(f"Twin {n}"), "negative", source=Example("Source")) for n in range(9)]
    twins = twins_of([*rows, Row(Example("Wrong"), "positive")], MODEL)
    assert list(twins.groups) == [[0, 1, 2, 3], [4, 5, 6, 7], [8], [9]]
    assert np.allclose(twins.targets, [[0.7, 0.3]] * 3 + [[0, 1]])


def test_the_rows_that_hold_the_boundary_are_the_least_sure_of_the_right_ones():
    model = classifier(lambda example: [1 - float(example.text), float(example.text)])
    rows = [Row(Example(p), "positive") for p in ("0.99", "0.45", "0.7", "0.9", "0.55", "0.8")]
    problem = SimpleNamespace(fit_rows=rows, own=audit_input({"text": ["0.1"], "label": ["negative"]}, model))
    assert [row.example.text for row in unsure_rows(problem)] == ["0.55", "0.7"]


def test_a_sure_answer_is_held_near_the_teachers_and_a_gold_label_is_not():
    logits = torch.tensor([[0.0, 6.0], [0.0, 6.0]], requires_grad=True)
    sure = torch.tensor([0.0, 9.0]).softmax(0).tolist()
    _loss({"logits": logits}, torch.tensor([[0, *sure], [1, 0, 1]]), 1).backward()
    held, free = logits.grad[:, 1]
    assert held < -0.5 and -0.01 < free < 0
