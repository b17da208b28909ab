"""Tiny models of real architectures, made on the spot from the bundled sample."""

import csv
import functools
from pathlib import Path

DATA = Path(__file__).parent.parent / "data"
SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
MAX_TOKENS = 128

_BERT = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
ARCHITECTURES = {
    "bert": {**_BERT, "max_position_embeddings": MAX_TOKENS},
    "distilbert": {
        "dim": 32,
        "n_layers": 2,
        "n_heads": 2,
        "hidden_dim": 64,
        "max_position_embeddings": MAX_TOKENS,
    },
    "roberta": {**_BERT, "max_position_embeddings": MAX_TOKENS + 2},
    "xlm-roberta": {**_BERT, "max_position_embeddings": MAX_TOKENS + 2},
    "deberta-v2": {**_BERT, "pooler_hidden_size": 32, "max_position_embeddings": MAX_TOKENS},
    "bart": {
        "d_model": 32,
        **{f"{side}_layers": 1 for side in ("encoder", "decoder")},
        **{f"{side}_attention_heads": 2 for side in ("encoder", "decoder")},
        **{f"{side}_ffn_dim": 64 for side in ("encoder", "decoder")},
        "max_position_embeddings": MAX_TOKENS,
    },
    "gpt2": {"n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": MAX_TOKENS},
}
_DECODER = {**_BERT, "num_key_value_heads": 2, "max_position_embeddings": MAX_TOKENS}
OTHER_ARCHITECTURES = {
    "albert": {**ARCHITECTURES["bert"], "embedding_size": 16},
    "electra": {**ARCHITECTURES["bert"], "embedding_size": 16},
    "modernbert": {**ARCHITECTURES["bert"], "cls_token_id": 0, "sep_token_id": 2},
    "mpnet": ARCHITECTURES["roberta"],
    "longformer": {**ARCHITECTURES["roberta"], "attention_window": 8},
    "big_bird": {**ARCHITECTURES["bert"], "block_size": 4, "num_random_blocks": 1, "sep_token_id": 2},
    "fnet": ARCHITECTURES["bert"],
    "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 2, "d_inner": 64},
    "mbart": ARCHITECTURES["bart"],
    "t5": {
        "d_model": 32,
        "d_kv": 16,
        "d_ff": 64,
        "num_layers": 1,
        "num_heads": 2,
        "decoder_start_token_id": 1,
    },
    "opt": {**ARCHITECTURES["bert"], "ffn_dim": 64, "word_embed_proj_dim": 16},
    "bloom": {"hidden_size": 32, "n_layer": 1, "n_head": 2},
    "llama": _DECODER,
    "qwen2": _DECODER,
}


def sample_rows(name):
    with (DATA / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@functools.cache
def _vocabulary():
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

    texts = [row["text"] for row in sample_rows("sample-reviews")]
    texts += [f"{row['premise']} {row['hypothesis']}" for row in sample_rows("sample-nli")]
    core = Tokenizer(models.BPE())
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=3000, special_tokens=SPECIALS, initial_alphabet=alphabet, show_progress=False
    )
    core.train_from_iterator(texts, trainer)
    return core.to_str()


def tokenizer(architecture="roberta"):
    """Byte-level BPE. GPT-2's adds no special tokens and has no pad token; none knows its model's limit."""
    from tokenizers import Tokenizer, processors
    from transformers import PreTrainedTokenizerFast

    core = Tokenizer.from_str(_vocabulary())
    tokens = {"bos_token": "<s>", "eos_token": "</s>"}
    if architecture != "gpt2":
        core.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
        tokens |= {"pad_token": "<pad>", "mask_token": "<mask>", "cls_token": "<s>", "sep_token": "</s>"}
    return PreTrainedTokenizerFast(
        tokenizer_object=core, model_input_names=["input_ids", "attention_mask"], **tokens
    )


def make(
    folder, architecture="roberta", head="SequenceClassification", labels=None, train_on=None, **settings
):
    """Save a model with random weights, or one briefly trained on a sample, and return its folder."""
    import torch
    import transformers

    words = tokenizer(architecture)
    if labels:
        settings |= {
            "id2label": dict(enumerate(labels)),
            "label2id": {name: i for i, name in enumerate(labels)},
        }
    ids = {"bos_token_id": 0, "eos_token_id": 2, "pad_token_id": words.pad_token_id}
    sizes = (ARCHITECTURES | OTHER_ARCHITECTURES)[architecture]
    config = transformers.AutoConfig.for_model(
        architecture, **{"vocab_size": len(words), **ids, **sizes, **settings}
    )
    torch.manual_seed(0)
    network = getattr(transformers, f"AutoModelFor{head}" if head else "AutoModel").from_config(config)
    if train_on:
        _train(network, words, sample_rows(train_on), labels)
    network.save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def _train(network, words, rows, labels):
    """On most rows, so that the model learns something and still makes mistakes."""
    import torch

    network.eval()  # Dropout would only slow the learning down.
    optimizer = torch.optim.AdamW(network.parameters(), lr=4e-3)
    fields = [name for name in ("text", "premise", "hypothesis") if name in rows[0]]
    for _ in range(7):
        for first in range(0, len(rows) * 3 // 4, 32):
            batch = rows[first : first + 32]
            inputs = words(
                *([row[name] for row in batch] for name in fields), padding=True, return_tensors="pt"
            )
            network(
                **inputs, labels=torch.tensor([labels.index(row["label"]) for row in batch])
            ).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
