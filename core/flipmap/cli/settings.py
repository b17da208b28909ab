"""Every field of `Settings` as a flag."""

import argparse
from typing import Any

from flipmap.cli.options import (
    Parser,
    file_text,
    names,
)
from flipmap.errors import flag
from flipmap.generate.registry import METHODS
from flipmap.run_settings import SETTINGS, Setting, Settings


def _reading(setting: Setting, default: object) -> dict[str, Any]:
    """How argparse reads the flag's value."""
    if isinstance(default, bool):
        return {"action": argparse.BooleanOptionalAction}
    if isinstance(default, tuple):
        return {"metavar": setting.metavar, "type": names, "action": "extend"}
    sample = setting.range[0] if setting.range else "" if default is None else default
    kind = file_text if setting.metavar == "FILE" else type(sample)
    return {"metavar": setting.metavar, "type": kind, "choices": setting.choices}


def add_scope(parser: Parser) -> None:
    parser.add_argument("--edit", choices=("text", "pair", "both"), help="default: pair, where there is one")
    parser.add_argument("--target", metavar="LABEL|all", help="default: the model's second choice")


def add_settings(parser: Parser, without: tuple[str, ...] = ()) -> None:
    group = parser.add_argument_group("how to generate")
    for name, setting in SETTINGS.items():
        default = getattr(Settings(), name)
        text = setting.help if default in (None, ()) else f"{setting.help} (default: {default})"
        if name == "method":
            text = f"{', '.join(METHODS)} (default: search; with an LLM, refine)"
        if name not in without:
            group.add_argument(flag(name), help=text, **_reading(setting, default))
