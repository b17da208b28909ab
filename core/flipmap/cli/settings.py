"""Every field of `Settings` as a flag."""

import argparse
from pathlib import Path
from typing import Any

from flipmap.cli.options import Args, Parser, names
from flipmap.counterfactuals.registry import METHODS
from flipmap.counterfactuals.settings import AIMS, ATTRIBUTIONS, Settings


def _file_text(path: str) -> str:
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise argparse.ArgumentTypeError(f"{path} is not a readable text file ({error})") from None


_FLAGS: dict[str, dict[str, Any]] = {
    "method": {"metavar": "X", "help": f"{', '.join(METHODS)} (default: search; with an LLM, refine)"},
    "aim": {"choices": AIMS, "help": "the smallest flip, or one that changes the meaning too"},
    "seed": {"type": int, "metavar": "S", "help": "of each row's randomness"},
    "llm": {"metavar": "NAME", "help": "a chat model's id or folder, or its name on the server"},
    "llm_url": {"metavar": "URL", "help": "an OpenAI-compatible server; its key goes in FLIPMAP_LLM_API_KEY"},
    "samples": {"type": int, "metavar": "N", "help": "LLM answers to choose from"},
    "shots": {"type": int, "metavar": "K", "help": "examples in the prompt, from 1 to 10"},
    "temperature": {"type": float, "metavar": "T", "help": "of the LLM"},
    "important_share": {"type": float, "metavar": "X", "help": "the share of words that cgg and cggv list"},
    "attribution": {"choices": ATTRIBUTIONS, "help": "how important words are found"},
    "prompt": {"type": _file_text, "metavar": "FILE", "help": "your own instructions for the LLM"},
    "filler": {"metavar": "M", "help": "the masked language model that proposes words"},
    "fluency": {"metavar": "M", "help": "the language model that keeps search's edits fluent"},
    "guide": {"metavar": "M", "help": "the model that tells --aim meaning when the meaning has changed"},
    "budget": {"type": int, "metavar": "N", "help": "classifier calls that search may spend on a row"},
    "time_limit": {
        "type": float,
        "metavar": "SECONDS",
        "help": "for each row; results then vary with the load",
    },
    "alternatives": {"type": int, "metavar": "N", "help": "distinct flips for search to keep as candidates"},
    "lock": {"type": names, "action": "extend", "metavar": "WORD,WORD", "help": "words that must not change"},
}


def add_settings(parser: Parser, without: tuple[str, ...] = ()) -> None:
    group = parser.add_argument_group("how to generate")
    for name, flag in _FLAGS.items():
        default = getattr(Settings(), name)
        note = "" if default in (None, ()) or name == "method" else f" (default: {default})"
        if name not in without:
            group.add_argument(f"--{name.replace('_', '-')}", **(flag | {"help": flag["help"] + note}))


def settings_options(args: Args) -> dict[str, Any]:
    """The settings that were given, as keywords for `Workspace.generate`."""
    return {name: value for name in _FLAGS if (value := getattr(args, name, None)) is not None}
