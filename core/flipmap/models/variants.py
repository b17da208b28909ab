"""A left-to-right model's surprise at texts that are variants of one another."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import DynamicCache

Path = tuple[int, ...]


class VariantReader:
    """Computes each beginning that the texts share once, and keeps it for the next call. For one thread."""

    def __init__(self, network: Any, start: int) -> None:
        self._network, self._start = network, start
        self._losses: dict[Path, float] = {}
        self._cache = DynamicCache()
        self._columns: dict[Path, int] = {}

    def losses(self, sequences: Sequence[Sequence[int]]) -> list[list[float]]:
        """The negative log probability of each token, given the start token and those before it."""
        paths = [[(self._start, *ids[: end + 1]) for end in range(len(ids))] for ids in sequences]
        if new := sorted({path for own in paths for path in own} - self._losses.keys()):
            self._read(new)
        return [[self._losses[path] for path in own] for own in paths]

    def _read(self, new: list[Path]) -> None:
        """A tree of tokens, laid flat: each sees its ancestors alone and stands at its own depth."""
        asked = {path[:-1] for path in new}
        ancestors = {path[:end] for path in asked for end in range(1, len(path))} - asked
        kept = sorted(ancestors & self._columns.keys())
        computed = sorted(asked | (ancestors - self._columns.keys()))
        columns = {path: column for column, path in enumerate([*kept, *computed])}
        mask = torch.full((len(computed), len(columns)), torch.finfo(torch.float32).min)
        for row, path in enumerate(computed):
            mask[row, [columns[path[:end]] for end in range(1, len(path) + 1)]] = 0
        device, cache = self._network.device, self._cache_of(kept)
        logits = self._network(
            torch.tensor([[path[-1] for path in computed]], device=device),
            attention_mask=mask[None, None].to(device),
            position_ids=torch.tensor([[len(path) - 1 for path in computed]], device=device),
            cache=cache,
            use_cache=True,
        ).logits[0]
        rows = [columns[path[:-1]] - len(kept) for path in new]
        losses = logits.logsumexp(-1)[rows] - logits[rows, [path[-1] for path in new]]
        self._losses.update(zip(new, losses.tolist(), strict=True))
        self._cache, self._columns = cache, columns

    def _cache_of(self, paths: list[Path]) -> DynamicCache:
        """A copy, so that a call that runs out of memory changes nothing."""
        cache, index = DynamicCache(), [self._columns[path] for path in paths]
        for number, layer in enumerate(self._cache.layers if paths else ()):
            cache.update(layer.keys[:, :, index], layer.values[:, :, index], number)
        return cache
