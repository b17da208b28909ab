"""The user's choices and drafts stay, nothing old passes for current, and nothing is replaced unasked."""

import io
import json

import joblib
import pandas as pd
import pytest
import streamlit as st
import toy
from app_driver import finish_jobs, labelled, open_page, press, shown
from scripted_server import ScriptedServer, error
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap import Workspace
from flipmap.catalog.tables import as_in_file
from flipmap.models.names import model_name, name_saved_model

FILMS = {"data": "films", "model": "linear:films"}


@pytest.fixture(autouse=True)
def _host(monkeypatch):
    real = st.get_option
    monkeypatch.setattr(
        st, "get_option", lambda name: "127.0.0.1" if name == "server.address" else real(name)
    )


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace()
    workspace.add(toy.reviews(tmp_path / "films.csv", 40), "films")
    return workspace


def saved_model(path, labels=("positive", "negative")):
    path.parent.mkdir(parents=True)
    joblib.dump(make_pipeline(CountVectorizer(), LogisticRegression()).fit(["good", "bad"], labels), path)
    return f"sklearn:{path}"


def classifier(app):
    return labelled(app.selectbox, "Classifier")


def upload(app, name, content):
    return app.file_uploader[0].set_value((name, content, "text/csv")).run()


def restarted(page="start", **url):
    st.cache_resource.clear()
    return open_page(page, **url)


def use_server(app, url):
    app.radio(key="llm_kind").set_value("server").run()
    return app.text_input(key="llm_url").set_value(url).run()


def test_the_sample_opens_with_a_model_of_its_training_rows():
    app = open_page()
    assert labelled(app.selectbox, "Dataset").value == "sample-tickets"
    assert classifier(app).value == "linear:sample-tickets:train"


def test_a_chosen_model_stays_through_other_data_a_restart_and_another_choice(workspace):
    app = open_page(data="films")
    labelled(app.text_input, "A Hugging Face model's id or folder").set_value("linear:sample-reviews")
    press(app, "Use this model")
    press(upload(app, "new.csv", b"text,label\nFine,positive\nPoor,negative\n"), "Use this data")
    assert classifier(app).value == "linear:sample-reviews"
    assert "is ready" not in shown(app)
    app = restarted()
    assert (labelled(app.selectbox, "Dataset").value, classifier(app).value) == (
        "new",
        "linear:sample-reviews",
    )
    assert "linear:sample-reviews" in classifier(classifier(app).set_value("linear:new").run()).options


def test_a_sample_of_the_rows_keeps_the_model():
    Workspace().add(pd.DataFrame({"text": map(str, range(1200)), "label": ["a", "b"] * 600}), "big")
    assert classifier(press(open_page(data="big"), "Use the sample")).value == "linear:big"


def test_models_with_one_file_name_are_told_apart_and_each_can_be_chosen(workspace, tmp_path, monkeypatch):
    first, second = (saved_model(tmp_path / version / "out" / "router.joblib") for version in ("v1", "v2"))
    monkeypatch.setenv("FLIPMAP_APP_MODELS", json.dumps([first, second]))
    app = open_page(data="films")
    assert classifier(app).options[:2] == ["sklearn:v1/out/router.joblib", "sklearn:v2/out/router.joblib"]
    for spec in (second, first):
        assert classifier(classifier(app).set_value(spec).run()).value == spec
    assert model_name(first) == "sklearn:router.joblib"


def test_a_repaired_pipeline_has_a_name_and_is_used_at_once_but_no_upload_is(workspace):
    repaired = saved_model(path := workspace.folder / "augmented" / "1695caea" / "model.joblib")
    name_saved_model(path.parent, "router.joblib, repaired")
    assert "router.joblib, repaired" in shown(
        press(open_page(data="films", model=repaired), "Load and check it")
    )
    uploaded = workspace.save_upload("model.joblib", path.read_bytes())
    for spec in (f"sklearn:{uploaded}", f"sklearn:{uploaded.parent}/../../augmented/1695caea/model.joblib"):
        assert "cannot be named in the browser" in shown(open_page(data="films", model=spec))


@pytest.mark.parametrize("deleted", ["dataset", "repair"])
def test_a_model_that_is_gone_is_dropped_with_a_word(workspace, deleted):
    workspace.add("sample-reviews", "old")
    path = workspace.folder / "augmented" / "1695caea" / "model.joblib"
    app = open_page(data="films", model={"dataset": "linear:old", "repair": saved_model(path)}[deleted])
    workspace.delete_dataset("old")
    path.unlink()
    assert "is gone" in app.run().toast[0].value
    assert "model" not in app.session_state["choices"]


def test_the_llm_server_outlives_a_restart_and_a_tab_that_was_open_before(workspace, monkeypatch):
    earlier = open_page()
    use_server(open_page(), "http://127.0.0.1:9/v1")
    earlier.run()
    assert restarted().text_input(key="llm_url").value == "http://127.0.0.1:9/v1"
    monkeypatch.setenv("FLIPMAP_APP_LLM", "owner/small")
    assert restarted().text_input(key="llm_local").value == "owner/small"


