"""Words with offsets, diffs and distance."""

from flipmap.language.diff import Change, apply, changes, distance, tokens
from flipmap.language.words import Span, pieces, sentences, words

__all__ = ["Change", "Span", "apply", "changes", "distance", "pieces", "sentences", "tokens", "words"]
