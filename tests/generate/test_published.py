import re
import threading
from dataclasses import replace

import pytest
from scripted_server import ScriptedServer, completion, error, in_turn

from flipmap.errors import LLMError, UsageError
from flipmap.generate.drafts import Drafter, Talk, estimate
from flipmap.generate.method import MethodInputs
from flipmap.generate.published import Published
from flipmap.models.caps import CapReached, Caps
from flipmap.models.loading import load_classifier
from flipmap.records import Candidate, Example, Request, Shot
from flipmap.run_settings import Settings

WEIGHTS = {"superb": 3, "good": 1, "bad": -1, "awful": -3}
FILM = Example("The film was good and the cast was superb.")
SHOTS = tuple(
    Shot(Example(f"A good {thing}."), Example(f"A bad {thing}."), "text", "liked", "disliked")
    for thing in ("meal", "book", "trip")
)


def by_words(texts):
    scores = [sum(WEIGHTS.get(word, 0) for word in re.findall(r"\w+", str(text))) for text in texts]
    return [[1 / (1 + 2.0**score), 1 - 1 / (1 + 2.0**score)] for score in scores]


def inputs(url, method="cgv", classifier=None, caps=None, **settings):
    classifier = classifier or load_classifier(by_words, labels=["disliked", "liked"])
    settings = Settings(method, llm="scripted", llm_url=url, **settings)
    return MethodInputs(classifier, settings, SHOTS, caps=caps or Caps())


def request(kit, example=FILM, field="text", row=0):
    original = kit.classifier.verify(example)
    return Request(example, original, (original.runner_up,), field, row)


def run(script, example=FILM, field="text", **options):
    with ScriptedServer(script) as server:
        kit = inputs(server.url, **options)
        return next(Published(kit).generate([request(kit, example, field)])), server.requests


def tagged(*texts):
    return lambda body: [f"<new>{text}</new>" for text in texts]


def test_cgv_takes_the_closest_flip_and_keeps_every_candidate():
    near, flip, far = (
        "The film was bad and the cast was superb.",
        FILM.text.replace("superb", "awful"),
        "awful",
    )
    result, _ = run(tagged(near, far, flip), samples=3)
    assert (result.text, result.flipped, result.distance) == (flip, True, 1)
    assert [(c.label, c.distance) for c in result.candidates] == [
        ("liked", 1),
        ("disliked", 10),
        ("disliked", 1),
    ]


def test_without_a_flip_cgv_takes_the_closest_of_all():
    near = "The film was bad and the cast was superb."
    result, _ = run(tagged("All superb.", near), samples=2)
    assert (result.text, result.flipped, result.status) == (near, False, "ok")


@pytest.mark.parametrize(
    ("method", "samples", "guided"),
    [("vanilla", 1, False), ("cgg", 1, True), ("cgv", 10, False), ("cggv", 10, True)],
)
def test_each_method_asks_as_published(method, samples, guided):
    result, [body] = run(lambda body: "<new>awful</new>", method=method, important_share=0.2)
    shot, solution, question = (message["content"] for message in body["messages"])
    assert (len(result.candidates), body["temperature"]) == (samples, 1.0)
    assert solution == "<new>A bad meal.</new>"
    assert "disliked, liked" in shot
    assert "Label: liked\nTarget: disliked" in question
    assert (shot.endswith("first: good"), question.endswith("first: superb, good")) == (guided, guided)
    assert question in result.prompt


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("<new> </new>", "empty"),
        (f"<new>{FILM.text} </new>", "unchanged"),
        ("I'm sorry, but I can't do that.", "refused"),
        ("<new>I cannot help with that request.</new>", "refused"),
        ("The film was awful.", "not between <new> and </new>"),
        (completion("<new>The film was awful and", finish_reason="length"), "cut off"),
    ],
)
def test_an_unusable_answer_is_a_failed_candidate_with_a_reason(reply, reason):
    result, _ = run(in_turn(reply), method="vanilla")
    assert [candidate.status for candidate in result.candidates] == [reason]
    assert (result.example, result.flipped, result.status) == (None, False, f"no usable answer: {reason}")


def test_an_edit_that_sounds_like_a_refusal_is_an_edit():
    assert run(tagged("I can't say how awful it was."), method="vanilla")[0].flipped


@pytest.mark.parametrize(
    ("field", "expected"), [("text", ("A cat sits.", "It moves.")), ("pair", ("A dog runs.", "It flies."))]
)
def test_the_other_text_of_a_pair_stays_whatever_the_answer(tiny_nli, field, expected):
    answer = tagged("Premise: A cat sits.\nHypothesis: It flies.\nLabel: neutral")
    pair = Example("A dog runs.", "It moves.")
    result, _ = run(answer, pair, field, method="vanilla", classifier=load_classifier(tiny_nli))
    assert result.example == Example(*expected)


