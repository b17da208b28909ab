import threading

import pytest
import streamlit as st
import toy
from app_driver import finish_jobs, labelled, open_page, press, shown
from scripted_server import ScriptedServer

from flipmap import Workspace
from flipmap.errors import LLMError

MODEL = "linear:films"
CHEAP = {"data": "films", "model": MODEL, "perplexity": "false", "modification": "false"}
SECTIONS = ["Runs", "Metrics", "Compare", "Faithfulness", "Shortcuts", "Suites", "Retrain"]


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace()
    workspace.add(toy.reviews(tmp_path / "films.csv", 40), "films")
    return workspace


@pytest.fixture
def server(monkeypatch):
    """It is also the LLM in the sidebar."""
    st.cache_resource.clear()  # The app remembers an earlier test's choice.
    with ScriptedServer(toy.rewrite) as started:
        monkeypatch.setenv("FLIPMAP_APP_LLM_URL", started.url)
        yield started


def section(name, **url):
    return open_page("evaluate", section=name, **CHEAP, **url)


def table(app, column):
    return next(frame.value for frame in app.dataframe if column in frame.value).set_index(column)


def generate(workspace, server, **options):
    return workspace.generate("films", MODEL, **{"method": "vanilla", "llm_url": server.url, **options})


@pytest.mark.parametrize("name", SECTIONS)
def test_every_section_of_an_empty_workspace_offers_a_step(name):
    app = open_page("evaluate", section=name)
    assert "unexpected" not in shown(app)
    assert any(not button.disabled for button in app.main.button)


def test_a_stopped_run_is_resumed(workspace, server):
    with pytest.raises(LLMError):
        generate(workspace, server, sample=12, max_requests=5)
    app = section("Runs")
    assert "This run stopped" in shown(app)
    finish_jobs(press(app, "Resume the run"))
    assert workspace.run("run-1").done == 12
    assert labelled(app.metric, "Flip rate").value == "100.0%"
    assert shown(app).count("distance 1") == 10


def test_metrics_say_when_a_verdict_has_made_them_stale(workspace, server):
    generate(workspace, server, sample=4)
    app = finish_jobs(press(section("Metrics"), "Measure"))
    # Wilson's lower bound for 4 of 4 is 4 / (4 + 1.96²).
    assert list(table(app, "Metric").loc["Flip rate"][:3]) == ["100.0%", "51.0% to 100.0%", "4"]
    assert "Measure it again" not in shown(app)
    workspace.set_verdict("run-1", 0, "unclear")
    assert "Measure it again" in shown(app.run())


def test_marks_and_verdicts_from_a_server_show_their_cost_and_stop_at_the_cap(workspace, server, monkeypatch):
    monkeypatch.setenv("FLIPMAP_APP_LLM", "other")
    generate(workspace, server, sample=4, llm="writer")
    server.requests.clear()
    app = section("Metrics", quality="true")
    assert "about 4 requests" in shown(press(app, "Estimate the cost"))
    labelled(app.number_input, "Most requests").set_value(3).run()
    finish_jobs(press(app, "Measure"))
    assert len(server.requests) == 3
    app = section("Runs")
    labelled(app.radio, "Judge").set_value("llm").run()
    assert "about 44 requests" in shown(app)  # The check's 40 rows hold the four originals.
    labelled(app.number_input, "Most requests").set_value(2).run()
    assert "cap of 2" in shown(finish_jobs(press(app, "Check the judge")))
    assert len(server.requests) == 5


def test_two_tabs_and_a_command_share_a_workspace_and_a_job_outlives_its_tab(workspace, monkeypatch):
    gate = threading.Event()
    st.cache_resource.clear()
    with ScriptedServer(lambda body: gate.wait(120) and toy.rewrite(body)) as server:
        monkeypatch.setenv("FLIPMAP_APP_LLM_URL", server.url)
        first = open_page("generate", data="films", model=MODEL, source="Many rows", llm_method="vanilla")
        press(first, "Start the run")
        with toy.command("add", "sample-nli", "--name", "theirs") as command:
            second = open_page("start", data="films", model=MODEL)
            assert command.wait() == 0
        assert labelled(second.sidebar.button, "Cancel")
        del first, second
        [job] = workspace.jobs()
        assert job.status == "running"
        gate.set()
        assert workspace.wait(job.id).status == "finished"
    assert "theirs" in set(workspace.datasets()["name"])
    assert labelled(section("Runs").metric, "Flip rate").value == "100.0%"


