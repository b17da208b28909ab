"""Loaded models, shared by the whole process and bounded in memory."""

import gc
import os
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import psutil

from flipmap.errors import UsageError

T = TypeVar("T")

_models: OrderedDict[Hashable, tuple[object, int]] = OrderedDict()
_loading: dict[Hashable, threading.Lock] = {}
_guard = threading.Lock()


def cached(key: Hashable, load: Callable[[], T]) -> T:
    """The model for `key`, loaded once. The least recently used ones go when the bound is passed."""
    _limit()  # A bad setting is reported before the wait.
    with _loading.setdefault(key, threading.Lock()):
        entry = _models.get(key) or (model := load(), _weight_bytes(model))
        with _guard:
            _models[key] = entry
            _models.move_to_end(key)
            while len(_models) > 1 and sum(size for _, size in _models.values()) > _limit():
                _models.popitem(last=False)
                gc.collect()  # A classifier and its cache of predictions hold each other.
        return cast(T, entry[0])


def _limit() -> float:
    """`FLIPMAP_MODEL_MEMORY_GB`, else half of the memory that models go into: the GPU's or the machine's."""
    setting = os.environ.get("FLIPMAP_MODEL_MEMORY_GB")
    try:
        return float(setting) * 2**30 if setting else _memory() / 2
    except ValueError:
        raise UsageError(f'FLIPMAP_MODEL_MEMORY_GB must be a number, not "{setting}".') from None


def _memory() -> int:
    torch = sys.modules.get("torch")
    if getattr(torch, "cuda", None) and torch and torch.cuda.is_initialized():
        from flipmap.models.device import device

        if device().type == "cuda":
            return int(torch.cuda.get_device_properties(device()).total_memory)
    return int(psutil.virtual_memory().total)


def _weight_bytes(holder: Any, depth: int = 3) -> int:
    """The size of the torch modules and arrays that an object holds."""
    if callable(getattr(holder, "parameters", None)):
        copies = sum(getattr(layer, "packed_bytes", 0) for layer in holder.modules())
        return sum(int(parameter.nbytes) for parameter in holder.parameters()) + copies
    if isinstance(size := getattr(holder, "nbytes", None), int):
        return size
    parts = holder if isinstance(holder, tuple) else getattr(holder, "__dict__", {}).values()
    return sum(_weight_bytes(part, depth - 1) for part in parts) if depth else 0
