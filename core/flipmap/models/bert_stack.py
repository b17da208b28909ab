"""A quicker forward pass for the BERT family, with the same float32 results.

Only a few positions of the last layer are ever read, [CLS] or the masks, so only those are computed;
and padding is left out of every matrix product but attention.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_BERT_TYPES = ("bert", "roberta", "xlm-roberta")


@dataclass(frozen=True)
class _Layer:
    query: Any
    key: Any
    value: Any
    merge: Any
    merge_norm: Any
    widen: Any
    activate: Any
    narrow: Any
    narrow_norm: Any


def applies(network: Any) -> bool:
    config = network.config
    plain = getattr(config, "position_embedding_type", "absolute") == "absolute"
    decoder = getattr(config, "is_decoder", False)
    return config.model_type in (*_BERT_TYPES, "distilbert") and plain and not decoder


def hidden_at(network: Any, inputs: dict[str, Tensor], wanted: Tensor) -> Tensor:
    """The last hidden states (true entries of `wanted`, width). `wanted` has the shape of the input ids."""
    real = inputs["attention_mask"].bool()
    names = ["input_ids", "inputs_embeds"] + ["token_type_ids"] * (network.config.model_type in _BERT_TYPES)
    hidden: Tensor = network.base_model.embeddings(**{name: inputs.get(name) for name in names})[real]
    heads = network.config.num_attention_heads

    def by_head(packed: Tensor, present: Tensor) -> Tensor:
        """(tokens, width) as (batch, heads, length, width / heads)."""
        if len(packed) != present.numel():
            packed = packed.new_zeros(*present.shape, packed.shape[-1]).index_put((present,), packed)
        return packed.view(*present.shape, heads, -1).transpose(1, 2)

    layers = _layers(network)
    asking = real
    for layer in layers:
        key, value = by_head(layer.key(hidden), real), by_head(layer.value(hidden), real)
        if layer is layers[-1]:
            hidden, counts = hidden[wanted[real]], wanted.sum(1, keepdim=True)
            asking = torch.arange(int(counts.max()), device=real.device) < counts
        mixed = functional.scaled_dot_product_attention(
            by_head(layer.query(hidden), asking), key, value, real[:, None, None, :]
        )
        hidden = layer.merge_norm(hidden + layer.merge(mixed.transpose(1, 2)[asking].flatten(1)))
        hidden = layer.narrow_norm(hidden + layer.narrow(layer.activate(layer.widen(hidden))))
    return hidden


def class_logits(network: Any, vectors: Tensor) -> Tensor:
    """The classification head on [CLS] vectors (batch, width)."""
    kind = network.config.model_type
    if kind == "distilbert":
        features = network.pre_classifier(vectors).relu()
    else:
        features = network.bert.pooler(vectors[:, None]) if kind == "bert" else vectors[:, None]
    logits: Tensor = network.classifier(features)
    return logits


def word_logits(network: Any, hidden: Tensor) -> Tensor:
    """The masked-word head on hidden states (masks, width)."""
    kind = network.config.model_type
    if kind == "distilbert":
        hidden = network.vocab_layer_norm(network.activation(network.vocab_transform(hidden)))
    head = {"distilbert": "vocab_projector", "bert": "cls"}.get(kind, "lm_head")
    logits: Tensor = getattr(network, head)(hidden)
    return logits


def _layers(network: Any) -> list[_Layer]:
    if network.config.model_type in _BERT_TYPES:
        return [
            _Layer(
                *(b.attention.self.query, b.attention.self.key, b.attention.self.value),
                *(b.attention.output.dense, b.attention.output.LayerNorm),
                *(b.intermediate.dense, b.intermediate.intermediate_act_fn),
                *(b.output.dense, b.output.LayerNorm),
            )
            for b in network.base_model.encoder.layer
        ]
    return [
        _Layer(
            *(b.attention.q_lin, b.attention.k_lin, b.attention.v_lin, b.attention.out_lin, b.sa_layer_norm),
            *(b.ffn.lin1, b.ffn.activation, b.ffn.lin2, b.output_layer_norm),
        )
        for b in network.base_model.transformer.layer
    ]
