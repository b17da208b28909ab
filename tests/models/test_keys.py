"""Each API key reaches the one server that it was given for."""

from pathlib import Path

import pandas as pd
import pytest
from scripted_server import Raw, ScriptedServer

from flipmap import LLMAccess, Prompted, UsageError, Workspace
from flipmap.cli import main
from flipmap.models.keys import key_for, origin
from flipmap.models.prompted import as_baseline

TEXTS = [f"a {word} {thing}" for thing in ("film", "soup", "hotel") for word in ("bad", "good")]
GENERATE = "generate rows.csv --model linear:rows.csv --method vanilla --rows 0,2,4"


def answer(body):
    asked = body["messages"][-1]["content"]
    if "Which label fits" not in asked:
        return "<new>a good thing</new>"
    return "positive" if "good" in asked else "negative"


@pytest.fixture
def servers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": TEXTS, "label": ["negative", "positive"] * 3}).to_csv("rows.csv", index=False)
    with ScriptedServer(answer) as a, ScriptedServer(answer) as b:
        yield a, b


def flipmap(line):
    return main(line.split())


def keys(server):
    """What it was sent since the last look."""
    sent = {headers["Authorization"] for headers in server.headers}
    server.headers.clear()
    return {key and key.removeprefix("Bearer ") for key in sent}


@pytest.fixture(params=["audit rows.csv --checks calibration", "suite run suite.jsonl"])
def comparing(request, servers):
    a, _ = servers
    pd.read_csv("rows.csv").to_json("suite.jsonl", orient="records", lines=True)
    return f"{request.param} --model llm:new --model-url {a.url}"


def test_a_baseline_has_its_own_server_prompt_and_key(servers, comparing, monkeypatch):
    a, b = servers
    monkeypatch.setenv("FLIPMAP_MODEL_API_KEY", "sk-model")
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "sk-writer")
    assert flipmap(f"{comparing} --baseline llm:old?url={b.url}") == 0
    assert (keys(a), keys(b)) == ({"sk-model"}, {None})
    monkeypatch.setenv("FLIPMAP_BASELINE_API_KEY", "sk-baseline")
    Path("old.txt").write_text("Be strict.")
    assert flipmap(f"{comparing} --baseline llm:old --baseline-url {b.url} --baseline-prompt old.txt") == 0
    assert (keys(a), keys(b)) == ({"sk-model"}, {"sk-baseline"})
    assert ["Be strict." in str(each.requests[-1]) for each in servers] == [False, True]


def test_the_estimate_and_the_cap_count_the_baseline(servers, comparing, capsys):
    a, b = servers
    line = f"{comparing} --baseline llm:old --baseline-url {b.url}"
    assert flipmap(f"{line} --estimate") == 0
    assert "about 12 LLM requests" in capsys.readouterr().out and not a.requests + b.requests
    assert flipmap(f"{line} --max-requests 9") == 2
    assert (len(a.requests) + len(b.requests), bool(b.requests)) == (9, True)


def test_the_writers_key_goes_to_the_classifier_only_on_the_same_server(servers, monkeypatch):
    a, b = servers
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "sk-writer")
    assert flipmap(f"predict rows.csv --model llm:m --model-url {b.url}") == 0
    assert keys(b) == {None}
    line = f"generate rows.csv --rows 0 --method vanilla --llm-url {a.url} --model llm:n --model-url"
    assert flipmap(f"{line} {b.url}") == 0
    assert (keys(a), keys(b)) == ({"sk-writer"}, {None})
    assert flipmap(f"{line} {a.url}") == 0
    assert keys(a) == {"sk-writer"}


def test_a_stored_run_gets_no_key_that_is_in_use_elsewhere_but_does_get_a_new_one(servers, monkeypatch):
    a, b = servers
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "sk-for-a")
    assert flipmap(f"{GENERATE} --llm-url {a.url} --max-requests 1") == 2
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "sk-for-b")
    assert flipmap(f"{GENERATE} --llm-url {b.url}") == 0
    assert (keys(a), keys(b)) == ({"sk-for-a"}, {"sk-for-b"})
    # As in a new process, where only the workspace knows.
    monkeypatch.setattr("flipmap.models.keys.KEY_ORIGINS._origins", {})
    assert flipmap("resume run-1 --max-requests 1") == 2
    assert keys(a) == {None}
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "sk-renewed")
    assert flipmap("resume run-1") == 0
    assert keys(a) == {"sk-renewed"}
    assert not any(b"sk-for" in f.read_bytes() for f in Workspace().folder.rglob("*") if f.is_file())


def test_a_judge_and_marks_on_another_server_leave_the_runs_server_without_their_key(servers, monkeypatch):
    a, b = servers
    assert flipmap(f"{GENERATE} --llm-url {a.url}") == 0
    keys(a)
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "sk-for-b")
    assert flipmap(f"judge run-1 --judge llm:other --llm-url {b.url}") == 0
    assert flipmap(f"evaluate run-1 --quality --llm other --llm-url {b.url}") == 0
    assert flipmap("judge run-1 --judge llm:third") == 0
    assert (keys(a), keys(b)) == ({None}, {"sk-for-b"})


def test_one_key_cannot_judge_the_runs_of_two_servers(servers):
    for server in servers:
        assert flipmap(f"{GENERATE} --llm-url {server.url}") == 0
    with pytest.raises(UsageError, match="--llm-url"):
        Workspace().compare(["run-1", "run-2"], judge="llm:other", api_key="sk-for-a")
    assert [keys(server) for server in servers] == [{None}, {None}]


def test_the_flag_moves_a_key_to_another_server(servers, monkeypatch):
    monkeypatch.setenv("FLIPMAP_MODEL_API_KEY", "sk-both")
    for server in servers:
        assert flipmap(f"predict rows.csv --model llm:m --model-url {server.url}") == 0
        assert keys(server) == {"sk-both"}


def test_in_python_a_key_stays_with_its_first_server_and_a_baseline_never_takes_it(servers, monkeypatch):
    a, b = servers
    monkeypatch.setenv("FLIPMAP_MODEL_API_KEY", "sk-model")
    workspace = Workspace()
    workspace.predict("rows.csv", as_baseline(str(Prompted("llm:old", b.url))))
    workspace.predict("rows.csv", str(Prompted("llm:m", a.url)))
    workspace.predict("rows.csv", str(Prompted("llm:m", b.url)))
    assert (keys(a), keys(b)) == ({"sk-model"}, {None})
    with LLMAccess(keys={b.url: "sk-for-b"}):
        workspace.predict("rows.csv", str(Prompted("llm:n", b.url)))
    assert keys(b) == {"sk-for-b"}


@pytest.mark.parametrize("status", [307, 308])
def test_a_redirect_to_another_origin_does_not_carry_the_key(servers, monkeypatch, status):
    _, b = servers
    monkeypatch.setenv("FLIPMAP_MODEL_API_KEY", "sk-model")
    with ScriptedServer(lambda body: Raw("", status, {"Location": f"{b.url}/chat/completions"})) as moved:
        assert flipmap(f"predict rows.csv --model llm:m --model-url {moved.url}") == 0
    assert (keys(moved), keys(b)) == ({"sk-model"}, {None})


def test_an_origin_is_a_scheme_a_host_and_a_port(monkeypatch):
    assert origin("https://A.example/v1") == origin("https://a.example:443/other")
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    assert key_for("https://api.openai.com:8443/v1", None) == ""
