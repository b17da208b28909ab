"""Against a real OpenAI-compatible server: `transformers serve` with a 135M model, on loopback."""

import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import openai
import pandas as pd
import pytest
from transformers import GenerationConfig

from flipmap import Workspace
from flipmap.cli import main
from flipmap.models import hub

pytestmark = pytest.mark.slow
LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
LINEAR = "linear:sample-reviews"
ROW = pd.DataFrame({"text": ["The plot is dull."]})


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("server")
    log, weights = folder / "log", folder / "model"
    # This server samples only if the model's own settings say so.
    shutil.copytree(hub.fetch(LLM), weights)
    GenerationConfig.from_pretrained(weights, do_sample=True).save_pretrained(weights)
    line = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        weights,
        "--device",
        "cpu",
        "--dtype",
        "float32",
    ]
    with log.open("w") as output:
        server = subprocess.Popen(
            [*line, "--host", "127.0.0.1", "--port", str(port)], stdout=output, stderr=subprocess.STDOUT
        )
    try:
        for _ in range(3000):
            assert server.poll() is None, log.read_text()
            with socket.socket() as knock:
                if knock.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield {"llm": str(weights), "llm_url": f"http://127.0.0.1:{port}/v1"}
    finally:
        server.kill()
        server.wait()


@pytest.fixture(autouse=True)
def _patience(_own_settings, monkeypatch):
    monkeypatch.setenv("FLIPMAP_LLM_TIMEOUT", "600")
    monkeypatch.setenv("FLIPMAP_LLM_CONCURRENCY", "1")  # So that the server's one seeded generator repeats.


def test_cgv_gets_every_sample_and_only_the_classifier_calls_a_flip(served):
    workspace = Workspace()
    [row] = workspace.generate(ROW, LINEAR, method="cgv", samples=3, **served).itertuples()
    tries = workspace.export("run-1", candidates=True)
    assert len(tries) == 3 and tries["counterfactual"].nunique() > 1
    assert row.prompt_tokens > 50 and row.completion_tokens > 3
    usable = tries[tries["status"] == "ok"]
    assert len(usable) > 0
    assert usable["new_label"].tolist() == [
        workspace.predict_one(t, LINEAR).label for t in usable["counterfactual"]
    ]
    assert row.flipped == usable["flipped"].any()


def test_refine_asks_the_server_and_ends_with_a_flip(served, tiny_defaults):
    workspace = Workspace()
    [row] = workspace.generate(ROW, LINEAR, method="refine", samples=1, **served).itertuples()
    assert row.llm_requests >= 1 and "server" not in str(row.notes)
    assert (row.original_label, workspace.predict_one(row.counterfactual, LINEAR).label) == (
        "negative",
        "positive",
    )


def test_each_suggestion_is_new_or_is_accounted_for(served, tiny_defaults, tiny_sentiment):
    workspace = Workspace()
    rows = workspace.dataset("sample-reviews", sample=24)
    workspace.map(rows, tiny_sentiment, epochs=2)
    view = workspace.map_view(workspace.find_map(rows, tiny_sentiment))
    found = workspace.suggest(view, rows.frame.index[0], n=2, **served)
    assert found.examples
    assert len(found.examples) + sum(int(note.split()[1]) for note in found.notes) == 2


def test_the_llm_classifies_as_the_server_answers_and_as_it_does_in_this_process(served, tmp_path):
    rows = pd.DataFrame({"text": ["The food was wonderful.", "It was a terrible, boring film."]})
    rows.assign(label=["positive", "negative"]).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "prompt.txt").write_text(
        "Review: {text}\nIs this review positive or negative? Answer with one word."
    )
    line = [
        "predict",
        tmp_path / "rows.csv",
        "--model",
        f"llm:{served['llm']}",
        "--model-prompt",
        tmp_path / "prompt.txt",
    ]
    assert (
        main([*map(str, line), "--model-url", served["llm_url"], "--out", str(tmp_path / "served.csv")]) == 0
    )
    assert main([*map(str, line), "--out", str(tmp_path / "local.csv")]) == 0
    remote, local = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("served", "local"))
    assert remote["prediction"].tolist() == local["prediction"].tolist()
    client, prompt = (
        openai.OpenAI(base_url=served["llm_url"], api_key="none"),
        (tmp_path / "prompt.txt").read_text(),
    )
    for text, label in zip(rows["text"], remote["prediction"], strict=True):
        chat = [{"role": "user", "content": prompt.format(text=text)}]
        reply = client.chat.completions.create(
            model=served["llm"], messages=chat, temperature=0, max_tokens=32
        )
        assert label in reply.choices[0].message.content.lower()
