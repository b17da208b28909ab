"""Saliency (Simonyan et al. 2014) and integrated gradients (Sundararajan et al. 2017), through captum.

Both work on the input embeddings. Captum's layer methods would hook the model that other threads share.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from flipmap.language import Span
from flipmap.models.abilities import Differentiable, Offsets
from flipmap.models.classifier import Classifier
from flipmap.models.memory import shrinking
from flipmap.records import Example, Field

if TYPE_CHECKING:
    from torch import Tensor

Words = Sequence[tuple[Field, Span]]

_IG_STEPS = 32


def saliency(classifier: Classifier, example: Example, found: Words, output: int, seed: int) -> list[float]:
    """The length of the gradient of the label's log-odds at each token, summed over a word's tokens."""
    from captum.attr import Saliency

    forward, embeddings, offsets = differentiable(classifier, example, output)
    gradient = Saliency(forward).attribute(embeddings.requires_grad_(), abs=False)
    return by_word(gradient[0].norm(dim=-1).tolist(), offsets, found)


def integrated_gradients(
    classifier: Classifier, example: Example, found: Words, output: int, seed: int
) -> list[float]:
    """Each word's share of the label's log-odds, against the same text with every token padded out."""
    import torch
    from captum.attr import IntegratedGradients

    model = classifier.ability(Differentiable)
    forward, embeddings, offsets = differentiable(classifier, example, output)
    baseline = embeddings.clone()
    pad = model.word_embeddings(torch.tensor([model.pad_id], device=embeddings.device))
    baseline[0, [i for i, (field, _, _) in enumerate(offsets) if field]] = pad
    method = IntegratedGradients(forward)
    shares = shrinking(
        lambda size: method.attribute(embeddings, baseline, n_steps=_IG_STEPS, internal_batch_size=size),
        min(_IG_STEPS, model.batch_tokens // len(offsets)),
        classifier.name,
    )
    return by_word(shares[0].sum(-1).tolist(), offsets, found)


def by_word(token_scores: Sequence[float], offsets: Offsets, found: Words) -> list[float]:
    """The sum over each word's tokens. A token that spans several words is shared between them."""
    totals = [0.0] * len(found)
    ends = [(field == "pair", word.end) for field, word in found]
    for score, (field, start, end) in zip(token_scores, offsets, strict=True):
        first = last = bisect_right(ends, (field == "pair", start))
        while last < len(found) and found[last][0] == field and found[last][1].start < end:
            last += 1
        for index in range(first, last):
            totals[index] += score / (last - first)
    return totals


def differentiable(
    classifier: Classifier, example: Example, output: int
) -> tuple[Callable[[Tensor], Tensor], Tensor, Offsets]:
    """The log-odds as a function of embeddings (n, tokens, width); the example's embeddings; its offsets."""
    model = classifier.ability(Differentiable)
    with classifier.lock:
        inputs, offsets = model.encode([example]), model.offsets(example)
    others = [i for i in range(len(classifier.labels)) if i != output]

    # Log-odds, since the probability of a confident model has almost no gradient.
    def forward(embeddings: Tensor) -> Tensor:
        classifier.calls += len(embeddings)
        with classifier.lock:
            logits = model.logits_from(embeddings, inputs)
        return logits[:, output] - logits[:, others].logsumexp(-1)

    return forward, model.word_embeddings(inputs["input_ids"]), offsets
