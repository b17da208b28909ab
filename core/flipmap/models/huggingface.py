"""A transformers sequence classifier. Nothing here locks: `Classifier` does."""

import copy
import functools
import inspect
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.models.auto import modeling_auto

from flipmap.models import bert_stack, int8, pretrained
from flipmap.models.abilities import Floats
from flipmap.models.device import batch_tokens
from flipmap.models.tokenizing import Tokenizing
from flipmap.records import Example

_PROBES = [
    Example("Not bad at all."),
    Example("We waited for an hour, and then nobody could find our order."),
]
_CHECKS = [Example("Not bad at all."), Example("A man is asleep outside, and his phone does not work.")]
_MOST_INT8_ERROR = 1.0  # In nats.


class HuggingFaceModel(Tokenizing):
    """It has every ability but `Refittable`."""

    def __init__(self, network: Any, tokenizer: Any, identity: str, has_head: bool = True) -> None:
        super().__init__(tokenizer, pretrained.max_tokens(network, tokenizer))
        config = network.config
        self.network = network
        self.identity = identity
        self.has_head = has_head
        self.labels = label_names(config)
        self.batch_tokens = batch_tokens()
        self._reads_last = config.is_encoder_decoder or (
            config.model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
            and config.model_type not in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
        )
        self._takes_mask = "attention_mask" in inspect.signature(network.forward).parameters
        is_sparse = getattr(config, "attention_type", None) == "block_sparse"
        self._sparse = next(
            (m for m in network.modules() if is_sparse and hasattr(m, "set_attention_type")), None
        )
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
        self.pad_id: int = tokenizer.pad_token_id or 0
        # Left padding would shift absolute positions. XLNet has none, and always reads the last column.
        tokenizer.padding_side = "left" if config.model_type == "xlnet" else "right"
        self._uses_stack = self._pads = False
        self._quantized: HuggingFaceModel | None = None
        self._own_logits, vectors = self.logits_and_vectors(_PROBES)
        self.width = vectors.shape[1]
        self._choose_shortcuts()

    def encode(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        tokens = self._truncated(examples, padding=bool(self.tokenizer.pad_token), return_attention_mask=True)
        return {name: torch.tensor(rows, device=self.network.device) for name, rows in tokens.items()}

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        return self.embed(examples)[0]

    def embed(self, examples: Sequence[Example]) -> tuple[Floats, Floats]:
        """Probabilities, and the last hidden state at the position that the head reads."""
        logits, vectors = self.logits_and_vectors(examples)
        return logits.softmax(-1).numpy(), vectors.numpy()

    @torch.inference_mode()
    def logits_and_vectors(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        batches = [examples] if self._pads else [[example] for example in examples]
        logits, vectors = zip(*map(self._forward, map(self.encode, batches)), strict=True)
        return torch.cat(logits).cpu(), torch.cat(vectors).cpu()

    def quantized(self) -> "HuggingFaceModel":
        """A network whose answers 8 bits would spoil keeps its float32."""
        if self._quantized is None:
            other = copy.copy(self)
            sample = self._accepted(self.encode([Example(int8.SAMPLE)]))
            if not self._sparse:
                other.network = int8.quantized(self.network, lambda network: network(**sample))
            own, rough = (np.log(model.probabilities(_CHECKS) + 1e-6) for model in (self, other))
            serves = other.network is not self.network and np.allclose(own, rough, atol=_MOST_INT8_ERROR)
            if serves:
                other.gradients_work = self.gradients_work  # Its test of equal logits would fail in 8 bits.
            self._quantized = other._quantized = other if serves else self
        return self._quantized

    @functools.cached_property
    def gradients_work(self) -> bool:
        """Words need a fast tokenizer for their offsets, and not every network takes embeddings as input."""
        with suppress(Exception), torch.enable_grad():
            self.offsets(_PROBES[1])
            inputs = self.encode(_PROBES[1:])
            embeddings = self.word_embeddings(inputs["input_ids"]).repeat(2, 1, 1).requires_grad_()
            logits = self.logits_from(embeddings, inputs)
            [gradient] = torch.autograd.grad(logits[:, -1].sum(), embeddings)
            return _same(logits, self._own_logits[1:]) and bool(gradient.isfinite().all() and gradient.any())
        return False

    def word_embeddings(self, ids: Tensor) -> Tensor:
        embeddings: Tensor = self.network.get_input_embeddings()(ids).detach()
        return embeddings

    def logits_from(self, embeddings: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        inputs = {name: tensor.expand(len(embeddings), -1) for name, tensor in inputs.items()}
        config, ids = self.network.config, inputs.pop("input_ids")
        if not config.is_encoder_decoder:
            if config.model_type == "longformer":  # It would find [CLS] in the ids.
                inputs["global_attention_mask"] = torch.eye(1, ids.shape[1]).to(ids).expand_as(ids)
            return self._forward({**inputs, "inputs_embeds": embeddings})[0]
        # BART wants the ids to find its end token, and its decoder reads the text too, shifted by one.
        start = embeddings[:, -1:]  # mBART starts with the last token.
        if config.model_type not in ("mbart", "plbart"):
            start = self.word_embeddings(torch.full_like(ids[:, :1], config.decoder_start_token_id))
        encoder = self.network.base_model.get_encoder()
        output = self.network(
            input_ids=ids,
            attention_mask=inputs["attention_mask"],
            encoder_outputs=encoder(inputs_embeds=embeddings, attention_mask=inputs["attention_mask"]),
            decoder_inputs_embeds=torch.cat([start, embeddings[:, :-1]], 1),
            use_cache=False,
        )
        return two_sided(output.logits)

    @torch.inference_mode()
    def _choose_shortcuts(self) -> None:
        """Padded batches and our own forward pass, each only if it leaves the answers as they are."""
        config = self.network.config
        own_pad = getattr(config, "pad_token_id", None)
        if self._reads_last:
            config.pad_token_id = self.tokenizer.pad_token_id
        for uses_stack in (True, False) if bert_stack.applies(self.network) else (False,):
            self._uses_stack = uses_stack
            with suppress(Exception):
                if not self._sparse and _same(self._forward(self.encode(_PROBES))[0], self._own_logits):
                    self._pads = True
                    return
        config.pad_token_id = own_pad

    def _accepted(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return {name: rows for name, rows in inputs.items() if name != "attention_mask" or self._takes_mask}

    def _forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        mask, config = inputs["attention_mask"], self.network.config
        columns = torch.arange(mask.shape[1], device=mask.device)
        position = (mask * columns).argmax(1) if self._reads_last else mask.argmax(1)
        if self._uses_stack:
            vectors = bert_stack.hidden_at(self.network, inputs, columns == position[:, None])
            return two_sided(bert_stack.class_logits(self.network, vectors)), vectors
        if self._sparse:  # BigBird turns to full attention for a short text, and never turns back.
            is_long = len(columns) > (5 + 2 * config.num_random_blocks) * config.block_size
            self._sparse.set_attention_type("block_sparse" if is_long else "original_full")
        no_cache = {"use_cache": False} if config.is_encoder_decoder else {}
        output = self.network(
            **self._accepted(inputs), **no_cache, output_hidden_states=True, return_dict=True
        )
        states = (output.get("decoder_hidden_states") or output["hidden_states"])[-1]
        return two_sided(output.logits), states[torch.arange(len(mask)), position]


def two_sided(logits: Tensor) -> Tensor:
    """A one-logit head as two logits, whose softmax is its sigmoid."""
    return torch.cat([torch.zeros_like(logits), logits], -1) if logits.shape[-1] == 1 else logits


def label_names(config: Any) -> tuple[str, ...]:
    """In the order of the outputs, also where `id2label` counts from 1."""
    names = tuple(str(name) for _, name in sorted(config.id2label.items()))
    if len(names) == 1:
        return ("LABEL_0", "LABEL_1") if names[0] == "LABEL_0" else (f"not {names[0]}", names[0])
    return names


def _same(found: Tensor, expected: Tensor) -> bool:
    return torch.allclose(found.cpu(), expected, rtol=1e-4, atol=1e-4)
