import copy

import pytest
import torch
from torch import nn

from flipmap.models.prepacked import PrepackedLinear, prepack


@pytest.fixture
def networks():
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Linear(24, 40), nn.Tanh(), nn.Linear(40, 3, bias=False))
    packed = copy.deepcopy(plain)
    prepack(packed)
    if not isinstance(packed[0], PrepackedLinear):
        pytest.skip("needs an x86 CPU with oneDNN")
    return plain, packed


@pytest.mark.parametrize("shape", [(1, 24), (2, 7, 24), (0, 24), (600, 24)])
def test_a_prepacked_network_gives_the_plain_ones_results(networks, shape):
    plain, packed = networks
    states = torch.randn(shape)
    with torch.inference_mode():
        torch.testing.assert_close(packed(states), plain(states))


def test_it_trains_and_saves_like_the_plain_one_and_then_uses_the_new_weights(networks):
    states = torch.randn(5, 24)
    for network in networks:
        with torch.no_grad():
            network(states)
        network(states).square().sum().backward()
        torch.optim.SGD(network.parameters(), 0.5).step()
    plain, packed = networks
    torch.testing.assert_close(packed.state_dict(), plain.state_dict())
    with torch.no_grad():
        torch.testing.assert_close(packed(states), plain(states))
