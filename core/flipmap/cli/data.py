"""`add` and `rows`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from flipmap.cli.options import (
    Args,
    Commands,
    add_data,
    add_out,
    command,
)
from flipmap.cli.output import emit
from flipmap.wording import counted

if TYPE_CHECKING:
    from flipmap.workspace import Workspace


def register(commands: Commands) -> None:
    parser = command(
        commands, "add", "Keep data, and the way to read it, under a name.", _add, add_data, add_out
    )
    parser.add_argument("--name", required=True, help="the name to use as DATA from now on")

    command(commands, "rows", "Show the rows as Flipmap reads them.", _rows, add_data, add_out)


def _add(args: Args, workspace: Workspace) -> None:
    rows = args.call(workspace.add)
    classes, unlabelled = rows["label"].nunique(), rows["label"].isna().sum()
    print(
        f'Added "{args.name}": {counted(len(rows), "row")}, {counted(classes, "class", "classes")}, '
        f"{unlabelled:,} unlabelled.",
        file=sys.stderr,
    )
    if args.out:
        emit(rows, args)


def _rows(args: Args, workspace: Workspace) -> None:
    emit(args.call(workspace.rows), args, show=["row", "text", "pair", "label"])
