"""Classifiers, LLMs and helper models."""
