"""Shortcuts: patterns that go with a label in the data, should not decide it, and move the model.

`patterns` says what one can be made of, and `counting` finds those that go with a label. `insertion` puts a
pattern into rows. From there, the `shortcuts` command (`ranking`, `service`) lists them all with their
effects. The audit (`check`) first grows each to its whole phrase (`usage`), and leaves out the label's real
cues (`candidates`, `meanings`).
"""

from flipmap.audit.checks.shortcut.check import Shortcut

__all__ = ["Shortcut"]
