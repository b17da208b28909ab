"""Linear layers that keep their float32 weights ready for small batches, on x86 CPUs."""

import torch
from torch import Tensor, nn

# Past this many tokens, laying the weights out is a small part of a product.
_MOST_TOKENS = 512
# The copy doubles a network's memory.
_MOST_PARAMETERS = 250_000_000


class PrepackedLinear(nn.Linear):
    """A plain layer lays its weights out anew on every call, which is a third of the time for one sentence.

    This one has oneDNN do it once, on first use. With gradients it is a plain layer.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight.shape[1], weight.shape[0], bias=False, device="meta")
        self.weight, self.bias = weight, bias  # type: ignore[assignment]
        self.packed_bytes = weight.nbytes
        self._packed: tuple[int, Tensor] | None = None

    def forward(self, states: Tensor) -> Tensor:
        tokens = states.numel() // self.in_features
        if torch.is_grad_enabled() or not 0 < tokens <= _MOST_TOKENS or not states.is_cpu:
            return super().forward(states)
        version = self.weight._version  # Training moves it.
        if self._packed is None or self._packed[0] != version:
            self._packed = version, torch.ops.mkldnn._reorder_linear_weight(self.weight.detach(), 64)
        result: Tensor = torch.ops.mkldnn._linear_pointwise(
            states, self._packed[1], self.bias, "none", [], ""
        )
        return result


def runs_on_onednn(network: nn.Module) -> bool:
    """Whether it is in float32, on an x86 CPU."""
    return (
        torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and all(weight.is_cpu and weight.dtype == torch.float32 for weight in network.parameters())
    )


def prepack(network: nn.Module) -> None:
    """Replace the linear layers of a network that has just been loaded. They keep their parameters."""
    if runs_on_onednn(network) and sum(weight.numel() for weight in network.parameters()) <= _MOST_PARAMETERS:
        for name, layer in list(network.named_modules()):
            if type(layer) is nn.Linear:
                network.set_submodule(name, PrepackedLinear(layer.weight, layer.bias))
