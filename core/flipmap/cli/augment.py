"""`augment`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from flipmap.cli.options import (
    Args,
    Commands,
    add_data,
    add_out,
    command,
    positive,
)
from flipmap.cli.output import emit
from flipmap.cli.suites import add_trust
from flipmap.errors import UsageError

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

_SHOWN = [
    "arm",
    "rows",
    "test",
    "accuracy",
    "low",
    "high",
    "seed_sd",
    "gain",
    "gain_low",
    "gain_high",
    "gap_closed",
]


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "augment",
        "Train a model with and without counterfactuals, and compare.",
        _augment,
        add_data,
        add_trust,
        add_out,
    )
    parser.add_argument(
        "--model",
        metavar="M",
        help="linear, sklearn:FILE, setfit:MODEL, or a Hugging Face model (default: the small encoder)",
    )
    parser.add_argument(
        "--add",
        action="append",
        required=True,
        metavar="[NAME=]SOURCE",
        help="an arm: a run, a suite or labelled data",
    )
    parser.add_argument(
        "--test",
        action="append",
        default=[],
        metavar="[NAME=]DATA",
        help="a test set (default: a fifth of DATA)",
    )
    parser.add_argument(
        "--seeds", type=positive, default=3, metavar="N", help="trainings of each arm (default: 3)"
    )
    parser.add_argument(
        "--draw", type=positive, metavar="N", help="each seed trains on N originals and their edits"
    )
    parser.add_argument("--epochs", type=positive, default=3, metavar="N", help="default: 3")
    parser.add_argument(
        "--learning-rate", type=float, metavar="X", help="default: 2e-5, or 5e-5 with no head"
    )
    parser.add_argument("--reference", metavar="ARM", help="give each gain as a share of this arm's")
    parser.add_argument("--save", metavar="FOLDER", help="copy each arm's data and model here")


def _augment(args: Args, workspace: Workspace) -> None:
    table = args.call(workspace.augment, add=_named(args.add, "--add"), tests=_named(args.test, "--test"))
    emit(table, args, show=_SHOWN, rows=None)


def _named(values: list[str], flag: str) -> dict[str, str]:
    found = {}
    for value in values:
        name, equals, source = value.partition("=")
        if not equals or Path(value).exists():
            name, source = Path(value).name, value
        if name in found or not name:
            raise UsageError(
                f'"{name}" does not tell one {flag} from the others. Name each: {flag} NAME={source}'
            )
        found[name] = source
    return found
