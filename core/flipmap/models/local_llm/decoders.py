"""Two ways to run a model over several continuations of one prompt, which both compute once."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface
from transformers.cache_utils import Cache, DynamicLayer

Tokens = tuple[int, ...]
States = list[tuple[Tensor, Tensor]]
"""Keys and values for each layer, each of shape (1, heads, tokens, head width)."""

# Families whose layers all take positions and the mask as they are given.
_TREE_FAMILIES = {"llama", "mistral", "qwen2", "qwen3", "smollm3", "granite", "olmo2"}
_TREE_ATTENTION = "flipmap_tree"


class Decoder(Protocol):
    looks_ahead: bool
    """Whether a path may come in the same call as its parent."""

    def read(self, tokens: Tokens) -> Tensor:
        """Add to the prompt. Logits for the next token, shape (1, vocabulary)."""

    def extend(self, paths: Sequence[Tokens]) -> Tensor:
        """Logits after each path, shape (paths, vocabulary).

        A path is the answer so far, one token longer than a path seen before. All others may be forgotten.
        """


class BatchDecoder:
    """One row of a batch for each path, with the model's own cache. It serves any architecture."""

    looks_ahead = False

    def __init__(self, network: Any) -> None:
        self._network = network
        self._cache: Any = None
        self._rows: dict[Tokens, int] = {(): 0}

    def read(self, tokens: Tokens) -> Tensor:
        return self._forward([tokens])

    def extend(self, paths: Sequence[Tokens]) -> Tensor:
        parents = [self._rows[path[:-1]] for path in paths]
        if parents != list(range(len(self._rows))):
            self._cache.reorder_cache(torch.tensor(parents))
        self._rows = {path: row for row, path in enumerate(paths)}
        return self._forward([path[-1:] for path in paths])

    def _forward(self, rows: list[Tokens]) -> Tensor:
        tokens = torch.tensor(rows, device=self._network.device)
        output = self._network(input_ids=tokens, cache=self._cache, use_cache=True, logits_to_keep=1)
        self._cache = output.cache
        logits: Tensor = output.logits[:, -1]
        return logits


class TreeDecoder:
    """All paths in one sequence, where a mask lets each token see its ancestors alone.

    The prompt, and whatever the answers share, is thus stored once, and paths may differ in length.
    """

    looks_ahead = True

    def __init__(self, network: Any) -> None:
        self._network = network
        self._cache = Cache(layer_class_to_replicate=_GrowingLayer)
        self._prompt = 0
        self._size = 0
        self._columns: dict[Tokens, list[int]] = {(): []}

    def read(self, tokens: Tokens) -> Tensor:
        start, self._prompt = self._prompt, self._prompt + len(tokens)
        visible = np.tri(len(tokens), self._prompt, start, dtype=bool)
        return self._forward(tokens, range(start, self._prompt), visible, keep=1)

    def states(self, start: int) -> States:
        """A copy of the prompt's keys and values from `start` on, for `restore`."""
        return [(c.keys[:, :, start:].clone(), c.values[:, :, start:].clone()) for c in self._cache.layers]

    def restore(self, states: States) -> None:
        """Add to the prompt what was computed before."""
        for layer, (keys, values) in enumerate(states):
            self._cache.update(keys, values, layer)
        self._size = self._prompt = self._cache.get_seq_length()

    def extend(self, paths: Sequence[Tokens]) -> Tensor:
        self._keep_only({path[:-1] for path in paths} - set(paths))
        visible = np.zeros((len(paths), self._size + len(paths)), dtype=bool)
        visible[:, : self._prompt] = True
        for row, path in enumerate(paths):
            self._columns[path] = [*self._columns[path[:-1]], self._size + row]
            visible[row, self._columns[path]] = True
        positions = [self._prompt + len(path) - 1 for path in paths]
        return self._forward([path[-1] for path in paths], positions, visible, keep=len(paths))

    def _keep_only(self, paths: set[Tokens]) -> None:
        """Forget finished answers and wrong guesses, and free their columns once they are many."""
        self._columns = {path: self._columns[path] for path in paths}
        live = sorted({column for columns in self._columns.values() for column in columns})
        if self._prompt + len(live) > 0.75 * self._size:
            return
        index = torch.tensor(live, dtype=torch.long, device=self._network.device)
        for layer in self._cache.layers:
            layer.keep(self._prompt, index)
        moved = {column: self._prompt + place for place, column in enumerate(live)}
        self._columns = {path: [moved[c] for c in columns] for path, columns in self._columns.items()}
        self._size = self._prompt + len(live)

    def _forward(self, tokens: Sequence[int], positions: Sequence[int], visible: Any, keep: int) -> Tensor:
        config, device = self._network.config, self._network.device
        hidden = torch.from_numpy(~visible).to(device)
        mask = torch.zeros_like(hidden, dtype=self._network.dtype).masked_fill_(hidden, -torch.inf)
        output = self._network(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=torch.tensor([list(positions)], device=device),
            attention_mask=mask.repeat(1, 1, config.num_attention_heads // config.num_key_value_heads, 1),
            cache=self._cache,
            use_cache=True,
            logits_to_keep=keep,
        )
        self._size += len(tokens)
        logits: Tensor = output.logits[0]
        return logits


def prepare_for_trees(network: Any) -> bool:
    """Fit the network out for `TreeDecoder`, if its architecture allows."""
    if network.config.model_type not in _TREE_FAMILIES or getattr(network.config, "sliding_window", None):
        return False
    AttentionInterface.register(_TREE_ATTENTION, _grouped_attention)
    network.set_attn_implementation(_TREE_ATTENTION)
    return True


def _grouped_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """Heads that share keys are stacked as rows. Given a mask, transformers would copy the keys for each."""
    stacked = query.reshape(1, key.shape[1], -1, query.shape[-1])
    result = torch.nn.functional.scaled_dot_product_attention(
        stacked, key, value, attn_mask=attention_mask, scale=scaling
    )
    return result.reshape(query.shape).transpose(1, 2), None


class _GrowingLayer(DynamicLayer):  # type: ignore[misc]
    """Keys and values written in place. The stock layer allocates and copies all of them at each step."""

    def __init__(self) -> None:
        super().__init__()
        self._buffer = torch.empty(0, 0, 0, 0, 0)

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        start = self.get_seq_length()
        end = start + keys.shape[2]
        if end > self._buffer.shape[3]:
            larger = keys.new_empty(2, 1, keys.shape[1], end + max(end // 2, 256), keys.shape[3])
            if start:
                larger[:, :, :, :start] = self._buffer[:, :, :, :start]
            self._buffer, self.is_initialized = larger, True
        self.keys, self.values = self._buffer[:, :, :, :end]
        self.keys[:, :, start:], self.values[:, :, start:] = keys, values
        return self.keys, self.values

    def keep(self, first: int, columns: Tensor) -> None:
        """Keep the `first` columns, and then the given ones."""
        end = first + len(columns)
        self._buffer[:, :, :, first:end] = self._buffer[:, :, :, columns]
        self.keys, self.values = self._buffer[:, :, :, :end]