def test_the_unread_tail_is_neither_sent_nor_edited(tiny_sentiment):
    text = "  " + "The food was good. " * 60 + "THE END\n"
    result, [body] = run(
        tagged("Bad."), Example(text), method="vanilla", classifier=load_classifier(tiny_sentiment)
    )
    sent = re.search("Text: (.*)", body["messages"][-1]["content"])[1]
    assert "THE END" not in sent
    assert result.text == text.replace(sent, "Bad.", 1)
    assert "only the start" in result.notes[0]


def test_examples_that_overflow_the_context_are_dropped_with_a_note():
    overflow = error(400, "maximum context length exceeded")
    result, bodies = run(lambda body: overflow if len(body["messages"]) > 3 else "<new>awful</new>", shots=3)
    assert result.notes == ("Dropped 2 of 3 examples to fit the LLM's context.",)
    assert all(FILM.text in body["messages"][-1]["content"] for body in bodies)
    assert "too long" in run(in_turn(overflow))[0].status


def test_a_users_prompt_replaces_the_instructions_or_the_whole_question():
    example = Example("A good {target}.")
    _, [body] = run(tagged("bad"), example, method="vanilla", prompt="Be brief; use <new> tags.")
    assert body["messages"][0]["content"].startswith("Be brief; use <new> tags.\n\nText: A good meal.")
    _, [body] = run(tagged("bad"), example, method="vanilla", prompt="Make {text} {target}, in <new> tags.")
    assert body["messages"][-1]["content"] == "Make A good {target}. disliked, in <new> tags."


@pytest.mark.parametrize(("prompt", "cure"), [("Edit {txet} in <new>", "{text}"), ("Edit {text}", "<new>")])
def test_a_faulty_prompt_is_refused_before_any_request(prompt, cure):
    with pytest.raises(UsageError, match=re.escape(cure)):
        run(tagged("bad"), prompt=prompt)


def test_feedback_names_the_label():
    with ScriptedServer(tagged("It was awful.")) as server:
        kit = inputs(server.url)
        asked = request(kit, Example(" It was good.\n"))
        earlier = Candidate(" It was superb.\n", label="liked", target_probability=0.1)
        texts = Talk(Drafter(kit), asked).ask([earlier])
    *_, tried, again = (message["content"] for message in server.requests[0]["messages"])
    assert texts == [" It was awful.\n"]
    assert tried == "<new>It was superb.</new>"
    assert 'got the label "liked"' in again


def numbered(kit, count):
    return [request(kit, Example(f"Film {row} was good."), row=row) for row in range(count)]


def echo(body):
    return "<new>" + re.search(r"Film \d+", body["messages"][-1]["content"])[0] + " was bad.</new>"


def test_rows_are_asked_in_parallel_and_come_back_in_order():
    together = threading.Barrier(16, timeout=30)
    with ScriptedServer(lambda body: (together.wait(), echo(body))[1]) as server:
        kit = inputs(server.url)
        texts = [result.text for result in Published(kit).generate(numbered(kit, 32))]
    assert texts == [f"Film {row} was bad." for row in range(32)]


def test_a_row_that_already_has_the_target_costs_no_request():
    with ScriptedServer(echo) as server:
        kit = inputs(server.url)
        first, second = numbered(kit, 2)
        results = list(Published(kit).generate([first, replace(second, targets=("liked",))]))
    assert [result.status for result in results] == ["ok", "already has the target label"]
    assert len(server.requests) == 1


def test_a_bad_key_does_not_fail_the_rows_one_by_one():
    with ScriptedServer(in_turn(error(401))) as server, pytest.raises(LLMError, match="key"):
        kit = inputs(server.url)
        next(Published(kit).generate(numbered(kit, 500)))
    assert len(server.requests) <= 16


def test_a_cap_is_spent_on_whole_rows_even_where_n_is_ignored():
    done = []
    with ScriptedServer(lambda body: [echo(body)]) as server, pytest.raises(CapReached):
        kit = inputs(server.url, samples=4, caps=Caps(requests=20))
        done.extend(result.request.row for result in Published(kit).generate(numbered(kit, 30)))
    assert (done, len(server.requests)) == ([0, 1, 2, 3, 4], 20)


def test_the_estimate_is_near_what_is_sent():
    with ScriptedServer(echo) as server:
        kit = inputs(server.url, shots=2)
        list(Published(kit).generate(numbered(kit, 6)))
    expected = estimate(kit, numbered(kit, 6))
    characters = sum(len(message["content"]) for body in server.requests for message in body["messages"])
    assert expected.llm_requests == len(server.requests)
    assert expected.prompt_tokens == pytest.approx(characters / 4, rel=0.3)
