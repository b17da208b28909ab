"""Metrics, judges, shortcuts, suites and augmentation."""
