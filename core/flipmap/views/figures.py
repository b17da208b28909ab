"""What each metric is called and means, and how its figures are written."""

from dataclasses import dataclass

import pandas as pd

SHARE = ".1%"


@dataclass(frozen=True, slots=True)
class Term:
    """`spec` is a number format that Python and Vega read alike."""

    title: str
    meaning: str
    spec: str = SHARE


TERMS = {
    "accuracy": Term("Accuracy", "The classifier gives the gold label."),
    "flip_rate": Term(
        "Flip rate", "The new text gets the target label. Failed rows count, and skipped ones do not."
    ),
    "distance": Term("Distance", "Tokens inserted, deleted or replaced in a flip. Lower is closer.", ",.2f"),
    "perplexity": Term("Perplexity", "GPT-2's surprise at the new texts. Lower is more fluent.", ",.1f"),
    "perplexity_ratio": Term("Perplexity ratio", "Over that of the originals. At 1, as fluent.", ".2f"),
    "probability_change": Term("Probability change", "The target's probability after, less before.", ".3f"),
    "diversity": Term("Diversity", "The mean distance between one row's candidates.", ",.2f"),
    "modification_rate": Term("Modification rate", "The share of the important words that are gone."),
    "modification_rate_flipped": Term("Modification rate, flipped", "The same, in the flips."),
    "modification_rate_not_flipped": Term("Modification rate, not flipped", "The same, in the others."),
    "flip_rate_modified": Term("Flip rate, mostly modified", "Where at least half of those words are gone."),
    "grammar": Term("Grammar", "An LLM's mark from 1 to 5.", ".2f"),
    "fluency": Term("Fluency", "An LLM's mark from 1 to 5.", ".2f"),
    "cohesiveness": Term("Cohesiveness", "An LLM's mark from 1 to 5.", ".2f"),
    "quality_unusable_rate": Term("Unusable marks", "Answers with no mark on the scale. They are left out."),
    "meaning_changed": Term(
        "Meaning changed", "The new text really has the target label: good training data."
    ),
    "model_fooled": Term(
        "Model fooled", "The new text still has the original label: a weakness, good for a test suite."
    ),
    "unclear": Term("Unclear", "The flip is neither of those, as where the original was misjudged."),
    "failure_rate": Term("Failure rate", "Rows that gave no text at all."),
    "seconds": Term("Seconds", "For each row.", ",.2f"),
    "model_calls": Term("Model calls", "Texts that the classifier scored, for each row.", ",.0f"),
    "tokens": Term("LLM tokens", "Prompt and completion, for each row.", ",.0f"),
    "garbled_rate": Term("Garbled", "Flips that read badly, by the method's own check."),
    "original_accuracy": Term("Original was right", "The prediction before the edit is the gold label."),
}


def figure(value: float | None, spec: str) -> str:
    return "" if pd.isna(value) else format(value, spec)


def interval(low: float, high: float, spec: str) -> str:
    return "" if pd.isna(low) else f"{low:{spec}} to {high:{spec}}"
