"""The local back end: chat templates, the context limit, and the prompt's cache between rows."""

import functools
import random
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from typing import Any

import cachetools
import jinja2
import torch
from more_itertools import sliced
from rapidfuzz.distance import Prefix
from torch import Tensor
from transformers import AutoModelForCausalLM

from flipmap.errors import OPTION, ContextOverflow, LLMError, ModelError
from flipmap.models import hub, pretrained
from flipmap.models.caps import Caps
from flipmap.models.device import helper_dtype
from flipmap.models.llm import CUT_OFF, Completion, Message, Reply, Sampling, through_stop
from flipmap.models.local_llm.decoders import (
    BatchDecoder,
    Decoder,
    Tokens,
    TreeDecoder,
    prepare_for_trees,
)
from flipmap.models.local_llm.packing import pack
from flipmap.models.local_llm.sampler import Distribution, Fork, PartialAnswer, likelihoods, sample
from flipmap.models.lock import FairLock
from flipmap.models.memory import is_out_of_memory
from flipmap.records import Usage

_CACHED_BYTES = 512 * 2**20
_READ_AT_ONCE = 512
_NO_WORD_PENALTY = 15  # In nats, where an edit begins with a mark, or joins the word before it.
_JOINER = "\u2060"  # Invisible; put into a text's "<|im_end|>", it keeps that from ending the turn.


