"""Drift: whether rows differ from the training rows, or from earlier ones.

`timeline` samples the rows and holds the one statistical test. `topics` finds the kinds of text to put to it,
and needs no model. `check` adds the model's answers, and words the findings.
"""
