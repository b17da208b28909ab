"""Linear layers laid out for the few rows that one step of decoding has."""

import ctypes
import mmap
import sys
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor, nn

_HALF = torch.finfo(torch.float16)
_MADV_PAGEOUT = 21


class PackedLinear(nn.Module):
    """Weights held in 16 bits and multiplied in 32, by FBGEMM.

    A step of decoding reads every weight for a handful of rows, so its time goes to memory traffic and to
    laying the weights out, which a plain layer does again on every call.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        bias = None if layer.bias is None else layer.bias.detach().float()
        self._packed = torch.ops.quantized.linear_prepack_fp16(layer.weight.detach().float(), bias)

    def forward(self, states: Tensor) -> Tensor:
        result: Tensor = torch.ops.quantized.linear_dynamic_fp16(states, self._packed)
        return result


def pack(network: nn.Module) -> None:
    """Replace, in place, each layer on an x86 CPU whose weights 16 bits can hold."""
    if torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return

    def replace(name: str) -> None:
        layer = network.get_submodule(name)
        if type(layer) is nn.Linear and _fits_half(layer.weight.detach()):
            network.set_submodule(name, PackedLinear(layer))
            _give_back(layer.weight)

    # FBGEMM packs a layer on one core, at about 20 million weights a second. The last, and largest, goes
    # first, while there is most room for its copies.
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(replace, [name for name, _ in network.named_modules()][::-1]))


def _fits_half(weight: Tensor) -> bool:
    """True of checkpoints saved in 16 bits, whose tiniest weights move by less than 6e-8."""
    error = weight.half().to(weight.dtype).sub(weight).abs_().max()
    return weight.is_cpu and float(error) <= _HALF.smallest_normal * _HALF.eps


def _give_back(weight: Tensor) -> None:
    """Its pages of the mapped file, and the copies that packing has freed, would else stay in memory."""
    if sys.platform == "linux":
        libc, start = ctypes.CDLL(None), weight.data_ptr() // mmap.PAGESIZE * mmap.PAGESIZE
        libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(weight.nbytes), _MADV_PAGEOUT)
        libc.malloc_trim(0)
