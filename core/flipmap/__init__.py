"""Flipmap shows what a text classifier has really learnt."""
