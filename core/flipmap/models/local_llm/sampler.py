"""Drawing several answers to one prompt, and looking ahead where they copy a known text."""

import math
import random
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from flipmap.models.local_llm.decoders import Decoder, Tokens

# On a CPU, a step's fixed cost is about that of this many tokens; so guesses pay most when paths are few.
_STEP_TOKENS = 8
_MOST_GUESSES = 48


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


def sample(
    decoder: Decoder,
    first: Tensor,
    *,
    seeds: list[str],
    distribution: Distribution,
    finished: Callable[[Tokens], bool],
    source: Tokens,
    longest: int,
    lock: AbstractContextManager[None],
) -> list[Tokens]:
    """One answer for each seed, given the logits of the `first` token.

    Each answer draws one number of its own for each token, always from the model's distribution at that
    point. A guess only has that distribution ready sooner, so it never changes what is drawn.
    """
    streams = [random.Random(seed) for seed in seeds]
    answers: list[Tokens] = [() for _ in seeds]
    running = set(range(len(seeds)))
    known: dict[Tokens, Tensor] = {(): first}
    while True:
        # The lock is free between steps, so that a long row does not hold up another thread's short one.
        with lock:
            for i in sorted(running):
                while answers[i] in known and i in running:
                    answers[i] += (distribution.pick(known[answers[i]], streams[i].random()),)
                    if len(answers[i]) >= longest or finished(answers[i]):
                        running.remove(i)
            if not running:
                return answers
            tips = {answers[i] for i in running}
            wanted = set(tips)
            for tip in tips if decoder.looks_ahead else ():
                ahead = guess(tip, source, len(tips))[: longest - len(tip) - 1]
                wanted.update(tip + ahead[: length + 1] for length in range(len(ahead)))
            paths = sorted(wanted)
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
    longest, position = 0, 0
    for end in (i + 1 for i, token in enumerate(source) if token == answer[-1]):
        length = 1
        while length < min(end, len(answer)) and source[end - length - 1] == answer[-length - 1]:
            length += 1
        if (length, -abs(end - len(answer))) > (longest, -abs(position - len(answer))):
            longest, position = length, end
    return source[position : position + min(longest * _STEP_TOKENS, _MOST_GUESSES) // (paths + 2)]
