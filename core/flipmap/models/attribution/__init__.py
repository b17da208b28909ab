"""How much each word matters to a prediction."""

import math
from collections.abc import Sequence

from flipmap.errors import UsageError, check_choice
from flipmap.language import words
from flipmap.models.attribution import gradients, removal
from flipmap.models.classifier import Classifier
from flipmap.models.memory import memory_advice
from flipmap.records import Example, Field, WordScore

ATTRIBUTIONS = {
    "saliency": gradients.saliency,
    "ig": gradients.integrated_gradients,
    "shap": removal.shap,
    "occlusion": removal.occlusion,
}


def explain(
    classifier: Classifier, example: Example, by: str = "saliency", *, label: str | None = None, seed: int = 0
) -> list[WordScore]:
    """A score for each word that the model reads, toward `label` (by default the prediction).

    Saliency is a size, so never negative; the others are signed. Without gradients, saliency is occlusion.
    """
    check_choice("attribution method", by, ATTRIBUTIONS)
    if by == "saliency" and not classifier.has_gradients:
        by = "occlusion"
    if by == "ig" and not classifier.has_gradients:
        raise UsageError(f"{classifier.name} has no gradients, which ig needs. Use shap or occlusion.")
    if label is not None:
        check_choice("label", label, classifier.labels)
    read = {field: classifier.readable(example, field) for field in example.fields}
    found = [
        (field, w) for field in example.fields for w in words(example.get(field)) if w.start < read[field]
    ]
    if not found:
        return []
    output = classifier.labels.index(label or classifier.verify(example).ranking[0])
    with memory_advice(classifier.name):
        scores = ATTRIBUTIONS[by](classifier, example, found, output, seed)
    return [
        WordScore(field, word.start, word.end, word.text, float(score))
        for (field, word), score in zip(found, scores, strict=True)
    ]


def important_words(scores: Sequence[WordScore], field: Field, share: float) -> list[WordScore]:
    """The top `share` of a field's words, most important first."""
    ranked = sorted((s for s in scores if s.field == field), key=lambda s: -s.score)
    return ranked[: math.ceil(round(share * len(ranked), 6))]
