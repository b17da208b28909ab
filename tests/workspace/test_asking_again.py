"""One row or text that is asked for twice is stored once."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import toy
from scripted_server import ScriptedServer, error

from flipmap import Workspace
from flipmap.errors import Cancelled, FlipmapError

TEXT = "Film 1 was good."


def ask(server, **options):
    [kept] = Workspace().generate_one(TEXT, toy.MODEL, method="vanilla", llm_url=server.url, **options)
    return kept


def stored(kept):
    return Workspace().export(kept.run)["counterfactual"].tolist()


def test_a_fresh_result_replaces_the_stored_one_unless_a_person_has_judged_that():
    numbers = itertools.count(1)
    with ScriptedServer(lambda body: f"<new>Film {next(numbers)} was bad.</new>") as server:
        first, again = ask(server, samples=1), ask(server, samples=1)
        assert (first.reused, again.reused) == (False, True)
        fresh = ask(server, samples=1, fresh=True)
        assert stored(fresh) == [fresh.record.text] != [first.record.text]
        Workspace().set_verdict(fresh.run, fresh.item, "meaning_changed")
        last = ask(server, samples=1, fresh=True)
    assert stored(last) == [fresh.record.text, last.record.text]


def test_a_second_call_waits_for_the_first_and_takes_its_result():
    asked, waiting = threading.Event(), threading.Event()

    def answer(body):
        asked.set()
        waiting.wait(60)
        return toy.rewrite(body)

    with ScriptedServer(answer) as server, ThreadPoolExecutor() as pool:
        first = pool.submit(ask, server)
        asked.wait(60)
        second = ask(server, progress=lambda stage, *_: stage.startswith("Waiting") and waiting.set())
    assert (first.result().reused, second.reused) == (False, True)
    assert stored(second) == ["Film 1 was bad."]


def test_nothing_is_stored_after_a_cancel():
    def progress(*_):
        if server.requests:
            raise Cancelled("Stopped.")

    with ScriptedServer(toy.rewrite) as server, pytest.raises(Cancelled):
        ask(server, progress=progress)
    assert Workspace().runs().empty


def test_a_run_that_failed_before_its_first_row_gives_up_its_name(tmp_path):
    workspace, films = Workspace(), toy.reviews(tmp_path / "films.csv", 2)
    with ScriptedServer(lambda body: error(404)) as wrong, pytest.raises(FlipmapError, match="/v1"):
        workspace.generate(films, toy.MODEL, method="vanilla", llm_url=wrong.url, name="mine")
    with ScriptedServer(toy.rewrite) as right:
        workspace.generate(films, toy.MODEL, method="vanilla", llm_url=right.url, name="mine")
    assert workspace.run("mine").done == 2
