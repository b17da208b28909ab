"""Drawing several answers to one prompt, and looking ahead where they copy a known text."""

import math
import random
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
import torch
from rapidfuzz.distance import Postfix
from torch import Tensor

from flipmap.models.local_llm.decoders import Decoder, Tokens

# On a CPU, a step's fixed cost is about that of this many tokens; so guesses pay most when paths are few.
_STEP_TOKENS = 8
_MOST_GUESSES = 48
_REJOINING = 2  # So many of the source's tokens in a row end an edit.
_LONGEST_EDIT = 7
_FORK_TOKENS = 64
_REPEAT_PENALTY = 20.0


@dataclass(frozen=True, slots=True)
class Distribution:
    """From logits to a token, by the steps of transformers' `generate`."""

    temperature: float
    top_k: int
    top_p: float

    def pick(self, logits: Tensor, chance: float) -> int:
        """The token at which the cumulative probability passes `chance`, a number from 0 to 1."""
        if self.temperature == 0:
            return int(logits.argmax())
        best, tokens = logits.float().topk(min(self.top_k or len(logits), len(logits)))
        total = (best / self.temperature).softmax(0).cpu().numpy().cumsum(dtype=np.float64)
        last = min(int(total.searchsorted(self.top_p)), len(total) - 1)
        return int(tokens[int(total.searchsorted(chance * total[last]))])


@dataclass(eq=False)
class Fork:
    """Where answers leave the source: after `length` tokens. `prefer` gives each token a bonus in nats."""

    length: int
    prefer: Callable[[list[int]], list[float]]
    _left: Tensor | None = None

    def pick(self, logits: Tensor, old: int, distribution: Distribution, chance: float) -> int:
        """A likely token other than the `old` one, and other than those of the answers before."""
        if self._left is None:
            likely = [token for token in logits.topk(_FORK_TOKENS).indices.tolist() if token != old]
            self._left = torch.full_like(logits, -math.inf)
            self._left[likely] = logits[likely] + logits.new_tensor(self.prefer(likely))
        token = distribution.pick(self._left, chance)
        self._left[token] -= _REPEAT_PENALTY
        return token


@dataclass(eq=False)
class PartialAnswer:
    """It draws one number of its own for each token. With a `fork`, it is the source with one edit there."""

    stream: random.Random
    source: Tokens
    fork: Fork | None = None
    tokens: Tokens = ()

    @property
    def to_copy(self) -> Tokens:
        return self.source[len(self.tokens) : self.fork.length if self.fork else 0]

    def add(self, logits: Tensor, distribution: Distribution) -> None:
        if ahead := self.to_copy:
            token = ahead[0]
        elif self.fork and self.fork.length == len(self.tokens):
            token = self.fork.pick(logits, self.source[self.fork.length], distribution, self.stream.random())
        else:
            token = distribution.pick(logits, self.stream.random())
        self.tokens += (token,)

    def is_over(self) -> bool:
        """Whether its edit has led back into the source, whose rest it then takes, or has grown too long."""
        if self.fork is None:
            return False
        written, rest = self.tokens[self.fork.length :], self.source[self.fork.length :]
        for end in range(_REJOINING, min(len(rest), _LONGEST_EDIT) + 1):
            if rest[end - _REJOINING : end] == written[-_REJOINING:]:
                self.tokens += rest[end:]
                return True
        return len(written) >= _LONGEST_EDIT


def sample(
    decoder: Decoder,
    first: Tensor,
    answers: Sequence[PartialAnswer],
    *,
    distribution: Distribution,
    finished: Callable[[Tokens], bool],
    longest: int,
    lock: AbstractContextManager[None],
) -> None:
    """Write the answers, given the logits of the `first` token.

    A token is always drawn from the model's distribution at that point. A guess only has that distribution
    ready sooner, so it never changes what is drawn.
    """
    running = list(answers)
    known: dict[Tokens, Tensor] = {(): first}
    while True:
        for answer in [*running]:
            while answer.tokens in known and answer in running:
                answer.add(known[answer.tokens], distribution)
                if answer.is_over() or len(answer.tokens) >= longest or finished(answer.tokens):
                    running.remove(answer)
        if not running:
            return
        tips = {answer.tokens for answer in running}
        wanted = set(tips)
        for answer in running if decoder.looks_ahead else ():
            tip = answer.tokens
            ahead = answer.to_copy if answer.fork else guess(tip, answer.source, len(tips))
            wanted.update(tip + ahead[: n + 1] for n in range(min(len(ahead), longest - len(tip) - 1)))
        paths = sorted(wanted)
        # The lock is free between steps, so that a long row does not hold up another thread's short one.
        with lock:
            known = dict(zip(paths, decoder.extend(paths), strict=True))


def likelihoods(decoder: Decoder, first: Tensor, answers: Sequence[Tokens]) -> list[float]:
    """Each answer's log-probability, less what goes on into a longer one: "spam" is not "spam filter"."""
    totals: dict[Tokens, float] = {(): 0.0}
    known: dict[Tokens, Tensor] = {(): first.float().log_softmax(-1)}
    for depth in range(1, max(map(len, answers)) + 1):
        for path in {answer[:depth] for answer in answers if len(answer) >= depth}:
            totals[path] = totals[path[:-1]] + float(known[path[:-1]][path[-1]])
        if paths := sorted({answer[:depth] for answer in answers if len(answer) > depth}):
            known = dict(zip(paths, decoder.extend(paths).float().log_softmax(-1), strict=True))

    def alone(answer: Tokens) -> float:
        onward = {other[: len(answer) + 1] for other in answers if other[: len(answer)] == answer} - {answer}
        share = 1 - sum(math.exp(totals[path] - totals[answer]) for path in onward)
        return totals[answer] + math.log(max(share, 1e-9))

    return [alone(answer) for answer in answers]


def guess(answer: Tokens, source: Tokens, paths: int) -> Tokens:
    """What follows the longest stretch of `source` that the answer ends with: more, the longer it is."""
    matches = (
        (Postfix.similarity(source[:end], answer), -abs(end - len(answer)), end)
        for end, token in enumerate(source, 1)
        if token == answer[-1]
    )
    length, _, end = max(matches, default=(0, 0, 0))
    return source[end : end + min(length * _STEP_TOKENS, _MOST_GUESSES) // (paths + 2)]
