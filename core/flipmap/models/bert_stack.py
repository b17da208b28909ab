"""A quicker forward pass for the BERT family, with the same float32 results.

Only a few positions of the last layer are ever read, [CLS] or the masks, so only those are computed;
and padding is left out of every matrix product but attention.
"""

from operator import attrgetter
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_BERT_TYPES = ("bert", "roberta", "xlm-roberta")

# Where each family keeps the parts of a layer, in the order in which `hidden_at` names them.
_BERT_PARTS = attrgetter(
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "intermediate.intermediate_act_fn",
    "output.dense",
    "output.LayerNorm",
)
_DISTILBERT_PARTS = attrgetter(
    "attention.q_lin",
    "attention.k_lin",
    "attention.v_lin",
    "attention.out_lin",
    "sa_layer_norm",
    "ffn.lin1",
    "ffn.activation",
    "ffn.lin2",
    "output_layer_norm",
)


def applies(network: Any) -> bool:
    config = network.config
    plain = getattr(config, "position_embedding_type", "absolute") == "absolute"
    decoder = getattr(config, "is_decoder", False)
    return config.model_type in (*_BERT_TYPES, "distilbert") and plain and not decoder


def hidden_at(network: Any, inputs: dict[str, Tensor], wanted: Tensor) -> Tensor:
    """The last hidden states (true entries of `wanted`, width). `wanted` has the shape of the input ids."""
    real = inputs["attention_mask"].bool()
    body, is_bert = network.base_model, network.config.model_type in _BERT_TYPES
    names = ["input_ids", "inputs_embeds"] + ["token_type_ids"] * is_bert
    hidden: Tensor = body.embeddings(**{name: inputs.get(name) for name in names})[real]
    heads = network.config.num_attention_heads

    def by_head(packed: Tensor, present: Tensor) -> Tensor:
        """(tokens, width) as (batch, heads, length, width / heads)."""
        if len(packed) != present.numel():
            packed = packed.new_zeros(*present.shape, packed.shape[-1]).index_put((present,), packed)
        return packed.view(*present.shape, heads, -1).transpose(1, 2)

    layers, parts = (
        (body.encoder.layer, _BERT_PARTS) if is_bert else (body.transformer.layer, _DISTILBERT_PARTS)
    )
    asking = real
    for layer in layers:
        query, key, value, merge, merge_norm, widen, activate, narrow, narrow_norm = parts(layer)
        keys, values = by_head(key(hidden), real), by_head(value(hidden), real)
        if layer is layers[-1]:
            hidden, counts = hidden[wanted[real]], wanted.sum(1, keepdim=True)
            asking = torch.arange(int(counts.max()), device=real.device) < counts
        mixed = functional.scaled_dot_product_attention(
            by_head(query(hidden), asking), keys, values, real[:, None, None, :]
        )
        hidden = merge_norm(hidden + merge(mixed.transpose(1, 2)[asking].flatten(1)))
        hidden = narrow_norm(hidden + narrow(activate(widen(hidden))))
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
