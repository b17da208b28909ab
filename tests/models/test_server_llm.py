import email.utils
import threading
import time

import pytest
from scripted_server import HANG, Raw, ScriptedServer, completion, error, in_turn

from flipmap import Workspace
from flipmap.errors import ContextOverflow, LLMError, UsageError
from flipmap.models.caps import CapReached, Caps
from flipmap.models.keys import check_url, key_for
from flipmap.models.llm import Completion, Message, Sampling
from flipmap.models.llms import load_llm
from flipmap.models.server_llm import connection, faults

GOOD = "<new>fine</new>"


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.001)


def ask(server, prompt="Edit this.", key=None, name="scripted", **sampling):
    llm = load_llm(name, server.url, key)
    return llm.complete([Message("user", prompt)], Sampling(stop="</new>", **sampling))


def prompt_of(body):
    return body["messages"][-1]["content"]


def test_one_request_gives_all_samples_and_the_servers_token_counts():
    with ScriptedServer(lambda body: GOOD + " I changed one word.") as server:
        reply = ask(server, n=3, temperature=0.7)
    assert reply.completions == (Completion(GOOD),) * 3
    assert (reply.usage.llm_requests, reply.usage.prompt_tokens, reply.usage.completion_tokens) == (
        1,
        100,
        30,
    )
    assert server.requests[0]["temperature"] == 0.7


@pytest.mark.parametrize(
    "answer_to_n",
    [None, error(400, "Only one completion choice is allowed"), error(422, "Unprocessable"), error(500)],
)
def test_a_server_that_ignores_or_rejects_n_is_asked_for_each_sample_with_its_own_seed(answer_to_n):
    with ScriptedServer(lambda body: ("n" in body and answer_to_n) or [f"seed {body['seed']}"]) as server:
        reply = ask(server, n=3, seed=7)
    assert [c.text for c in reply.completions] == ["seed 7", "seed 8", "seed 9"]


@pytest.mark.parametrize(
    "fault",
    [
        error(429),
        error(500),
        error(503),
        Raw("<html>Please log in</html>"),
        Raw({"choices": None}),
        Raw({"choices": []}),
        Raw([1, 2]),
        Raw({"error": {"code": 429, "message": "Slow down"}}),
        completion("<new>fi", finish_reason="error"),
    ],
)
def test_a_passing_fault_is_retried(fault):
    with ScriptedServer(in_turn(fault, fault, GOOD)) as server:
        assert ask(server).completions == (Completion(GOOD),)
    assert len(server.requests) == 3


def test_an_outage_that_outlasts_the_retries_costs_no_row_and_no_parameter():
    with ScriptedServer(in_turn(*[error(502)] * 8, GOOD)) as server:
        assert ask(server, n=2).completions == (Completion(GOOD),) * 2
    assert server.requests[-1]["n"] == 2


def test_no_request_is_sent_during_the_pause_that_the_server_asks_for():
    arrivals, script = [], in_turn(error(429, Retry_After=0.4), GOOD)
    with ScriptedServer(lambda body: arrivals.append(time.monotonic()) or script(body)) as server:
        assert ask(server).completions == (Completion(GOOD),)
    assert arrivals[1] - arrivals[0] >= 0.4


def test_time_in_the_servers_queue_does_not_count_against_the_timeout(monkeypatch):
    monkeypatch.setenv("FLIPMAP_LLM_TIMEOUT", "1.5")
    one_at_a_time = threading.Lock()

    def script(body):
        with one_at_a_time:
            time.sleep(0.15)
        return [GOOD]

    with ScriptedServer(script) as server:
        assert ask(server, n=16).completions == (Completion(GOOD),) * 16
    assert len(server.requests) == 16


def test_retry_after_may_be_a_date():
    date = email.utils.formatdate(time.time() + 3600, usegmt=True)
    assert faults.retry_after({"retry-after": date}) == pytest.approx(3600, abs=60)
    assert faults.retry_after({"retry-after": "soon"}) == 0


def test_a_hang_is_retried_and_a_lasting_one_stops_the_run(monkeypatch):
    monkeypatch.setenv("FLIPMAP_LLM_TIMEOUT", "0.5")
    with ScriptedServer(in_turn(HANG, GOOD)) as server:
        assert ask(server).completions == (Completion(GOOD),)
    monkeypatch.setenv("FLIPMAP_LLM_TIMEOUT", "0.05")
    with ScriptedServer(in_turn(HANG)) as server, pytest.raises(LLMError, match="FLIPMAP_LLM_TIMEOUT"):
        ask(server)


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (completion(None), "empty"),
        (completion(None, refusal="No."), "refused"),
        (completion("<new>fi", finish_reason="content_filter"), "refused"),
        (completion("<new>fi", finish_reason="length"), "cut off"),
        (completion("<think>Perhaps <new>fine</new>", finish_reason="length"), "cut off"),
        (Raw({"choices": [None]}), "empty"),
    ],
)
def test_an_unusable_answer_says_why(reply, status):
    with ScriptedServer(in_turn(reply)) as server:
        assert [c.status for c in ask(server).completions] == [status]


