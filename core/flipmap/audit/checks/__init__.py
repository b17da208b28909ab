"""The checks of an audit. A new check is one file here, and one entry in `CHECKS`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CheckInfo:
    """`home` names the class, so that listing the checks imports no model code.

    A check that `edits` asks the model about new texts, and gets a share of the budget.
    """

    home: str
    edits: bool = False


# In the order of running, so that the first findings come soon.
CHECKS = {
    "confusion": CheckInfo("confusion:Confusion"),
    "duplicates": CheckInfo("duplicates:Duplicates"),
    "calibration": CheckInfo("calibration:Calibration"),
    "identity": CheckInfo("identity:Identity", edits=True),
    "formatting": CheckInfo("formatting:Formatting", edits=True),
    "typos": CheckInfo("typos:Typos", edits=True),
    "slice": CheckInfo("slice:Slice"),
    "labels": CheckInfo("labels:Labels"),
    "shortcut": CheckInfo("shortcut:Shortcut", edits=True),
    "opposites": CheckInfo("opposites:Opposites", edits=True),
    "rewording": CheckInfo("rewording:Rewording", edits=True),
}
CUSTOM = "custom"
"""The check that runs the user's own tests."""
