"""The top of a classifier: the layers between its [CLS] vector and its logits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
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
        blocks = np.array_split(vectors, len(vectors) // _BLOCK + 1)
        return np.vstack([self.logits(torch.tensor(block)).softmax(dim=1).detach() for block in blocks])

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
        weights = {
            f"{name}.{part}": tensor.detach().to("cpu", torch.float32, copy=True).contiguous()
            for name, layer in linear[-2:]
            for part, tensor in layer.named_parameters()
        }

    def error(head: Head) -> float:
        """Logarithms tell the candidates apart even where the model is all but certain."""
        try:
            return float(np.abs(np.log((head.probabilities(vectors) + 1e-6) / (expected + 1e-6))).max())
        except (RuntimeError, ValueError):  # The shapes do not fit.
            return np.inf

    last = tuple(name for name, _ in linear[-2:])
    heads = [
        Head(layers, activation, {key: weights[key] for key in weights if key.rpartition(".")[0] in layers})
        for layers in (last[-1:], last)
        for activation in _ACTIVATIONS
    ]
    return best if error(best := min(heads, key=error)) < _TOLERANCE else None