@pytest.mark.parametrize(
    "content", [f"<think>Say <new>no</new>?</think>{GOOD}", f"Hm.</think>\n{GOOD}", [{"text": GOOD}]]
)
def test_thoughts_and_wrappers_are_not_part_of_the_answer(content):
    with ScriptedServer(in_turn(completion(content))) as server:
        assert ask(server).completions == (Completion(GOOD),)


def test_half_a_surrogate_pair_does_not_reach_the_store():
    with ScriptedServer(in_turn("<new>a\ud83d</new>")) as server:
        assert ask(server).completions[0].text == "<new>a?</new>"


@pytest.mark.parametrize(
    ("complaint", "most", "sent"),
    [
        ("top_logprobs must be at most 5", 5, 5),
        ("Logprobs is not enabled", 0, None),
        ("Bad request", 0, None),
    ],
)
def test_a_server_is_asked_for_as_many_log_probabilities_as_it_gives(complaint, most, sent):
    with ScriptedServer(
        lambda b: error(400, complaint) if b.get("top_logprobs", 0) > most else GOOD
    ) as server:
        assert ask(server, logprobs=True).completions == (Completion(GOOD),)
    assert server.requests[-1].get("top_logprobs") == sent


def test_parameters_that_a_reasoning_model_refuses_are_dropped_once_and_for_all(caplog):
    def script(body):
        if "max_tokens" in body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return error(400, "Unsupported value: 'temperature'.") if "temperature" in body else GOOD

    with ScriptedServer(script) as server:
        llm = load_llm("scripted", server.url)
        replies = [llm.complete([Message("user", "Edit.")], Sampling(max_tokens=20)) for _ in range(2)]
    assert [reply.completions for reply in replies] == [(Completion(GOOD),)] * 2
    assert len(server.requests) == 4
    assert server.requests[-1]["max_completion_tokens"] > 1000
    assert "temperature" in caplog.text


@pytest.mark.parametrize(
    "thinking",
    [
        completion(None, finish_reason="length", reasoning_content="Let me see"),
        completion("", finish_reason="length"),
        completion([{"type": "thinking", "thinking": [{"text": "Let me see"}]}], finish_reason="length"),
        Raw(
            completion("<new>fi", finish_reason="length").body
            | {"usage": {"prompt_tokens": 100, "completion_tokens": 3, "total_tokens": 184}}
        ),
    ],
)
def test_a_model_that_runs_out_of_tokens_while_it_thinks_gets_more(thinking):
    with ScriptedServer(lambda body: GOOD if body["max_tokens"] > 1000 else thinking) as server:
        reply = ask(server, max_tokens=20)
    assert reply.completions == (Completion(GOOD),)
    assert reply.usage.llm_requests == 2


@pytest.mark.parametrize(
    "reply",
    [
        error(400, "This model's maximum context length is 4096 tokens. Reduce max_tokens."),
        error(400, "request (5000 tokens) exceeds the available context size (512 tokens)"),
        error(400, "prompt is too long: 5000 tokens > 4096 maximum"),
        error(413, "Too large"),
        completion(GOOD, prompt_tokens=2048),
    ],
)
def test_overflow_is_recognised_however_it_shows(reply):
    with ScriptedServer(in_turn(reply)) as server, pytest.raises(ContextOverflow):
        ask(server, "word " * 5000)


def reading_at_most(context, letters_a_token):
    def script(body):
        tokens = int(sum(len(message["content"]) for message in body["messages"]) / letters_a_token)
        return completion(GOOD, prompt_tokens=min(tokens, context))

    return script


@pytest.mark.parametrize(
    ("phrase", "letters_a_token"),
    [
        ("这部电影很好看", 1.5),
        ("หนังเรื่องนี้ดี", 3),
        ("хороший фильм ", 3.5),
        ("wonderful film ", 4.5),
        ("a,b;", 1),
    ],
)
@pytest.mark.parametrize(("tokens", "is_cut"), [(900, False), (1900, False), (2200, True), (9000, True)])
def test_a_prompt_that_is_cut_in_silence_is_seen_in_any_script(phrase, letters_a_token, tokens, is_cut):
    prompt = phrase * int(tokens * letters_a_token / len(phrase))
    with ScriptedServer(reading_at_most(2048, letters_a_token)) as server:
        if is_cut:
            with pytest.raises(ContextOverflow, match="only a part"):
                ask(server, prompt)
        else:
            assert ask(server, prompt).completions == (Completion(GOOD),)


