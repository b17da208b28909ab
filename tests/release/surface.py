"""The verbs and the commands, as plain values. surface.json holds this for the release."""

import argparse
import inspect
import re

import flipmap
from flipmap.cartography.callback import DynamicsCallback
from flipmap.cli import build_parser


def signature(function):
    found = inspect.signature(function)
    return {
        "arguments": [
            [p.name, p.kind.name, "required" if p.default is p.empty else _default(p.default)]
            for p in found.parameters.values()
            if p.name != "self"
        ],
        "returns": re.sub(r"<class '|'>|[\w.]+\.", "", str(found.return_annotation)),
    }


def _default(value):
    return value.__name__ if inspect.isfunction(value) else repr(value)


def verbs():
    names = [name for name in dir(flipmap.Workspace) if not name.startswith("_")]
    named = {name: getattr(flipmap.Workspace, name) for name in ["__init__", *names]}
    named |= {"show": flipmap.show, "DynamicsCallback": DynamicsCallback.__init__}
    return {name: signature(verb) for name, verb in named.items() if callable(verb)}


def commands(parser=None, name="flipmap"):
    """For each command, whether each flag is required, its default and its choices."""
    found = {name: {}}
    for action in (parser or build_parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, command in action.choices.items():
                found |= commands(command, f"{name} {word}")
            continue
        for word in action.option_strings or [action.dest]:
            found[name][word] = [action.required, repr(action.default), sorted(action.choices or [])]
    return found
