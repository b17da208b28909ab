"""Reviews made from two lists of words, and a model whose every answer a test can dictate."""

import random

import numpy as np
import pandas as pd
from audit_input import audit_input, classifier

PRAISE = ["good", "excellent", "enjoyable", "best", "delightful", "recommended"]
BLAME = ["bad", "poor", "boring", "worst", "disappointing", "waste"]
FILLER = [
    "the",
    "a",
    "it",
    "was",
    "and",
    "this",
    "with",
    "of",
    "story",
    "room",
    "meal",
    "staff",
    "ending",
    "evening",
    "cast",
    "price",
    "we",
    "they",
    "then",
    "so",
]


def reviews(count, seed=0, opinions=(1, 2)):
    """Alternately negative and positive, each with a few opinion words among eight others."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        words = rng.choices(FILLER, k=8) + rng.sample((BLAME, PRAISE)[number % 2], rng.choice(opinions))
        rng.shuffle(words)
        rows.append((f"{' '.join(words).capitalize()}.", ("negative", "positive")[number % 2]))
    return pd.DataFrame(rows, columns=["text", "label"])


def answering(rows, answers, sure=0.9, labels=("negative", "positive"), **settings):
    """An audit in which the model gives these rows these answers, with these probabilities."""
    given = dict(zip(rows["text"], zip(answers, np.broadcast_to(sure, len(rows)), strict=True), strict=True))

    def probabilities(example):
        answer, p = given.get(example.text, (labels[0], 0.9))
        return [p if label == answer else (1 - p) / (len(labels) - 1) for label in labels]

    return audit_input(rows, classifier(probabilities, labels), **settings)


def flipped(labels, where):
    return labels.mask(where, labels.map({"negative": "positive", "positive": "negative"}))


def findings(check, audit):
    assert check.why_not(audit) is None
    return list(check.run(audit))


def meals():
    rows = [
        (f"The {dish} at table {n} was {word} and we told them so.", label, dish)
        for dish in ("soup", "cake", "rice", "fish")
        for n in range(15)
        for word, label in (("good", "positive"), ("bad", "negative"))
    ]
    return pd.DataFrame(rows, columns=["text", "label", "dish"])
