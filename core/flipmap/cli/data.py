"""`add` and `rows`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
)
from flipmap.cli.output import emit
from flipmap.cli.usage import command
from flipmap.wording import counted

if TYPE_CHECKING:
    from flipmap.workspace import Workspace


@command("add", flags.DATA, "--name NAME  to use as DATA from now on [required]", flags.OUT)
def _add(args: Args, workspace: Workspace) -> None:
    """Keep data, and the way to read it, under a name."""
    rows = args.call(workspace.add)
    classes, unlabelled = rows["label"].nunique(), rows["label"].isna().sum()
    print(
        f'Added "{args.name}": {counted(len(rows), "row")}, {counted(classes, "class", "classes")}, '
        f"{unlabelled:,} unlabelled.",
        file=sys.stderr,
    )
    if args.out:
        emit(rows, args)


@command("rows", flags.DATA, flags.OUT)
def _rows(args: Args, workspace: Workspace) -> None:
    """Show the rows as Flipmap reads them."""
    emit(args.call(workspace.rows), args, show=["row", "text", "pair", "label"])
