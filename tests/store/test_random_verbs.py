"""Whatever a user does, a result that is called current equals a new one, and its references hold."""

import random
from collections import Counter

import pandas as pd
import pytest
import toy
from films import PLAIN, films, flip

from flipmap import FlipmapError, Workspace

NAMES = ["a", "b", "c"]
VERDICTS = ["meaning_changed", "model_fooled"]


class User:
    """Each method is one step. A refusal is a fair answer to a random step."""

    def __init__(self, seed):
        self.workspace, self.random, self.built = Workspace(), random.Random(seed), {}

    def pick(self, choices):
        return self.random.choice(list(choices) or ["nothing"])

    def data(self):
        return self.pick(self.workspace.datasets()["name"])

    def run(self):
        return self.pick(self.current_runs())

    def current_runs(self):
        runs = self.workspace.runs()
        return list(runs["id"][runs["stale"].isna()])

    def model(self):
        return self.pick([toy.MODEL, f"linear:{self.data()}"])

    def add(self):
        self.workspace.add(films(self.pick([6, 8]), self.pick(["Film", "Play"])), self.pick(NAMES))

    def edit(self):
        kept = flip(self.workspace, self.data(), self.model(), self.pick(range(6)))
        self.workspace.set_verdict(kept.run, kept.item, self.pick(VERDICTS))

    def build(self):
        name, run = self.pick(NAMES), self.run()
        self.workspace.build_suite(runs=[run], name=name)
        self.built[name] = run

    def evaluate(self):
        self.workspace.evaluate(self.run(), **PLAIN)

    def run_suite(self):
        self.workspace.run_suite(self.pick(self.workspace.suites()), self.model())

    def shortcuts(self):
        self.workspace.shortcuts(self.data(), self.model(), leads=True)

    def rename(self):
        self.workspace.rename_dataset(self.data(), self.pick(NAMES))

    def correct(self):
        for name in self.workspace.datasets()["name"]:
            self.workspace.correct_label(name, 0, "negative")

    def undo(self):
        self.workspace.undo_correction(self.data(), 0)

    def overrule(self):
        for run in self.workspace.runs()["id"]:
            is_first = self.workspace.export(run)["verdict"][0] == VERDICTS[0]
            self.workspace.set_verdict(run, 0, VERDICTS[1 if is_first else 0])

    def delete_dataset(self):
        self.workspace.delete_dataset(self.data())

    def delete_run(self):
        self.workspace.delete_run(self.run())

    def delete_suite(self):
        self.workspace.delete_suite(self.pick(self.workspace.suites()))


CHANGING = [
    *(User.add, User.edit, User.build, User.rename, User.correct, User.undo, User.overrule),
    *(User.delete_dataset, User.delete_run, User.delete_suite),
]
AGAIN = {
    "metrics": lambda w, s: w.evaluate(s["source"], **PLAIN),
    "suite": lambda w, s: w.run_suite(s["suite"], s["model"]),
    "shortcuts": lambda w, s: w.shortcuts(s["data"], s["model"], leads=True),
}


def check(user, seen):
    workspace = user.workspace
    for line in workspace.evaluations().to_dict("records"):
        seen["stale" if line["stale"] else "current"] += 1
        if not line["stale"]:
            part = "summary" if line["kind"] == "shortcuts" else "rows"
            then = workspace.evaluation(line["id"], part)
            now = AGAIN[line["kind"]](workspace, line["settings"])
            pd.testing.assert_frame_equal(then, workspace.evaluation(now.attrs["evaluation"], part))
            assert now.attrs["settings"] == line["settings"]
    runs = workspace.runs()
    for line in runs.to_dict("records"):
        rows = workspace.export(line["id"])
        if not line["stale"]:
            assert rows["text"].tolist() == workspace.rows(line["data"])["text"][rows["row"]].tolist()
            identity = workspace.run(line["id"]).recipe.revisions["classifier"]
            assert workspace.classifier(line["model"]).identity == identity
    for name in workspace.suites():
        cases = workspace.suite(name)
        if not cases.attrs["stale"] and user.built[name] in set(runs["id"]):
            pd.testing.assert_frame_equal(cases, workspace.build_suite(runs=[user.built[name]]))


@pytest.mark.parametrize("seed", [0])  # Each takes 20 seconds. Try more after a change to the store.
def test_no_result_is_stale_without_saying_so_and_no_reference_dangles(seed):
    user, seen = User(seed), Counter()
    for step in (User.add, User.edit, User.build):
        step(user)
    for change in user.random.sample(CHANGING, len(CHANGING)):
        refill = [User.add] * user.workspace.datasets().empty + [User.edit] * (not user.current_runs())
        for step in (*refill, User.evaluate, User.shortcuts, user.pick([User.run_suite, User.build]), change):
            try:
                step(user)
            except FlipmapError:
                seen["refused"] += 1
        check(user, seen)
    assert seen["current"] >= 5 and seen["stale"] >= 5 and seen["refused"] <= 12, seen
