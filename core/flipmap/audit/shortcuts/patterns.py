"""Word tests that slices use."""

from flipmap.language import ENGLISH

negates = ENGLISH.negates


def overlap_of(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(second), 1)
