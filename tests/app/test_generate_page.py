import pytest
from app_driver import finish_jobs, labelled, open_page, press, shown
from scripted_server import ScriptedServer

from flipmap import Workspace

LINEAR = {"data": "sample-reviews", "model": "linear:sample-reviews"}
pytestmark = pytest.mark.usefixtures("tiny_defaults")


def open_detail(app, name):
    return labelled(app.get("button_group"), "Details").set_value(name).run()


def test_several_methods_answer_one_row_and_keep_a_locked_word():
    workspace = Workspace()
    word = workspace.example("sample-reviews", 4).text.split()[1].strip(",.")
    app = open_page("generate", **LINEAR, row="4", lock=word)
    labelled(app.multiselect, "Methods").set_value(["search", "dataset"]).run()
    press(app, "Generate")
    table = app.dataframe[0].value.set_index("method")
    assert list(table.index) == ["search", "dataset"]
    assert word in table.at["search", "counterfactual"]
    assert {workspace.run(run).settings.lock for run in workspace.runs()["id"]} == {(word,), ()}


def test_an_edit_by_hand_is_scored_and_kept_as_a_persons():
    app = open_detail(press(open_page("generate", **LINEAR), "Generate"), "edit")
    assert "This text is unchanged" in shown(press(app, "Keep this edit"))
    labelled(app.text_area, "Your version").set_value("Dull and boring.")
    press(app, "Score again")
    workspace = Workspace()
    expected = workspace.predict_one("Dull and boring.", LINEAR["model"])
    assert f"{expected.label} {expected.probability:.1%}" in shown(app)
    press(app, "Keep this edit")
    kept = workspace.export("manual on sample-reviews, single rows")
    assert kept[["counterfactual", "source"]].values.tolist() == [["Dull and boring.", "person"]]


def test_a_judge_shows_its_accuracy_first_and_a_person_overrides_it():
    app = press(open_page("generate", **LINEAR), "Generate")
    app = open_page("evaluate", **app.session_state["choices"])
    assert labelled(app.button, "Judge the flips").disabled
    finish_jobs(press(app, "Check the judge"))
    assert "on 40 of your labelled rows" in shown(app)
    assert "No verdict yet" in shown(app)
    finish_jobs(press(app, "Judge the flips"))
    assert "A weak judge’s opinion" in shown(app)
    assert "Your verdict: Model fooled" in shown(press(app, "Model fooled"))
    assert "Your verdict: Model fooled" in shown(press(app, "Model fooled"))  # A double click.
    assert "A weak judge’s opinion" in shown(press(app, "Take it back"))


def test_a_text_past_the_models_limit_is_shown_as_truncated():
    app = open_page("generate", data="sample-reviews", source="Typed text")
    assert "Truncated" not in shown(app)
    assert "Truncated" in shown(labelled(app.text_area, "Text").set_value("good film " * 600).run())


def test_selected_rows_and_a_target_become_a_batch():
    app = open_page("generate", **LINEAR, source="Many rows", rows="3.8.99999.x", target="negative")
    finish_jobs(press(app, "Start the run"))
    assert "is finished" in shown(app)
    workspace = Workspace()
    rows = workspace.export(workspace.runs().at[0, "id"])
    assert rows[["row", "target_label"]].values.tolist() == [[3, "negative"], [8, "negative"]]


def test_a_run_on_a_server_shows_its_cost_first_and_stops_at_the_cap(monkeypatch):
    with ScriptedServer(lambda body: "<new>Awful.</new>") as server:
        monkeypatch.setenv("FLIPMAP_APP_LLM_URL", server.url)
        app = open_page("generate", **LINEAR, source="Many rows", llm_method="vanilla")
        assert "Expect about 20 requests" in shown(app)
        assert not server.requests
        labelled(app.number_input, "Most requests").set_value(3).run()
        finish_jobs(press(app, "Start the run"))
    assert len(server.requests) == 3
    assert labelled(app.main.button, "Resume")
