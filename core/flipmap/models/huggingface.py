"""A Hugging Face sequence classifier. Nothing here locks: `Classifier` does."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification
from transformers.models.auto import modeling_auto

from flipmap.errors import ModelError
from flipmap.models import bert_stack, hub, pretrained
from flipmap.models.classifier import Floats
from flipmap.models.device import batch_tokens, memory_errors
from flipmap.models.prepacked import prepack
from flipmap.records import Example, Field


class HuggingFaceModel:
    def __init__(self, network: Any, tokenizer: Any, identity: str, has_head: bool = True) -> None:
        config = network.config
        self.network = network
        self.tokenizer = tokenizer
        self.identity = identity
        self.has_head = has_head
        self.labels = _label_names(config)
        self.width = int(config.hidden_size)
        self.max_tokens = pretrained.max_tokens(network, tokenizer)
        self.batch_tokens = batch_tokens()
        self._first_ids: dict[str, int] = {}
        self._reads_last = config.is_encoder_decoder or (
            config.model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
            and config.model_type not in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
        )
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
        self.pad_id: int = tokenizer.pad_token_id
        if self._reads_last:
            config.pad_token_id = tokenizer.pad_token_id
        # Left padding would shift absolute positions. XLNet has none, and always reads the last column.
        tokenizer.padding_side = "left" if config.model_type == "xlnet" else "right"
        tokenizer.truncation_side = "right"
        # SentencePiece has "</s>" among its pieces, and finds it in a text even when told to split it.
        self._unsplit = [
            mark
            for mark, number in zip(tokenizer.all_special_tokens, tokenizer.all_special_ids, strict=True)
            if number in tokenizer.encode(mark, add_special_tokens=False, split_special_tokens=True)
        ]

    def lengths(self, examples: Sequence[Example]) -> list[int]:
        """Tokens in each example before truncation."""
        return [len(ids) for ids in self._tokenize(examples)["input_ids"]] if examples else []

    def offsets(self, example: Example) -> list[tuple[Field | None, int, int]]:
        """The field and characters of each token that the model reads. Special tokens have no field."""
        tokens = self._tokenize(
            [example], truncation=True, max_length=self.max_tokens, return_offsets_mapping=True
        )
        return [
            (None if owner is None else example.fields[owner], start, end)
            for owner, (start, end) in zip(tokens.sequence_ids(0), tokens["offset_mapping"][0], strict=True)
        ]

    def readable(self, example: Example, field: Field) -> int:
        return max((end for owner, _, end in self.offsets(example) if owner == field), default=0)

    def encode(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        """The network's inputs, each (examples, tokens), on its device."""
        tokens = self._tokenize(examples, truncation=True, max_length=self.max_tokens, padding=True)
        return {name: torch.tensor(rows, device=self.network.device) for name, rows in tokens.items()}

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        return self.embed(examples)[0]

    def embed(self, examples: Sequence[Example]) -> tuple[Floats, Floats]:
        """Probabilities, and the last hidden state at the position that the head reads."""
        with torch.inference_mode(), memory_errors():
            logits, vectors = self._forward(self.encode(examples))
            return logits.softmax(-1).cpu().numpy(), vectors.cpu().numpy()

    def first_tokens(self, words: Sequence[str]) -> list[int]:
        """The id that each word starts with inside a sentence. A filler's vocabulary bounds what is kept."""
        if new := [word for word in words if word not in self._first_ids]:
            encoded = self.tokenizer([f" {word}" for word in new], add_special_tokens=False)["input_ids"]
            self._first_ids.update((word, (ids or [0])[0]) for word, ids in zip(new, encoded, strict=True))
        return [self._first_ids[word] for word in words]

    def word_embeddings(self, ids: Tensor) -> Tensor:
        embeddings: Tensor = self.network.get_input_embeddings()(ids).detach()
        return embeddings

    def logits_from(self, embeddings: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        """Logits (n, labels) for n variants (n, tokens, width) of the one example that `inputs` encodes."""
        inputs = {name: tensor.expand(len(embeddings), -1) for name, tensor in inputs.items()}
        if not self.network.config.is_encoder_decoder:
            del inputs["input_ids"]
            return self._forward({**inputs, "inputs_embeds": embeddings})[0]
        # BART wants the ids to find its end token, and its decoder reads the text too, shifted by one.
        start = torch.full_like(inputs["input_ids"][:, :1], self.network.config.decoder_start_token_id)
        encoder = self.network.base_model.get_encoder()
        output = self.network(
            input_ids=inputs["input_ids"],
            attention_mask=inputs["attention_mask"],
            encoder_outputs=encoder(inputs_embeds=embeddings, attention_mask=inputs["attention_mask"]),
            decoder_inputs_embeds=torch.cat([self.word_embeddings(start), embeddings[:, :-1]], 1),
            use_cache=False,
        )
        return two_sided(output.logits)

    def _forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        mask = inputs["attention_mask"]
        columns = torch.arange(mask.shape[1], device=mask.device)
        position = (mask * columns).argmax(1) if self._reads_last else mask.argmax(1)
        if bert_stack.applies(self.network):
            vectors = bert_stack.hidden_at(self.network, inputs, columns == position[:, None])
            return two_sided(bert_stack.class_logits(self.network, vectors)), vectors
        no_cache = {"use_cache": False} if self.network.config.is_encoder_decoder else {}
        output = self.network(**inputs, **no_cache, output_hidden_states=True, return_dict=True)
        states = output.get("decoder_hidden_states") or output["hidden_states"]
        return two_sided(output.logits), states[-1][torch.arange(len(mask)), position]

    def _tokenize(self, examples: Sequence[Example], **options: Any) -> Any:
        # GPT-2 adds no special token, and cannot read nothing.
        bare = self.tokenizer.num_special_tokens_to_add() == 0
        texts = [self._as_text(e.text) or " " * bare for e in examples]
        # Always lists: given one pair whose second text is empty, the tokenizer would drop the separator.
        pairs = None if examples[0].pair is None else [self._as_text(e.pair or "") for e in examples]
        return self.tokenizer(texts, pairs, split_special_tokens=True, verbose=False, **options)

    def _as_text(self, text: str) -> str:
        """With another bracket on each literal special token. The length stays, and so do the offsets."""
        for mark in self._unsplit:
            text = text.replace(mark, f"({mark[1:]}")
        return text


def two_sided(logits: Tensor) -> Tensor:
    """A one-logit head as two logits, whose softmax is its sigmoid."""
    return torch.cat([torch.zeros_like(logits), logits], -1) if logits.shape[-1] == 1 else logits


def load_huggingface(name: str, labels: Sequence[str] | None = None) -> HuggingFaceModel:
    """A new copy of a checkpoint. With `labels`, a base model gets an untrained head for them."""
    network, tokenizer, missing = pretrained.load_pretrained(AutoModelForSequenceClassification, name)
    if missing and labels is None:
        raise ModelError(
            f"{name} has no trained classification head, so its answers would be random. "
            f"Choose a fine-tuned classifier, or train this one with: flipmap map DATA --model {name}"
        )
    if missing and labels is not None:
        # The new head starts the same every time. Other loads leave alone the generator that threads share.
        with pretrained.opening(name), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            network, tokenizer, _ = pretrained.load_pretrained(
                AutoModelForSequenceClassification,
                name,
                id2label=dict(enumerate(labels)),
                label2id={label: i for i, label in enumerate(labels)},
            )
    else:
        _refuse_other_tasks(name, network.config)
    if not tokenizer.is_fast:
        raise ModelError(f"{name} has no fast tokenizer, which words need for their offsets.")
    prepack(network.requires_grad_(False))
    return HuggingFaceModel(network, tokenizer, hub.identity(name), has_head=not missing)


def _refuse_other_tasks(name: str, config: Any) -> None:
    kind = {"regression": "a regression model", "multi_label_classification": "a multi-label model"}.get(
        config.problem_type
    )
    # One logit trained with a sigmoid loss is stored as multi-label, and is a binary classifier.
    if kind and (config.num_labels > 1 or config.problem_type == "regression"):
        raise ModelError(
            f"{name} is {kind}. Flipmap needs a classifier that gives each text one label; "
            "wrap the decision that you care about in a function and use --model python:module:function."
        )


def _label_names(config: Any) -> tuple[str, ...]:
    names = tuple(str(config.id2label[i]) for i in range(config.num_labels))
    if len(names) == 1:
        return ("LABEL_0", "LABEL_1") if names[0] == "LABEL_0" else (f"not {names[0]}", names[0])
    return names
