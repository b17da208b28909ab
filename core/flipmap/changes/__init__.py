"""Edits whose right outcome is known, and their word lists."""

from flipmap.changes.edit import Edit, Part
from flipmap.changes.identity import twins
from flipmap.changes.registry import variants

__all__ = ["Edit", "Part", "twins", "variants"]
