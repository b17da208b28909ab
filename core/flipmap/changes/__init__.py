"""Edits whose right outcome is known, and their word lists."""
