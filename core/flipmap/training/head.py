"""The top of a classifier: the layers between its [CLS] vector and its logits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from flipmap.models.abilities import Trainable
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.huggingface import two_sided
from flipmap.records import Example
from flipmap.training.snapshot import whole

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "tanh": torch.tanh,
    "relu": torch.relu,
    "gelu": nn.functional.gelu,
}
_PROBES = [Example("A dog runs across the field."), Example("What a dull, pointless film!", "Nobody came.")]
_TOLERANCE = 2e-3
_BLOCK = 8192


@dataclass(frozen=True)
class Head:
    """One linear layer, or two with an activation between them.

    `weights` holds `LAYER.weight` and perhaps `LAYER.bias` for each of `layers`. Where the head was found in
    a network, these are the network's own names, so that a trained head can be put back.
    """

    layers: tuple[str, ...]
    activation: str
    weights: dict[str, Tensor]

    def logits(self, vectors: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            if depth:
                vectors = _ACTIVATIONS[self.activation](vectors)
            weight, bias = self.weights[f"{layer}.weight"], self.weights.get(f"{layer}.bias")
            vectors = nn.functional.linear(vectors, weight, bias)
        return two_sided(vectors)

    def probabilities(self, vectors: Floats) -> Floats:
        """From (examples, width) to (examples, labels)."""
        with torch.no_grad():
            blocks = [
                self.logits(torch.tensor(vectors[first : first + _BLOCK])).softmax(dim=1).numpy()
                for first in range(0, len(vectors), _BLOCK)
            ]
        return np.concatenate(blocks)

    def save(self, path: Path) -> None:
        with whole(path) as scratch:
            save_file(self.weights, scratch, {"layers": " ".join(self.layers), "activation": self.activation})

    @staticmethod
    def load(path: Path) -> Head:
        with safe_open(path, "pt") as file:
            notes = file.metadata()
        return Head(tuple(notes["layers"].split()), notes["activation"], load_file(path))


def new_head(width: int, labels: int) -> Head:
    weights = {"output.weight": torch.zeros(labels, width), "output.bias": torch.zeros(labels)}
    return Head(("output",), "tanh", weights)


def find_head(classifier: Classifier) -> Head | None:
    """A copy of the model's own head, or None if it has a shape that `Head` cannot take.

    Every family names and wires its head differently. So the last one or two linear layers are tried with
    each activation, and the one that gives the model's own probabilities is taken.
    """
    expected, vectors = classifier.embed(_PROBES)
    with classifier.lock:
        network = classifier.ability(Trainable).network
        body = set(network.base_model.modules())
        linear = [(name, layer) for name, layer in network.named_modules() if isinstance(layer, nn.Linear)]
        linear.sort(key=lambda named: named[1] not in body)
        heads = [
            _copy(tail)
            for tail in (linear[-1:], linear[-2:])
            if [vectors.shape[1], *(layer.out_features for _, layer in tail[:-1])]
            == [layer.in_features for _, layer in tail]
        ]
    # Logarithms tell the candidates apart even where the model is all but certain.
    errors = [
        (float(np.abs(np.log(found + 1e-6) - np.log(expected + 1e-6)).max()), head)
        for head in (replace(head, activation=name) for head in heads for name in _ACTIVATIONS)
        if (found := head.probabilities(vectors)).shape == expected.shape
    ]
    error, best = min(errors, key=lambda pair: pair[0], default=(np.inf, None))
    return best if error < _TOLERANCE else None


def _copy(layers: list[tuple[str, nn.Linear]]) -> Head:
    weights = {
        f"{name}.{part}": tensor.detach().to("cpu", torch.float32, copy=True).contiguous()
        for name, layer in layers
        for part, tensor in layer.named_parameters()
    }
    return Head(tuple(name for name, _ in layers), "tanh", weights)
