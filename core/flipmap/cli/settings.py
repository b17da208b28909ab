"""Every field of `Settings` as a flag."""

import argparse
from typing import Any

from flipmap.cli.usage import Parser
from flipmap.cli.values import READERS
from flipmap.errors import flag
from flipmap.generate.registry import METHODS
from flipmap.run_settings import SETTINGS, Setting, Settings


def _reading(setting: Setting, default: object) -> dict[str, Any]:
    """How argparse reads the flag's value."""
    if isinstance(default, bool):
        return {"action": argparse.BooleanOptionalAction}
    if isinstance(default, tuple):
        return {"metavar": setting.metavar, "type": READERS["A,B"], "action": "extend"}
    sample = setting.range[0] if setting.range else "" if default is None else default
    kind = READERS["PROMPT_FILE"] if setting.metavar == "FILE" else type(sample)
    return {"metavar": setting.metavar, "type": kind, "choices": setting.choices}


def add_settings(parser: Parser, without: tuple[str, ...] = ()) -> None:
    group = parser.add_argument_group("how to generate")
    for name, setting in SETTINGS.items():
        default = getattr(Settings(), name)
        text = setting.help if default in (None, ()) else f"{setting.help} (default: {default})"
        if name == "method":
            text = f"{', '.join(METHODS)} (default: search; with an LLM, refine)"
        if name not in without:
            group.add_argument(flag(name), help=text, **_reading(setting, default))
