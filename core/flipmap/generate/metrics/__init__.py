"""Metrics and comparisons of counterfactuals."""
