"""A masked language model, which proposes words for a gap."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import regex
import torch
from more_itertools import chunked, flatten
from torch import Tensor
from torch.nn.functional import one_hot
from transformers import AutoModelForMaskedLM

from flipmap.errors import ModelError
from flipmap.language.words import UNSPACED
from flipmap.models import bert_stack, hub, int8, pretrained
from flipmap.models.abilities import Reader, Reading
from flipmap.models.cache import cached
from flipmap.models.classifier import length_batches
from flipmap.models.defaults import default_model
from flipmap.models.device import batch_tokens
from flipmap.models.lock import FairLock
from flipmap.models.memory import halving

_WORD = regex.compile(r"(?:\p{L}\p{M}*){2,}|[aAI]|\d{1,4}")
_UNSPACED_WORD = regex.compile(rf"[{UNSPACED}]+")
_READING_SIDE = 8
_READ_AT_ONCE = 128


@dataclass(frozen=True, slots=True)
class Gap:
    """`masks` missing words between two texts, of which the first is to be filled. `old` stood there."""

    left: str
    right: str
    old: str = ""
    masks: int = 1


@dataclass(frozen=True, slots=True)
class Fill:
    """A word for a gap. `likeness` to the old word is high for synonyms and opposites, else near 0."""

    word: str
    log_probability: float
    likeness: float


class Filler:
    def __init__(self, name: str) -> None:
        self.network, self.tokenizer, missing = pretrained.load_pretrained(AutoModelForMaskedLM, name)
        if missing or self.tokenizer.mask_token_id is None:
            raise ModelError(f"{name} is not a masked language model, such as {default_model('filler')}.")
        self._lock, self._encode = FairLock(), partial(pretrained.token_ids, self.tokenizer)
        self._side = (pretrained.max_tokens(self.network, self.tokenizer) - 8) // 2
        sample = self.tokenizer(int8.SAMPLE, return_tensors="pt")
        self.network = int8.quantized(self.network, lambda network: network(**sample))
        self._words = self._whole_words()
        self._ids = {word: i for i, word in self._words.items()}
        self._is_word = torch.zeros(self.network.config.vocab_size, dtype=torch.bool)
        self._is_word[list(self._words)] = True
        self._embeddings = self.network.get_input_embeddings().weight.detach()
        self._centre = self._embeddings.mean(0)

    def fill(self, gaps: Sequence[Gap], count: int, also: Sequence[str] = ()) -> list[list[Fill]]:
        """For each gap the `count` likeliest whole words, and then those of `also` that the model knows."""
        if not gaps:
            return []
        with self._lock, torch.inference_mode():
            lefts = [ids[-self._side :] for ids in self._encode([f" {gap.left}".rstrip() for gap in gaps])]
            rights = [
                [self.tokenizer.mask_token_id] * (gap.masks - 1) + ids[: self._side]
                for gap, ids in zip(gaps, self._encode([gap.right for gap in gaps]), strict=True)
            ]
            olds = self._encode([f" {gap.old}".rstrip() for gap in gaps])
            table = self._predict(lefts, rights)
            best = table.masked_fill(~self._is_word, -torch.inf).topk(min(count, len(self._words))).indices
            extra = [self._ids[word] for word in also if word in self._ids]
            return [
                self._fills(list(dict.fromkeys([*ids, *extra])), row, old)
                for ids, row, old in zip(best.tolist(), table, olds, strict=True)
            ]

    def reader(self) -> Reader:
        """As a left-to-right model's, for languages that have none."""
        return self._surprise

    def _surprise(self, texts: Sequence[str]) -> list[Reading]:
        """Each text's tokens, and the negative log probability of each given those close to it.

        Each token takes a pass of its own. With a narrow view, variants of a text share most of theirs.
        """
        with self._lock, torch.inference_mode():
            encoded = self._encode([f" {text}" for text in texts])
            views = [
                [
                    (ids[:i][-_READING_SIDE:], token, ids[i + 1 :][:_READING_SIDE])
                    for i, token in enumerate(ids)
                ]
                for ids in map(tuple, encoded)
            ]
            loss: dict[object, float] = {}
            for batch in chunked(dict.fromkeys(flatten(views)), _READ_AT_ONCE):
                lefts, tokens, rights = zip(*batch, strict=True)
                losses = -self._predict(lefts, rights)[range(len(batch)), tokens]
                loss.update(zip(batch, losses.tolist(), strict=True))
        return [(ids, [loss[view] for view in own]) for ids, own in zip(encoded, views, strict=True)]

    def _fills(self, ids: list[int], log_probabilities: Tensor, old: list[int]) -> list[Fill]:
        likeness = [0.0] * len(ids)
        if old:
            before = self._embeddings[old].mean(0, keepdim=True) - self._centre
            likeness = torch.cosine_similarity(self._embeddings[ids] - self._centre, before).tolist()
        scores = zip(ids, log_probabilities[ids].tolist(), likeness, strict=True)
        return [Fill(self._words[i], log_probability, alike) for i, log_probability, alike in scores]

    def _predict(self, lefts: Sequence[Sequence[int]], rights: Sequence[Sequence[int]]) -> Tensor:
        """Log probabilities (gaps, vocabulary) of one token between each two lists of ids."""
        marks, device, sides = self.tokenizer, self.network.device, zip(lefts, rights, strict=True)
        rows = [[marks.cls_token_id, *a, marks.mask_token_id, *b, marks.sep_token_id] for a, b in sides]
        table = torch.empty(len(rows), self.network.config.vocab_size)

        def predict(batch: list[int]) -> Tensor:
            padded = marks.pad({"input_ids": [rows[i] for i in batch]}, padding_side="right", verbose=False)
            inputs = padded.convert_to_tensors("pt").to(device)
            positions = torch.tensor([len(lefts[i]) + 1 for i in batch], device=device)
            wanted = one_hot(positions, inputs.input_ids.shape[1]).bool()
            if bert_stack.applies(self.network):
                hidden = bert_stack.hidden_at(self.network, inputs, wanted)
                logits = bert_stack.word_logits(self.network, hidden)
            else:
                logits = self.network(**inputs).logits[wanted]
            return torch.log_softmax(logits, -1).cpu()

        for batch in length_batches([len(row) for row in rows], batch_tokens()):
            for part, found in halving(predict, batch, "The filler"):
                table[part] = found
        return table

    def _whole_words(self) -> dict[int, str]:
        """The tokens that can stand alone, by id."""
        ids = range(min(len(self.tokenizer), self.network.config.vocab_size))
        tokens = self.tokenizer.convert_ids_to_tokens(list(ids))
        texts = self.tokenizer.backend_tokenizer.decode_batch([[i] for i in ids])
        # WordPiece marks the inside of a word; BPE and SentencePiece mark its start.
        marks_inside = sum(token.startswith("##") for token in tokens) > len(tokens) / 50
        return {
            i: word
            for i, token, word in zip(ids, tokens, map(str.strip, texts), strict=True)
            if _UNSPACED_WORD.fullmatch(word)
            or (_WORD.fullmatch(word) and (marks_inside or token[0] in "Ġ▁"))
        }


def load_filler(name: str | None = None) -> Filler:
    chosen = name or default_model("filler")
    return cached(("filler", hub.identity(chosen)), lambda: Filler(chosen))
