"""Deleting, outdated results, and keeping one's place."""

import pandas as pd
import pytest
import toy
from app_driver import finish_jobs, labelled, open_page, press, shown
from scripted_server import ScriptedServer

from flipmap import Workspace

FILMS = {"data": "films", "model": "linear:films"}
pytestmark = pytest.mark.usefixtures("tiny_defaults")


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace()
    workspace.add(toy.reviews(tmp_path / "films.csv", 40), "films")
    return workspace


@pytest.fixture
def judged(workspace):
    """Two runs, and a suite of the first."""
    with ScriptedServer(toy.rewrite) as server:
        for method in ("vanilla", "cgv"):
            workspace.generate("films", FILMS["model"], method=method, llm_url=server.url, sample=4)
    for item in range(4):
        workspace.set_verdict("run-1", item, "meaning_changed")
    workspace.build_suite(runs=["run-1"], name="edits")
    return workspace


def section(name, **url):
    return open_page("evaluate", **{**FILMS, "section": name, **url})


def test_a_comparison_and_a_suite_say_when_a_verdict_has_outdated_them(judged):
    judged.compare(["run-1", "run-2"], perplexity=False, modification=False)

    def outdated():
        start = open_page(**FILMS, stored_kind="Suites")
        start.session_state["stored"] = True
        return ["Out of date" in shown(page) for page in (section("Compare"), start.run())]

    assert outdated() == [False, False]
    judged.set_verdict("run-1", 0, "model_fooled")
    assert outdated() == [True, True]


def test_another_datasets_comparison_is_not_shown(judged):
    judged.compare(["run-1", "run-2"], perplexity=False, modification=False)
    assert "Result" in [box.label for box in section("Compare").selectbox]
    other = section("Compare", data="sample-reviews", model="linear:sample-reviews")
    assert "Result" not in [box.label for box in other.selectbox]


def test_deleting_a_retraining_leaves_the_model_that_is_in_use(judged):
    model = judged.augment("films", "linear", add={"edits": "run-1"}, seeds=1)["model"].iloc[-1]
    press(section("Retrain", model=model), "Delete for good")
    assert judged.evaluations("augmentation").empty
    assert Workspace().predict_one("Film 0 was good.", model).label == "positive"


def test_a_deletion_says_what_depends_on_the_thing(judged):
    app = open_page(**FILMS, stored_kind="Runs", stored_run="run-1")
    app.session_state["stored"] = True
    assert "edits" in shown(app.run())


def test_a_link_to_a_missing_run_says_so(judged):
    assert "not in the workspace" in shown(section("Runs", run="run-9"))


def test_a_single_result_survives_a_reload_but_not_a_change_of_row(workspace):
    app = press(open_page("generate", **FILMS, row="3", methods="dataset"), "Generate")
    url = app.session_state["choices"] | {"methods": "dataset"}
    assert "Counterfactual" in shown(open_page("generate", **url))
    assert "Counterfactual" not in shown(open_page("generate", **url | {"row": "4"}))


def test_a_selection_too_long_for_a_url_survives_a_reload():
    texts = [f"Ticket {n} is {word}" for n in range(400) for word in ("up", "down")]
    workspace = Workspace()
    workspace.add(pd.DataFrame({"text": texts, "label": ["a", "b"] * 400}), "tickets")
    workspace.dcc("tickets", "linear:tickets", epochs=2)
    url = press(open_page("data_map", data="tickets"), "Generate for these rows").session_state["choices"]
    assert len(url["rows"]) < 100
    assert "The 800 selected rows" in labelled(open_page("generate", **url).radio, "Rows").options


def test_a_batch_is_shown_only_for_its_own_rows(workspace):
    batch = {**FILMS, "source": "Many rows", "method": "dataset"}
    app = open_page("generate", **batch, rows="1.2")
    assert "is finished" in shown(finish_jobs(press(app, "Start the run")))
    app = open_page("generate", **batch, rows="3.4")
    assert "is finished" not in shown(app)


def test_resume_takes_the_cap_as_it_stands_now(workspace, monkeypatch):
    with ScriptedServer(toy.rewrite) as server:
        monkeypatch.setenv("FLIPMAP_APP_LLM_URL", server.url)
        app = open_page("generate", **FILMS, source="Many rows", llm_method="vanilla")
        labelled(app.number_input, "Most requests").set_value(2).run()
        assert "cap of 2" in shown(finish_jobs(press(app, "Start the run")))
        labelled(app.number_input, "Most requests").set_value(100).run()
        assert "is finished" in shown(finish_jobs(press(app, "Resume")))
