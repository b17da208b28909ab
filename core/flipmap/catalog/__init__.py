"""Datasets and models by name, their predictions, and what each stored result was made from."""
