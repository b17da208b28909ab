"""No stored answer outlives the model that gave it, and a stopped command does not pay twice."""

import os
import random
import signal
import sys
import threading
from collections import Counter
from types import ModuleType

import joblib
import pandas as pd
import pytest
import toy
from scripted_server import HANG, ScriptedServer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap import Workspace
from flipmap.cli import main
from flipmap.errors import Cancelled, ModelError
from flipmap.models.linear import LinearModel

ROWS = 100
NAME = "python:changing:classify"
LABELS = ["positive", "negative"] * (ROWS // 2)


@pytest.fixture
def films(tmp_path):
    return toy.reviews(tmp_path / "films.csv", ROWS)


@pytest.fixture
def changing(monkeypatch):
    """A module with the toy model. It is wrong on texts that hold `wrong_on`, and counts what is asked."""
    module = ModuleType("changing")
    module.wrong_on, module.asked = "nothing", Counter()

    def classify(texts):
        module.asked.update(text for text in texts if "Film" in text)
        return [
            dict(zip(answer, reversed(answer.values()), strict=True)) if module.wrong_on in text else answer
            for text, answer in zip(texts, toy.classify(texts), strict=True)
        ]

    module.classify = classify
    monkeypatch.setitem(sys.modules, "changing", module)
    return module


@pytest.fixture
def server():
    """Right until it is `inverted`. It never answers after `hangs_after` requests."""

    def script(body):
        if len(served.requests) > served.hangs_after:
            served.hanging.set()
            return HANG
        is_good = "good" in body["messages"][0]["content"].lower()
        return "positive" if is_good != served.inverted else "negative"

    with ScriptedServer(script) as served:
        served.inverted, served.hangs_after, served.hanging = False, sys.maxsize, threading.Event()
        served.flags = ["--model", "llm:scripted", "--model-url", served.url]
        yield served


def predicted(films, server, tmp_path, *flags):
    """The exit code, and the predictions if there are any."""
    code = main(["predict", films, *server.flags, "--out", str(tmp_path / "out.csv"), *flags])
    return code, None if code else pd.read_csv(tmp_path / "out.csv")["prediction"].tolist()


@pytest.mark.parametrize("how", ["by name", "as an object", "loaded before"])
def test_a_change_that_shows_on_one_row_is_seen(films, changing, how):
    workspace = Workspace()
    model = {"by name": NAME, "as an object": changing.classify}.get(how) or workspace.classifier(NAME)
    assert workspace.predict(films, model)["prediction"].tolist() == LABELS
    assert workspace.predict_one("Film 37 was bad.", model).label == "negative"
    changing.wrong_on = "Film 37 "
    rows = workspace.predict(films, model)
    assert rows.loc[rows["prediction"] != rows["label"], "row"].tolist() == [37]
    assert workspace.predict_one("Film 37 was bad.", model).label == "positive"


def test_a_pickle_follows_the_code_that_it_calls(films, changing, tmp_path):
    def clean(text):
        return text.replace("bad", "good") if changing.wrong_on in text else text

    clean.__module__, clean.__qualname__, changing.clean = "changing", "clean", clean
    pipeline = make_pipeline(CountVectorizer(preprocessor=clean), LogisticRegression())
    joblib.dump(pipeline.fit(pd.read_csv(films)["text"], LABELS), tmp_path / "model.joblib")
    for changing.wrong_on, expected in (("nothing", "negative"), ("Film 37 ", "positive")):
        assert (
            Workspace().predict(films, f"sklearn:{tmp_path / 'model.joblib'}")["prediction"][37] == expected
        )


def test_a_fingerprinted_model_is_asked_once_unless_fresh(films, monkeypatch):
    first, asked, own = Workspace().predict(films, f"linear:{films}"), [], LinearModel.probabilities
    monkeypatch.setattr(
        LinearModel, "probabilities", lambda self, rows: (asked.extend(rows), own(self, rows))[1]
    )
    workspace = Workspace()
    model = workspace.classifier(f"linear:{films}", workspace.dataset(films))
    asked.clear()
    pd.testing.assert_frame_equal(workspace.predict(films, model), first)
    assert not asked
    workspace.predict(films, model, fresh=True)
    assert len(asked) == ROWS


def test_the_check_of_numbered_labels_asks_no_row_twice(films, changing):
    changing.scores = lambda texts: [answer["positive"] for answer in changing.classify(texts)]
    rows = pd.read_csv(films).assign(label=[1, 0] * (ROWS // 2))
    Workspace().predict(rows, "python:changing:scores")
    assert list(changing.asked.values()) == [1] * ROWS


def test_a_changed_server_is_asked_again(films, server, tmp_path):
    assert predicted(films, server, tmp_path) == (0, LABELS)
    server.inverted = True
    assert predicted(films, server, tmp_path) == (0, LABELS[::-1])
    assert len(server.requests) == 2 * ROWS


@pytest.mark.parametrize("role", ["--model", "--baseline"])
def test_the_gate_sees_a_change_of_either_model(films, changing, role):
    other = "--baseline" if role == "--model" else "--model"
    # The model under test is right whenever the changing one is, unless it is the changing one itself.
    steady = toy.MODEL if role == "--model" else "python:changing:inverted"
    changing.inverted = lambda texts: [
        dict(zip(a, reversed(a.values()), strict=True)) for a in toy.classify(texts)
    ]
    gate = ["audit", films, role, NAME, other, steady, "--checks", "typos", "--fail-on", "regression"]
    before, after = ("nothing", "Film") if role == "--model" else ("Film", "nothing")
    changing.wrong_on = before
    assert main(gate) != 1
    changing.wrong_on = after
    assert main(gate) == 1


def test_a_capped_command_gets_there_and_pays_again_for_samples_alone(films, server, tmp_path):
    sittings = [predicted(films, server, tmp_path, "--max-requests", "45") for _ in range(3)]
    assert sittings == [(2, None), (2, None), (0, LABELS)]
    assert ROWS < len(server.requests) <= ROWS + 20


def test_a_cap_below_the_usual_sample_still_leaves_room_for_new_rows(films, server, tmp_path):
    assert predicted(films, server, tmp_path, "--max-requests", "96")[0] == 2
    sittings = [predicted(films, server, tmp_path, "--max-requests", "4") for _ in range(2)]
    assert sittings[-1] == (0, LABELS)


def test_a_server_that_changed_during_a_stop_is_asked_from_the_start(films, server, tmp_path):
    assert predicted(films, server, tmp_path, "--max-requests", "60")[0] == 2
    server.inverted = True
    assert predicted(films, server, tmp_path, "--max-requests", "20")[0] == 2
    assert predicted(films, server, tmp_path) == (0, LABELS[::-1])


def test_a_killed_audit_goes_on_without_paying_twice(films, server):
    audit = ["audit", films, *server.flags, "--checks", "typos", "--budget", "200"]
    assert main(audit) == 0
    whole = len(server.requests)
    server.requests.clear()
    server.hangs_after = whole - 30
    with toy.command(*audit) as process:
        assert server.hanging.wait(120)
        os.kill(process.pid, signal.SIGKILL)
    server.hangs_after = sys.maxsize
    server.requests.clear()
    assert main(audit) == 0
    # What was left, a sample of the rows, and the batch that was in flight.
    assert 30 < len(server.requests) <= 30 + 10 + 16 < whole / 2


def test_only_the_same_command_goes_on_from_a_stop(films, changing):
    def stop(stage, done, total):
        if done == total == ROWS and stage == "Predicting":
            raise Cancelled

    with pytest.raises(Cancelled):
        Workspace().explain(films, NAME, progress=stop)
    changing.wrong_on = "Film 37 "
    assert Workspace().predict(films, NAME)["prediction"][37] == "positive"


def test_explanations_follow_a_change_that_no_whole_row_shows(changing):
    def middle_word():
        return Workspace().explain(pd.DataFrame({"text": ["Film was good"]}), NAME)["score"][1]

    assert middle_word() == pytest.approx(0)
    changing.wrong_on = "Film good"
    assert middle_word() > 0.5


def test_earlier_results_are_out_of_date_once_a_command_sees_a_change(films, changing):
    workspace = Workspace()
    audit = workspace.audit(films, NAME, checks=["typos"]).attrs["evaluation"]
    workspace.predict(films, NAME)
    assert workspace.evaluation(audit).attrs["stale"] is None
    changing.wrong_on = "Film 37 "
    workspace.predict(films, NAME)
    assert workspace.evaluation(audit).attrs["stale"] == "The model answers differently now."
    audit = workspace.audit(films, NAME, checks=["typos"]).attrs["evaluation"]
    assert workspace.evaluation(audit).attrs["stale"] is None


def test_a_report_shows_the_model_as_it_is_now(films, changing, tiny_defaults, tmp_path):
    report = tmp_path / "report.html"
    assert main(["audit", films, "--model", NAME, "--checks", "confusion", "--report", str(report)]) == 0
    assert max(changing.asked.values()) == 1
    assert "100.0%" in report.read_text()
    changing.wrong_on = "Film 3"
    Workspace().report(films, NAME, report)
    assert "89.0%" in report.read_text()


def test_a_run_is_reused_while_its_answers_hold(films, changing, tiny_defaults):
    def generate():
        return Workspace().generate(films, NAME, limit=4, method="dataset")

    first = generate()
    assert generate().attrs["run"] == first.attrs["run"]
    changing.wrong_on = "Film 3 "
    second = generate()
    assert (first["original_label"][3], second["original_label"][3]) == ("negative", "positive")
    assert Workspace().runs()["stale"].isna().tolist() == [True, False]


def test_a_stopped_run_is_not_resumed_by_a_changed_model(films, changing, tiny_defaults):
    def stop(stage, done, total):
        if stage == "Generating" and done == 4:
            raise Cancelled

    with pytest.raises(Cancelled):
        Workspace().generate(films, NAME, limit=10, method="dataset", progress=stop)
    changing.wrong_on = "Film"
    with pytest.raises(ModelError, match="has changed since"):
        Workspace().resume("run-1")
    changing.wrong_on = "nothing"
    assert len(Workspace().resume("run-1")) == 10


def test_a_map_is_made_again_when_a_row_is_answered_differently(films, changing, tiny_defaults):
    first = Workspace().map(films, NAME, epochs=2).set_index("row")["confidence"]
    changing.wrong_on = "Film 37 "
    assert Workspace().map(films, NAME, epochs=2).set_index("row")["confidence"][37] < first[37] - 0.1


def test_a_map_is_not_offered_once_another_command_has_seen_the_answers_change(
    films, changing, tiny_defaults
):
    workspace = Workspace()
    workspace.map(films, NAME, epochs=2)
    workspace.predict(films, NAME)
    assert workspace.find_map(films, NAME) is not None
    changing.wrong_on = "Film 37 "
    workspace.predict(films, NAME)
    assert (workspace.find_map(films, NAME), workspace.maps(films, NAME)) == (None, [])
    workspace.map(films, NAME, epochs=2)
    table = workspace.map_view(workspace.find_map(films, NAME)).table
    assert table.index[table["prediction"] != table["label"]].tolist() == [37]


@pytest.mark.parametrize("answer", [random.random, lambda: random.choice(["positive", "negative"])])
def test_a_function_that_answers_at_random_gets_its_audit(films, changing, tiny_defaults, capsys, answer):
    changing.classify = lambda texts: [answer() for _ in texts]
    changing.classify.labels = ["negative", "positive"]
    assert main(["audit", films, "--model", NAME, "--budget", "200"]) == 0
    assert "Accuracy" in capsys.readouterr().out.title()
    workspace = Workspace()
    assert not [check.name for check in workspace.find_audit(films, NAME).checks if check.broken]
