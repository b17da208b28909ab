"""Test suites: building, splitting and running them."""