def test_a_visitors_server_never_becomes_the_hosts(workspace, monkeypatch):
    with monkeypatch.context() as visiting:
        visiting.setattr("pages.parts.access.is_host", lambda: False)
        assert use_server(open_page(), "http://127.0.0.1:9/v1").radio(key="llm_kind").value == "server"
    assert open_page().radio(key="llm_kind").value == "none"


def test_a_result_goes_with_its_method_and_says_when_its_settings_have_changed(workspace):
    with ScriptedServer(toy.rewrite) as server:
        app = use_server(open_page("generate", **FILMS), server.url)
        labelled(app.multiselect, "Methods").set_value(["vanilla"]).run()
        assert "Flipped" in shown(press(app, "Generate"))
        assert any("stored result" in caption.value for caption in press(app, "Generate").caption)
        assert "Out of date" not in shown(app.run())
        assert "other settings" in shown(labelled(app.number_input, "Seed").set_value(1).run())
        assert "Flipped" not in shown(labelled(app.multiselect, "Methods").set_value(["cgv"]).run())


def test_a_batch_is_named_and_shown_only_for_its_own_settings(workspace):
    with ScriptedServer(toy.rewrite) as server:
        app = use_server(open_page("generate", **FILMS, source="Many rows", rows="1.2"), server.url)
        labelled(app.selectbox, "Method").set_value("vanilla").run()
        assert "is finished" in shown(finish_jobs(press(app, "Start the run")))
        assert "vanilla on films" in workspace.jobs()[0].title
        assert "is finished" not in shown(labelled(app.number_input, "Seed").set_value(1).run())
        labelled(app.number_input, "Seed").set_value(0)
        assert "is finished" not in shown(labelled(app.selectbox, "Method").set_value("cgv").run())


def test_resume_takes_a_corrected_address_and_leaves_no_empty_run(workspace):
    with ScriptedServer(lambda body: error(404)) as wrong, ScriptedServer(toy.rewrite) as right:
        app = use_server(open_page("generate", **FILMS, source="Many rows", rows="1.2"), wrong.url)
        labelled(app.selectbox, "Method").set_value("vanilla").run()
        assert "ends in /v1" in shown(finish_jobs(press(app, "Start the run")))
        finish_jobs(press(use_server(app, right.url), "Resume"))
    assert "is finished" in shown(app)
    assert workspace.runs()[["name", "rows"]].values.tolist() == [["vanilla on films", 2]]


def test_replacing_a_dataset_asks_first_and_says_what_is_kept(workspace):
    workspace.correct_label("films", 0, "negative")
    with ScriptedServer(toy.rewrite) as server:
        workspace.generate(**FILMS, method="vanilla", llm_url=server.url, sample=2)
    app = upload(open_page(**FILMS), "films.csv", b"text,label\nFine,positive\nPoor,negative\n")
    assert 'are kept, but may go out of date: • the run "vanilla on films" • your 1 correction' in shown(app)
    assert "Use this data" not in [button.label for button in app.button]
    press(app, "Replace for good")
    assert len(workspace.rows("films")) == 2
    app.session_state["stored"] = True
    assert "Delete the dataset “films”, and your 1 correction? This cannot be undone." in [
        text.value for text in app.run().text
    ]


@pytest.mark.parametrize(
    ("file", "name"), [("kunden.2026.csv", "kunden.2026"), ("a..b.CSV", "a b"), ("snli.json.csv", "my snli")]
)
def test_an_upload_is_named_after_its_file_without_the_extensions(file, name):
    press(upload(open_page(), file, b"text,label\nFine,up\nPoor,down\n"), "Use this data")
    assert Workspace().datasets()["name"].tolist() == [name]


def test_corrected_data_has_the_files_own_columns_and_labels(tmp_path):
    content = "Nachricht,Klasse,Nr,label\nGut,1,007,x\nSchlecht,1,008,y\nMies,0,009,z\n"
    (path := tmp_path / "kunden.csv").write_text(content)
    workspace = Workspace()
    workspace.add(path, "kunden", text="Nachricht", label="Klasse", label_names=["nein", "ja"])
    workspace.correct_label("kunden", 1, "nein")
    expected = pd.read_csv(io.StringIO(content.replace("Schlecht,1", "Schlecht,0")), dtype=str)
    assert as_in_file(workspace.dataset("kunden")).to_dict("records") == expected.to_dict("records")


def test_a_findings_rows_are_listed_and_explained_where_there_is_no_map(workspace):
    app = open_page("data_map", **FILMS, marked="3.5", marked_as="on which the model failed")
    assert "Only the 2 rows on which the model failed." in shown(app)
    assert app.dataframe[0].value["text"].tolist() == ["Film 3 was bad.", "Film 5 was bad."]
