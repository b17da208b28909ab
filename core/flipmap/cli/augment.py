"""`augment`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
)
from flipmap.cli.output import emit
from flipmap.cli.usage import command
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


@command(
    "augment",
    flags.DATA,
    """
    --model M  linear, sklearn:FILE, setfit:MODEL, or a Hugging Face model (default: the small encoder)
    --add [NAME=]SOURCE...  an arm: a run, a suite or labelled data [required]
    --test [NAME=]DATA...   a test set (default: a fifth of DATA)
    --seeds N               trainings of each arm [default: 3]
    --draw N                each seed trains on N originals and their edits
    --epochs N              [default: 3]
    --learning-rate X       default: 2e-5, or 5e-5 with no head
    --reference ARM         give each gain as a share of this arm's
    --save FOLDER           copy each arm's data and model here
    """,
    flags.TRUST,
    flags.OUT,
)
def _augment(args: Args, workspace: Workspace) -> None:
    """Train a model with and without counterfactuals, and compare."""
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
