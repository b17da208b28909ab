import pandas as pd
import pytest
from scripted_server import ScriptedServer

from flipmap import Workspace
from flipmap.models.caps import CapReached

ROWS = pd.DataFrame({"text": ["a bad film", "a bad soup"], "label": ["negative"] * 2})


def reads_good(texts):
    return [{"positive": p, "negative": 1 - p} for p in (0.9 if "good" in t else 0.1 for t in texts)]


def script(body):
    asked = body["messages"][-1]["content"]
    if body["model"] == "writer":
        return f"<new>a good {'film' if 'bad film' in asked else 'soup'}</new>"
    return "positive" if "good" in asked and body["model"] == "first" else "negative"


def test_a_judges_verdicts_stand_until_another_has_judged_every_flip():
    workspace = Workspace()
    with ScriptedServer(script) as server:
        asked = {"method": "vanilla", "llm": "writer", "llm_url": server.url}
        run = workspace.generate(ROWS, reads_good, judge="llm:first", **asked).attrs["run"]

        def standing():
            return workspace.run(run).judge.name, workspace.export(run)["verdict"].tolist()

        checked = workspace.check_judge(run, "llm:second")
        assert (checked.name, checked.accuracy) == ("llm:second", 1)
        with pytest.raises(CapReached):
            workspace.judge(run, "llm:second", max_requests=1)
        assert standing() == ("llm:first", ["meaning_changed"] * 2)
        workspace.judge(run, "llm:second")
        assert standing() == ("llm:second", ["model_fooled"] * 2)
