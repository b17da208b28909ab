"""Rows that a server's passing fault cost are asked for again, and no others."""

import pandas as pd
import pytest
from scripted_server import ScriptedServer, error

from flipmap import Workspace
from flipmap.models.server_llm import connection

TEXTS = ["a bad film", "a bad soup", "a bad hotel"]


def reads_good(texts):
    return [{"positive": p, "negative": 1 - p} for p in (0.9 if "good" in t else 0.1 for t in texts)]


class ChokesOnSoup:
    broken = True

    def __call__(self, body):
        asked = body["messages"][-1]["content"]
        if self.broken and "bad soup" in asked:
            return error(500)
        return (
            "".join(f"<new>{text.replace('bad', 'good')}</new>" for text in TEXTS if text in asked) or "yes"
        )


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.001)


@pytest.mark.parametrize(("method", "by_resuming"), [("cgv", False), ("cgv", True), ("refine", False)])
def test_a_row_that_the_server_failed_on_is_tried_again(tiny_defaults, caplog, method, by_resuming):
    workspace, script = Workspace(), ChokesOnSoup()
    with ScriptedServer(script) as server:

        def generate():
            data = pd.DataFrame({"text": TEXTS})
            return workspace.generate(data, reads_good, method=method, llm_url=server.url, budget=20)

        first = generate()
        said = f"{first['status'][1]} {first['notes'][1]}"
        assert "server" in said and "No draft of the LLM flipped" not in said
        assert "failed on 1 of the rows" in caplog.text
        script.broken, server.requests[:] = False, []
        second = workspace.resume(first.attrs["run"]) if by_resuming else generate()
        generate()
    assert second["counterfactual"].tolist() == ["a good film", "a good soup", "a good hotel"]
    assert len(server.requests) == 1
    assert workspace.runs()[["rows", "flip_rate", "distance"]].to_numpy().tolist() == [[3, 1, 1]]


def test_a_single_text_that_the_server_failed_on_is_tried_again():
    workspace, script = Workspace(), ChokesOnSoup()
    with ScriptedServer(script) as server:
        [first] = workspace.generate_one("a bad soup", reads_good, method="cgv", llm_url=server.url)
        script.broken = False
        [second] = workspace.generate_one("a bad soup", reads_good, method="cgv", llm_url=server.url)
    assert (first.record.text, second.record.text) == (None, "a good soup")


def test_marks_and_verdicts_that_the_server_failed_on_are_asked_for_again(caplog):
    workspace, broken = Workspace(), [True]
    with ScriptedServer(lambda body: "<new>a good soup</new>") as server:
        data = pd.DataFrame({"text": ["a bad soup"]})
        run = workspace.generate(data, reads_good, method="vanilla", llm_url=server.url).attrs["run"]

    def script(body):
        asked = body["messages"][-1]["content"]
        if broken and "good soup" in asked:
            return error(500)
        marks = "Grammar: 4\nFluency: 4\nCohesiveness: 4"
        return marks if "Grammar" in asked else "positive" if "good" in asked else "negative"

    with ScriptedServer(script) as server:

        def measured():
            asked = {"quality": True, "judge": "llm", "perplexity": False, "modification": False}
            summary = workspace.evaluate(run, llm_url=server.url, **asked)
            return workspace.evaluation(summary.attrs["evaluation"], "rows")[["grammar", "verdict"]]

        assert measured().isna().to_numpy().all()
        assert "no verdict yet" in caplog.text
        broken.clear()
        assert measured().to_numpy().tolist() == [[4, "meaning_changed"]]
