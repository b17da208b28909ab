"""Commands, declared by their usage text.

Each line of it is one argument: its name, its placeholder if it takes a value, two spaces, and its help.

    data DATA           an argument without a flag
    --fresh             a switch
    --epochs N          the placeholder says how the value is read: see `values.READERS` [default: 6]
    --edit {text,pair}  one of these
    --judge [M]         the value may be left out, and is then "default"
    --run RUN...        the flag may be repeated
    --save FOLDER       it must be given [required]

A line that ends in a colon is a heading for the arguments below it, to the end of that text.
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from flipmap.cli.values import READERS
from flipmap.errors import UsageError

if TYPE_CHECKING:
    from flipmap.cli.options import Args
    from flipmap.workspace import Workspace

Handler: TypeAlias = "Callable[[Args, Workspace], int | None]"
"""It may return an exit code. Its docstring is the command's summary."""
Usage: TypeAlias = "str | Callable[[Parser], None]"

NEVER_GIVEN: list[Any] = []
"""The value of a repeatable flag that was left out, as distinct from a list that was given empty."""

_ARGUMENT = re.compile(
    r"(?P<names>\S+(?: --\S+)?) ?(?P<placeholder>\S*?)(?P<many>\.\.\.)?(?:  +(?P<help>.*))?"
)
_UNUSUAL: dict[str, dict[str, Any]] = {
    "--class NAME": {"dest": "class_name"},
    "--run RUN": {"dest": "runs"},
    "--suite FILE": {"dest": "suites"},
    "--shots K,K": {"dest": "shot_counts"},
    "--no-header ": {"default": None},  # False would override the way that a named dataset is read.
}
"""The flags that a verb calls by another name, or does not take as they are."""


@dataclass(frozen=True)
class Command:
    name: str
    handler: Handler
    usage: tuple[Usage, ...]
    defaults: Mapping[str, object]


def command(name: str, *usage: Usage, **defaults: object) -> Callable[[Handler], Command]:
    """`name` may be an action of an earlier command, as in "suite run"."""
    return lambda handler: Command(name, handler, usage, defaults)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A later line about a flag takes the place of an earlier one.
        super().__init__(allow_abbrev=False, conflict_handler="resolve", **options)
        # Otherwise `--label-names -1=negative` would be taken for two flags.
        self._negative_number_matcher = re.compile(r"-[\d.,=]")
        self.add_argument(
            "--workspace",
            metavar="FOLDER",
            default=argparse.SUPPRESS,  # It may stand before or after the command.
            help="where results are kept (default: FLIPMAP_WORKSPACE, else your user data folder)",
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")

    def add_commands(self, commands: Iterable[Command]) -> None:
        parsers: dict[str, Parser] = {}
        # The description lists them, in groups.
        choices = {
            "": self.add_subparsers(prog=self.prog, metavar="COMMAND", required=True, help=argparse.SUPPRESS)
        }
        for each in commands:
            parent, _, name = each.name.rpartition(" ")
            if parent not in choices:
                choices[parent] = parsers[parent].add_subparsers(title="actions", metavar="ACTION")
            summary = each.handler.__doc__
            parser = parsers[each.name] = choices[parent].add_parser(name, help=summary, description=summary)
            for usage in each.usage:
                if isinstance(usage, str):
                    parser.add_usage(usage)
                else:
                    usage(parser)
            parser.set_defaults(handler=each.handler, command=name, **each.defaults)

    def add_usage(self, text: str) -> None:
        group: argparse._ActionsContainer = self
        for line in filter(None, map(str.strip, text.split("\n"))):
            if line.endswith(":"):
                group = self.add_argument_group(line[:-1])
            elif found := _ARGUMENT.fullmatch(line):
                group.add_argument(*found["names"].split(), **_settings(**found.groupdict("")))
            else:
                raise ValueError(f"This is no line of usage text: {line}")


def _settings(names: str, placeholder: str, many: str, help: str) -> dict[str, Any]:
    """What argparse must know of one argument."""
    settings = {"help": help} | _UNUSUAL.get(f"{names} {placeholder}", {})
    if not placeholder:
        return settings | {"action": "store_true"}
    read = READERS.get(placeholder, str)
    settings |= {"metavar": placeholder, "type": read}
    if placeholder.startswith("{"):
        settings["choices"] = placeholder.strip("{}").split(",")
    if re.fullmatch(r"\[\w+\]", placeholder):
        settings |= {"metavar": placeholder[1:-1], "nargs": "?", "const": "default"}
    if many:
        settings |= {"action": "append", "default": NEVER_GIVEN} if names.startswith("-") else {"nargs": "+"}
    if default := re.search(r"\[default: (.*)\]", help):
        settings["default"] = read(default[1]) if default[1][0].isdigit() else default[1]
    if "[required]" in help:
        settings |= {"required": True, "default": None}
    return settings
