"""Linear layers laid out for the few rows that one step of decoding has."""

from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor, nn

_HALF = torch.finfo(torch.float16)


class PackedLinear(nn.Module):
    """Weights held in 16 bits and multiplied in 32, by FBGEMM.

    A step of decoding reads every weight for a handful of rows, so its time goes to memory traffic and to
    laying the weights out, which a plain layer does again on every call.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(layer.weight.detach(), layer.bias)

    def forward(self, states: Tensor) -> Tensor:
        result: Tensor = torch.ops.quantized.linear_dynamic_fp16(states, self._packed)
        return result


def pack(network: nn.Module) -> None:
    """Replace, in place, each float32 layer on an x86 CPU whose weights 16 bits can hold."""
    if torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return

    def replace(name: str) -> None:
        layer = network.get_submodule(name)
        if type(layer) is nn.Linear and _fits_half(layer.weight.detach()):
            network.set_submodule(name, PackedLinear(layer))

    # FBGEMM packs a layer on one core, at about 20 million weights a second.
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(replace, [name for name, _ in network.named_modules()]))


def _fits_half(weight: Tensor) -> bool:
    """True of checkpoints saved in 16 bits, whose tiniest weights move by less than 6e-8."""
    if weight.device.type != "cpu" or weight.dtype != torch.float32:
        return False
    error = weight.half().float().sub_(weight).abs_().max()
    return bool(error <= _HALF.smallest_normal * _HALF.eps)
