"""Errors, notes and progress, for a screen that has controls in place of the command line's flags."""

import re
from collections.abc import Mapping

from flipmap.errors import flag, worded

# A command to copy keeps its flags, so it is matched whole, and with no group.
_FLAG = re.compile(r"\bflipmap [a-z]+ .*|(?<![\w-])--([a-z][a-z-]*)")
_UPLOADS_FOLDER = re.compile(r"\S*[/\\]uploads[/\\][0-9a-f]{16}[/\\]")


def with_controls(message: str, controls: Mapping[str, str]) -> str:
    """An error's template, or a stored note, with each option called by the name of its control.

    An option with no control stays a flag. An upload loses its folder, which the user never chose.
    """

    def control(option: str, otherwise: str) -> str:
        return f"“{controls[option]}”" if option in controls else otherwise

    message = _UPLOADS_FOLDER.sub("", message)
    message = _FLAG.sub(lambda found: control((found[1] or "").replace("-", "_"), found[0]), message)
    return worded(message, lambda option: control(option, f"{flag(option)} (on the command line)"))
