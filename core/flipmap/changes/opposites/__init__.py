"""Edits that give a text the opposite label, learnt once for a dataset and applied to any of its rows."""

from collections.abc import Sequence

from flipmap.changes.opposites.entailment import learn_entailment
from flipmap.changes.opposites.pairs import NEGATION, OPPOSITE_WORDS, MinimalPair, Opposites
from flipmap.changes.opposites.sentiment import learn_sentiment
from flipmap.records import Example

__all__ = ["NEGATION", "OPPOSITE_WORDS", "MinimalPair", "Opposites", "learn_opposites"]


def learn_opposites(
    examples: Sequence[Example], labels: Sequence[str | None], classes: Sequence[str] = ()
) -> Opposites | None:
    """For English sentiment data and NLI pairs, else None. `classes` adds labels that no row may have."""
    names = sorted({*classes, *(label for label in labels if isinstance(label, str))})
    if examples and examples[0].pair is not None:
        return learn_entailment(names)
    return learn_sentiment([example.text for example in examples], labels, names)
