"""A left-to-right language model, which says how natural a text is."""

import math
from collections.abc import Sequence

import torch
from transformers import AutoModelForCausalLM

from flipmap.errors import ModelError
from flipmap.models import hub
from flipmap.models.cache import cached
from flipmap.models.classifier import length_batches
from flipmap.models.defaults import default_model
from flipmap.models.device import batch_tokens
from flipmap.models.lock import FairLock
from flipmap.models.memory import halving
from flipmap.records import Progress, no_progress

_MAX_TOKENS = 1024
_WHO = "The language model"


class LanguageModel:
    def __init__(self, name: str) -> None:
        self.network, self.tokenizer, missing = hub.load_pretrained(AutoModelForCausalLM, name)
        if missing:
            raise ModelError(f"{name} is not a left-to-right language model, such as GPT-2.")
        self.identity = hub.identity(name)
        self.max_tokens = min(_MAX_TOKENS, hub.max_tokens(self.network, self.tokenizer))
        self._lock = FairLock()
        marks = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id, 0)
        self._start = next(token for token in marks if token is not None)

    def perplexities(self, texts: Sequence[str], progress: Progress = no_progress) -> list[float]:
        """Over the first 1,024 tokens, of which the very first is the start token. NaN for an empty text."""
        sequences = [[self._start, *ids][: self.max_tokens] for ids in self._encode(texts)]
        usable = [i for i, ids in enumerate(sequences) if len(ids) > 1]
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

    def surprise(self, texts: Sequence[str]) -> list[tuple[list[int], list[float]]]:
        """Each text's tokens, and the negative log probability of each given those before it.

        The texts are variants of one another, so each beginning that they share is computed once.
        """
        sequences = [ids[: self.max_tokens - 1] for ids in self._encode(texts)]
        return [each for _, found in halving(self._surprise, sequences, _WHO) for each in found]

    def _surprise(self, sequences: list[list[int]]) -> list[tuple[list[int], list[float]]]:
        # A tree of tokens, laid flat: a node sees its ancestors alone and stands at its own depth.
        tokens, parents, depths = [self._start], [0], [0]
        children: dict[tuple[int, int], int] = {}
        paths = []
        for ids in sequences:
            path = [0]
            for token in ids:
                node = children.setdefault((path[-1], token), len(tokens))
                if node == len(tokens):
                    tokens.append(token)
                    parents.append(path[-1])
                    depths.append(len(path))
                path.append(node)
            paths.append(path)
        mask = torch.full((len(tokens), len(tokens)), torch.finfo(torch.float32).min)
        for node, parent in enumerate(parents):
            mask[node] = mask[parent]
            mask[node, node] = 0
        device = self.network.device
        with self._lock, torch.inference_mode():
            logits = self.network(
                torch.tensor([tokens], device=device),
                attention_mask=mask[None, None].to(device),
                position_ids=torch.tensor([depths], device=device),
                use_cache=False,
            ).logits[0]
            losses = (logits.logsumexp(-1)[parents] - logits[parents, tokens]).tolist()
        return [
            (ids, [losses[node] for node in path[1:]]) for ids, path in zip(sequences, paths, strict=True)
        ]

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        with self._lock:
            return list(self.tokenizer(list(texts), **options)["input_ids"])

    def _mean_losses(self, sequences: list[list[int]]) -> list[float]:
        rows = [torch.tensor(ids, device=self.network.device) for ids in sequences]
        padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        # Padding on the right needs no mask: no token looks ahead.
        with self._lock, torch.inference_mode():
            logits = self.network(padded[:, :-1], use_cache=False).logits
            return [
                float(torch.nn.functional.cross_entropy(row[: len(ids) - 1].float(), ids[1:]))
                for row, ids in zip(logits, rows, strict=True)
            ]


def load_language_model(name: str | None = None) -> LanguageModel:
    chosen = name or default_model("perplexity")
    return cached(("language model", hub.identity(chosen)), lambda: LanguageModel(chosen))
