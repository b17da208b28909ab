"""LLMs and an NLI judge, through the app."""

import pandas as pd
import pytest
import streamlit as st
from app_driver import finish_jobs, labelled, open_page, press, shown
from scripted_server import ScriptedServer

from flipmap import Workspace

LLM, NLI = "HuggingFaceTB/SmolLM2-135M-Instruct", "cross-encoder/nli-MiniLM2-L6-H768"
TEXTS = ["The food was wonderful.", "The food was awful.", "I loved the film.", "I hated the film."]


@pytest.fixture(autouse=True)
def _four_reviews(_own_settings):
    Workspace().add(pd.DataFrame({"text": TEXTS, "label": ["positive", "negative"] * 2}), "four")


def reads_wonderful(body):
    return "positive" if "wonderful" in body["messages"][-1]["content"] else "negative"


def use_server(app, url, key=""):
    app.radio(key="llm_kind").set_value("server").run()
    app.text_input(key="llm_url").set_value(url).run()
    return labelled(app.text_input, "API key").set_value(key).run()


@pytest.mark.slow
def test_a_local_llm_writes_an_edit(monkeypatch):
    monkeypatch.setenv("FLIPMAP_APP_LLM", LLM)
    app = open_page("generate", data="four", model="linear:sample-reviews", row="0", samples="2")
    labelled(app.multiselect, "Methods").set_value(["cgv"]).run()
    press(app, "Generate")
    workspace = Workspace()
    record = workspace.run_record("run-1", 0)
    assert (workspace.run("run-1").settings.llm, len(record.candidates)) == (LLM, 2)
    assert record.text not in (None, TEXTS[0])
    assert f"{record.prediction.label} {record.prediction.probability:.1%}" in shown(app)


@pytest.mark.slow
def test_an_nli_judge_tells_a_changed_meaning(monkeypatch):
    monkeypatch.setenv("FLIPMAP_JUDGE_MODEL", NLI)
    with ScriptedServer(lambda body: "<new>The food was wonderful and excellent.</new>") as server:
        asked = {"method": "vanilla", "llm_url": server.url, "rows": [1]}
        Workspace().generate("four", "linear:four", **asked)
    app = open_page("evaluate", data="four", model="linear:four", run="run-1")
    finish_jobs(press(app, "Check the judge"))
    assert "accuracy of 100% on 4 of your labelled rows" in shown(app)
    finish_jobs(press(app, "Judge the flips"))
    assert Workspace().export("run-1")["verdict"].tolist() == ["meaning_changed"]


def test_the_llm_of_the_sidebar_becomes_the_classifier_with_the_users_prompt():
    with ScriptedServer(reads_wonderful) as server:
        app = use_server(open_page("start", data="four"), server.url, "sk-typed")
        labelled(app.selectbox, "Classifier").set_value("llm:").run()
        app.text_area(key="model_prompt").set_value("Mood: {text}").run()
        assert not server.requests
        app.switch_page("pages/screens/generate.py").run()
        assert "positive 100.0%" in shown(app)
    assert server.requests[0]["messages"][0]["content"] == f"Mood: {TEXTS[0]}"
    assert {headers["Authorization"] for headers in server.headers} == {"Bearer sk-typed"}
    assert "127.0.0.1" not in str(app.query_params)


def test_a_visitors_server_never_gets_the_hosts_key_and_no_link_names_a_server(monkeypatch):
    real = st.get_option
    monkeypatch.setattr(st, "get_option", lambda name: "0.0.0.0" if name == "server.address" else real(name))
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "sk-host")
    monkeypatch.setenv("FLIPMAP_LLM_MODEL", "/no/such/model")
    with ScriptedServer(reads_wonderful) as server:
        open_page("generate", data="four", model=f"llm:x?url={server.url}")
        assert not server.headers
        app = use_server(open_page("generate", data="four", model="llm:", source="Many rows"), server.url)
        labelled(app.selectbox, "Method").set_value("dataset").run()
        finish_jobs(press(app, "Start the run"))
    assert Workspace().run("run-1").finished
    assert {headers["Authorization"] for headers in server.headers} == {None}
