"""Examples as the tokens that a transformers classifier reads."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from flipmap.models.abilities import Offsets
from flipmap.records import Example, Field

_ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")


class Tokenizing:
    """A literal `[SEP]` or `<mask>` in a text is read as characters. A token of the model's author is not."""

    def __init__(self, tokenizer: Any, max_tokens: int) -> None:
        self.tokenizer = tokenizer
        self.max_tokens = max_tokens
        self._first_ids: dict[str, int] = {}
        reserved = {str(mark) for role in _ROLES if (mark := getattr(tokenizer, f"{role}_token"))}
        added = {str(token) for token in tokenizer.added_tokens_decoder.values() if token.special}
        # The tokenizer can split all its special tokens or none, and a slow one splits all that were added.
        self._splits = tokenizer.is_fast and {*added, *tokenizer.all_special_tokens} <= reserved
        # SentencePiece has "</s>" among its pieces, and finds it in a text even when told to split it.
        self._unsplit = [
            mark
            for mark in sorted(reserved)
            if tokenizer.convert_tokens_to_ids(mark)
            in tokenizer.encode(mark, add_special_tokens=False, split_special_tokens=self._splits)
        ]

    def lengths(self, examples: Sequence[Example]) -> list[int]:
        return [len(ids) for ids in self._tokenize(examples)["input_ids"]] if examples else []

    def offsets(self, example: Example) -> Offsets:
        tokens = self._truncated([example], return_offsets_mapping=True)
        return [
            (None if owner is None else example.fields[owner], start, end)
            for owner, (start, end) in zip(tokens.sequence_ids(0), tokens["offset_mapping"][0], strict=True)
        ]

    def readable(self, example: Example, field: Field) -> int:
        if self.tokenizer.is_fast:
            return max((end for owner, _, end in self.offsets(example) if owner == field), default=0)
        text, whole = example.get(field), self._truncated([example])["input_ids"]

        def is_enough(length: int) -> bool:
            return bool(self._truncated([example.with_field(field, text[:length])])["input_ids"] == whole)

        return bisect_left(range(len(text)), True, key=is_enough)

    def first_tokens(self, words: Sequence[str]) -> list[int]:
        """A filler's vocabulary bounds what is kept."""
        if new := [word for word in words if word not in self._first_ids]:
            encoded = self.tokenizer([f" {word}" for word in new], add_special_tokens=False)["input_ids"]
            self._first_ids.update((word, (ids or [0])[0]) for word, ids in zip(new, encoded, strict=True))
        return [self._first_ids[word] for word in words]

    def _truncated(self, examples: Sequence[Example], **options: Any) -> Any:
        return self._tokenize(examples, truncation=True, max_length=self.max_tokens, **options)

    def _tokenize(self, examples: Sequence[Example], **options: Any) -> Any:
        # GPT-2 adds no special token, and cannot read nothing.
        bare = self.tokenizer.num_special_tokens_to_add() == 0
        texts = [self._as_text(e.text) or " " * bare for e in examples]
        # Always lists: given one pair whose second text is empty, the tokenizer would drop the separator.
        pairs = None if examples[0].pair is None else [self._as_text(e.pair or "") for e in examples]
        return self.tokenizer(texts, pairs, split_special_tokens=self._splits, verbose=False, **options)

    def _as_text(self, text: str) -> str:
        """With another bracket on each literal special token. The length stays, and so do the offsets."""
        for mark in self._unsplit:
            text = text.replace(mark, f"({mark[1:]}")
        return text
