"""The int8 copy ranks candidates, and never decides."""

import numpy as np
import pytest
import torch
from torch import nn

from flipmap import Example, Workspace
from flipmap.models import int8
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import DEFAULT_MODELS
from flipmap.models.loading import load_classifier


@pytest.fixture
def networks():
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Linear(256, 300), nn.Tanh(), nn.Linear(300, 256, bias=False))
    if not int8.runs_on_onednn(plain):
        pytest.skip("needs an x86 CPU with oneDNN")
    return plain, int8.quantized(plain, lambda network: network(torch.randn(40, 256)))


def test_its_results_and_gradients_are_near_the_plain_networks(networks):
    states = torch.randn(2, 9, 256, requires_grad=True)
    results = [network(states) for network in networks]
    gradients = [torch.autograd.grad(result.square().sum(), states)[0] for result in results]
    for plain, quick in (results, gradients):
        assert 0 < (plain - quick).norm() / plain.norm() < 0.05


def test_a_tokens_result_does_not_depend_on_its_batch(networks):
    states = torch.randn(5, 256) * torch.tensor([1, 100, 1, 0, 1])[:, None]
    with torch.no_grad():
        torch.testing.assert_close(networks[1](states)[:1], networks[1](states[:1]), rtol=0, atol=1e-6)


class Rough:
    """Positive only for "wonderful". Its int8 copy is surer still of "good" and "decent"."""

    labels, identity = ("negative", "positive"), "rough"

    def __init__(self, words=("wonderful",)):
        self.words = words

    def probabilities(self, examples):
        odds = [next((9 - n for n, w in enumerate(self.words) if w in e.text), -3) for e in examples]
        positive = 1 / (1 + np.exp(-np.array(odds, float)))
        return np.stack([1 - positive, positive], 1).astype(np.float32)

    def quantized(self):
        return Rough(("good", "decent", "wonderful"))


@pytest.mark.slow
def test_after_a_flip_of_the_int8_copy_alone_the_search_goes_on_with_the_model_itself():
    model = Classifier(Rough(), "rough")
    result = Workspace().generate_one("The food was bad.", model, budget=2000)[0].record
    assert result.flipped and "wonderful" in result.text
    assert all((c.label == "positive") == ("wonderful" in c.text) for c in result.candidates)


@pytest.mark.slow
def test_a_real_model_is_searched_alike_on_one_thread_and_on_two():
    model, before, found = load_classifier(DEFAULT_MODELS["nli"]), torch.get_num_threads(), []
    example = Example("A man is playing a guitar on a stage.", "A man is performing for a large crowd.")
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            found.append(Workspace().generate_one(example, model, fresh=True)[0].record)
    finally:
        torch.set_num_threads(before)
    assert [c.text for c in found[0].candidates] == [c.text for c in found[1].candidates]
    assert found[0].prediction.probabilities == pytest.approx(
        model.predict([found[0].example])[0].probabilities
    )


@pytest.mark.filterwarnings("error")
def test_it_uses_nothing_that_torch_has_deprecated(networks):
    warned_always = torch.is_warn_always_enabled()
    torch.set_warn_always(True)
    try:
        copy = int8.quantized(networks[0], lambda network: network(torch.randn(40, 256)))
    finally:
        torch.set_warn_always(warned_always)
    assert copy is not networks[0]  # A warning is an error here, after which it gives the network itself.
