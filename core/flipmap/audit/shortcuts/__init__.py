"""Patterns that go with a label in the data."""
