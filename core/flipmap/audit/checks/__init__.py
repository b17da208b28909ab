"""The checks of an audit. A new check is one file here, and one entry in `CHECKS`."""

# Each class is named as `module:Class`, so that listing the checks imports no model code.
# They run in this order, so that the first findings come soon.
CHECKS = {
    "confusion": "confusion:ConfusionCheck",
    "duplicates": "duplicates:Duplicates",
    "drift": "drift.check:Drift",
    "calibration": "calibration:Calibration",
    "groups": "groups:GroupsCheck",
    "identity": "identity:Identity",
    "formatting": "formatting:Formatting",
    "typos": "typos:Typos",
    "slice": "slice:Slice",
    "labels": "labels:LabelsCheck",
    "shortcut": "shortcut:Shortcut",
    "opposites": "opposites:OppositesCheck",
    "rewording": "rewording:Rewording",
}

USUAL = CHECKS.keys() - {"groups", "drift"}
"""Those that every whole audit has. The others join them where they have something to compare."""
