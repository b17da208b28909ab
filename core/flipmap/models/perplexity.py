"""A left-to-right language model, which says how natural a text is."""

import functools
import math
import statistics
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import AutoModelForCausalLM
from transformers.pytorch_utils import Conv1D

from flipmap.errors import ModelError
from flipmap.models import hub, int8, pretrained
from flipmap.models.abilities import Reader, Reading
from flipmap.models.cache import cached
from flipmap.models.classifier import length_batches
from flipmap.models.defaults import default_model
from flipmap.models.device import batch_tokens
from flipmap.models.lock import FairLock
from flipmap.models.memory import halving, memory_advice
from flipmap.models.variants import VariantReader

_MAX_TOKENS = 1024
_WHO = "The language model"
_TRIAL_CALLS = [[5, 6, 7, 8], [5, 9, 7, 6]], [[5, 6, 10, 11], [12, 6, 5, 7]]


class LanguageModel:
    def __init__(self, name: str) -> None:
        self.network, self.tokenizer, missing = pretrained.load_pretrained(AutoModelForCausalLM, name)
        if missing:
            raise ModelError(f"{name} is not a left-to-right language model, such as GPT-2.")
        _plain_layers(self.network)
        self.max_tokens = min(_MAX_TOKENS, pretrained.max_tokens(self.network, self.tokenizer))
        self._lock = FairLock()
        marks = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id, 0)
        self._start = next(token for token in marks if token is not None)

    def perplexities(self, texts: Sequence[str]) -> list[float]:
        """Over the first 1,024 tokens, of which the very first is the start token. NaN for an empty text."""
        sequences, found = self._encode(texts), dict[int, list[float]]()

        def losses(rows: list[int]) -> list[list[float]]:
            with self._lock, torch.inference_mode():
                return self._token_losses([sequences[row] for row in rows], self.network)

        for batch in length_batches(list(map(len, sequences)), batch_tokens() // 2):
            for part in halving(losses, batch, _WHO):
                found.update(zip(*part, strict=True))
        return [math.exp(statistics.fmean(found[row] or [math.nan])) for row in sorted(found)]

    def reader(self) -> Reader:
        """For the variants of one text: each one's tokens, and the negative log probability of each.

        These serve to rank edits, so they may come from the int8 copy. `perplexities` never do.
        """
        with self._lock:
            network = self._quick
        variants = VariantReader(network, self._start) if self._reads_trees else None

        def losses(sequences: list[list[int]]) -> list[list[float]]:
            with self._lock, torch.inference_mode():
                return variants.losses(sequences) if variants else self._token_losses(sequences, network)

        def read(texts: Sequence[str]) -> list[Reading]:
            parts = halving(losses, self._encode(texts), _WHO)
            return [each for part in parts for each in zip(*part, strict=True)]

        return read

    @functools.cached_property
    def _quick(self) -> Any:
        with memory_advice(_WHO):
            return int8.quantized(
                self.network, functools.partial(self._token_losses, self._encode([int8.SAMPLE]))
            )

    @functools.cached_property
    def _reads_trees(self) -> bool:
        """Whether `VariantReader` gives what the plain forward pass gives. It does not for BLOOM, which takes
        positions from the mask, nor for models with a sliding window or a recurrent state."""
        config = self.network.config.get_text_config()
        if any(getattr(config, name, None) for name in ("sliding_window", "window_size")):
            return False
        reader = VariantReader(self.network, self._start)
        with (
            self._lock,
            torch.inference_mode(),
            suppress(Exception),
        ):  # Each architecture fails in its own way.
            return all(
                np.allclose(reader.losses(call), self._token_losses(call, self.network), atol=1e-4)
                for call in _TRIAL_CALLS
            )
        return False

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        with self._lock:
            return [ids[: self.max_tokens - 1] for ids in pretrained.token_ids(self.tokenizer, texts)]

    def _token_losses(self, sequences: list[list[int]], network: Any) -> list[list[float]]:
        """By the plain forward pass, after the start token."""
        rows = [torch.tensor([self._start, *ids], device=self.network.device) for ids in sequences]
        # Padding on the right needs no mask: no token looks ahead.
        logits = network(nn.utils.rnn.pad_sequence(rows, batch_first=True), use_cache=False).logits
        return [
            nn.functional.cross_entropy(row[: len(ids) - 1].float(), ids[1:], reduction="none").tolist()
            for row, ids in zip(logits, rows, strict=True)
        ]


def _plain_layers(network: nn.Module) -> None:
    """GPT-2's linear layers are of a class of their own, with transposed weights."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, Conv1D):
            plain = nn.Linear(layer.nx, layer.nf, device="meta")
            plain.weight, plain.bias = nn.Parameter(layer.weight.detach().T), layer.bias
            network.set_submodule(name, plain)


def load_language_model(name: str | None = None) -> LanguageModel:
    chosen = name or default_model("perplexity")
    return cached(("language model", hub.identity(chosen)), lambda: LanguageModel(chosen))
