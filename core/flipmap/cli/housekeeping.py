"""`datasets`, `checkpoints`, `rename` and `delete`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from flipmap.cli.options import (
    Args,
    Commands,
    add_out,
    command,
)
from flipmap.cli.output import emit

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

_KINDS = ("run", "dataset", "checkpoint")


def register(commands: Commands) -> None:
    command(commands, "datasets", "List the named datasets, with their disk use.", _list, add_out)
    command(commands, "checkpoints", "List the saved checkpoints, with their disk use.", _list, add_out)

    parser = command(commands, "rename", "Rename a run, a dataset or a checkpoint.", _rename)
    parser.add_argument("kind", choices=_KINDS)
    parser.add_argument("old", metavar="NAME", help="its id or name")
    parser.add_argument("new", metavar="NEW_NAME")

    parser = command(commands, "delete", "Delete a run, a dataset or a checkpoint.", _delete)
    parser.add_argument("kind", choices=_KINDS)
    parser.add_argument("name", metavar="NAME", help="its id or name")


def _list(args: Args, workspace: Workspace) -> None:
    emit(getattr(workspace, args.command)(), args, rows=None)


def _rename(args: Args, workspace: Workspace) -> None:
    getattr(workspace, f"rename_{args.kind}")(args.old, args.new)


def _delete(args: Args, workspace: Workspace) -> None:
    dependents = workspace.dependents(args.kind, args.name)
    getattr(workspace, f"delete_{args.kind}")(args.name)
    print(f'Deleted the {args.kind} "{args.name}".', file=sys.stderr)
    if dependents:
        print("These were made from it:", *dependents, sep="\n  ", file=sys.stderr)