def test_a_page_that_runs_out_of_memory_gives_advice(workspace, monkeypatch):
    def full(*arguments):
        raise MemoryError

    monkeypatch.setattr(Workspace, "runs", full)
    assert "ran out of memory" in shown(section("Runs"))


def test_a_grid_is_estimated_and_run_and_its_rows_stand_side_by_side(workspace, server):
    app = section("Compare", compare="A grid of settings", grid=["vanilla", "cgv"])
    labelled(app.number_input, "Rows").set_value(3)
    assert "about 6 requests" in shown(press(app, "Estimate the cost"))
    finish_jobs(press(app, "Run the grid"))
    assert list(table(app, "Metric").columns) == ["vanilla, 1-shot", "cgv, 1-shot"]
    text = shown(section("Compare", compare="One row"))
    assert "vanilla on films" in text and "cgv on films" in text


def test_faithfulness_shows_each_drop(workspace, server):
    app = section("Faithfulness", faithful="vanilla")
    labelled(app.number_input, "Rows").set_value(4)
    labelled(app.number_input, "Most requests for each run").set_value(50)
    drops = table(finish_jobs(press(app, "Test the methods")), "Metric")["Drop"]
    assert (drops["Accuracy"], drops["Flip rate"]) == ("+100.0%", "+0.0%")


def test_a_shortcut_shows_its_rows_and_fooling_edits_and_keeps_a_mark(workspace, server):
    generate(workspace, server, rows=[1])
    workspace.set_verdict("run-1", 0, "model_fooled")
    app = finish_jobs(press(section("Shortcuts"), "Find shortcuts"))
    labelled(app.selectbox, "Finding").set_value("good (text) → positive").run()
    assert list(table(app, "row").index) == list(range(0, 40, 2))
    assert "run-1, row 1" in shown(app)
    labelled(app.get("button_group"), "Your mark").set_value("spurious").run()
    assert workspace.shortcuts("films", MODEL).set_index("pattern").at["good", "mark"] == "spurious"


def test_a_retrained_model_is_offered_as_the_second_model_of_a_suite(workspace, server):
    generate(workspace, server, sample=6)
    for item in range(6):
        workspace.set_verdict("run-1", item, "meaning_changed")
    workspace.build_suite(runs=["run-1"], name="edits")
    arms = table(finish_jobs(press(section("Retrain"), "Train and compare")), "Arm")
    assert arms.index[0] == "no additions" and arms.index[-1].endswith("meaning changed")
    app = section("Suites")
    second = labelled(app.selectbox, "Second model")
    assert second.options[-2].startswith("Retrained with run-1: meaning changed")
    second.set_value(workspace.evaluation(workspace.evaluations()["id"][0])["model"].iloc[-1])
    scores = table(finish_jobs(press(app, "Run the suite")), "Cases")
    assert list(scores.loc["Confirmed by a person", ["n", "Accuracy", "Broken"]]) == ["6", "100.0%", "0"]


def test_a_split_suite_is_offered_for_retraining_and_its_gate_names_nothing_of_the_workspace(workspace):
    for row in range(4):
        workspace.submit("mine", f"Hardly good, take {row}.", "negative")
    workspace.build_suite(collections=["mine"], name="edits")
    app = press(section("Suites"), "Split the suite")
    assert "--model linear:TRAINING_FILE" in app.code[0].value
    app.query_params["section"] = app.session_state["section"] = "Retrain"
    app.run()
    assert labelled(app.multiselect, "Add to the training rows").value == ["suite edits-train"]
    assert labelled(app.multiselect, "Test on").value == ["suite edits-held-out"]


def test_a_run_or_a_suite_in_the_url_is_never_read_as_a_path(workspace, server, tmp_path):
    secret = tmp_path / "secret.jsonl"
    secret.write_text('{"text": "Private words.", "label": "positive"}')
    generate(workspace, server, rows=[0])
    workspace.set_verdict("run-1", 0, "meaning_changed")
    workspace.build_suite(runs=["run-1"], name="edits")
    assert labelled(section("Metrics", run=str(secret)).selectbox, "Run").value == "run-1"
    assert list(table(section("Suites", suite=str(secret)), "text").index) == ["Film 0 was bad."]


def test_an_uploaded_suites_fault_is_told_by_the_files_own_name():
    app = open_page("evaluate", section="Suites")
    app.file_uploader[0].set_value(("mine.jsonl", b'{"text": "hi"}\n', "application/jsonl")).run()
    said = shown(press(app, "Add the suite"))
    assert ' mine.jsonl: line 1 has no "label"' in said
    assert Workspace().suites() == []