class LocalLLM:
    """It takes the network over: layers are replaced by faster ones that cannot be trained."""

    concurrency = 1

    def __init__(self, network: Any, tokenizer: Any, identity: str) -> None:
        self.identity = identity
        self._network = network
        self._tokenizer = tokenizer
        self._lock = FairLock()
        self._prefixes = cachetools.LRUCache(
            _CACHED_BYTES, lambda states: 2 * len(states) * states[0][0].nbytes
        )
        self._context = getattr(network.config.get_text_config(), "max_position_embeddings", None) or 4096
        ends = network.generation_config.eos_token_id
        self._ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._special = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._trees = prepare_for_trees(network)
        weights = network.num_parameters()
        if helper_dtype() == torch.float32:
            if self._trees:
                pack(network)
            network.float()
        # For the model cache. A packed weight is no parameter, and takes two bytes.
        self.nbytes = network.get_memory_footprint() + 2 * (weights - network.num_parameters())

    def complete(self, messages: Sequence[Message], sampling: Sampling) -> Reply:
        prompt = self._prompt(messages, sampling.start, sampling.max_tokens)
        sampling.caps.take(len(prompt) + sampling.n * sampling.max_tokens)
        try:
            with torch.inference_mode():
                answers = self._sample(messages, prompt, sampling)
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            advice = f"Lower {OPTION.samples}, or choose a smaller {OPTION.llm}."
            raise LLMError(f"The LLM ran out of memory. {advice}") from None
        written = sum(map(len, answers))
        sampling.caps.refund(sampling.n * sampling.max_tokens - written)
        completions = tuple(self._completion(answer, sampling) for answer in answers)
        return Reply(completions, Usage(llm_requests=1, prompt_tokens=len(prompt), completion_tokens=written))

    def log_probabilities(
        self, messages: Sequence[Message], answers: Sequence[str], caps: Caps
    ) -> list[float]:
        """Of the reply beginning with each answer, and with no longer one of them."""
        paths = [self._encode(answer) for answer in answers]
        prompt = self._prompt(messages, "", max(map(len, paths)))
        caps.take(len(prompt))
        with torch.inference_mode():
            decoder, logits = self._read_prompt(messages, prompt)
            with self._lock:
                return likelihoods(decoder, logits[0], paths)

    def _prompt(self, messages: Sequence[Message], start: str, answer_tokens: int) -> Tokens:
        prompt = self._encode(self._render(messages) + start)
        if len(prompt) + answer_tokens > self._context:
            raise ContextOverflow(
                f"The prompt and its answer need {len(prompt) + answer_tokens:,} tokens, and the LLM "
                f"reads {self._context:,}. Choose an LLM with a longer context."
            )
        return prompt

    def _sample(self, messages: Sequence[Message], prompt: Tokens, sampling: Sampling) -> list[Tokens]:
        stop, text, config = sampling.stop, sampling.source or "", self._network.generation_config

        def finished(answer: Tokens) -> bool:
            return answer[-1] in self._ends or bool(stop and stop in self._decode(answer[-len(stop) :]))

        def prefer(place: int, tokens: list[int]) -> list[float]:
            new = [self._decode((token,)) for token in tokens]
            is_spaced = text[:place][-1:].isspace() or not text[place : place + 1].isalnum()
            return [
                bonus - _NO_WORD_PENALTY * (word[:1].isspace() != is_spaced or not word.strip().isalnum())
                for word, bonus in zip(new, sampling.prefer([word.strip() for word in new]), strict=True)
            ]

        decoder, logits = self._read_prompt(messages, prompt)
        source = self._encode(text + (stop or "")) if text else ()
        forks = [
            Fork(len(self._encode(text[:place].rstrip())), functools.partial(prefer, place))
            for place in sampling.places
        ]
        answers = [
            PartialAnswer(random.Random(f"{sampling.seed} {i}"), source if forks else source[:-1], fork)
            for i, fork in zip(range(sampling.n), cycle(forks or [None]))
        ]
        top_k = 50 if config.top_k is None else config.top_k
        sample(
            decoder,
            logits[0],
            answers,
            distribution=Distribution(sampling.temperature, top_k, config.top_p or 1.0),
            finished=finished,
            longest=sampling.max_tokens,
            lock=self._lock,
        )
        return [answer.tokens for answer in answers]

    def _read_prompt(self, messages: Sequence[Message], prompt: Tokens) -> tuple[Decoder, Tensor]:
        """The prompt is always cut at the same places, so a cached part equals a computed one to the bit."""
        if not self._trees:
            batch = BatchDecoder(self._network)
            return batch, self._read(batch, prompt)
        tree, start = TreeDecoder(self._network), 0
        for end in self._turn_ends(messages, prompt):
            with self._lock:
                states = self._prefixes.get(prompt[:end])
            if states is None:
                self._read(tree, prompt[start:end])
                with self._lock, suppress(ValueError):  # It may be larger than the whole cache.
                    self._prefixes[prompt[:end]] = tree.states(start)
            else:
                tree.restore(states)
            start = end
        return tree, self._read(tree, prompt[start:])

    def _read(self, decoder: Decoder, tokens: Tokens) -> Tensor:
        for part in sliced(tokens, _READ_AT_ONCE):
            with self._lock:
                logits = decoder.read(part)
        return logits

    def _turn_ends(self, messages: Sequence[Message], prompt: Tokens) -> list[int]:
        """Where each later user message begins: other rows share all that comes before."""
        ends = set()
        for i, message in enumerate(messages):
            if i and message.role == "user":
                other = self._encode(self._render([*messages[:i], Message("user", _JOINER)]))
                ends.add(Prefix.similarity(prompt, other))
        return sorted(ends - {0, len(prompt)})

    def _render(self, messages: Sequence[Message]) -> str:
        turns = [{"role": message.role, "content": self._defuse(message.content)} for message in messages]
        try:
            text: str = self._tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        except jinja2.TemplateError as error:
            raise LLMError(f"The LLM's chat template failed: {error}. Choose another LLM.") from None
        return text

    def _defuse(self, text: str) -> str:
        for token in self._special:
            text = text.replace(token, token[0] + _JOINER + token[1:])
        return text

    def _encode(self, text: str) -> Tokens:
        with self._lock:
            return tuple(
                self._tokenizer.encode(
                    text, add_special_tokens=False, split_special_tokens=False, verbose=False
                )
            )

    def _decode(self, tokens: Tokens) -> str:
        with self._lock:
            text: str = self._tokenizer.decode(
                list(tokens), skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        return text

    def _completion(self, answer: Tokens, sampling: Sampling) -> Completion:
        text = self._decode(answer).replace(_JOINER, "")
        if stopped := through_stop(text, sampling.stop):
            return Completion(sampling.start + stopped)
        if answer[-1] in self._ends:
            return Completion(sampling.start + text)
        return Completion(sampling.start + text, CUT_OFF)


def load_local(name: str) -> LocalLLM:
    # In float32, the weights that are about to be packed would take twice their room.
    dtype = "auto" if helper_dtype() == torch.float32 else helper_dtype()
    network, tokenizer, missing = pretrained.load_pretrained(AutoModelForCausalLM, name, dtype=dtype)
    if missing or not tokenizer.chat_template:
        raise ModelError(
            f"{name} is not a chat model: it lacks {'weights' if missing else 'a chat template'}. Choose an "
            "instruction-tuned model, such as HuggingFaceTB/SmolLM2-360M-Instruct."
        )
    return LocalLLM(network, tokenizer, hub.identity(name))
