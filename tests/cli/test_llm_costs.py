"""An LLM on a server as judge and as rater: the estimate, the caps and the key."""

import json
import logging

import pytest
import toy
from scripted_server import ScriptedServer, error

from flipmap import Workspace
from flipmap.cli import main
from flipmap.models.labeller import Labeller
from flipmap.models.llms import load_llm
from flipmap.store import runs as table
from flipmap.store import verdicts
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.runs import Judging

QUICK = ["--no-perplexity", "--no-modification"]


def answer(body):
    asked = body["messages"][-1]["content"]
    if body["model"] == "writer" and "Film" in asked:
        return toy.rewrite(body)
    if "Grammar" in asked:
        return "Grammar: 5\nFluency: 4\nCohesiveness: 3"
    return "positive" if "good" in asked else "negative"


@pytest.fixture
def server():
    with ScriptedServer(answer) as server:
        yield server


def generate(tmp_path, server):
    llm = ["--method", "vanilla", "--llm", "writer", "--llm-url", server.url]
    return ["generate", toy.reviews(tmp_path / "films.csv", 4), "--model", toy.MODEL, *llm]


# The judge reads four originals and four edits; the rater reads the edits.
@pytest.mark.parametrize(
    ("line", "requests"),
    [
        (["judge", "run-1", "--judge", "llm:other"], 8),
        (["judge", "run-1", "--judge", "llm:other", "--check"], 4),
        (["evaluate", "run-1", *QUICK, "--llm", "other", "--quality"], 4),
        (["evaluate", "run-1", *QUICK, "--llm", "other", "--judge", "llm", "--model", toy.MODEL], 8),
        (["compare", "run-1", "run-1", *QUICK, "--llm", "other", "--judge", "llm", "--quality"], 12),
    ],
)
def test_the_cost_comes_first_and_a_capped_command_goes_on_after_a_sample(
    tmp_path, server, capsys, line, requests
):
    assert main(generate(tmp_path, server)) == 0
    server.requests.clear()
    line = [*line, "--llm-url", server.url]
    assert main([*line, "--estimate"]) == 0
    assert f"about {requests * line.count('run-1')} LLM requests" in capsys.readouterr().out
    assert main([*line, "--max-tokens", "5"]) == 2
    assert not server.requests
    capsys.readouterr()
    assert main([*line, "--max-requests", "3"]) == 2
    said = capsys.readouterr().err
    assert said.index(f"about {requests} LLM requests") < said.index("cap of 3 LLM requests")
    assert len(server.requests) == 3
    assert main(line) == 0
    # Two of the three answers are asked again, to see that it is the same LLM.
    assert len(server.requests) == requests + 2


@pytest.mark.parametrize("first_sitting", [[], ["--max-requests", "3"]])
def test_a_changed_server_rates_every_text_again(tmp_path, server, first_sitting):
    assert main(generate(tmp_path, server)) == 0
    marks = ["5"]
    with ScriptedServer(lambda body: "Grammar: {0}\nFluency: {0}\nCohesiveness: {0}".format(*marks)) as rater:
        main(["evaluate", "run-1", *QUICK, "--quality", "--llm", "x", "--llm-url", rater.url, *first_sitting])
        assert len(rater.requests) == 4 - bool(first_sitting)
        marks[0] = "2"
        found = Workspace().evaluate(
            "run-1", quality=True, perplexity=False, modification=False, llm="x", llm_url=rater.url
        )
    assert found.set_index("metric")["mean"]["grammar"] == 2


def test_a_run_and_its_judge_share_one_estimate_and_one_cap(tmp_path, server, capsys):
    line = [*generate(tmp_path, server), "--judge", "llm:other"]
    assert main([*line, "--estimate"]) == 0
    assert "about 12 LLM requests" in capsys.readouterr().out
    assert main([*line, "--max-requests", "10"]) == 2
    assert len(server.requests) == 10
    assert main(line) == 0
    assert len(server.requests) == 12 + 2  # And a sample of the four originals.
    assert set(Workspace().export("run-1")["verdict"]) == {"meaning_changed"}


def test_a_key_that_the_server_repeats_reaches_no_log_database_or_export(
    tmp_path, monkeypatch, capsys, caplog
):
    def leaky(body):
        return (
            error(400, "Bad request from sk-7q")
            if "Film 1" in body["messages"][-1]["content"]
            else answer(body)
        )

    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "sk-7q")
    caplog.set_level(logging.DEBUG)
    with ScriptedServer(leaky) as server:
        assert (
            main([*generate(tmp_path, server), "--judge", "llm:other", "--out", str(tmp_path / "a.csv")]) == 0
        )
        assert main(["evaluate", "run-1", *QUICK, "--quality", "--llm", "x", "--llm-url", server.url]) == 0
    assert main(["export", "run-1", "--candidates", "--out", str(tmp_path / "b.jsonl")]) == 0
    assert main(["runs", "run-1"]) == 0
    assert {headers["Authorization"] for headers in server.headers} == {"Bearer sk-7q"}
    assert "from [key]" in (tmp_path / "b.jsonl").read_text()
    assert "sk-7q" not in json.dumps([*capsys.readouterr(), caplog.text])
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"sk-7q" in path.read_bytes()]


def test_verdicts_of_the_release_which_read_labels_loosely_are_given_again(tmp_path, server):
    assert main(generate(tmp_path, server)) == 0
    workspace = Workspace()
    run, store = workspace.run("run-1"), Store(workspace.folder)
    judge = Labeller(load_llm("other", server.url), run.labels)
    released_key = digest(judge.identity, judge.labels, {})
    verdicts.add(store, run.id, released_key, dict.fromkeys(range(4), "unclear"))
    table.set_judge(store, run.id, Judging(released_key, "llm:other", None, 0, None))
    assert set(workspace.export(run.id)["verdict"]) == {"unclear"}
    assert "unclear" not in set(workspace.judge(run.id, "llm:other")["verdict"])
