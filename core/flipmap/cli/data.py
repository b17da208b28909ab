"""`add` and `rows`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from flipmap.cli.options import Args, Commands, add_data, add_out, command, data_options
from flipmap.cli.output import emit
from flipmap.records import Progress
from flipmap.wording import counted

if TYPE_CHECKING:
    from flipmap.workspace import Workspace


def register(commands: Commands) -> None:
    parser = command(commands, "add", "Keep data, and the way to read it, under a name.", _add)
    add_data(parser)
    parser.add_argument("--name", required=True, help="the name to use as DATA from now on")
    add_out(parser)

    parser = command(commands, "rows", "Show the rows as Flipmap reads them.", _rows)
    add_data(parser)
    add_out(parser)


def _add(args: Args, workspace: Workspace, progress: Progress) -> None:
    rows = workspace.add(args.data, args.name, progress=progress, **data_options(args))
    classes, unlabelled = rows["label"].nunique(), rows["label"].isna().sum()
    print(
        f'Added "{args.name}": {counted(len(rows), "row")}, {counted(classes, "class", "classes")}, '
        f"{unlabelled:,} unlabelled.",
        file=sys.stderr,
    )
    if args.out:
        emit(rows, args)


def _rows(args: Args, workspace: Workspace, progress: Progress) -> None:
    rows = workspace.rows(args.data, progress=progress, **data_options(args))
    emit(rows, args, show=["row", "text", "pair", "label"])
