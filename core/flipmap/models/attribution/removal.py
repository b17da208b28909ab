"""Importance by taking words out, which needs nothing of a classifier but its probabilities."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from more_itertools import chunked

from flipmap.errors import OPTION, UsageError
from flipmap.language import Change, apply
from flipmap.models.attribution.gradients import Words
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Example

_CHARACTERS_AT_ONCE = 4_000_000
_MOST_SHAP_WORDS = 4000


def occlusion(classifier: Classifier, example: Example, found: Words, output: int, seed: int) -> list[float]:
    """How far the label's log-odds fall without each word."""
    gone = [(), *((i,) for i in range(len(found)))]
    floored = _probabilities_without(classifier, example, found, gone).astype(np.float64) + 1e-12
    odds = np.log(floored[:, output] / np.delete(floored, output, 1).sum(1))
    return list(odds[0] - odds[1:])


def shap(classifier: Classifier, example: Example, found: Words, output: int, seed: int) -> list[float]:
    """KernelSHAP (Lundberg and Lee 2017) of the label's probability, with each word as one feature."""
    import torch
    from captum.attr import KernelShap

    def forward(kept: torch.Tensor) -> torch.Tensor:
        gone, again = np.unique(kept.numpy() == 0, axis=0, return_inverse=True)
        values = _probabilities_without(classifier, example, found, map(np.flatnonzero, gone))
        return torch.tensor(values[again, output])

    if len(found) > _MOST_SHAP_WORDS:  # Its table of samples grows with the square of the words.
        raise UsageError(
            f"shap takes texts of up to {_MOST_SHAP_WORDS:,} words, and one has {len(found):,}. "
            f"Use {OPTION.by} occlusion."
        )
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
    return list(values[0].tolist())


def _probabilities_without(
    classifier: Classifier, example: Example, found: Words, gone: Iterable[Iterable[int]]
) -> Floats:
    """Each variant is a copy of the text, so those of a long one are made a few at a time."""
    variants = (_without(example, found, indices) for indices in gone)
    parts = chunked(variants, 1 + _CHARACTERS_AT_ONCE // len(example.joined))
    return np.concatenate(list(map(classifier.probabilities, parts)))


def _without(example: Example, found: Words, indices: Iterable[int]) -> Example:
    gone = [found[i] for i in indices]
    for field in example.fields:
        text = example.get(field)
        # The space after a word goes with it, so that no double space is left for the model to notice.
        cuts = [Change(w.start, w.end + (text[w.end : w.end + 1] == " "), "") for f, w in gone if f == field]
        example = example.with_field(field, apply(text, cuts))
    return example
