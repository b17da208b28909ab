"""Where models run, and at which precision."""

import os

import torch

from flipmap.errors import UsageError, check_choice

_DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}


def device() -> torch.device:
    """CUDA, else MPS, else the CPU. `FLIPMAP_DEVICE` overrides the choice."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [kind for kind, present in available.items() if present]
    name = os.environ.get("FLIPMAP_DEVICE") or usable[0]
    kind, _, index = name.partition(":")
    if kind not in usable or (index and not index.isdigit()):
        raise UsageError(f'FLIPMAP_DEVICE is "{name}", but this machine has only: {", ".join(usable)}.')
    return torch.device(name)


def helper_dtype() -> torch.dtype:
    """The precision of LLMs and other helpers, or `FLIPMAP_DTYPE`. Classifiers always use float32."""
    if name := os.environ.get("FLIPMAP_DTYPE"):
        check_choice("FLIPMAP_DTYPE", name, _DTYPES)
        return _DTYPES[name]
    if device().type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.float32


def batch_tokens() -> int:
    """Tokens in a batch: what stays in a CPU's cache, or about 1,024 for each GiB of a GPU."""
    chosen = device()
    if chosen.type == "cuda":
        return min(65_536, max(2048, int(torch.cuda.get_device_properties(chosen).total_memory) >> 20))
    return 4096 if chosen.type == "mps" else 1024
