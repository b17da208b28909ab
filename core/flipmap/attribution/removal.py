"""Importance by taking words out, which needs nothing of a classifier but its probabilities."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flipmap.attribution.gradients import Words
from flipmap.models.classifier import Classifier
from flipmap.records import Example
from flipmap.text import Change, apply


def occlusion(classifier: Classifier, example: Example, found: Words, output: int, seed: int) -> list[float]:
    """How far the label's log-odds fall without each word."""
    variants = [example, *(_without(example, found, [i]) for i in range(len(found)))]
    odds = log_odds(classifier.probabilities(variants), output)
    return [float(odds[0] - value) for value in odds[1:]]


def shap(classifier: Classifier, example: Example, found: Words, output: int, seed: int) -> list[float]:
    """KernelSHAP (Lundberg and Lee 2017) of the label's probability, with each word as one feature."""
    import torch
    from captum.attr import KernelShap

    def forward(kept: torch.Tensor) -> torch.Tensor:
        gone = [tuple(np.flatnonzero(row == 0).tolist()) for row in kept.numpy()]
        distinct = list(dict.fromkeys(gone))
        values = classifier.probabilities([_without(example, found, indices) for indices in distinct])
        by_subset = dict(zip(distinct, values[:, output].tolist(), strict=True))
        return torch.tensor([by_subset[indices] for indices in gone])

    if len(found) == 1:  # KernelShap fails here, where the Shapley value is a plain difference.
        return [float(forward(torch.tensor([[1.0], [0.0]])).diff().neg())]

    def subsets(everything: torch.Tensor, num_select_distribution: Any, **_: Any) -> Iterator[torch.Tensor]:
        """Captum's own draws, but not from torch's global generator, which other threads move."""
        generator = torch.Generator().manual_seed(seed)
        yield everything.long()
        yield torch.zeros_like(everything).long()
        while True:
            size = int(torch.multinomial(num_select_distribution.probs, 1, True, generator=generator))
            chances = torch.randn(everything.shape, generator=generator)
            yield (chances > chances.kthvalue(len(found) - size).values).long()

    method, samples = KernelShap(forward), 200 + 4 * len(found)
    method.perturb_func = subsets
    values = method.attribute(torch.ones(1, len(found)), n_samples=samples, perturbations_per_eval=samples)
    return [float(value) for value in values[0]]


def log_odds(probabilities: NDArray[np.float32], output: int) -> NDArray[np.float64]:
    """Of one label against all others, for each row."""
    floored = probabilities.astype(np.float64) + 1e-12
    return np.asarray(np.log(floored[:, output]) - np.log(np.delete(floored, output, 1).sum(1)))


def _without(example: Example, found: Words, indices: Iterable[int]) -> Example:
    gone = [found[i] for i in indices]
    for field in example.fields:
        text = example.get(field)
        # The space after a word goes with it, so that no double space is left for the model to notice.
        cuts = [Change(w.start, w.end + (text[w.end : w.end + 1] == " "), "") for f, w in gone if f == field]
        example = example.with_field(field, apply(text, cuts))
    return example
