"""A slow model's work is saved at least twice a minute. The clock is the test's own."""

import itertools
from types import SimpleNamespace

import pandas as pd
import pytest
import toy
from scripted_server import ScriptedServer

from flipmap import Workspace
from flipmap.jobs import chunks
from flipmap.maps.stored_vectors import Vectors
from flipmap.records import no_progress
from flipmap.store import evaluations
from flipmap.store.predictions import PredictionLog
from flipmap.store.row_file import RowFile
from flipmap.training.vectors import encoder_source


@pytest.fixture
def clock(monkeypatch):
    """`saves` holds the time of each write of results."""
    clock = SimpleNamespace(now=0, saves=[0], monotonic=lambda: clock.now)
    monkeypatch.setattr(chunks, "time", clock)

    def noted(save):
        return lambda *arguments: (clock.saves.append(clock.now), save(*arguments))

    for owner, name in [
        (PredictionLog, "append"),
        (RowFile, "write"),
        (evaluations, "save_measures"),
    ]:
        monkeypatch.setattr(owner, name, noted(getattr(owner, name)))
    return clock


def longest_unsaved(clock):
    return max(b - a for a, b in itertools.pairwise([*clock.saves, clock.now]))


@pytest.mark.parametrize("verb", ["predict", "explain", "evaluate", "judge"])
def test_a_function_that_takes_seconds_a_row_never_works_half_a_minute_unsaved(tmp_path, clock, verb):
    def slow(texts):
        clock.now += 3 * sum("Film" in text for text in texts)
        return toy.classify(texts)

    workspace, films = Workspace(), toy.reviews(tmp_path / "films.csv", 24)
    if verb == "judge":
        with ScriptedServer(toy.rewrite) as server:
            workspace.generate(films, toy.MODEL, method="vanilla", llm="x", llm_url=server.url)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(toy, "slow", slow, raising=False)
            assert set(workspace.judge("run-1", "python:toy:slow")["verdict"]) == {"meaning_changed"}
    elif verb == "evaluate":
        edits = pd.read_csv(films).assign(counterfactual="So bad.")
        workspace.evaluate(edits, slow, perplexity=False, modification=False)
    else:
        getattr(workspace, verb)(films, slow)
    assert clock.now >= 72
    assert longest_unsaved(clock) <= 30


def test_slow_vectors_are_saved_as_often(tmp_path, clock, tiny_encoder, monkeypatch):
    from flipmap.models.encoder import Encoder

    def slow(self, examples, embed=Encoder.embed):
        clock.now += 3 * len(examples)
        return embed(self, examples)

    monkeypatch.setattr(Encoder, "embed", slow)
    monkeypatch.setenv("FLIPMAP_ENCODER_MODEL", str(tiny_encoder))
    workspace = Workspace()
    films = workspace.dataset(toy.reviews(tmp_path / "films.csv", 24))
    workspace._services[Vectors].of(films, encoder_source(), no_progress)
    assert clock.now == 72
    assert longest_unsaved(clock) <= 30


def test_a_fast_model_soon_gets_whole_chunks(clock):
    found = list(chunks.paced(sum, range(300), lambda: 100))
    assert [len(piece) for piece, _ in found] == [1, 4, 16, 64, 100, 100, 15]
    assert sum(total for _, total in found) == sum(range(300))


def test_long_texts_after_short_ones_come_in_smaller_pieces(clock):
    def work(lengths):
        clock.now += sum(lengths) / 1000

    lengths = [5000] * 50 + [10] * 1000
    pieces = [piece for piece, _ in chunks.paced(work, lengths, lambda: 100, length=int)]
    assert sorted(itertools.chain(*pieces)) == list(range(len(lengths)))
    assert max(sum(lengths[position] for position in piece) for piece in pieces) <= 10_000
