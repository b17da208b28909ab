"""Copies of a network that multiply in 8 bits, on x86 CPUs. They rank and screen, and never decide.

Each token is scaled by itself, so the others in its batch have no say in how it is rounded. The few channels
that dwarf the rest in a transformer are first centred and shrunk, as in SmoothQuant (Xiao et al. 2023).
"""

import copy
import os
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from flipmap.models.memory import is_out_of_memory

Network = TypeVar("Network", bound=nn.Module)

SAMPLE = (
    "We waited for an hour, and then nobody could find our order. Is that what you call service? "
    "The film, made in 1998 by a young French director, isn't bad at all: two children walk their dog along "
    "the river and talk about money, school and the war. Please reset my password!"
)
"""The text from which each layer learns the sizes of its channels."""

# Without VNNI, two products are added in 16 bits: 2 * 255 * 64 still fits, so every CPU gives the same sums.
_LARGEST_WEIGHT = 64
_LEAST_WIDTH = 256  # A narrower layer gains nothing.
_LEAST_SAMPLE_TOKENS = 16
_USUAL_TOKENS = 64  # Told no size, oneDNN lays the weights out anew on each call.


class _Product:
    """`states @ weight.T + bias`. `sample` holds typical states, of shape (tokens, inputs)."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, sample: Tensor | None = None) -> None:
        centre, size = torch.zeros(weight.shape[1]), torch.ones(weight.shape[1])
        if sample is not None and len(sample) >= _LEAST_SAMPLE_TOKENS:
            # The first token's states are unlike any other's. In float64, the order of a sum does not show.
            spread, centre = (part.float() for part in torch.std_mean(sample[1:].double(), 0))
            size = spread.clamp(min=float(spread.median()) + 1e-6).sqrt()
        self._gain, self._shift = 1 / size, -centre / size
        self._bias = (weight * centre).sum(1) + (0 if bias is None else bias)
        scaled = (weight * size).contiguous()
        steps = _largest(scaled) / _LARGEST_WEIGHT
        self._steps, self._zeros = steps[:, 0], torch.zeros(len(weight), dtype=torch.long)
        whole = scaled.div_(steps).round_().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(whole, [_USUAL_TOKENS, weight.shape[1]])

    def __call__(self, states: Tensor) -> Tensor:
        tokens = torch.addcmul(self._shift, states.reshape(-1, states.shape[-1]), self._gain)
        steps = _largest(tokens) / 127
        rounded = tokens.div_(steps).add_(128.5).to(torch.uint8)
        # The tokens and the weights, each with a scale and a zero point; then no bias and no activation.
        sums = torch.ops.onednn.qlinear_pointwise(
            rounded,
            1.0,
            128,
            self._weight,
            self._steps,
            self._zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return torch.addcmul(self._bias, sums, steps, out=sums).view(*states.shape[:-1], -1)


def _largest(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-20)


class Int8Linear(nn.Linear):
    """It rounds its weights on its first call, whose input is its sample. Its gradient is in 8 bits too."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer.in_features, layer.out_features, bias=False, device="meta")
        self.weight, self.bias = layer.weight, layer.bias
        self.packed_bytes = layer.weight.numel()
        self.is_calibrating = True
        self._forward: _Product | None = None
        self._backward: _Product | None = None

    def forward(self, states: Tensor) -> Tensor:
        if self._forward is None:  # A layer that the sample did not reach must not learn from a user's text.
            sample = states.reshape(-1, self.in_features) if self.is_calibrating else None
            with torch.no_grad():
                self._forward = _Product(self.weight, self.bias, sample)
        if not states.numel():
            return super().forward(states)
        if states.requires_grad and torch.is_grad_enabled():
            return _Differentiated.apply(states, self._forward, self._transposed)  # type: ignore[no-untyped-call,no-any-return]
        return self._forward(states)

    def _transposed(self, gradient: Tensor) -> Tensor:
        self._backward = self._backward or _Product(self.weight.detach().T)
        return self._backward(gradient)


class _Differentiated(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, product: _Product, transposed: Any) -> Tensor:
        context.transposed = transposed
        return product(states)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.transposed(gradient), None, None


def runs_on_onednn(network: nn.Module) -> bool:
    """Whether it is in float32, on an x86 CPU."""
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512") and all(
        weight.is_cpu and weight.dtype == torch.float32 for weight in network.parameters()
    )


def quantized(network: Network, read_sample: Callable[[Network], object]) -> Network:
    """A copy that shares the network's parameters; or the network itself, where 8 bits cannot serve.

    `read_sample` passes `SAMPLE` through the copy.
    """
    linear = [layer for layer in network.modules() if isinstance(layer, nn.Linear)]
    # Another subclass may do more than multiply.
    wide = [m for m in linear if type(m) is nn.Linear and min(m.weight.shape) >= _LEAST_WIDTH]
    if not wide or os.environ.get("FLIPMAP_DTYPE") or not runs_on_onednn(network):
        return network
    layers = {id(layer): Int8Linear(layer) for layer in wide}
    shared = {id(part): part for part in (*network.parameters(), *network.buffers(), *linear)}
    try:
        other = copy.deepcopy(network, shared | layers)
        with torch.no_grad():
            read_sample(other)
    except Exception as error:  # Each architecture fails in its own way.
        if is_out_of_memory(error):
            raise  # Or results would depend on what else was running.
        return network
    for layer in layers.values():
        layer.is_calibrating = False
    return other
