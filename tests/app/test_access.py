import json

import pytest
import streamlit as st
from app_driver import finish_jobs, labelled, open_page, press, shown
from scripted_server import ScriptedServer, error
from streamlit.runtime.context import ContextProxy, StreamlitHeaders

from flipmap import Workspace

LINEAR = {"data": "sample-reviews", "model": "linear:sample-reviews"}


def listen_on(monkeypatch, address):
    real = st.get_option
    monkeypatch.setattr(st, "get_option", lambda name: address if name == "server.address" else real(name))


@pytest.fixture
def host(monkeypatch):
    listen_on(monkeypatch, "127.0.0.1")


@pytest.fixture
def visitor(monkeypatch):
    listen_on(monkeypatch, "0.0.0.0")


@pytest.fixture
def private(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.csv").write_text("text,label\nthe vault opens,secret\nthe vault shuts,hidden\n")
    (tmp_path / "folder").mkdir()
    return tmp_path


def use_server(app, url, key=None):
    app.radio(key="llm_kind").set_value("server").run()
    app.text_input(key="llm_url").set_value(url).run()
    if key:
        labelled(app.text_input, "API key").set_value(key).run()


def keys_sent(server):
    assert server.requests
    return {headers.get("Authorization") for headers in server.headers}


def generate_with_vanilla(app):
    labelled(app.multiselect, "Methods").set_value(["vanilla"]).run()
    press(app, "Generate")


@pytest.mark.parametrize(
    "model",
    ["linear:{}/private.csv", "linear-reversed:private.csv", "{}/folder", "folder", "{}/workspace/../folder"],
)
def test_a_visitor_cannot_name_the_hosts_files_in_the_url(visitor, private, model):
    text = shown(open_page("generate", model=model.format(private)))
    assert "reads no folder" in text or "No dataset is called" in text
    assert "secret" not in text


def test_the_url_never_names_a_data_file(host, private):
    text = shown(open_page("generate", data=str(private / "private.csv")))
    assert "No dataset is called" in text
    assert "vault" not in text


def test_a_function_runs_only_if_the_command_line_named_it(host, private, monkeypatch):
    (private / "own_model.py").write_text(
        "open('imported', 'w').close()\n"
        "def guess(texts):\n"
        "    return [{'negative': 0.25, 'positive': 0.75} for _ in texts]\n"
    )
    monkeypatch.syspath_prepend(private)
    url = {"data": "sample-reviews", "model": "python:own_model:guess"}
    assert "cannot be named in the browser" in shown(open_page("generate", **url))
    assert not (private / "imported").exists()
    monkeypatch.setenv("FLIPMAP_APP_MODELS", json.dumps([url["model"]]))
    assert "positive 75.0%" in shown(open_page("generate", **url))


@pytest.mark.parametrize(
    "name", ["sklearn:m.joblib", "setfit:folder", "sklearn:m?class=a", "zero-shot:setfit:folder"]
)
def test_nothing_that_unpickles_can_be_named_in_the_browser(host, private, name):
    assert "cannot be named in the browser" in shown(open_page("generate", model=name))


def test_the_class_of_a_multi_label_model_is_chosen_on_the_start_page(visitor, private, monkeypatch):
    (private / "own_tagger.py").write_text(
        "def tag(texts):\n    return [{'rude': 0.75, 'spam': 0.5}] * len(texts)\n"
    )
    monkeypatch.syspath_prepend(private)
    monkeypatch.setenv("FLIPMAP_APP_MODELS", json.dumps(["python:own_tagger:tag"]))
    Workspace().add(private / "private.csv", "posts", label="")
    app = press(open_page(data="posts"), "Load and check it")
    labelled(app.selectbox, "Class").set_value("rude").run()
    assert "It answers: not rude, rude" in shown(app)
    assert "rude 75.0%" in shown(
        open_page("generate", data="posts", model="python:own_tagger:tag?class=rude")
    )


@pytest.mark.parametrize(
    ("address", "headers", "offered"),
    [
        ("127.0.0.1", {"Host": "localhost:8501"}, True),
        ("127.0.0.1", {"Host": "flipmap.example"}, False),
        ("127.0.0.1", {"Host": "localhost:8501", "X-Forwarded-For": "192.0.2.1"}, False),
        ("0.0.0.0", {"Host": "localhost:8501"}, False),
        (None, {"Host": "localhost:8501"}, False),
    ],
)
def test_only_the_machines_own_user_can_name_a_folder(monkeypatch, address, headers, offered):
    listen_on(monkeypatch, address)
    monkeypatch.setattr(ContextProxy, "headers", StreamlitHeaders(headers.items()))
    assert any("or folder" in field.label for field in open_page().text_input) is offered


@pytest.mark.parametrize(("user", "gets_it"), [("host", True), ("visitor", False)])
def test_the_environments_key_goes_only_to_an_address_that_the_host_typed(
    request, monkeypatch, user, gets_it
):
    request.getfixturevalue(user)
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "hosts-key")
    with ScriptedServer(lambda body: "<new>Awful.</new>") as server:
        app = open_page("generate", **LINEAR)
        use_server(app, server.url)
        generate_with_vanilla(app)
    assert ("Bearer hosts-key" in keys_sent(server)) is gets_it


def test_visitors_can_use_the_server_that_the_host_named(visitor, monkeypatch):
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "hosts-key")
    with ScriptedServer(lambda body: "<new>Awful.</new>") as server:
        monkeypatch.setenv("FLIPMAP_APP_LLM_URL", server.url)
        generate_with_vanilla(open_page("generate", **LINEAR))
    assert keys_sent(server) == {"Bearer hosts-key"}


def test_resuming_a_visitors_job_sends_no_key_of_the_host(host, monkeypatch):
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "hosts-key")
    workspace = Workspace()
    with ScriptedServer(lambda body: error(401)) as server:
        call = {"method": "vanilla", "llm_url": server.url, "limit": 1, "api_key": ""}
        workspace.wait(workspace.start("generate", "A visitor's", **LINEAR, **call))
        before = len(server.requests)
        app = open_page()
        finish_jobs(labelled(app.sidebar.button, "Resume").click().run())
    assert len(server.requests) > before
    assert "Bearer hosts-key" not in keys_sent(server)


def test_a_typed_key_is_sent_and_kept_nowhere(host):
    with ScriptedServer(lambda body: "<new>Awful.</new>") as server:
        app = open_page("generate", **LINEAR)
        use_server(app, server.url, "typed-key")
        generate_with_vanilla(app)
    assert keys_sent(server) == {"Bearer typed-key"}
    assert not any(b"typed-key" in f.read_bytes() for f in Workspace().folder.rglob("*") if f.is_file())
    reloaded = open_page()
    assert reloaded.text_input(key="llm_url").value == server.url
    assert labelled(reloaded.text_input, "API key").value == ""


@pytest.mark.parametrize("typed", [True, False])
def test_a_key_does_not_follow_the_address_to_another_server(host, monkeypatch, typed):
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "" if typed else "a-key")
    first, second = (ScriptedServer(lambda body: "<new>Awful.</new>") for _ in range(2))
    with first, second:
        app = open_page("generate", **LINEAR)
        use_server(app, first.url, "a-key" if typed else None)
        generate_with_vanilla(app)
        use_server(app, second.url)
        generate_with_vanilla(app)
    assert (keys_sent(first), keys_sent(second)) == ({"Bearer a-key"}, {None})
