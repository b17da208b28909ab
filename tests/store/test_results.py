from dataclasses import replace

import pytest

from flipmap import Settings
from flipmap.records import Candidate, Counterfactual, Example, Prediction, Request, Shot, Usage
from flipmap.store import results, runs
from flipmap.store.database import Store

LABELS = ("a", "b")
BEFORE, AFTER = Prediction(LABELS, (0.75, 0.25), "a"), Prediction(LABELS, (0.25, 0.75), "b")
REQUEST = Request(Example("old"), BEFORE, ("b",), "text", 4)
TRIES = Candidate("new", label="b", target_probability=0.75, distance=3), Candidate("", "empty")
FLIP = Counterfactual(REQUEST, "cgv", Example("new"), AFTER, 3, candidates=TRIES, usage=Usage(1.0, 2))
RECIPE = runs.Recipe(
    data=None,
    model="m",
    labels=LABELS,
    revisions={"classifier": "m"},
    settings=Settings(lock=("half a pair \udcff",)),
    scope=runs.Scope(("text",), rows=(4,)),
    shots=(Shot(Example("x", columns=(("stars", "5"),)), Example("y"), "text", "a", "b"),),
)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def test_a_run_and_its_results_come_back_as_they_were_stored(store):
    run = runs.create(store, "key", "name", None, RECIPE, total=2)
    handed_off = Request(Example("one", "two"), replace(BEFORE, label=None), (), "pair")
    records = {0: FLIP, 1: Counterfactual(handed_off, "cgv", status="no target label given", notes=("A.",))}
    results.add(store, run.id, records)
    assert run.recipe == RECIPE
    assert results.records(store, run, [0, 1]) == records


def test_a_retried_row_counts_once_and_keeps_the_time_of_both_tries(store):
    run = runs.create(store, "key", "name", None, RECIPE, total=1)
    results.add(store, run.id, {0: replace(FLIP, distance=9)})
    results.add(store, run.id, {0: FLIP}, again=[0])
    [run] = runs.every(store)
    assert (run.done, run.flips, run.distance, run.seconds) == (1, 1, 3, 2.0)
    assert results.records(store, run, [0]) == {0: FLIP}
