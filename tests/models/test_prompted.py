"""`llm:NAME` and `zero-shot:MODEL` as the classifier, from the command line and in jobs."""

import math
import pickle
from pathlib import Path

import pandas as pd
import pytest
import tiny_models
import transformers
from scripted_server import ScriptedServer, completion

from flipmap import LLMAccess, Prompted, Workspace
from flipmap.cli import main
from flipmap.errors import UsageError
from flipmap.models.labeller import Labeller
from flipmap.models.llms import load_llm
from flipmap.models.loading import load_classifier
from flipmap.records import Example

MOODS = ("negative", "positive")
TEXTS = [f"a {word} {thing}" for thing in ("film", "soup", "hotel") for word in ("bad", "good")]


def reads_good(body):
    """Answers with 0.8 for its label and 0.2 for the other."""
    said, other = MOODS[::-1] if "good" in body["messages"][-1]["content"] else MOODS
    reply = completion(said)
    top = [{"token": said, "logprob": math.log(0.8)}, {"token": other, "logprob": math.log(0.2)}]
    if body.get("logprobs"):
        reply.body["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
    return reply


@pytest.fixture
def flipmap(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": TEXTS, "label": MOODS * 3}).to_csv("rows.csv", index=False)

    def run(command, server, *more):
        return main([*command.split(), "--model", "llm:scripted", "--model-url", server.url, *more])

    return run


def test_probabilities_come_from_the_log_probabilities_and_the_prompt_is_the_users(flipmap):
    Path("prompt.txt").write_text('Sort "{text}" into {labels}. Say {"label": ...}')
    with ScriptedServer(reads_good) as server:
        assert flipmap("predict rows.csv --out out.csv --model-prompt prompt.txt", server) == 0
    assert pd.read_csv("out.csv")["probability_positive"].tolist() == pytest.approx([0.2, 0.8] * 3)
    assert server.requests[0]["messages"] == [
        {"role": "user", "content": 'Sort "a bad film" into negative, positive. Say {"label": ...}'}
    ]


def test_another_prompt_or_other_labels_make_another_classifier():
    with ScriptedServer(reads_good) as server:
        settings = [{}, {}, {"prompt": "Be strict."}, {"labels": (*MOODS, "neutral")}]
        models = [Prompted("llm:scripted", server.url, **{"labels": MOODS} | each) for each in settings]
        identities = [load_classifier(str(model)).identity for model in models]
    assert identities[0] == identities[1] and len(set(identities)) == 3


def test_an_answer_that_states_no_label_is_an_error_that_quotes_it(flipmap, capsys):
    def script(body):
        return "It is not positive." if "bad soup" in body["messages"][0]["content"] else reads_good(body)

    with ScriptedServer(script) as server:
        assert flipmap("predict rows.csv --out out.csv", server) == 2
    assert 'no label for "a bad soup". Its answer: "It is not positive."' in capsys.readouterr().err
    assert not Path("out.csv").exists()


def test_a_second_try_is_made_to_choose_and_the_user_is_told(flipmap, capsys):
    with ScriptedServer(
        lambda body: '{"label": "positive"}' if "response_format" in body else "Hm."
    ) as server:
        assert flipmap("predict rows.csv --out out.csv", server) == 0
    said = capsys.readouterr().err
    assert "made to choose" in said and "no log-probabilities" in said
    assert pd.read_csv("out.csv")["probability_positive"].tolist() == [1] * 6


def test_the_estimate_sends_nothing_and_a_cap_loses_no_answer(flipmap, capsys):
    with ScriptedServer(reads_good) as server:
        assert flipmap("predict rows.csv --estimate", server) == 0
        assert flipmap("generate rows.csv --estimate --budget 48", server) == 0
        assert flipmap(f"generate rows.csv --estimate --method cgv --llm-url {server.url}", server) == 0
        assert flipmap("audit rows.csv --estimate --checks typos,calibration", server) == 0
        said = capsys.readouterr().out
        assert [f"about {n:,} LLM requests" in said for n in (6, 6 * 50, 6 * 13, 6 + 2000)] == [True] * 4
        assert not server.requests
        assert flipmap("predict rows.csv --max-requests 4", server) == 2
        assert len(server.requests) == 4
        assert flipmap("predict rows.csv --max-requests 4", server) == 0
        assert len(server.requests) == 6 + 2  # It checks that two of the four answers still hold.


def test_a_capped_run_is_resumed_with_its_prompt_and_without_a_stored_key(flipmap, monkeypatch, tmp_path):
    monkeypatch.setenv("FLIPMAP_MODEL_API_KEY", "sk-classifier")
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", "sk-writer")
    Path("prompt.txt").write_text("Mood of: {text}")
    writer = ScriptedServer(lambda body: "<new>a good thing</new>")
    with ScriptedServer(reads_good) as server, writer:
        line = f"generate rows.csv --method vanilla --llm-url {writer.url} --rows 0,2,4"
        assert flipmap(line, server, "--model-prompt", "prompt.txt", "--max-requests", "30") == 2
        assert len(server.requests) + len(writer.requests) <= 30
        Path("prompt.txt").unlink()
        assert main(["resume", "run-1", "--out", "out.csv"]) == 0
    assert pd.read_csv("out.csv")["flipped"].tolist() == [True] * 3
    assert all(body["messages"][0]["content"].startswith("Mood of: ") for body in server.requests)
    sent = [{headers["Authorization"] for headers in each.headers} for each in (server, writer)]
    assert sent == [{"Bearer sk-classifier"}, {"Bearer sk-writer"}]
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"sk-class" in path.read_bytes()]


def test_a_job_gets_the_typed_key_and_the_cap_and_never_the_environments_key(monkeypatch):
    monkeypatch.setenv("FLIPMAP_MODEL_API_KEY", "sk-host")
    workspace = Workspace()
    data = workspace.dataset(pd.DataFrame({"text": TEXTS, "label": MOODS * 3}))
    with ScriptedServer(reads_good) as server:
        model = str(Prompted("llm:scripted", server.url, typed_key=True))
        with LLMAccess(max_requests=2, keys={server.url: "sk-typed"}):
            job = workspace.start("predict", "Predict", data=data, model=model)
        assert workspace.wait(job).status == "failed"
        workspace.resume_job(job)
        assert workspace.wait(job).status == "finished"
    sent = [headers["Authorization"] for headers in server.headers]
    assert sent == ["Bearer sk-typed"] * 2 + [None] * (4 + 2)  # The two stored answers are checked again.


def test_it_reaches_a_worker_with_its_key(monkeypatch):
    Workspace()
    with ScriptedServer(reads_good) as server:
        monkeypatch.setenv("FLIPMAP_MODEL_API_KEY", "sk-mine")
        parcel = pickle.dumps(load_classifier(str(Prompted("llm:scripted", server.url, labels=MOODS))).model)
        monkeypatch.delenv("FLIPMAP_MODEL_API_KEY")
        assert pickle.loads(parcel).probabilities([Example("good")])[0] == pytest.approx([0.2, 0.8])
    assert server.headers[0]["Authorization"] == "Bearer sk-mine"


@pytest.mark.parametrize(
    ("asked", "option"),
    [
        ({}, "model_labels"),
        ({"labels": ("0", "1")}, "model_prompt"),
        ({"labels": MOODS, "prompt": "Rate {review}"}, "model_prompt"),
        ({"labels": MOODS, "prompt": "{text} against {pair}"}, "model_prompt"),
        ({"labels": MOODS, "url": "http://me:secret@127.0.0.1/v1"}, "model_url"),
    ],
)
def test_what_cannot_work_is_refused_before_any_request(asked, option):
    with ScriptedServer(reads_good) as server, pytest.raises(UsageError) as raised:
        load_classifier(str(Prompted("llm:scripted", **{"url": server.url} | asked))).verify(Example("good"))
    assert (raised.value.option, server.requests) == (option, [])


@pytest.mark.parametrize("role", ["classifier", "judge"])
@pytest.mark.parametrize("reply", ["No, this is unlikely to be positive.", "It is too dull to be positive."])
def test_a_label_that_is_only_mentioned_is_asked_for_again_with_the_schema(reply, role):
    with ScriptedServer(
        lambda body: '{"label": "negative"}' if "response_format" in body else reply
    ) as server:
        model = Labeller(load_llm("scripted", server.url), MOODS)
        if role == "classifier":
            model = load_classifier(str(Prompted("llm:scripted", server.url, labels=MOODS)))
        assert model.probabilities([Example("a film")]).tolist() == [[1, 0]]
    assert len(server.requests) == 2


@pytest.mark.parametrize("template", ["This example is {}.", "It concerns {label}."])
@pytest.mark.parametrize(
    "outputs", [["contradiction", "neutral", "ENTAILMENT"], ["entailment", "not_entailment"]]
)
def test_zero_shot_answers_as_the_pipeline_of_transformers(tmp_path, template, outputs):
    # Large random weights make every word count; a trained tiny model may give all texts one answer.
    nli = tiny_models.make(tmp_path / "nli", "bert", labels=outputs, initializer_range=0.5)
    labels, texts = ["card_fee", "Refund", "good film"], [*TEXTS, "the film is good " * 200]
    pipeline = transformers.pipeline("zero-shot-classification", str(nli), device="cpu")
    pipeline.tokenizer.model_max_length = pipeline.model.config.max_position_embeddings
    expected = pipeline(texts, labels, hypothesis_template=template.replace("{label}", "{}"))
    model = str(Prompted(f"zero-shot:{nli}", prompt=template, labels=labels))
    table = Workspace().predict(pd.DataFrame({"text": texts}), model)
    assert table["prediction"].tolist() == [each["labels"][0] for each in expected]
    for row, each in enumerate(expected):
        found = [table.loc[row, f"probability_{label}"] for label in each["labels"]]
        assert found == pytest.approx(each["scores"], abs=1e-4)
