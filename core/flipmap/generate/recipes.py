"""What tells the four published methods apart."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class PublishedMethod:
    guided: bool
    """The prompt lists the important words."""
    validated: bool
    """The classifier chooses among several samples."""


RECIPES = {
    "vanilla": PublishedMethod(guided=False, validated=False),
    "cgg": PublishedMethod(guided=True, validated=False),
    "cgv": PublishedMethod(guided=False, validated=True),
    "cggv": PublishedMethod(guided=True, validated=True),
}


def is_guided(method: str) -> bool:
    return method in RECIPES and RECIPES[method].guided


def samples_of(method: str, samples: int) -> int:
    """How many answers the method asks an LLM for at a time."""
    return samples if method not in RECIPES or RECIPES[method].validated else 1
