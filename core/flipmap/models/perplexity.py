"""A left-to-right language model, which says how natural a text is."""

import functools
import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn
from transformers import AutoModelForCausalLM
from transformers.pytorch_utils import Conv1D

from flipmap.errors import ModelError
from flipmap.models import hub, int8, pretrained
from flipmap.models.cache import cached
from flipmap.models.classifier import length_batches
from flipmap.models.defaults import default_model
from flipmap.models.device import batch_tokens
from flipmap.models.lock import FairLock
from flipmap.models.memory import halving, memory_advice
from flipmap.models.variants import VariantReader
from flipmap.records import Progress, no_progress

_MAX_TOKENS = 1024
_WHO = "The language model"


class LanguageModel:
    def __init__(self, name: str) -> None:
        self.network, self.tokenizer, missing = pretrained.load_pretrained(AutoModelForCausalLM, name)
        if missing:
            raise ModelError(f"{name} is not a left-to-right language model, such as GPT-2.")
        _plain_layers(self.network)
        self.identity = hub.identity(name)
        self.max_tokens = min(_MAX_TOKENS, pretrained.max_tokens(self.network, self.tokenizer))
        self._lock = FairLock()
        marks = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id, 0)
        self._start = next(token for token in marks if token is not None)

    def perplexities(self, texts: Sequence[str], progress: Progress = no_progress) -> list[float]:
        """Over the first 1,024 tokens, of which the very first is the start token. NaN for an empty text."""
        sequences = [ids[: self.max_tokens - 1] for ids in self._encode(texts)]
        usable = [i for i, ids in enumerate(sequences) if ids]
        result = [math.nan] * len(texts)
        done = 0
        for batch in length_batches([len(sequences[i]) for i in usable], batch_tokens() // 2):
            rows = [usable[i] for i in batch]
            parts = halving(self._mean_losses, [sequences[row] for row in rows], _WHO)
            for row, loss in zip(rows, [loss for _, losses in parts for loss in losses], strict=True):
                result[row] = math.exp(loss)
            done += len(rows)
            progress("Measuring perplexity", done, len(usable))
        return result

    def reader(self) -> Callable[[Sequence[str]], list[tuple[list[int], list[float]]]]:
        """For the variants of one text: each one's tokens, and the negative log probability of each.

        These serve to rank edits, so they may come from the int8 copy. `perplexities` never do.
        """
        with self._lock:
            network = self._quick
        variants = VariantReader(network, self._start) if self._reads_trees else None

        def losses(sequences: list[list[int]]) -> list[list[float]]:
            with self._lock, torch.inference_mode():
                return variants.losses(sequences) if variants else self._token_losses(sequences, network)

        def read(texts: Sequence[str]) -> list[tuple[list[int], list[float]]]:
            sequences = [ids[: self.max_tokens - 1] for ids in self._encode(texts)]
            return [each for part in halving(losses, sequences, _WHO) for each in zip(*part, strict=True)]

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
        calls = [[[5, 6, 7, 8], [5, 9, 7]], [[5, 6, 10, 11], [12, 6]]]
        with self._lock, torch.inference_mode():
            reader = VariantReader(self.network, self._start)
            try:
                pairs = [
                    p
                    for c in calls
                    for p in zip(reader.losses(c), self._token_losses(c, self.network), strict=True)
                ]
            except Exception:  # Each architecture fails in its own way.
                return False
        return all(torch.allclose(torch.tensor(a), torch.tensor(b), atol=1e-4) for a, b in pairs)

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        with self._lock:
            return list(self.tokenizer(list(texts), **options)["input_ids"])

    def _mean_losses(self, sequences: list[list[int]]) -> list[float]:
        with self._lock, torch.inference_mode():
            return [statistics.fmean(losses) for losses in self._token_losses(sequences, self.network)]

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