def test_a_length_that_the_server_reads_whole_is_tested_once():
    with ScriptedServer(reading_at_most(32_000, 1.5)) as server:
        llm = load_llm("scripted", server.url)
        replies = [llm.complete([Message("user", "好" * size)], Sampling()) for size in (3000, 3000, 2000)]
    assert [reply.usage.llm_requests for reply in replies] == [2, 1, 1]


@pytest.mark.parametrize("status", [400, 403, 500])
def test_a_prompt_that_the_server_chokes_on_fails_alone(status):
    prompt = "A high temperature."
    with ScriptedServer(
        lambda b: error(status, f"Bad: {prompt}") if prompt_of(b) == prompt else GOOD
    ) as server:
        reply = ask(server, prompt, n=2)
    assert [f"HTTP {status}" in c.status for c in reply.completions] == [True, True]
    assert all("temperature" in body for body in server.requests)


@pytest.mark.parametrize(
    ("reply", "cause", "most_requests"),
    [
        (error(401, "Incorrect key: sk-secret"), "refused the API key", 1),
        (error(403, "Forbidden for sk-secret"), "refused the API key", 2),
        (Raw({"error": {"code": 402, "message": "Empty"}}), "no credit", 1),
        (Raw({"error": {"code": 429, "message": "Slow down"}}), "limiting the rate", 8),
        (error(404, "No such model for sk-secret"), "no such model", 1),
        (error(429, "insufficient_quota"), "no credit", 1),
        (error(429, Retry_After=7200), "120 minutes", 1),
        (error(429), "limiting the rate", 8),
        (error(400, "Invalid model"), "Invalid model", 2),
        (error(500), "HTTP 500", 8),
        (Raw("<html>Router login</html>"), "Router login", 8),
    ],
)
def test_a_fault_of_the_server_stops_the_run_with_its_cause(reply, cause, most_requests):
    with ScriptedServer(in_turn(reply)) as server:
        llm = load_llm("scripted", server.url, "sk-secret")
        for _ in range(2):
            with pytest.raises(LLMError, match=cause) as raised:
                llm.complete([Message("user", "Edit.")], Sampling())
    assert len(server.requests) <= most_requests
    assert "sk-secret" not in str(raised.value)


@pytest.mark.parametrize("name", ["scripted", None])
def test_a_dead_server_stops_the_run(name):
    with ScriptedServer(in_turn(GOOD)) as server:
        pass
    with pytest.raises(LLMError, match="cannot be reached"):
        ask(server, name=name)


def test_a_servers_only_model_needs_no_name():
    with ScriptedServer(in_turn(GOOD), models=["only"]) as server:
        ask(server, name=None)
    assert server.requests[0]["model"] == "only"
    with ScriptedServer(in_turn(GOOD), models=["a", "b"]) as server, pytest.raises(UsageError, match="a, b"):
        ask(server, name=None)


def test_the_cap_counts_every_request_that_is_sent():
    with ScriptedServer(lambda body: [GOOD]) as server, pytest.raises(CapReached, match="3 LLM requests"):
        ask(server, n=10, caps=Caps(requests=3))
    assert len(server.requests) <= 3


@pytest.mark.parametrize(
    ("own", "typed", "sent"),
    [
        (None, None, None),
        ("mine", None, "Bearer mine"),
        ("mine", "typed", "Bearer typed"),
        ("mine", "", None),
    ],
)
def test_openai_credentials_reach_no_other_server(monkeypatch, own, typed, sent):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer for-openai\nX-Key: for-openai")
    monkeypatch.setenv("FLIPMAP_LLM_API_KEY", own or "")
    Workspace()
    with ScriptedServer(in_turn(GOOD)) as server:
        ask(server, key=typed, name=None)
    assert [headers["Authorization"] for headers in server.headers] == [sent, sent]
    assert not any("for-openai" in str(headers) for headers in server.headers)


def test_openai_is_known_by_its_exact_host(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    assert key_for("https://api.openai.com/v1", None) == "for-openai"
    for url in (
        "http://api.openai.com/v1",
        "https://api.openai.com.example/v1",
        "https://a.example/api.openai.com",
    ):
        assert key_for(url, None) == ""


@pytest.mark.parametrize(
    "url",
    ["localhost:8000", "http://", "http://a:b", "http://me:secret@a.example", "http://a.example?key=secret"],
)
def test_an_address_that_is_malformed_or_holds_a_secret_is_refused(url):
    with pytest.raises(UsageError) as raised:
        check_url(url)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("path", ["", "/", "/v1/", "/v1/chat/completions"])
def test_usual_spellings_of_an_address_agree(path):
    assert check_url(f"http://a.example:8000{path}") == "http://a.example:8000/v1"
