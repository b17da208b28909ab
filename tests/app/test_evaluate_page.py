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
SECTIONS = ["Runs", "Metrics", "Compare", "Faithfulness", "Retrain"]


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
    if name == "Faithfulness":
        assert not labelled(app.button, "Test the methods").disabled
    else:
        assert "Generate some" in [link.proto.label for link in app.main.get("page_link")]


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
    assert "about 4 requests" in shown(app.run())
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


def test_a_grid_is_estimated_and_run_and_its_runs_are_compared(workspace, server):
    app = section("Compare", compare="true", grid=["vanilla", "cgv"])
    labelled(app.number_input, "Sample size").set_value(3)
    assert "about 6 requests" in shown(app.run())
    finish_jobs(press(app, "Run the grid"))
    assert list(table(app, "Metric").columns) == ["vanilla, 1-shot", "cgv, 1-shot"]
    app = finish_jobs(press(section("Compare"), "Compare"))
    assert list(table(app, "Metric").columns) == ["vanilla on films", "cgv on films"]


def test_faithfulness_shows_each_drop(workspace, server):
    app = section("Faithfulness", faithful="vanilla")
    labelled(app.number_input, "Sample size").set_value(4)
    labelled(app.number_input, "Most requests").set_value(50)
    drops = table(finish_jobs(press(app, "Test the methods")), "Metric")["Drop"]
    assert (drops["Accuracy"], drops["Flip rate"]) == ("+100.0%", "+0.0%")


def test_retraining_adds_a_run_and_is_tested_on_a_suite(workspace, server):
    generate(workspace, server, sample=6)
    for item in range(6):
        workspace.set_verdict("run-1", item, "meaning_changed")
    for number in range(4):
        workspace.submit("mine", f"Quite good, take {number}.", "positive")
    workspace.build_suite(collections=["mine"], name="own")
    app = section("Retrain")
    labelled(app.multiselect, "Test on").set_value(["suite own"])
    arms = table(finish_jobs(press(app, "Train and compare")), "Arm")
    assert arms.index[0] == "no additions" and arms.index[-1].endswith("meaning changed")
    assert arms[arms["Test set"] == "suite own"].iloc[0][["Accuracy", "n"]].tolist() == ["100.0%", "4"]
    # It trains another base than the user's model, so nothing here may pass for a repair.
    assert [button.label for button in app.main.button] == ["Train and compare", "Delete for good"]


def test_a_run_in_the_url_is_never_read_as_a_path(workspace, server, tmp_path):
    secret = tmp_path / "secret.jsonl"
    secret.write_text('{"text": "Private words.", "label": "positive"}')
    generate(workspace, server, rows=[0])
    assert labelled(section("Metrics", run=str(secret)).selectbox, "Run").value == "run-1"
