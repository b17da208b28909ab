"""The checks of an audit. A new check is one file here, and one entry in `CHECKS`."""

# Each name's class, in the order of running: the cheap ones first. Listing them imports no model code.
CHECKS = {
    "confusion": "confusion:Confusion",
    "duplicates": "duplicates:Duplicates",
    "calibration": "calibration:Calibration",
    "identity": "identity:Identity",
    "formatting": "formatting:Formatting",
    "typos": "typos:Typos",
    "slice": "slice:Slice",
    "labels": "labels:Labels",
    "shortcut": "shortcut:Shortcut",
    "opposites": "opposites:Opposites",
    "rewording": "rewording:Rewording",
}
