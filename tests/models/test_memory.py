import numpy as np
import pytest
import torch
import toy

from flipmap import Workspace
from flipmap.cli import main
from flipmap.errors import ModelError
from flipmap.models.attribution import explain
from flipmap.models.defaults import default_model
from flipmap.models.encoder import Encoder
from flipmap.models.filler import load_filler
from flipmap.models.loading import load_classifier
from flipmap.models.perplexity import load_language_model
from flipmap.records import Example

TEXTS = ["The film was good.", "A slow, dull film.", "Not good at all.", "A film."]


@pytest.mark.parametrize("part", ["ig", "filler", "perplexity", "surprise", "encoder"])
def test_a_batch_is_halved_until_it_fits_and_one_row_that_does_not_gets_advice(
    part, tiny_defaults, tiny_sentiment, monkeypatch
):
    work = {
        "ig": lambda: [s.score for s in explain(load_classifier(tiny_sentiment), Example(TEXTS[0]), "ig")],
        "filler": lambda: np.hstack([losses for _, losses in load_filler().reader()(TEXTS)]),
        "perplexity": lambda: load_language_model().perplexities(TEXTS),
        "surprise": lambda: np.hstack([losses for _, losses in load_language_model().reader()(TEXTS)]),
        "encoder": lambda: Encoder(default_model("encoder")).embed([Example(text) for text in TEXTS]),
    }[part]
    tokens, room, layer_norm = [], np.inf, torch.nn.functional.layer_norm

    def small_memory(states, *arguments, **options):
        tokens.append(states.shape[:-1].numel())
        if tokens[-1] > room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return layer_norm(states, *arguments, **options)

    monkeypatch.setattr(torch.nn.functional, "layer_norm", small_memory)
    expected = work()
    room = max(tokens) - 1
    np.testing.assert_allclose(work(), expected, rtol=1e-3, atol=1e-4)
    room = 0
    with pytest.raises(ModelError, match=r"ran out of memory.*smaller model"):
        work()


def test_commands_and_jobs_give_advice_wherever_memory_runs_out(monkeypatch, capsys):
    def full(self, *arguments, **options):
        raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    monkeypatch.setattr("flipmap.catalog.models.Models.classifier", full)
    assert main(["predict", "sample-reviews", "--model", toy.MODEL]) == 2
    assert "ran out of memory" in capsys.readouterr().err
    workspace = Workspace()
    job = workspace.start("predict", "Predict", data="sample-reviews", model=toy.MODEL)
    assert "choose a smaller model" in workspace.wait(job).error
